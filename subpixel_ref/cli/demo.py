"""`subpixel-ref demo`: the paper's Example 3 on a built-in scene."""

import argparse

from subpixel_ref.cli import options

SUMMARY = "Run the paper's Example 3 on a built-in scene, and draw and animate its four stages"
EXAMPLE = "subpixel-ref demo -o demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="demo", metavar="DIR", help="the folder to write (default: demo)"
    )
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.files.export.animation import annealing_gif
    from subpixel_ref.files.export.restoration_pictures import stages_png
    from subpixel_ref.files.results import result_text
    from subpixel_ref.reference.examples import EXAMPLE_3
    from subpixel_ref.reference.restoration import restore
    from subpixel_ref.reference.results import Sweep
    from subpixel_ref.workflows.output_folder import OutputFolder, Task
    from subpixel_ref.workflows.record import Key

    task = Task(Key("demo"), ("stages.png", "annealing.gif", "example_3.json"))
    with OutputFolder(args.output, overwrite=args.overwrite) as folder:
        if not (report := folder.report_if_done(task)):
            sweeps: list[Sweep] = []
            result = restore(EXAMPLE_3.record(), **EXAMPLE_3.options, watch=sweeps.append)
            pictures = stages_png(result, EXAMPLE_3.truth()), annealing_gif(result, sweeps)
            contents = *pictures, result_text(result)
            report = folder.save_and_report(task, contents, f"{result.image}\n{result.summary()}")
    print(report)
    return 0
