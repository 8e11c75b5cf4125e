"""Measure what the paper claims. Each experiment returns a table for the claims page."""

from statistics import fmean

import numpy as np
import shapely

from spec.experiments.pages import table
from spec.experiments.scenes import PAPER_RUNS, boundary_error, found, inner_length, run, truth
from subpixel_ref import Model, Omega2Image, OmegaImage, Problem, restore
from subpixel_ref.exact.enumeration import all_images
from subpixel_ref.model.states import NE, NW, SE, SW
from subpixel_ref.reference.examples import EXAMPLE_5
from subpixel_ref.stages.conversion import convert, first_sweep, state_from

SEEDS = range(5)


def accuracy() -> str:
    rows = []
    for name, example in PAPER_RUNS.items():
        true, results = truth(example), [run(example, seed) for seed in SEEDS]
        for stage in (1, 4):
            images = [result.stages[stage - 1].image for result in results]
            shapes = [found(x, example) for x in images]
            error = fmean(boundary_error(x, example) for x in images)
            area = fmean(shape.area for shape in shapes) / true.area - 1
            length = fmean(inner_length(s, example) for s in shapes) / inner_length(true, example)
            rows.append([name, stage, f"{error:.3f}", f"{area:+.1%}", f"{length - 1:+.1%}"])
    return table(["Run", "Stage", "Boundary error (px)", "Area", "Length"], rows)


def repairs() -> str:
    rows = []
    for name, example in PAPER_RUNS.items():
        result = run(example)
        before, after = result.stages[1].image, result.stages[2].image
        lattice = first_sweep(before, Problem(result.record.tolist(), result.model))
        altered = sum(before.state(site) != after.state(site) for site in after.sites)
        late = sum(state_from(lattice, site) != after.state(site) for site in after.sites)
        rows.append([name, len(after.sites), len(result.image.thetas), altered, late])
    return table(["Run", "Pixels", "Vertices", "Pixels changed by Stage 3", "By Sweep 2"], rows)


def smoothing() -> str:
    rows = []
    for beta in (50, 300, 450, 1500, 4500):
        x = run(EXAMPLE_5, beta=beta).image
        shape = found(x, EXAMPLE_5)
        objects = (shapely.area(shapely.get_parts(shape)) > 0.01).sum()
        error = boundary_error(x, EXAMPLE_5)
        rows.append([beta, objects, f"{inner_length(shape, EXAMPLE_5):.1f}", f"{error:.3f}"])
    true = truth(EXAMPLE_5)
    rows.append(["Truth", len(true.geoms), f"{inner_length(true, EXAMPLE_5):.1f}", 0])
    return table(["β", "Objects", "Length (px)", "Boundary error (px)"], rows)


def levels() -> str:
    rows = []
    for c1, c2 in [(240, 30), (230, 30), (250, 30), (220, 30), (240, 20), (240, 40)]:
        x = run(EXAMPLE_5, foreground=c1, background=c2).image
        area = found(x, EXAMPLE_5).area / truth(EXAMPLE_5).area - 1
        rows.append([c1, c2, f"{boundary_error(x, EXAMPLE_5):.3f}", f"{area:+.1%}"])
    return table(["c¹", "c²", "Boundary error (px)", "Area"], rows)


def schedules() -> str:
    rows, record = [], EXAMPLE_5.record()
    for a, b, n in [(5, 0.1, 100), (10, 0.1, 100), (5, 0.05, 200), (5, 0.1, 0), (450, 0.1, 100)]:
        options = EXAMPLE_5.options | {"start_temperature": a, "end_temperature": b, "sweeps": n}
        results = [restore(record, seed=seed, **options) for seed in SEEDS]
        energy = fmean(result.energy for result in results)
        error = fmean(boundary_error(result.image, EXAMPLE_5) for result in results)
        routes = len({result.image.states for result in results})
        rows.append([a, b, n, f"{energy:,.0f}", f"{error:.3f}", f"{routes} of {len(SEEDS)}"])
    return table(["a", "b", "N", "Final E", "Boundary error (px)", "Different routes"], rows)


def _mirrored(states: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
    pairs = (NW, NE), (NE, NW), (SE, SW), (SW, SE)
    return tuple(tuple(sum(b for a, b in pairs if s & a) for s in row[::-1]) for row in states)


def conversions() -> str:
    model = Model(foreground=1, background=0, noise_sd=1, beta=1)
    problem = Problem([[0.8, 0.8], [0.3, 0.3]], model)  # its own mirror image
    results = {x.states: convert(x, problem).states for x in all_images(Omega2Image, (2, 2))}
    routes = np.array([x.states for x in all_images(OmegaImage, (2, 2))])
    wasteful = sum(
        np.bitwise_count(np.array(before) ^ after).sum()
        > np.bitwise_count(routes ^ before).sum(axis=(1, 2)).min()
        for before, after in results.items()
    )
    lopsided = sum(results[_mirrored(x)] != _mirrored(after) for x, after in results.items())
    header = ["Images", "More corners changed than needed", "Mirror image converts differently"]
    return table(header, [[f"{count:,}" for count in (len(results), wasteful, lopsided)]])


EXPERIMENTS = accuracy, repairs, smoothing, levels, schedules, conversions
