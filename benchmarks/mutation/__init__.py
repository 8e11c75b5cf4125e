"""The kit's blind spots: mutants of the plain engines that pass it, and yet change a result."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from benchmarks.mutation.judging import first_failure, profiled
from benchmarks.mutation.mutants import Mutant, all_mutants
from benchmarks.mutation.probes import all_probes, steady_state_probes
from benchmarks.report import table
from subpixel_ref.conformance.cases import VERSION, load_cases

CAUGHT, HARMLESS, BEYOND, BLIND = FATES = (
    "Caught by the kit",
    "No result changes",
    "Only `mean_field` with `sweeps` above 1 changes",
    "Passes the kit and changes a result",
)


def fates(mutants: Iterable[Mutant]) -> Iterator[tuple[Mutant, str, str]]:
    """Yield each mutant in a line that some request runs, its fate, and the case that showed it."""
    quick = profiled(load_cases(level=["model", "step", "replay"]))
    slow = profiled([case for case in load_cases(level="outcome") if "records" not in case.input])
    probes, beyond = profiled([*all_probes()]), profiled([*steady_state_probes()])
    for mutant in mutants:
        if not any(entry.reaches(mutant) for entry in (*quick, *slow, *probes, *beyond)):
            continue
        if case := first_failure(mutant, quick):
            yield mutant, CAUGHT, case
        elif probe := first_failure(mutant, probes):
            case = first_failure(mutant, slow)
            yield mutant, CAUGHT if case else BLIND, case or probe
        else:
            probe = first_failure(mutant, beyond)
            yield mutant, BEYOND if probe else HARMLESS, probe


def section() -> str:
    counts: Counter[tuple[str, bool]] = Counter()
    for mutant, fate, case in fates(all_mutants()):
        counts[fate, mutant.is_mean_field] += 1
        if fate != CAUGHT:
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
        f"more. A mutant that passes the first three levels gets {len([*all_probes()]):,} random "
        "requests, rich in ties and oblong kernels. It changes a result if an answer differs from "
        "ours by more than the kit's tolerance, or a finish ends off a local optimum. That is "
        "evidence, and not a proof. Protocol 1 has no request for several sweeps at one "
        "temperature, nor for boundaries, whose tracing is therefore not judged. The run takes "
        "about half an hour, and lists the survivors.\n\n"
    ) + table(("Mutants", "Gavin & Jennison", "Numnonda & Andrews"), rows)
