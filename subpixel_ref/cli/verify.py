"""`subpixel-ref verify`: check a result file from any program, or compare two."""

import argparse

from subpixel_ref import defaults
from subpixel_ref.cli.progress import progress_bar
from subpixel_ref.errors import InputError

SUMMARY = "Check a saved result of restore, ours or another program's"
EXAMPLE = "subpixel-ref verify today.json --against last_year.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a result file")
    parser.add_argument(
        "--seeds",
        type=int,
        metavar="N",
        help="compare the energy with N runs of the reference "
        f"(default: {defaults.REFERENCE_RUNS}, or 1 past a megapixel, or 0 with --against)",
    )
    parser.add_argument(
        "--against", metavar="OTHER", help="also require the same run as in this result file"
    )
    parser.add_argument(
        "--theta-tolerance",
        type=float,
        metavar="PIXELS",
        help="with --against, how far the last vertices may differ (default: any local optimum)",
    )


def run(args: argparse.Namespace) -> int:
    from subpixel_ref.conformance.checks import Check, Report, open_result
    from subpixel_ref.conformance.compare import compare_results
    from subpixel_ref.conformance.verify import verify

    comparing = args.against is not None
    if args.theta_tolerance is not None and not comparing:
        raise InputError("--theta-tolerance needs --against")
    seeds = 0 if comparing and args.seeds is None else args.seeds
    result = open_result(args.result)
    if isinstance(result, Check):
        reports = [Report([result])]
    else:
        comparisons = []
        if comparing:  # first, so that a bad file is refused before the long runs
            tolerance = args.theta_tolerance
            comparisons.append(compare_results(result, args.against, theta_tolerance=tolerance))
        with progress_bar("verify") as progress:
            reports = [verify(result, seeds=seeds, progress=progress), *comparisons]
    print(*reports, "passed" if all(reports) else "FAILED", sep="\n\n")
    return 0 if all(reports) else 1
