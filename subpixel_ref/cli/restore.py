"""`subpixel-ref restore`: Algorithm 1 on one image."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from subpixel_ref import defaults
from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.errors import InputError

if TYPE_CHECKING:
    from subpixel_ref.files.read.planes import Plane
    from subpixel_ref.reference.results import Restoration
    from subpixel_ref.workflows.output_folder import OutputFolder

SUMMARY = "Run Gavin & Jennison's Algorithm 1 on an image"
EXAMPLE = "subpixel-ref restore fungus.png -o results --blur-sd 0.8 --beta 50"

_OPTIONS = ("beta", "sweeps", "start_temperature", "end_temperature", "seed", "engine")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_restoration_arguments(parser)
    parser.add_argument_group("beyond the paper").add_argument(
        "--reroute",
        action="store_true",
        default=None,
        help="then let boundaries move into other pixels, for the GeoJSON and the overlay",
    )


def add_restoration_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="the record")
    options.add_output(parser)
    options.add_model_options(parser, polarity="the one that covers less")
    group = parser.add_argument_group("the paper's method")
    group.add_argument("--beta", type=float, help="the energy of one pixel's length of boundary")
    group.add_argument(
        "--kernel", metavar="FILE", help="in place of --blur-sd, an odd-sided grid of weights"
    )
    group.add_argument(
        "--sweeps", type=int, metavar="N", help=f"in each stage (default: {defaults.SWEEPS})"
    )
    group.add_argument(
        "--start-temperature",
        type=float,
        metavar="A",
        help=f"(default: {defaults.START_TEMPERATURE:g})",
    )
    group.add_argument(
        "--end-temperature",
        type=float,
        metavar="B",
        help=f"(default: {defaults.END_TEMPERATURE:g})",
    )
    group.add_argument(
        "--seed", type=int, help=f"fixes every random choice (default: {defaults.SEED})"
    )
    group.add_argument(
        "--engine",
        choices=defaults.ENGINES,
        help=f"plain is the slow, readable specification (default: {defaults.ENGINE})",
    )
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.reference.rerouting import Rerouting, reroute
    from subpixel_ref.workflows.restoration_outputs import produce_restoration

    with restoration_job(args, "restore") as job:

        def work() -> tuple["Restoration", Rerouting | None]:
            result = job.restore()
            if not args.reroute:
                return result, None
            with progress_bar("reroute") as progress:
                chain_options = options.given(args, "seed", "engine")
                return result, reroute(result, progress=progress, **chain_options)

        chosen = job.options | options.given(args, "reroute")
        print(produce_restoration(job.folder, job.plane, chosen, work))
    return 0


class Job(NamedTuple):
    folder: "OutputFolder"
    plane: "Plane"
    options: dict[str, Any]  # all that the restoration depends on, but for the file
    restore: Callable[[], "Restoration"]


@contextmanager
def restoration_job(args: argparse.Namespace, verb: str) -> Iterator[Job]:
    """Read the image and open the folder. The restoration runs only if it is called for."""
    from subpixel_ref.files.memory import enough_memory
    from subpixel_ref.files.read.folders import as_paths
    from subpixel_ref.files.read.reading import read_plane
    from subpixel_ref.reference.restoration import restore
    from subpixel_ref.workflows.output_folder import OutputFolder

    image, *others = as_paths(args.image)
    if others:
        raise InputError(f"{args.image}: this matches {len(others) + 1} files, but must name one")
    reading = options.reading_options(args)
    plane = read_plane(image, **reading)
    chosen = options.model_options(args) | options.given(args, *_OPTIONS)
    chosen["kernel"] = read_plane(args.kernel).record if args.kernel else None
    rows, columns = plane.samples.shape[:2]
    job = f"{verb} the {rows:,} rows of {columns:,} pixels in {image}"

    def work() -> "Restoration":
        with progress_bar("restore") as progress:
            try:
                return restore(plane.record, progress=progress, **chosen)
            except InputError as error:
                raise InputError(f"{image}: {error}") from error

    folder = OutputFolder(args.output, overwrite=args.overwrite)
    with folder, enough_memory(job, "crop or bin the image"):
        folder.protect(filter(None, (image, args.kernel)))
        yield Job(folder, plane, chosen | reading, work)
