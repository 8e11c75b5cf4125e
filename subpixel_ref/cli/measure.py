"""`subpixel-ref measure`: outlines and sizes for every plane of some files."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar

if TYPE_CHECKING:
    from concurrent.futures import Executor

SUMMARY = "Outline and measure the objects in images"
EXAMPLE = "subpixel-ref measure cells.tif more_cells/ -o results --export rois --jobs 4"

_EXTRA_EXPORTS = ("rois", "svg", "labels", "napari")
_MOST_SUMMARIES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="image files, stacks or folders")
    options.add_output(parser)
    parser.add_argument(
        "--export",
        action="append",
        default=[],
        choices=_EXTRA_EXPORTS,
        help="also write an ImageJ ROI set, SVG, a label image or napari shapes; may be repeated",
    )
    parser.add_argument(
        "--pixel-size",
        type=pixel_size,
        metavar="SIZE",
        help="one number, or HEIGHTxWIDTH such as 2x0.5 (default: the file's calibration)",
    )
    parser.add_argument("--unit", help="that of --pixel-size, such as µm; or px, to use pixels")
    parser.add_argument("--mask", metavar="IMAGE", help="use only the pixels where this is not 0")
    parser.add_argument(
        "-j", "--jobs", type=int, default=1, metavar="N", help="measure N images at once"
    )
    options.add_model_options(parser)
    options.add_reading_options(parser)


def pixel_size(text: str) -> float | tuple[float, float]:
    height, by, width = text.lower().partition("x")
    return (float(height), float(width)) if by else float(text)


def run(args: argparse.Namespace) -> int:
    with _workers(args.jobs) as executor, progress_bar("measure") as progress:
        from subpixel_ref.workflows.batch import IMAGES, OBJECTS, measure_files

        reports = measure_files(
            args.images,
            args.output,
            exports=["geojson", "overlay", *args.export],
            executor=executor,
            progress=progress,
            pixel_size=args.pixel_size,
            unit=args.unit,
            mask=args.mask,
            **options.model_options(args),
            **options.reading_options(args),
        )
    measured = [report for report in reports if not report.error]
    for report in measured[:_MOST_SUMMARIES]:
        print(f"{report.title}: " + report.summary.replace("\n", "\n  "))
    if len(measured) > _MOST_SUMMARIES:
        noted = sum(bool(report.model["notes"]) for report in measured)
        print(f"... and so on: {IMAGES} has all {len(measured)} images, {noted} of them with notes")
    if measured:
        count = sum(report.model["objects"] for report in measured)
        table = os.path.join(args.output, OBJECTS)
        print(f"wrote {count} object{'' if count == 1 else 's'} to {table}")
    for report in reports:
        if report.error:
            print(f"subpixel-ref: {report.error}", file=sys.stderr)
    return 0 if len(measured) == len(reports) else 2


@contextmanager
def _workers(jobs: int) -> Iterator["Executor | None"]:
    """Yield a pool of processes that leave Ctrl-C to this one, or None for a single job."""
    if jobs == 1:
        yield None
        return
    # The processes fill the cores, so BLAS must not. It reads this when numpy is first imported.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    from subpixel_ref import arguments

    count = min(arguments.whole("--jobs", jobs, 1, 1024), os.cpu_count() or 1)
    others = set(multiprocessing.active_children())
    ignore_ctrl_c = (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(count, initializer=signal.signal, initargs=ignore_ctrl_c) as pool:
        try:
            yield pool
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
