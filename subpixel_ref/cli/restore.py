"""`subpixel-ref restore`: Algorithm 1 on one image."""

import argparse
from pathlib import Path

from subpixel_ref import defaults
from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.errors import InputError

SUMMARY = "Run Gavin & Jennison's Algorithm 1 on an image"
EXAMPLE = "subpixel-ref restore fungus.png -o results --blur-sd 0.8 --beta 50"

_OPTIONS = ("beta", "sweeps", "start_temperature", "end_temperature", "seed", "engine")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="the record")
    options.add_output(parser)
    options.add_model_options(parser)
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
    from subpixel_ref.files.read.reading import read_plane
    from subpixel_ref.files.writing import OutputFolder
    from subpixel_ref.reference.restoration import restore
    from subpixel_ref.workflows.restoration_outputs import output_names, write_outputs

    record = read_plane(args.image, **options.reading_options(args)).record
    kernel = read_plane(args.kernel).record if args.kernel else None
    inputs = filter(None, (args.image, args.kernel))
    folder = OutputFolder(args.output, inputs, output_names(args.image.stem))
    chosen = options.model_options(args) | options.given(args, *_OPTIONS)
    with progress_bar("restore") as progress:
        try:
            result = restore(record, kernel=kernel, progress=progress, **chosen)
        except InputError as error:
            raise InputError(f"{args.image}: {error}") from error
    paths = write_outputs(result, folder, args.image.stem)
    print(result.summary())
    print("wrote", ", ".join(map(str, paths)))
    return 0
