"""`measure`, told nothing, beside tuned peers that are told the levels and the blur."""

from functools import partial

import numpy as np
import shapely
from shapely.geometry import shape

import subpixel_ref as sr
from benchmarks.outline_peers import BEST_LIBRARY, STRONGEST, marching_squares
from benchmarks.report import best_time, peak_bytes, table, timed
from tests.measurement import scenes
from tests.measurement.other_shapes import OTHER_FAMILIES
from tests.measurement.outline_errors import errors, matches

SEEDS = range(40, 46)


def compare(family: str, condition: str) -> tuple[np.ndarray, int, list[bool]]:
    """Return mean errors by (method, kind), our wrong objects, and which intervals cover."""
    runs, wrong, covered = [], 0, []
    for seed in SEEDS:
        case = scenes.make(family, condition, seed)
        result = sr.measure(case.record)
        peers = (BEST_LIBRARY[condition], STRONGEST[condition], marching_squares)
        found = [shape(result), *(peer(case.record) for peer in peers)]
        scores = [errors(geometry, case.truth) for geometry in found]
        runs.append([(s.boundary, s.area, s.perimeter) for s in scores])
        wrong += scores[0].wrong
        ours, truth = result.objects, list(case.truth.geoms)
        for i, j in matches([o.polygon for o in ours], truth):
            covered.append(abs(ours[i].area - truth[j].area) < 1.96 * ours[i].area_sd)
    return np.nanmean(runs, axis=0), wrong, covered


def accuracy() -> str:
    by_family, totals = [], []
    for name, families in ("First five", scenes.FAMILIES), ("Last five", OTHER_FAMILIES):
        cells = {(f, c): compare(f, c) for f in families for c in scenes.CONDITIONS}
        for family in families:
            boundary = (cells[family, c][0][:, 0] for c in scenes.CONDITIONS)
            by_family.append([family, *(f"{e[0]:.3f} ({e[1] / e[0]:.1f}×)" for e in boundary)])
        means, wrong, covered = zip(*cells.values(), strict=True)
        library, strongest, plain = np.exp(np.log([m[1:] / m[0] for m in means]).mean(axis=0))
        gains = (f"{gain:.2f}×" for gain in (*library, strongest[0], plain[0]))
        covered = np.concatenate(covered)
        totals.append([name, *gains, sum(wrong), f"{covered.mean():.0%} of {len(covered)}"])
    conditions = (f"{c} ({b:g}, {n:.2g})" for c, (b, n) in scenes.CONDITIONS.items())
    header = (
        "Shapes",
        *("Boundary", "Area", "Perimeter"),
        *("Boundary, over phase field", "Boundary, over marching squares"),
        *("Wrong objects and holes", "95% intervals that hold the area"),
    )
    return (
        f"Each cell is {len(SEEDS)} scenes of 64x64 with a contrast of 1, under a (blur, noise). "
        "It gives the mean distance in pixels between the found and the true outlines, and how "
        "many times lower that is than the best library's. `measure` is told nothing. The "
        "libraries (OpenCV without blur, DIPlib's deconvolution with it) are told the levels and "
        "the blur, and are tuned for each condition.\n\n"
        f"{table(('Shapes', *conditions), by_family)}\n\n"
        "Geometric means of the gain over the best library, unless another peer is named:\n\n"
        f"{table(header, totals)}"
    )


def _tiled(geometry: shapely.Geometry, side: int) -> scenes.Array:
    clean = np.tile(scenes.render(geometry, (64, 64), 0.8), (side // 64, side // 64))
    return clean + np.random.default_rng(0).normal(0, 0.01, clean.shape)


def _grid_of_discs(places: range, radius: float) -> shapely.Geometry:
    return shapely.MultiPoint([(x + 0.3, y + 0.6) for x in places for y in places]).buffer(radius)


def speed() -> str:
    makers = {
        "sharp mosaic": lambda side: scenes.large(side, "sharp", seed=7).record,
        "microscope mosaic": lambda side: scenes.large(side, "microscope", seed=7).record,
        "a dot every 16 px": partial(_tiled, _grid_of_discs(range(8, 64, 16), 2.6)),
        "one network": partial(
            _tiled, shapely.box(-20, -20, 90, 90) - _grid_of_discs(range(-16, 90, 32), 14)
        ),
    }
    rows = []
    for name, make in makers.items():
        peer = STRONGEST["sharp" if "sharp" in name else "microscope"]
        records = {side: make(side) for side in (64, 192, 512, 768)}
        ours = {side: partial(sr.measure, record) for side, record in records.items()}
        seconds = {side: best_time(run, 3 if side < 512 else 1) for side, run in ours.items()}
        small = seconds[64] / best_time(partial(peer, records[64]))
        large = seconds[512] / timed(partial(peer, records[512]))[1]
        memory = {side: peak_bytes(ours[side]) for side in (192, 768)}
        rows.append(
            [
                name,
                f"{seconds[64]:.2f} s ({small:.2f})",
                f"{seconds[512]:.2f} s ({large:.2f})",
                f"{seconds[768] / seconds[192]:.1f}×",
                f"{memory[768] / memory[192]:.1f}×",
                f"{memory[768] / 768**2:.0f}",
            ]
        )
    return (
        "Time, and in brackets its ratio to that of the phase-field deconvolution, the most "
        "accurate peer. Growth is from 192x192 to 768x768, which is 16 times the pixels.\n\n"
        + table(
            ("Scene", "64x64", "512x512", "Growth in time", "Growth in memory", "Bytes a pixel"),
            rows,
        )
    )


def section() -> str:
    return f"## Outlines\n\n{accuracy()}\n\n{speed()}\n"
