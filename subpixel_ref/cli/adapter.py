"""`subpixel-ref adapter`: this implementation's side of the conformance protocol."""

import argparse

from subpixel_ref import defaults

SUMMARY = "Answer conformance requests on stdin, as this implementation"
EXAMPLE = "subpixel-ref conform -- subpixel-ref adapter --engine plain"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine",
        choices=defaults.ENGINES,
        default=defaults.ENGINE,
        help=f"the engine that answers (default: {defaults.ENGINE})",
    )


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.conformance.adapter import ReferencePort
    from subpixel_ref.conformance.protocol import serve

    serve(ReferencePort(args.engine))
    return 0
