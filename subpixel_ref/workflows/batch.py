"""Measure many files into one folder, in this process or on any executor."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref import arguments, limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.export.exports import ENDINGS
from subpixel_ref.files.read.folders import PathLike, image_files, output_stems
from subpixel_ref.files.read.masks import read_mask
from subpixel_ref.files.read.planes import Plane
from subpixel_ref.files.read.reading import read_planes
from subpixel_ref.files.writing import OutputFolder, csv_text
from subpixel_ref.measurement.measure import measure
from subpixel_ref.progress import Progress, no_progress, part_of
from subpixel_ref.workflows.batch_image import ImageReport, Outcome, measure_plane

OBJECTS, IMAGES = "objects.csv", "images.csv"


@dataclass(frozen=True)
class _Job:
    report: ImageReport  # names the image, and holds the error of a file that could not be read
    plane: Plane | None
    stem: str  # of its outputs
    part: tuple[float, float]  # the share of the batch that is done before it, and after it


def measure_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    exports: Iterable[str] = ("geojson", "overlay"),
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    executor: Executor | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[ImageReport]:
    """Measure each plane of the files and folders, write the results, and return a report on each.

    `options` are those of `measure`, except that `mask` may also be an image file. An image that
    fails has a report with an `error`, and the rest carry on. Files are read and written here, so
    the executor's workers need not see them.
    """
    kinds = [arguments.one_of("exports", kind, ENDINGS) for kind in dict.fromkeys(exports)]
    files = image_files(paths)
    inputs = list(files)
    if isinstance(options.get("mask"), str | Path):
        inputs.append(options["mask"])
        files = [path for path in files if path.resolve() != Path(options["mask"]).resolve()]
        options["mask"] = read_mask(options["mask"])
    _check_options(options)
    stems = output_stems(files)
    names = [stem + ENDINGS[kind] for stem in stems.values() for kind in kinds]
    folder = OutputFolder(output, inputs, [OBJECTS, IMAGES, *names])

    jobs = _jobs(stems, partial(read_planes, channel=channel, plane=plane, axes=axes))
    work = partial(measure_plane, options=options, kinds=kinds)
    runs = _in_turn(jobs, work, progress) if executor is None else _ahead(jobs, work, executor)
    reports = []
    with closing(runs):
        for job, outcome in runs:
            reports.append(_saved(job, outcome, folder))
            progress(job.part[1])
    if not all(report.error for report in reports):
        _write_tables(reports, folder)
    return reports


def _check_options(options: Mapping[str, Any]) -> None:
    """Let `measure` refuse a bad option once, and not once for each file."""
    measure(np.zeros((8, 8)), **{name: options[name] for name in options if name != "mask"})


def _jobs(stems: Mapping[Path, str], read: Callable[[Path], list[Plane]]) -> Iterator[_Job]:
    for n, (path, stem) in enumerate(stems.items()):
        try:
            planes = read(path)
        except InputError as error:
            part = n / len(stems), (n + 1) / len(stems)
            yield _Job(ImageReport(path, error=str(error)), None, stem, part)
            continue
        for k, plane in enumerate(planes):
            place = plane.label.replace("=", "").replace(",", "_")
            start, end = ((n + done / len(planes)) / len(stems) for done in (k, k + 1))
            name = f"{stem}/{place}" if place else stem
            yield _Job(ImageReport(path, plane.label), plane, name, (start, end))


# Both ways of running yield each job in order, with a function that returns its outcome.
_Runs = Generator[tuple[_Job, Callable[[], Outcome]], None, None]


def _in_turn(jobs: Iterable[_Job], work: Callable[..., Outcome], progress: Progress) -> _Runs:
    for job in jobs:
        yield job, partial(work, job.plane, progress=part_of(progress, *job.part))


def _ahead(jobs: Iterable[_Job], work: Callable[..., Outcome], executor: Executor) -> _Runs:
    """Keep the workers busy, but hold no more pixels than the largest file has."""
    waiting: deque[tuple[_Job, Future[Outcome]]] = deque()
    held = 0
    try:
        for job in jobs:
            waiting.append((job, _submitted(executor, work, job)))
            held += _weight(job)
            while waiting and (held > limits.MAX_SAMPLES or waiting[0][1].done()):
                held -= _weight(waiting[0][0])
                yield waiting[0][0], waiting[0][1].result
                waiting.popleft()
        while waiting:
            yield waiting[0][0], waiting[0][1].result
            waiting.popleft()
    finally:
        for _, future in waiting:
            future.cancel()


def _weight(job: _Job) -> int:
    """A small image still has outputs to hold."""
    return max(job.plane.samples.size if job.plane else 0, 2**18)


def _submitted(executor: Executor, work: Callable[..., Outcome], job: _Job) -> Future[Outcome]:
    settled: Future[Outcome] = Future()
    if job.plane is None:
        settled.set_result((job.report, {}))
        return settled
    try:
        return executor.submit(work, job.plane)
    except BrokenExecutor as error:  # a worker was killed: keep what is finished
        settled.set_exception(error)
        return settled


def _saved(job: _Job, outcome: Callable[[], Outcome], folder: OutputFolder) -> ImageReport:
    if job.plane is None:
        return job.report
    try:
        report, contents = outcome()
    except Exception as error:  # whatever it is, it must not cost the other images their results
        return job.report.failed(error)
    for ending, content in contents.items():
        folder.write(job.stem + ending, content)
    return report


def _write_tables(reports: Sequence[ImageReport], folder: OutputFolder) -> None:
    # The `file` column has bare names, unless two inputs share one.
    uses = Counter(path.name for path in {report.path for report in reports})
    places = {
        "file": [str(r.path) if uses[r.path.name] > 1 else r.path.name for r in reports],
        "plane": [r.plane for r in reports],
    }
    measured = next(report for report in reports if not report.error)
    counts = [report.model.get("objects", 0) for report in reports]
    objects: dict[str, Any] = {
        name: np.repeat(np.array(column, object), counts) for name, column in places.items()
    }
    for name in measured.table:
        objects[name] = [value for report in reports for value in report.table.get(name, [])]
    images = places | {name: [r.model.get(name, "") for r in reports] for name in measured.model}
    folder.write(OBJECTS, csv_text(objects))
    folder.write(IMAGES, csv_text(images | {"error": [r.error for r in reports]}))
