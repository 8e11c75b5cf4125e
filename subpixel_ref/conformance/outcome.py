"""Judge whole runs of Algorithm 1 by a port that has its own generator and its own order."""

from dataclasses import replace

from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.checks import Check, open_result
from subpixel_ref.conformance.divergence import Divergence, is_number, shown
from subpixel_ref.conformance.energies import Trial, judge_energies
from subpixel_ref.conformance.forms import Ask, Json
from subpixel_ref.conformance.stationarity import pixel_energy
from subpixel_ref.conformance.verify import verify
from subpixel_ref.errors import InputError
from subpixel_ref.files import results
from subpixel_ref.reference.results import Restoration
from subpixel_ref.vectorised.blur import ArrayProblem


def judge_restorer(case: Case, ask: Ask) -> Divergence | None:
    """Verify the run on each record. A case with several also ranks their energies among ours."""
    if "records" not in case.input:
        run = _verified(case.input, ask, seeds=None)
        return run if isinstance(run, Divergence) else None
    from subpixel_ref.conformance.grading.outlines import (
        Outline,
        rings_of,
    )  # shapely is slow to load

    given = {name: case.input[name] for name in ("model", "schedule")}
    trials = []
    for n, record in enumerate(case.input["records"]):
        seed = str(int(case.input["seed"]) + n)
        run = _verified({**given, "record": record, "seed": seed}, ask, seeds=0)
        if isinstance(run, Divergence):
            return run.within({"record": n})
        outline = Outline(rings_of(run.image), ArrayProblem(run.record, run.model))
        trials.append(Trial(outline.energy, case.expected["energies"][n], pixel_energy(run.model)))
    found = _named(judge_energies("the energies are like Algorithm 1's", trials))
    return found and replace(found, hint=f"on these records the result turns on {case.slip}")


def _verified(request: Json, ask: Ask, seeds: int | None) -> Restoration | Divergence:
    stages = ask("restore", request).get("stages")
    if isinstance(stages, list):
        stages = list(map(_numbered, stages))
    try:
        heading = {"format": results.FORMAT, "version": results.VERSION}
        run = open_result({**heading, **request, "stages": stages})
    except InputError as error:
        return Divergence("stages", "the stages of a result file", shown(str(error), 200))
    if isinstance(run, Check):
        assert run.divergence
        return replace(run.divergence, check=run.name)
    return next(filter(None, map(_named, verify(run, seeds=seeds).checks)), run)


def _numbered(entry: object) -> object:
    """In a reply, 4.0 is 4."""
    if isinstance(entry, dict) and is_number(number := entry.get("stage")) and number % 1 == 0:
        return entry | {"stage": int(number)}
    return entry


def _named(check: Check) -> Divergence | None:
    name = check.name + f" ({check.note})" * bool(check.note)
    return check.divergence and replace(check.divergence, check=name)
