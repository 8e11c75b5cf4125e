"""Measure where the method is weak. Each experiment returns a table for the claims page."""

import math
from statistics import fmean

import numpy as np
import shapely

from spec.experiments import minimum_cut
from spec.experiments.pages import table
from spec.experiments.scenes import (
    PAPER_RUNS,
    areas_near_strokes,
    boundary_error,
    changed,
    discs,
    found,
    length_on_frame,
    run,
    truth,
)
from subpixel_ref import Model, OmegaImage, Problem, Schedule, energy, gaussian_kernel, run_stage
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5
from subpixel_ref.stages.conversion import second_sweep


def clinging() -> str:
    rows, true = [], truth(EXAMPLE_3)
    points = np.ndindex(EXAMPLE_3.shape[0] + 1, EXAMPLE_3.shape[1] + 1)
    lattice = {(r, c): bool(shapely.contains_xy(true, c, r)) for r, c in points}
    true_route = OmegaImage(second_sweep(lattice, EXAMPLE_3.shape))
    for beta in (7, 25):
        result = run(EXAMPLE_3, beta=beta)
        guided = run_stage(4, true_route, result.record, result.model)
        for route, end in (("Found", result), ("True", guided)):
            contact = length_on_frame(found(end.image, EXAMPLE_3), EXAMPLE_3)
            error = boundary_error(end.image, EXAMPLE_3)
            rows.append([beta, route, f"{contact:.1f}", f"{end.energy:,.0f}", f"{error:.3f}"])
    return table(["β", "Route", "Frame covered (px)", "E", "Boundary error (px)"], rows)


def shrinkage() -> str:
    rows, radii = [], (2, 4, 8)
    for beta in (3, 7, 25):
        row = [beta, f"{2 * math.pi * beta * EXAMPLE_3.options['noise_sd'] ** 2:.2f}"]
        for radius in radii:
            scene = discs(radius, 10, 2 * radius + 6, EXAMPLE_3.options | {"beta": beta})
            losses = math.pi * radius**2 - np.array([*areas_near_strokes(run(scene).image, scene)])
            row.append(f"{losses.mean():.2f} ± {losses.std(ddof=1) / math.sqrt(len(losses)):.2f}")
        rows.append(row)
    return table(["β", "2πβσ² / (c¹ − c²)²", *(f"Lost at radius {r}" for r in radii)], rows)


def pinning() -> str:
    rows = []
    for name, example in PAPER_RUNS.items():
        thetas = run(example).image.thetas
        pinned = fmean(min(theta, 1 - theta) < 0.001 for theta in thetas)
        rows.append([name, len(thetas), f"{pinned:.1%}"])
    return table(["Run", "Vertices", "Within 0.001 of a corner"], rows)


def deletion() -> str:
    rows = []
    for radius in (0.5, 0.7, 0.9, 1.1, 1.3, 1.5):
        scene = discs(radius, 10, 10, EXAMPLE_5.options | {"beta": 50})
        areas = [areas_near_strokes(stage.image, scene) for stage in run(scene).stages]
        rows.append([radius, *(sum(area > 0.01 for area in stage) for stage in areas)])
    return table(["Radius (px)", *(f"After Stage {n}" for n in (1, 2, 3, 4))], rows)


def truncation() -> str:
    rows, whole = [], gaussian_kernel(0.75, radius=6)
    scene = changed(EXAMPLE_5, kernel=whole, beta=50)
    for radius in (1, 2, 3):
        kept = slice(6 - radius, 7 + radius)
        x = run(scene, kernel=gaussian_kernel(0.75, radius)).image
        side, outside = 2 * radius + 1, 1 - whole[kept, kept].sum()
        rows.append([f"{side}x{side}", f"{outside:.2%}", f"{boundary_error(x, scene):.3f}"])
    return table(["Kernel", "Mass left out", "Boundary error (px)"], rows)


def gap() -> str:
    rows, seeds = [], range(20)
    for noise_sd, beta in [(0.1, 25), (0.1, 7), (0.25, 3), (0.5, 1)]:
        model = Model(foreground=1, background=0, noise_sd=noise_sd, beta=beta)
        records = [changed(EXAMPLE_3, noise_sd=noise_sd).record(seed) for seed in seeds]
        least = [energy(minimum_cut.optimum(y, model), Problem(y.tolist(), model)) for y in records]
        row = [noise_sd, beta, f"{fmean(least):,.0f}"]
        for schedule in (Schedule(0), Schedule(50), Schedule(500, start=max(beta, 5))):
            ends = [
                run_stage(1, None, y, model, schedule=schedule, seed=seed).energy
                for seed, y in zip(seeds, records, strict=True)
            ]
            gaps = np.subtract(ends, least).round(6) + 0
            row.append(f"{gaps.mean():.1f} ({(gaps == 0).sum()})")
        rows.append(row)
    return table(["σ", "β", "Least E", "Finish alone", "Paper's schedule", "Slow schedule"], rows)


EXPERIMENTS = clinging, shrinkage, pinning, deletion, truncation, gap
