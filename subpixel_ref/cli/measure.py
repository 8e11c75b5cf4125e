"""`subpixel-ref measure`: outlines and sizes for every plane of some files."""

import argparse
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from subpixel_ref import __version__, defaults
from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.cli.skipped import print_skipped

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from subpixel_ref.workflows.batch_image import ImageReport

SUMMARY = "Outline and measure the objects in images"
EXAMPLE = "subpixel-ref measure cells.tif more_cells/ -o results --export rois --jobs 4"

_MOST_JOBS = 1024
_MOST_SUMMARIES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="image files, stacks or folders")
    options.add_output(parser)
    parser.add_argument(
        "--export",
        action="append",
        default=[],
        choices=defaults.EXTRA_EXPORTS,
        help="also write an ImageJ ROI set, SVG, a label image or napari shapes; may be repeated",
    )
    parser.add_argument(
        "--pixel-size",
        type=pixel_size,
        metavar="SIZE",
        help="one number, or HEIGHTxWIDTH such as 2x0.5 (default: the file's calibration)",
    )
    parser.add_argument("--unit", help="that of --pixel-size, such as µm; or px, to use pixels")
    parser.add_argument(
        "--mask",
        metavar="IMAGE",
        help="use only the pixels where this is not 0; or a folder with a mask named as each image",
    )
    parser.add_argument(
        "-j", "--jobs", type=int, default=1, metavar="N", help="measure N images at once"
    )
    group = parser.add_argument_group("objects")
    group.add_argument(
        "--labels",
        metavar="FILE_OR_FOLDER",
        help="fit the outlines of the objects in this label image, and keep their numbers",
    )
    group.add_argument(
        "--phases", type=int, metavar="N", help="measure every piece of N grey levels, 2 to 5"
    )
    group.add_argument(
        "--no-split",
        dest="split",
        action="store_false",
        default=None,
        help="make one object of those that touch",
    )
    group.add_argument(
        "--fill-holes", action="store_true", default=None, help="count holes as part of an object"
    )
    group.add_argument(
        "--min-area", type=float, metavar="AREA", help="leave out smaller objects; in unit²"
    )
    options.add_model_options(parser, polarity="the compact things or thin strands")
    options.add_reading_options(parser).add_argument(
        "--curve",
        choices=defaults.CURVES,
        default=defaults.AUTO,
        help=f"the transfer curve to undo ({defaults.AUTO}: the file's, if the edges show it)",
    )


def pixel_size(text: str) -> float | tuple[float, float]:
    height, by, width = text.lower().partition("x")
    return (float(height), float(width)) if by else float(text)


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.workflows.batch import measure_files

    with _workers(args.jobs) as executor, progress_bar("measure") as progress:
        reports = measure_files(
            args.images,
            args.output,
            exports=[*defaults.EXPORTS, *args.export],
            curve=args.curve,
            overwrite=args.overwrite,
            executor=executor,
            progress=progress,
            pixel_size=args.pixel_size,
            unit=args.unit,
            mask=args.mask,
            **options.given(args, "labels", "phases", "split", "fill_holes", "min_area"),
            **options.model_options(args),
            **options.reading_options(args),
        )
    print_skipped(reports.skipped)
    measured = [report for report in reports if not report.error]
    if measured:
        _print_results(measured, args.output)
    for report in reports:
        if report.error:
            print(f"subpixel-ref: {report.error}", file=sys.stderr)
    return 0 if len(measured) == len(reports) else 2


def _print_results(measured: list["ImageReport"], output: str) -> None:
    from subpixel_ref.workflows.tables import IMAGES, OBJECTS

    said: set[tuple[object, str]] = set()
    for report in measured[:_MOST_SUMMARIES]:
        lines = [line for line in report.summary.splitlines() if (report.path, line) not in said]
        said |= {(report.path, line) for line in lines if line.endswith(".")}  # notes are sentences
        print(f"{report.title}: " + "\n  ".join(lines))
    if len(measured) > _MOST_SUMMARIES:
        noted = sum(bool(report.model["notes"]) for report in measured)
        print(f"... and so on: {IMAGES} has all {len(measured)} images, {noted} of them with notes")
    for version in sorted({report.replaced_version for report in measured} - {"", __version__}):
        count = sum(report.replaced_version == version for report in measured)
        print(f"replaced the results of version {version} for {_counted(count, 'image')}")
    if removed := [os.path.join(output, name) for report in measured for name in report.removed]:
        print(f"removed {', '.join(removed)}: out of date, and not asked for again with --export")
    table, fresh = os.path.join(output, OBJECTS), [report for report in measured if not report.kept]
    if len(fresh) < len(measured):
        print(f"kept {_counted(len(measured) - len(fresh), 'finished image')} in {table}")
    if fresh:
        count = sum(report.model["objects"] for report in fresh)
        print(f"wrote {_counted(count, 'object')} to {table}")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _workers(jobs: int) -> AbstractContextManager["Executor | None"]:
    from subpixel_ref import arguments
    from subpixel_ref.workflows.workers import Workers

    if arguments.whole("--jobs", jobs, 1, _MOST_JOBS) == 1:
        return nullcontext()
    return Workers(min(jobs, os.cpu_count() or 1))
