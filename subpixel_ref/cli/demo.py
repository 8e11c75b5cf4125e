"""`subpixel-ref demo`: the paper's Example 3 on a built-in scene."""

import argparse

SUMMARY = "Run the paper's Example 3 on a built-in scene, and draw the four stages"
EXAMPLE = "subpixel-ref demo -o demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="demo", metavar="DIR", help="the folder to write (default: demo)"
    )


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.files.export.restoration_pictures import stages_png
    from subpixel_ref.files.results import result_text
    from subpixel_ref.files.writing import OutputFolder
    from subpixel_ref.reference.examples import EXAMPLE_3
    from subpixel_ref.reference.restoration import restore

    folder = OutputFolder(args.output)
    result = restore(EXAMPLE_3.record(), **EXAMPLE_3.options)
    picture = folder.write("stages.png", stages_png(result, EXAMPLE_3.truth()))
    saved = folder.write("example_3.json", result_text(result))
    print(result.image, result.summary(), f"wrote {picture}, {saved}", sep="\n")
    return 0
