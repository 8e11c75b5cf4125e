"""`subpixel-ref superresolve`: one finer image from several shifted frames."""

import argparse
from typing import Any

from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.errors import InputError

SUMMARY = "Make one finer image from several shifted frames"
EXAMPLE = "subpixel-ref superresolve frame*.png --scale 2 -o results"

#: The options that belong to one method. Each is that function's keyword, with dashes.
_METHOD_OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "best": {
        "blur_sd": {"metavar": "SD", "help": "the lens's Gaussian blur in frame pixels; 0 is none"}
    },
    "mean-field": {
        "lambda_": {"metavar": "WEIGHT", "help": "smoothness (0.0001); try 0.01 on real frames"},
        "c": {"help": "the energy's constant factor (0.001)"},
        "t_initial": {"metavar": "T", "help": "the first temperature (150)"},
        "cooling": {"metavar": "FACTOR", "help": "each temperature over the one before (0.95)"},
        "t_min": {"metavar": "T", "help": "stop at this temperature (0.01)"},
        "sweeps": {"type": int, "metavar": "N", "help": "the most sweeps at one temperature (1)"},
        "tolerance": {"metavar": "CHANGE", "help": "the change that counts as steady (0.0001)"},
        "shift_range": {"metavar": "PIXELS", "help": "seek shifts this far each way (1.5)"},
        "shift_step": {"metavar": "PIXELS", "help": "in steps of this size (0.015625)"},
        "shifts": {"type": str, "metavar": "CSV", "help": "hold known shifts: columns dy and dx"},
        "grey_range": {
            "nargs": 2,
            "metavar": ("LOW", "HIGH"),
            "help": "the levels that stand for 0 and 255 (8-bit: 0 255; else the frames' range)",
        },
        "engine": {"type": str, "choices": options.ENGINES, "help": "(vectorised)"},
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("frames", nargs="+", metavar="FRAMES", help="files, a folder or one stack")
    parser.add_argument(
        "--scale", type=int, default=2, metavar="N", help="enlarge N times along each axis (2)"
    )
    options.add_output(parser)
    parser.add_argument(
        "--method",
        choices=_METHOD_OPTIONS,
        default="best",
        help="best needs no settings; mean-field is Numnonda & Andrews exactly, in grey (best)",
    )
    for method, keywords in _METHOD_OPTIONS.items():
        group = parser.add_argument_group(f"--method {method}")
        for keyword, settings in keywords.items():
            group.add_argument(_flag(keyword), dest=keyword, **{"type": float, **settings})
    options.add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    import subpixel_ref
    from subpixel_ref.files.read.reading import read_frames
    from subpixel_ref.files.read.shifts import read_shifts
    from subpixel_ref.files.writing import OutputFolder
    from subpixel_ref.workflows import frame_outputs

    keywords = _method_keywords(args)
    best = args.method == "best"
    frames = read_frames(args.frames, colour=best, **options.reading_options(args))
    inputs = [*frames.paths]
    if args.shifts is not None:
        inputs.append(args.shifts)
        keywords["shifts"] = read_shifts(args.shifts, frames)
    folder = OutputFolder(args.output, inputs, frame_outputs.NAMES)

    method = subpixel_ref.superresolve if best else subpixel_ref.mean_field
    values = frames.as_stored() if best else frames.values
    with progress_bar("superresolve") as progress:
        result = method(values, scale=args.scale, progress=progress, **keywords)

    frame_outputs.write_reconstruction(result, frames, folder)
    print(result.summary())
    for i in result.doubtful_frames:  # the summary gives only their numbers
        print(f"  frame {i} is {frames.names[i]}")
    print(f"wrote {', '.join(frame_outputs.NAMES)}")
    return 0


def _method_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """Return the options given. One that belongs to the other method is an error."""
    given = {}
    for method, keywords in _METHOD_OPTIONS.items():
        for keyword in keywords:
            if (value := getattr(args, keyword)) is not None:
                if method != args.method:
                    raise InputError(f"{_flag(keyword)} needs --method {method}")
                given[keyword] = value
    return given


def _flag(keyword: str) -> str:
    return "--" + keyword.rstrip("_").replace("_", "-")
