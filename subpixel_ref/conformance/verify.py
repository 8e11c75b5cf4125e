"""`verify`: check a result of Algorithm 1 from any program, on any record."""

from collections.abc import Iterator

from subpixel_ref import arguments, defaults
from subpixel_ref.conformance.audit import Audit
from subpixel_ref.conformance.checks import (
    AnyResult,
    Check,
    Report,
    at_stage,
    open_result,
    same_grid,
)
from subpixel_ref.conformance.divergence import Divergence
from subpixel_ref.conformance.energies import Trial
from subpixel_ref.conformance.scans import SCANS
from subpixel_ref.conformance.stationarity import pixel_energy
from subpixel_ref.model.image import HALF
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.reference.restoration import algorithm_1
from subpixel_ref.reference.results import Restoration, Stage
from subpixel_ref.stages.names import CONVERSION, SPLIT_PIXELS, VERTICES

MAX_SEEDS = 1000
_FURTHER_SEEDS = 4, 32  # on the largest records, and on the smallest
_LARGE = 2**20  # pixels; over so many, chance averages out and one run stands for all


def verify(
    result: AnyResult, *, seeds: int | None = None, progress: Progress = no_progress
) -> Report:
    """Return the checks on a result. A file that is not a well-formed result raises `InputError`.

    Each image must lie in its space, have the energy claimed, and be a local optimum. The last
    energy must also not be far above what the reference reaches with `seeds` seeds: by default 3,
    or 1 past a megapixel. 0 leaves that out.

    >>> from subpixel_ref.reference.restoration import restore
    >>> record = [[0, 0.1, 0.2, 0], [0.2, 0.9, 1, 0.6], [0.3, 1, 1, 0.7]]
    >>> verify(restore(record, noise_sd=0.1, beta=5, blur_sd=0)).passed
    True
    """
    if seeds is not None:
        seeds = arguments.whole("seeds", seeds, 0, MAX_SEEDS)
    opened = open_result(result)
    if isinstance(opened, Check):
        return Report([opened])
    audit = Audit(opened)
    checks = [Check("every image lies in its space"), *_stage_checks(opened, audit)]
    if seeds is None:
        seeds = defaults.REFERENCE_RUNS if opened.record.size <= _LARGE else 1
    if seeds:
        checks.append(_against_reference(opened, audit, seeds, progress))
    return Report(checks)


def _stage_checks(result: Restoration, audit: Audit) -> Iterator[Check]:
    before = None
    for stage in result.stages:
        if before and before.number == SPLIT_PIXELS:
            yield audit.conversion(before, stage)
        if before and before.number == CONVERSION:
            routes = before.arrays.states, stage.arrays.states
            yield at_stage(VERTICES, same_grid("Stage 4 keeps Stage 3's route", "states", *routes))
        yield _midpoints(stage) if stage.number == CONVERSION else audit.optimality(stage)
        yield audit.energy(stage)
        before = stage


def _midpoints(stage: Stage) -> Check:
    name, thetas = "Stage 3's vertices are midway", stage.arrays.all_thetas()
    if (thetas == HALF).all():
        return Check(name)
    i = int((thetas != HALF).argmax())
    return Check(
        name, Divergence("thetas", HALF, thetas[i].item(), None, {"stage": CONVERSION, "vertex": i})
    )


def _against_reference(result: Restoration, audit: Audit, seeds: int, progress: Progress) -> Check:
    """Pass an energy that a run of ours reaches, and fail one far above them all.

    Between the two, one record cannot tell bad luck from a fault. Further runs narrow that gap.
    """
    energy = audit.engine.energy(result.stages[-1].arrays)
    further = min(max(_LARGE // result.record.size, _FURTHER_SEEDS[0]), _FURTHER_SEEDS[1])
    reached: list[float] = []
    for n in range(seeds + further):
        reached.append(_reference_energy(result, n))
        progress(min(len(reached) / seeds, 1))
        trial = Trial(energy, reached, pixel_energy(result.model))
        if len(reached) >= seeds and trial.is_reached:
            break
    name, least, most = "near the reference", min(reached), max(reached)
    note = f"{energy - least:+.6f} from the best of {len(reached)}, which span {most - least:.6f}"
    if trial.is_reached:
        return Check(name, note=note)
    if found := trial.far_above():
        return Check(name, found, note)
    advice = "one record cannot show whether that is chance, and `subpixel-ref grade` can"
    return Check(name, note=f"{note}; {advice}", has_verdict=False)


def _reference_energy(result: Restoration, n: int) -> float:
    """Run Algorithm 1 on the model as it stands. `restore` would scale the kernel again.

    Run 0 has the result's own seed and our own scan, so that a rare run of ours is met again.
    """
    engine = SCANS[n % len(SCANS)](result.record, result.model, (result.seed or 0) ^ n)
    return algorithm_1(engine, result.schedule)[-1].energy
