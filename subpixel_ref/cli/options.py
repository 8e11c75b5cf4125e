"""Options that several commands share. Each group has a partner that returns its keywords."""

import argparse
from typing import Any

from subpixel_ref import defaults


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="the folder for the results"
    )
    add_overwrite(parser)


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace files that this program did not write, or wrote for another input",
    )


def add_reading_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("reading (numbers count from 0)")
    group.add_argument("--channel", help="use one channel: a number, or red, green, blue or alpha")
    group.add_argument("--plane", help="use part of a stack: a number, or a place such as t=0,z=3")
    group.add_argument(
        "--axes", help="name the axes if the file does not: TYX for a stack, YXS for colour"
    )
    group.add_argument(
        "--crop",
        metavar="X,Y,WIDTH,HEIGHT",
        help="use this rectangle of pixels; results keep the whole image's coordinates",
    )
    return group


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_planes`, `read_plane` and `read_frames`."""
    from subpixel_ref.files.read.crop import Crop

    crop = {} if args.crop is None else {"crop": Crop.of(args.crop)}
    return given(args, "channel", "plane", "axes") | crop


def add_model_options(parser: argparse.ArgumentParser, polarity: str) -> None:
    group = parser.add_argument_group("model (what is left out is estimated)")
    group.add_argument("--foreground", type=float, metavar="LEVEL", help="the objects' grey level")
    group.add_argument(
        "--background", type=float, metavar="LEVEL", help="the background's grey level"
    )
    group.add_argument(
        "--noise-sd", type=float, metavar="SD", help="the noise's standard deviation in grey levels"
    )
    group.add_argument(
        "--blur-sd", type=float, metavar="SD", help="the optical Gaussian blur in pixels; 0 is none"
    )
    group.add_argument(
        "--objects",
        choices=defaults.POLARITIES,
        help=f"which level is the objects (default: {polarity})",
    )


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `restore` and `measure`."""
    return given(args, "foreground", "background", "noise_sd", "blur_sd", "objects")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
