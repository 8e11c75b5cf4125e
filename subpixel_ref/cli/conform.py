"""`subpixel-ref conform`: test another implementation through its adapter."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from subpixel_ref import defaults
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.errors import InputError

SUMMARY = "Test another implementation, through its adapter"
EXAMPLE = "subpixel-ref conform --paper gj97 --level model -- node adapter.js"

_FILTERS = {
    "paper": "gj97 (Gavin & Jennison) or na (Numnonda & Andrews)",
    "level": "model, step, replay, distribution or outcome",
    "basis": "paper, or convention for the cases that test our own choices",
    "id": "a case's id, in which * stands for anything",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "command",
        nargs="*",
        metavar="COMMAND",
        help="after --, the command that starts the adapter",
    )
    group = parser.add_argument_group("filters (each may be repeated)")
    for name, meaning in _FILTERS.items():
        group.add_argument(f"--{name}", action="append", default=[], help=meaning)
    parser.add_argument(
        "--seed",
        type=int,
        default=defaults.SEED,
        help=f"for the distribution level (default: {defaults.SEED})",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=defaults.TIMEOUT,
        metavar="SECONDS",
        help=f"the time allowed for each reply (default: {defaults.TIMEOUT:g})",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write a JSON report")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="also write a JUnit XML report")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="list the cases, and run none")
    instead.add_argument(
        "--export", metavar="DIR", help="copy all the vectors and schemas to a folder, and run none"
    )


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.conformance.cases import export_vectors, load_cases

    cases = load_cases(**{name: getattr(args, name) for name in _FILTERS})
    if bool(args.command) == (args.list or args.export is not None):
        raise InputError("give just one of: the adapter's command after --, --list and --export")
    if args.list:
        for case in cases:
            print(case.id, case.op, case.equation, case.basis, case.slip, sep="\t")
        return 0
    if args.export is not None:
        print(*export_vectors(args.export), sep="\n")
        return 0

    from subpixel_ref.conformance import reports
    from subpixel_ref.conformance.runner import conform
    from subpixel_ref.files.writing import OutputFolder

    if args.json and args.junit and args.json.resolve() == args.junit.resolve():
        raise InputError(f"{args.json}: --json and --junit must name different files")
    inputs = [word for word in args.command if os.path.isfile(word)]
    files = [
        (OutputFolder(path.parent, inputs, [path.name]), path.name, report)
        for path, report in ((args.json, reports.json_report), (args.junit, reports.junit_report))
        if path
    ]
    with _ending_cleanly(), progress_bar("conform") as progress:
        done = conform(args.command, cases, seed=args.seed, timeout=args.timeout, progress=progress)
    print(reports.text_report(done))
    for folder, name, report in files:
        folder.write(name, report(done))
    if done.status == 2:
        last = [outcome for outcome in done.outcomes if outcome.verdict != "not run"][-1]
        print(f"subpixel-ref: {last.case.id}: {last.verdict}: {last.cause}", file=sys.stderr)
    return done.status


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C. The adapter has a process group of its own, which it would miss."""
    before = None
    with suppress(ValueError):  # only the main thread may set a handler
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if before is not None:
            signal.signal(signal.SIGTERM, before)
