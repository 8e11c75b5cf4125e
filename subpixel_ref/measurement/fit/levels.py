"""A Gauss-Newton step on the contrasts, the blur and the background's level, outlines following.

A thin bright object looks much like a wider dim one, so a step that held the outlines still would
crawl. Each parameter is therefore paired with the moves that best hide a change in it, and is
fitted to what the moves cannot hide: a Schur complement.
"""

from dataclasses import dataclass, replace

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Reals
from subpixel_ref.measurement.fit import pooling
from subpixel_ref.measurement.fit.blur import MOST_BLUR, Blur
from subpixel_ref.measurement.fit.pooling import BLUR, CONTRAST, OFFSET, SHADING, WEAK_PRIOR
from subpixel_ref.measurement.fit.posterior import Posterior
from subpixel_ref.measurement.fit.scene import Given, Scene

MOST_SHADING = 0.6  # the largest share by which the lighting may change a contrast
LONGEST_STEP = 0.35  # in log contrast


@dataclass(frozen=True, eq=False)
class LevelStep:
    scene: Scene  # with new levels and blur, and the old outlines
    following: Floats  # the moves that go with the change
    effect: Floats  # on each pixel, of the change and those moves together
    hiding: Floats  # for each parameter, the moves that hide a unit of it
    solution: pooling.Solution


def step(scene: Scene, posterior: Posterior, given: Given, brightest: float) -> LevelStep:
    """Return the step. No contrast will pass `brightest`."""
    likelihood, rings = posterior.likelihood, scene.outlines.rings
    best = posterior.best_moves(steps=3)
    residuals = likelihood.residuals - likelihood.change(best.distances)
    hiding, exposed = np.zeros((4, len(rings.ring))), {}
    gram, gradient = np.zeros((len(scene.contrasts), 4, 4)), np.zeros((len(scene.contrasts), 4))
    for j, column in _columns(scene, given).items():
        moves = posterior.response(
            likelihood.pull(column), steps=4 if j in (CONTRAST, BLUR) or scene.relief else 2
        )
        hiding[j], exposed[j] = moves.distances, column - likelihood.change(moves.distances)
        weighted = likelihood.weights * exposed[j]
        gradient[:, j] = scene.territory_sum(weighted * residuals)
        gradient[:, j] += rings.object_sum(hiding[j] * best.resistance)
        for k in exposed:
            bending = rings.object_sum(hiding[k] * moves.resistance)
            gram[:, j, k] = gram[:, k, j] = scene.territory_sum(weighted * exposed[k]) + bending

    logs = np.log(scene.contrasts / scene.nominal)
    own = pooling.own_blurs(gram, gradient, scene.blur) & scene.isolated()
    solution, changes = _solved(
        gram, gradient, logs if CONTRAST in exposed else None, own, scene, brightest
    )
    if CONTRAST in exposed:
        longest = np.minimum(LONGEST_STEP, np.log(brightest / np.abs(scene.contrasts)))
        changes[:, CONTRAST] = np.minimum(np.maximum(changes[:, CONTRAST], -LONGEST_STEP), longest)
    variances = scene.blur.variances + changes[:, BLUR]
    common = max(scene.blur.sd**2 + solution.changes[0, BLUR], 0)
    effect = np.zeros_like(residuals)
    for j, column in exposed.items():
        effect += column * scene.territory.paint(changes[:, j]).ravel()
    contrasts, offset = scene.contrasts * np.exp(changes[:, CONTRAST]), float(changes[0, OFFSET])
    if scene.relief:
        contrasts -= np.clip(offset, -abs(contrasts) / 2, abs(contrasts) / 2)
    changed = replace(
        scene,
        contrasts=contrasts,
        blur=Blur(float(np.sqrt(common)), np.where(own, variances - common, 0)),
        background=scene.background + offset,
        shading=scene.shading + float(changes[0, SHADING]),
    )
    following = -np.einsum("ij,ji->i", changes[rings.owner], hiding)
    return LevelStep(changed, following, effect, hiding, solution)


def _solved(
    gram: Floats, gradient: Floats, logs: Floats | None, own: Bools, scene: Scene, brightest: float
) -> tuple[pooling.Solution, Floats]:
    """Return the solution and each object's changes, with a free blur for those that `own` one.

    A free blur is eliminated from its object's equations. Any other rejoins the common blur.
    """
    rejoining = -scene.blur.departures * ~own
    gradient = gradient - gram[:, BLUR] * rejoining[:, None]
    pulls, slack = gram[:, BLUR], own / (gram[:, BLUR, BLUR] + WEAK_PRIOR[BLUR, BLUR])
    solution = pooling.solve(
        gram - slack[:, None, None] * pulls[:, None] * pulls[..., None],
        gradient - (slack * gradient[:, BLUR])[:, None] * pulls,
        logs,
        scene.alike,
        _bounds(scene, brightest),
    )
    changes = solution.changes.copy()
    changes[:, BLUR] += slack * (gradient[:, BLUR] - np.sum(pulls * changes, axis=1))
    changes[own, BLUR] = changes[own, BLUR].clip(*_blur_bounds(scene.blur.variances[own]))
    changes[:, BLUR] += rejoining
    return solution, changes


def _columns(scene: Scene, given: Given) -> dict[int, Reals]:
    """Return the record's derivative by each parameter that is free."""
    columns: dict[int, Reals] = {}
    if given.foreground is None:
        columns[CONTRAST] = scene.light
        if np.ptp(scene.background) > 1e-6:
            columns[SHADING] = scene.light / scene.lighting * scene.unevenness
    if given.blur_sd is None:  # by its variance, in which the record is smooth even at 0
        extra = 0.01 + 0.03 * scene.blur.sd**2
        wider = replace(scene.blur, sd=(scene.blur.sd**2 + extra) ** 0.5)
        columns[BLUR] = (replace(scene, blur=wider).expected - scene.expected) / extra
    if given.background is None:
        columns[OFFSET] = np.ones_like(scene.background)
        if scene.relief:  # the level between the objects, with theirs held
            columns[OFFSET] -= scene.cover
        elif given.foreground is not None:
            columns[OFFSET] -= scene.light / scene.territory.paint(scene.contrasts)
    return {j: column.ravel() for j, column in columns.items()}


def _bounds(scene: Scene, brightest: float) -> Floats:
    """Return the least and the greatest change in each shared parameter."""
    steepest = MOST_SHADING / (np.abs(scene.unevenness).max() + 1e-9)
    bounds = np.empty((4, 2))
    room = np.log(brightest / np.median(np.abs(scene.contrasts)))
    bounds[CONTRAST] = -LONGEST_STEP, np.clip(room, -LONGEST_STEP / 2, LONGEST_STEP)
    bounds[BLUR] = _blur_bounds(np.array(scene.blur.sd**2))
    bounds[OFFSET] = -0.1, 0.1
    bounds[SHADING] = -steepest - scene.shading, steepest - scene.shading
    return bounds


def _blur_bounds(variances: Floats) -> tuple[Floats, Floats]:
    stride = 0.3 + 0.6 * variances  # as far as the record is about linear in the variance
    return -np.minimum(stride, variances), np.minimum(stride, MOST_BLUR**2 - variances)
