"""`subpixel-ref superresolve`: one finer image from several frames."""

import argparse
from pathlib import Path
from typing import Any

from subpixel_ref import defaults
from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.cli.skipped import print_skipped
from subpixel_ref.errors import InputError

SUMMARY = "Make one finer image from several frames"
EXAMPLE = "subpixel-ref superresolve frame*.png --scale 2 -o results"

#: The options that belong to one method. Each is that function's keyword, with dashes.
_METHOD_OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "best": {
        "motion": {
            "type": str,
            "choices": (defaults.AUTO, *defaults.MOTIONS),
            "help": f"how the frames differ ({defaults.AUTO}: the simplest kind that fits)",
        },
        "reference": {
            "type": int,
            "metavar": "N",
            "help": "the frame whose grid and exposure the image has, among those used (0)",
        },
        "blur_sd": {"metavar": "SD", "help": "the lens's Gaussian blur in frame pixels; 0 is none"},
    },
    "mean-field": {
        "lambda_": {
            "metavar": "WEIGHT",
            "help": f"smoothness ({defaults.LAMBDA}); try 0.01 on real frames",
        },
        "c": {"help": f"the energy's constant factor ({defaults.C})"},
        "t_initial": {"metavar": "T", "help": f"the first temperature ({defaults.T_INITIAL:g})"},
        "cooling": {
            "metavar": "FACTOR",
            "help": f"each temperature over the one before ({defaults.COOLING})",
        },
        "t_min": {"metavar": "T", "help": f"stop at this temperature ({defaults.T_MIN})"},
        "sweeps": {
            "type": int,
            "metavar": "N",
            "help": f"the most sweeps at one temperature ({defaults.SWEEPS_PER_TEMPERATURE})",
        },
        "tolerance": {
            "metavar": "CHANGE",
            "help": f"the change that counts as steady ({defaults.TOLERANCE})",
        },
        "shift_range": {
            "metavar": "PIXELS",
            "help": f"seek shifts this far each way ({defaults.SHIFT_RANGE})",
        },
        "shift_step": {
            "metavar": "PIXELS",
            "help": f"in steps of this size ({defaults.SHIFT_STEP})",
        },
        "shifts": {"type": str, "metavar": "CSV", "help": "hold known shifts: columns dy and dx"},
        "grey_range": {
            "nargs": 2,
            "metavar": ("LOW", "HIGH"),
            "help": "the levels that stand for 0 and 255 (8-bit: 0 255; else the frames' range)",
        },
        "engine": {"type": str, "choices": defaults.ENGINES, "help": f"({defaults.ENGINE})"},
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("frames", nargs="+", metavar="FRAMES", help="files, a folder or one stack")
    parser.add_argument(
        "--scale",
        type=int,
        default=defaults.SCALE,
        metavar="N",
        help=f"enlarge N times along each axis ({defaults.SCALE})",
    )
    parser.add_argument(
        "--frames", dest="range", metavar="A:B", help="use frames A to B - 1, counted from 0"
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
    from subpixel_ref.files.memory import enough_memory
    from subpixel_ref.files.read.folders import list_frames
    from subpixel_ref.files.read.reading import read_frames
    from subpixel_ref.files.read.shifts import read_shifts
    from subpixel_ref.workflows import frame_outputs
    from subpixel_ref.workflows.output_folder import OutputFolder

    keywords, reading = _method_keywords(args), options.reading_options(args)
    best = args.method == "best"

    def work() -> subpixel_ref.Superresolution | subpixel_ref.MeanFieldResult:
        method = subpixel_ref.superresolve if best else subpixel_ref.mean_field
        values = frames.as_stored() if best else frames.values
        with progress_bar("superresolve") as progress:
            return method(values, scale=args.scale, progress=progress, **keywords)

    with OutputFolder(args.output, overwrite=args.overwrite) as folder:
        listing = frame_outputs.without_own_outputs(list_frames(args.frames), folder)
        frames = read_frames(
            listing.files, frames=":" if args.range is None else args.range, colour=best, **reading
        )
        folder.protect(filter(None, (*listing.files, args.shifts)))
        if args.shifts is not None:
            keywords["shifts"] = read_shifts(args.shifts, frames)
            listing.skipped.pop(Path(args.shifts), None)
        print_skipped(listing.skipped)
        count, rows, columns = frames.samples.shape[:3]
        job = f"enlarge {count} frames of {rows:,} rows of {columns:,} pixels {args.scale} times"
        chosen = {"method": args.method, "scale": args.scale, **keywords, **reading}
        with enough_memory(job, "lower --scale, crop the frames, or use fewer"):
            print(frame_outputs.produce_reconstruction(folder, frames, chosen, work))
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
