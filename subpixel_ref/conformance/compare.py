"""`compare_results`: where two results of Algorithm 1 differ."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from subpixel_ref import arguments
from subpixel_ref.conformance.audit import Audit
from subpixel_ref.conformance.checks import (
    AnyResult,
    Check,
    Report,
    at_stage,
    open_result,
    same_grid,
)
from subpixel_ref.conformance.divergence import Divergence, divergences
from subpixel_ref.conformance.precision import rounding_error
from subpixel_ref.files.results import model_to_json
from subpixel_ref.reference.results import Restoration, Stage
from subpixel_ref.stages.names import VERTICES

_SAME = 1e-12  # relative: estimates and kernels round differently on different machines


def compare_results(
    result: AnyResult, other: AnyResult, *, theta_tolerance: float | None = None
) -> Report:
    """Return the checks that `result` is the same run as `other`, in the order of the run.

    Two correct finishes of Stage 4 need not agree, so by default the last vertices may differ if
    both are local optima with true energies. With `theta_tolerance` they must also be that close.
    """
    if theta_tolerance is not None:
        theta_tolerance = arguments.non_negative("theta_tolerance", theta_tolerance)
    got, wanted = open_result(result), open_result(other)
    if isinstance(got, Check) or isinstance(wanted, Check):
        return Report([broken for broken in (got, wanted) if isinstance(broken, Check)])
    checks = [same_grid("the same record", "record", wanted.record, got.record)]
    checks.append(_same_settings(wanted, got))
    audit, theirs = Audit(wanted), {stage.number: stage for stage in wanted.stages}
    for stage in got.stages:
        if stage.number in theirs:
            found = _same_stage(theirs[stage.number], stage, audit)
            checks += [at_stage(stage.number, check) for check in found]
    if np.array_equal(wanted.stages[-1].arrays.states, got.stages[-1].arrays.states):
        checks += _same_finish(wanted, got, audit, theta_tolerance)
    return Report(checks)


def _same_settings(wanted: Restoration, got: Restoration) -> Check:
    def settings(result: Restoration) -> dict[str, Any]:
        return model_to_json(result.model) | {"schedule": asdict(result.schedule)}

    sizes = model_to_json(wanted.model)
    level = max(abs(sizes["foreground"]), abs(sizes["background"]))
    sizes |= {"foreground": level, "background": level}
    tolerance = {name: _SAME * float(np.abs(size).max()) for name, size in sizes.items()}
    found = next(divergences(settings(wanted), settings(got), tolerance), None)
    seeds = ["not given" if result.seed is None else str(result.seed) for result in (got, wanted)]
    note = "" if wanted.seed == got.seed else f"the seeds are {' and '.join(seeds)}"
    return Check("the same model and schedule", found, note)


def _same_stage(wanted: Stage, got: Stage, audit: Audit) -> Iterator[Check]:
    def same_energies(quantity: str, first: Any, second: Any) -> Check:
        printed = rounding_error(first) + rounding_error(second)
        tolerance = {quantity: audit.bound(float(np.abs(first).max())) + printed}
        found = next(divergences(first, second, tolerance, quantity), None)
        return Check(f"the same {quantity} in Stage {got.number}", found)

    if wanted.sweep_energies and got.sweep_energies:
        yield same_energies("sweep_energies", list(wanted.sweep_energies), list(got.sweep_energies))
    name = f"the same states in Stage {got.number}"
    states = same_grid(name, "states", wanted.arrays.states, got.arrays.states)
    yield states
    is_claimed = not math.isnan(wanted.energy + got.energy)
    if is_claimed and (got.number < VERTICES or states.divergence):
        yield same_energies("energy", wanted.energy, got.energy)


def _same_finish(
    wanted: Restoration, got: Restoration, audit: Audit, tolerance: float | None
) -> Iterator[Check]:
    last, their_last = got.stages[-1], wanted.stages[-1]
    ours, theirs = last.arrays.all_thetas(), their_last.arrays.all_thetas()
    gaps = abs(ours - theirs)
    widest, rise = gaps.max(initial=0), last.energy - their_last.energy
    note = f"thetas differ by up to {widest:.3g}"
    note += "" if math.isnan(rise) else f", and the energy by {rise:+.3g}"
    found = None
    if tolerance is not None and widest > tolerance:
        i = int(gaps.argmax())
        place = {"stage": VERTICES, "vertex": i}
        found = Divergence("thetas", theirs[i].item(), ours[i].item(), tolerance, place)
    yield Check("the finishes of Stage 4", found, note)
    if widest > 0 or rise != 0:
        for label, stage, own in (("result", last, Audit(got)), ("other", their_last, audit)):
            for check in own.optimality(stage), own.energy(stage):
                yield check._replace(name=f"{check.name}, in the {label}")
