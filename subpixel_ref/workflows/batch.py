"""Measure many files into one folder, in this process or on any executor."""

import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref import arguments, defaults
from subpixel_ref.errors import InputError
from subpixel_ref.files.export.exports import ENDINGS
from subpixel_ref.files.read.crop import Crop, CropLike
from subpixel_ref.files.read.folders import Listing, PathLike, list_images
from subpixel_ref.files.read.selection import selected
from subpixel_ref.measurement.measure import measure
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.workflows import batch_running
from subpixel_ref.workflows.batch_folder import BatchFolder, Select, has_changed
from subpixel_ref.workflows.batch_image import ImageReport, Job, Outcome, measure_plane
from subpixel_ref.workflows.output_folder import OutputFolder
from subpixel_ref.workflows.side_inputs import BatchOptions


class Reports(list[ImageReport]):
    """A report on each plane. `skipped` has the reason for each path that was passed over."""

    def __init__(self, skipped: Mapping[Path, str]) -> None:
        super().__init__()
        self.skipped = dict(skipped)


def measure_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    exports: Iterable[str] = defaults.EXPORTS,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
    curve: str = defaults.AUTO,
    overwrite: bool = False,
    executor: Executor | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Reports:
    """Measure each plane of the files and folders, write the results, and return a report on each.

    `options` are those of `measure`, except that `mask` and `labels` may also be an image file, or
    a folder with one for each image. An image that fails has a report with an `error`, and the rest
    carry on. The list's `skipped` gives the reason for each path in a folder that is not an image.
    `crop` is (x, y, width, height), and its results keep the whole image's coordinates.
    `curve` is that of `Plane.linear`.

    Results add to those in `output`, and finished images are kept. Only with `overwrite` is a file
    replaced that we did not write. Files are read and written here, so the executor's workers need
    not see them.
    """
    kinds = [arguments.one_of("exports", kind, ENDINGS) for kind in dict.fromkeys(exports)]
    crop = None if crop is None else Crop.of(crop)
    curve = arguments.one_of("curve", curve, defaults.CURVES)
    # `plane` chooses among results, but changes none.
    settings = BatchOptions(
        options, {"channel": channel, "axes": axes, "crop": crop, "curve": curve}
    )
    # A bad option is refused once, and not for each file.
    measure(np.zeros((8, 8)), **settings.shared)
    select = partial(selected, channel=channel, plane=plane, axes=axes, crop=crop)

    with OutputFolder(output, overwrite=overwrite) as folder:
        listing = list_images(paths, is_wanted=partial(has_changed, folder))
        listing = _without_side_inputs(listing, settings)
        takes_every_plane = channel is None and plane is None
        batch = BatchFolder(folder, [ENDINGS[kind] for kind in kinds], settings, takes_every_plane)
        listing = batch.plan(listing, select)
        work = partial(measure_plane, kinds=kinds, curve=curve)
        jobs = _jobs(listing.files, select, settings, work, batch)
        if executor is None:
            runs = batch_running.in_turn(jobs, progress)
        else:
            runs = batch_running.ahead(jobs, executor)
        reports = Reports(listing.skipped)
        try:
            with closing(jobs), closing(runs):
                for job, outcome in runs:
                    reports.append(_settled(job, outcome, batch))
                    progress(job.span[1])
        finally:
            batch.finish(reports)
    return reports


def _without_side_inputs(listing: Listing, settings: BatchOptions) -> Listing:
    roles = {os.path.realpath(path): name for path, name in settings.files.items()}
    found = {path: roles.get(os.path.realpath(path)) for path in listing.files}
    others = listing.without({path: f"read as the {name}" for path, name in found.items() if name})
    return others if others.files else listing


def _jobs(
    files: Sequence[Path],
    select: Select,
    settings: BatchOptions,
    work: Callable[..., Outcome],
    batch: BatchFolder,
) -> Generator[Job, None, None]:
    """Read each plane as its turn comes. A file's first error in reading is its last."""
    for n, path in enumerate(files):
        try:
            with select(path) as planes:
                labels, options = planes.labels(), settings.values(path)
                for k, label in enumerate(labels):
                    start, end = ((n + done / len(labels)) / len(files) for done in (k, k + 1))
                    job = Job(ImageReport(path, label), (start, end), labels)
                    if report := _without_work(job.report, batch):
                        yield replace(job, report=report)
                    else:
                        plane = planes.read_for_measure(k)
                        yield replace(
                            job, work=partial(work, plane, options), size=plane.samples.size
                        )
        except InputError as error:
            yield Job(ImageReport(path).failed(error), (n / len(files), (n + 1) / len(files)))


def _without_work(report: ImageReport, batch: BatchFolder) -> ImageReport | None:
    """Return the report on a plane that is finished, or that has no room in the folder."""
    try:
        return batch.kept(report)
    except InputError as error:
        return report.failed(error)


def _settled(job: Job, outcome: Callable[[], Outcome] | None, batch: BatchFolder) -> ImageReport:
    report, contents = job.report, None
    if outcome:
        try:
            report, contents = outcome()
        except Exception as error:  # whatever it is, it must not cost the other images theirs
            report = report.failed(error)
    return batch.settle(report, contents, job.planes)
