"""The kit's blind spots: mutants of the plain engines that pass it, and yet change a result."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from benchmarks.mutation.judging import first_failure, profiled
from benchmarks.mutation.mutants import Mutant, all_mutants
from benchmarks.mutation.probes import all_probes
from benchmarks.report import table
from subpixel_ref.conformance.cases import EXTRA, VERSION, load_cases

CAUGHT, ON_REQUEST, HARMLESS, BLIND = FATES = (
    "Caught by the levels that run by default",
    "Caught by the level `extra`",
    "Passes the kit, and no result changes",
    "Passes the kit and changes a result",
)


def fates(mutants: Iterable[Mutant]) -> Iterator[tuple[Mutant, str, str]]:
    """Yield each mutant in a line that some request runs, its fate, and the case that showed it."""
    quick = profiled(load_cases(level=["model", "step", "replay"]))
    slow = profiled([case for case in load_cases(level="outcome") if "records" not in case.input])
    extra, probes = profiled(load_cases(level=EXTRA)), profiled([*all_probes()])
    for mutant in mutants:
        if not any(entry.reaches(mutant) for entry in (*quick, *slow, *extra, *probes)):
            continue
        # The outcome level is slow, and adds to the other levels only in Stage 4's finish.
        kit = quick + slow if mutant.path.stem in ("metropolis", "slide") else quick
        if case := first_failure(mutant, kit):
            yield mutant, CAUGHT, case
        elif case := first_failure(mutant, extra):
            yield mutant, ON_REQUEST, case
        else:
            probe = first_failure(mutant, probes)
            yield mutant, BLIND if probe else HARMLESS, probe


def section() -> str:
    counts: Counter[tuple[str, bool]] = Counter()
    for mutant, fate, case in fates(all_mutants()):
        counts[fate, mutant.is_mean_field] += 1
        if fate in (HARMLESS, BLIND):
            print(fate, mutant, case, sep="\t", file=sys.stderr, flush=True)
    return _text(counts)


def _text(counts: Counter[tuple[str, bool]]) -> str:
    rows = [(fate, f"{counts[fate, False]:,}", f"{counts[fate, True]:,}") for fate in FATES]
    return (
        "## Blind spots of the kit\n\n"
        f"Vectors {VERSION} on {counts.total():,} mutants of the plain engines. Each makes one "
        "change to a constant, or to a line that some request runs: another operator, comparison "
        "or number; a name taken for its twin, as rows for columns; a pair swapped; a loop "
        "reversed, cut short or run once; or a step left out. A mutant is caught if it fails a "
        "case, crashes or times out. The statistical cases are left out, and could only catch "
        f"more. A mutant that passes gets {len([*all_probes()]):,} random requests, rich in ties "
        "and oblong kernels. It changes a result if an answer differs from ours by more than the "
        "kit's tolerance, or a finish ends off a local optimum. That is evidence, and not a proof. "
        "Most of the rest change only checks on bad input, progress reports or the order of a sum. "
        "No request asks for boundaries, so their tracing is not judged. The run takes about 20 "
        "minutes, and lists the survivors.\n\n"
    ) + table(("Mutants", "Gavin & Jennison", "Numnonda & Andrews"), rows)
