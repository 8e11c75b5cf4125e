"""`subpixel-ref challenge`: write records for another program to restore."""

import argparse

from subpixel_ref.cli import options

SUMMARY = "Write records and parameters on which to run another program, for grade"
EXAMPLE = "subpixel-ref challenge -o trial"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_output(parser)


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    from subpixel_ref.conformance.grading.challenge import write_challenge

    count = write_challenge(args.output, overwrite=args.overwrite)
    print(f"wrote {count} cases; {Path(args.output, 'README.md')} says how to answer them")
    return 0
