"""`subpixel-ref grade`: judge the outlines that another program gave for the challenge."""

import argparse
from pathlib import Path

from subpixel_ref.cli import options

SUMMARY = "Judge another program by the outlines that it gave for the challenge"
EXAMPLE = "subpixel-ref grade trial"

PICTURE = "worst.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the challenge's folder, with its answers"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OTHER", help=f"where {PICTURE} goes (default: DIR)"
    )
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.conformance.grading.grade import grade
    from subpixel_ref.conformance.grading.picture import comparison_png
    from subpixel_ref.workflows.output_folder import OutputFolder, Task
    from subpixel_ref.workflows.record import Key

    task = Task(Key("grade"), [PICTURE])
    with OutputFolder(args.output or args.folder, overwrite=args.overwrite) as output:
        output.check(task)
        output.check_room(task)
        if output.owner(PICTURE) == task.key:  # it must not outlast the answers that it shows
            output.discard(task.key)
        report = grade(args.folder)
        if worst := report.worst:
            output.save(task, {PICTURE: comparison_png(worst, report.answers[worst])})
            print(f"drew the worst case, {worst.name}, beside ours in {output.path / PICTURE}")
    print(report)
    return report.status
