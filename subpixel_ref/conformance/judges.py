"""Put one case to a port, and return the first divergence in its answer, if there is one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.divergence import Divergence, divergences
from subpixel_ref.conformance.forms import Ask, Json
from subpixel_ref.conformance.hints import hint
from subpixel_ref.conformance.outcome import judge_restorer
from subpixel_ref.conformance.port_na import read_burst
from subpixel_ref.multiframe.annealing import pixel_order
from subpixel_ref.multiframe.energy import DX, DY, WHITE
from subpixel_ref.multiframe.means import pixel_mean, shift_mean
from subpixel_ref.stages.names import VERTICES


def judge(case: Case, ask: Ask, seed: int) -> Divergence | None:
    """`seed` chooses the starts of a distribution case, and is the port's seed there too."""
    if case.level == "distribution":
        from subpixel_ref.conformance.distribution import judge_sampler  # scipy is slow to import

        found = judge_sampler(case, ask, seed)
    elif case.level == "outcome":
        found = (judge_restorer if case.paper == "gj97" else _fixed_point)(case, ask)
    else:
        found = _comparison(case, ask)
    return found and found.within(_place_of(case.input))


def _place_of(inputs: Json) -> Mapping[str, int]:
    place = {name: inputs[name] for name in ("stage", "vertex", "frame", "axis") if name in inputs}
    if "vertex" in place:
        place = {"stage": VERTICES} | place
    return place | dict(zip(("row", "col"), inputs.get("pixel", ()), strict=False))


def _comparison(case: Case, ask: Ask) -> Divergence | None:
    output = ask(case.op, case.input)
    found = divergences(case.expected, output, case.tolerance)
    if case.op != "mean_field_sweeps":
        first = next(found, None)
        return first and replace(first, hint=hint(case, output, first))
    turn = {pixel: n for n, pixel in enumerate(pixel_order(read_burst(case.input).sensor))}

    def time(divergence: Divergence) -> tuple[int, ...]:
        """Order the values as they were computed, which is not as they are listed."""
        at = divergence.place.get
        pixel = turn.get((at("row", -1), at("col", -1)), len(turn))
        return at("sweep", 0), pixel, at("frame", 0), -at("axis", 0)

    return min(found, key=time, default=None)


def _fixed_point(case: Case, ask: Ask) -> Divergence | None:
    """Return the first mean that one more update would move."""
    given, output = case.input, ask(case.op, case.input)
    candidates, temperature = given["candidates"], given["temperature"]
    ranges = {"image": (0, WHITE), "shifts": (candidates[0], candidates[-1])}
    for name, (low, high) in ranges.items():
        middle = {name: np.full(np.shape(given[name]), (low + high) / 2).tolist()}
        if outside := next(divergences(middle, output, {name: (high - low) / 2}), None):
            return outside
    problem = read_burst(given)
    f, shifts = (np.array(output[name], float).tolist() for name in ranges)
    pixels = np.reshape(
        [pixel_mean(problem, f, shifts, at, temperature) for at in np.ndindex(np.shape(f))],
        np.shape(f),
    )
    means = [
        [shift_mean(problem, f, i, shift, axis, candidates, temperature) for axis in (DY, DX)]
        for i, shift in enumerate(shifts)
    ]
    updated = {"image": pixels.tolist(), "shifts": means}
    return next(divergences(updated, output, case.tolerance), None)
