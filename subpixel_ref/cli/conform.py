"""`subpixel-ref conform`: test another implementation through its adapter."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from subpixel_ref import defaults
from subpixel_ref.cli import options
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.errors import InputError

if TYPE_CHECKING:
    from subpixel_ref.conformance.cases import Case

SUMMARY = "Test another implementation, through its adapter"
EXAMPLE = "subpixel-ref conform --paper gj97 --level model -- node adapter.js"

_FILTERS = {
    "paper": "gj97 (Gavin & Jennison) or na (Numnonda & Andrews)",
    "level": "model, step, replay, distribution, or outcome; extra and posterior run only if named",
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
    options.add_overwrite(parser)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="list the cases, and run none")
    instead.add_argument(
        "--export", metavar="DIR", help="copy all the vectors and schemas to a folder, and run none"
    )


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.conformance.cases import export_vectors

    if bool(args.command) == (args.list or args.export is not None):
        raise InputError("give just one of: the adapter's command after --, --list and --export")
    if args.command:
        return _test_adapter(args)
    cases = _chosen_cases(args)
    if args.list:
        for case in cases:
            print(case.id, case.op, case.equation, case.basis, case.slip, sep="\t")
    else:
        print(*export_vectors(args.export, overwrite=args.overwrite), sep="\n")
    return 0


def _chosen_cases(args: argparse.Namespace) -> list["Case"]:
    from subpixel_ref.conformance.cases import load_cases

    return load_cases(**{name: getattr(args, name) for name in _FILTERS})


def _test_adapter(args: argparse.Namespace) -> int:
    from subpixel_ref.conformance import reports
    from subpixel_ref.conformance.runner import conform
    from subpixel_ref.workflows.report_file import ReportFile

    if args.json and args.junit and args.json.resolve() == args.junit.resolve():
        raise InputError(f"{args.json}: --json and --junit must name different files")
    inputs = [word for word in args.command if os.path.isfile(word)]
    files = {
        ReportFile(path, inputs, overwrite=args.overwrite): report
        for path, report in ((args.json, reports.json_report), (args.junit, reports.junit_report))
        if path
    }
    for file in files:  # whatever ends this run, the last one's verdict must not pass for its own
        file.withdraw()
    cases = _chosen_cases(args)
    with progress_bar("conform") as progress:
        done = conform(args.command, cases, seed=args.seed, timeout=args.timeout, progress=progress)
    for file, report in files.items():
        file.write(report(done))
    print(reports.text_report(done))
    if done.status == 2:
        last = [outcome for outcome in done.outcomes if outcome.verdict != "not run"][-1]
        print(f"subpixel-ref: {last.case.id}: {last.verdict}: {last.cause}", file=sys.stderr)
    return done.status
