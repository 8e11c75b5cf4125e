"""`reroute` and `sample`: what they gain, what they cost, and how often their intervals hold."""

from functools import partial

import numpy as np
from shapely.geometry import shape

import subpixel_ref as sr
from benchmarks.report import table, timed
from tests.measurement import scenes
from tests.measurement.outline_errors import errors

SEEDS = (20, 21)


def restored(case: scenes.Case) -> sr.Restoration:
    return sr.restore(
        case.record, foreground=1, background=0, noise_sd=case.noise_sd, blur_sd=case.blur_sd
    )


def section() -> str:
    return "\n\n".join(["## Reroute and sample", accuracy(), speed()])


def accuracy() -> str:
    rows = []
    for condition in scenes.CONDITIONS:
        left, held, agreed = [], 0, 0
        cases = [scenes.make(f, condition, seed) for f in scenes.FAMILIES for seed in SEEDS]
        for case in cases:
            first = restored(case)
            before, after = (errors(shape(x), case.truth) for x in (first, sr.reroute(first)))
            left.append(after.boundary / before.boundary)
            area = sr.sample(first).estimates["area"]
            held += area.low <= case.truth.area <= area.high
            agreed += area.r_hat < 1.05
        counts = (f"{count} of {len(cases)}" for count in (held, agreed))
        rows.append((condition, f"{np.exp(np.log(left).mean()):.2f}", *counts))
    header = "Scenes", "Error left by `reroute`", "Interval holds the area", "R-hat under 1.05"
    return (
        "64 × 64 scenes of five families of shape, with the levels, noise and blur given, β "
        "estimated, and the defaults otherwise. The error is that of the boundary, as a share of "
        "`restore`'s (geometric mean). The 95% interval and R-hat are of the total area.\n\n"
    ) + table(header, rows)


def speed() -> str:
    rows = []
    for condition in scenes.CONDITIONS:
        first, seconds = timed(partial(restored, scenes.large(512, condition, seed=7)))
        runs = partial(sr.reroute, first), partial(sr.sample, first, draws=100, warmup=0, chains=1)
        rows.append((condition, f"{seconds:.1f}", *(f"{timed(run)[1]:.1f}" for run in runs)))
    header = "Scene", "`restore`, s", "`reroute`, s", "One chain of 100 sweeps, s"
    return "512 × 512 mosaics of the same scenes.\n\n" + table(header, rows)
