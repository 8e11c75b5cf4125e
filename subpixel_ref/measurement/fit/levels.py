"""A Gauss-Newton step on the contrasts, the blur and the background's level, outlines following.

A thin bright object looks much like a wider dim one, so a step that held the outlines still would
crawl. Each parameter is therefore paired with the moves that best compensate a change in it, and is
fitted to what they leave: a Schur complement.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Reals
from subpixel_ref.measurement.fit import pooling, posterior
from subpixel_ref.measurement.fit.blur import MOST_BLUR, Blur
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.pooling import BLUR, CONTRAST, OFFSET, SHADING, WEAK_PRIOR
from subpixel_ref.measurement.fit.posterior import Moves, Push
from subpixel_ref.measurement.fit.priors import SMOOTH
from subpixel_ref.measurement.fit.scene import Given, Scene
from subpixel_ref.pieces import release_memory

MOST_SHADING = 0.6  # the largest share by which the lighting may change a contrast
EVEN = 1e-3  # in contrasts: a background that varies less shows nothing of the lighting
LONGEST_STEP, LONGEST_OFFSET = 0.35, 0.1  # in log contrast, and in the background's level
#: A blur's variance v changes by a + b v, for (a, b) of: the step of a finite difference, and the
#: longest step over which the record is about linear in it.
BLUR_DIFFERENCE, BLUR_STRIDE = (0.01, 0.03), (0.3, 0.6)
#: Conjugate gradient steps for the best moves, and for those that compensate a parameter. Contrast
#: and blur trade off closely against width, and under relief all do.
BEST_STEPS, CLOSE_STEPS, LOOSE_STEPS = 3, 4, 2


@dataclass(frozen=True, eq=False)
class LevelStep:
    scene: Scene  # with new levels and blur, and the old outlines
    coupled_moves: Floats  # those that go with the change
    residuals: Reals  # what is left of the likelihood's, after the change and those moves
    area_variances: Floats  # of each object, from the errors in the levels and the blur
    contrast_sd: float  # of the log contrast, were it the same for all


class _Projection(NamedTuple):
    """An image, as the moves that best mimic it and the part that they cannot."""

    moves: Moves
    remainder: Reals


def step(likelihood: Likelihood, variances: Floats, given: Given, brightest: float) -> LevelStep:
    """Return the step under a smooth prior. No contrast will pass `brightest`."""
    scene, rings = likelihood.scene, likelihood.outlines.rings
    gram, gradient, jacobian = _normal_equations(likelihood, variances, given)
    logs = np.log(scene.contrasts / scene.nominal)
    own = pooling.own_blurs(gram, gradient, scene.blur) & scene.isolated()
    solution, changes = _solved(
        gram, gradient, logs if CONTRAST in jacobian else None, own, scene, brightest
    )
    if CONTRAST in jacobian:
        longest = np.minimum(LONGEST_STEP, np.log(brightest / np.abs(scene.contrasts)))
        changes[:, CONTRAST] = np.minimum(np.maximum(changes[:, CONTRAST], -LONGEST_STEP), longest)
    variances = scene.blur.variances + changes[:, BLUR]
    common = max(scene.blur.sd**2 + solution.changes[0, BLUR], 0)
    residuals, coupled = likelihood.residuals.copy(), np.zeros(len(rings.owner))
    area_slopes = np.zeros_like(changes)
    for j, (moves, remainder) in jacobian.items():
        residuals -= remainder * scene.territory.paint(changes[:, j]).ravel()
        coupled -= changes[rings.owner, j] * moves.distances
        area_slopes[:, j] = rings.object_sum(likelihood.sweeps_in_view * moves.distances)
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
    area_variances = np.sum(np.einsum("kj,kjs->ks", area_slopes, solution.errors) ** 2, axis=1)
    return LevelStep(changed, coupled, residuals, area_variances, solution.contrast_sd)


def _normal_equations(
    likelihood: Likelihood, variances: Floats, given: Given
) -> tuple[Floats, Floats, dict[int, _Projection]]:
    """Return each object's Gram matrix and gradient, and the projected Jacobian behind them."""
    scene, free = likelihood.scene, _free(likelihood.scene, given)
    columns = {j: _derivative(scene, given, j).reshape(-1) for j in free}
    steps = {j: CLOSE_STEPS if j in (CONTRAST, BLUR) or scene.relief else LOOSE_STEPS for j in free}
    pushes = [Push(likelihood.pull(columns[j]), steps[j]) for j in free]
    release_memory(scene.background.size)
    best, compensating, _ = posterior.solve(likelihood, {SMOOTH: variances}, BEST_STEPS, pushes)

    release_memory(scene.background.size)

    def projected(image: Reals, moves: Moves) -> _Projection:
        change = likelihood.change(moves.distances)
        return _Projection(moves, np.subtract(image, change, out=change))

    residuals = projected(likelihood.residuals, best)
    jacobian = {j: projected(columns.pop(j), m) for j, m in zip(free, compensating, strict=True)}

    def product(a: _Projection, b: _Projection) -> Floats:
        bending = scene.outlines.rings.object_sum(a.moves.distances * b.moves.resistance)
        return scene.territory_sum(likelihood.weights * a.remainder * b.remainder) + bending

    gram, gradient = np.zeros((len(scene.contrasts), 4, 4)), np.zeros((len(scene.contrasts), 4))
    for j, k in combinations_with_replacement(free, 2):
        gram[:, j, k] = gram[:, k, j] = product(jacobian[j], jacobian[k])
    for j in free:
        gradient[:, j] = product(jacobian[j], residuals)
    return gram, gradient, jacobian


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


def _free(scene: Scene, given: Given) -> list[int]:
    """Return the parameters to fit, with the slowest first."""
    is_free = {
        BLUR: given.blur_sd is None,
        CONTRAST: given.foreground is None,
        SHADING: given.foreground is None and np.ptp(scene.background) > EVEN,
        OFFSET: given.background is None,
    }
    return [parameter for parameter in is_free if is_free[parameter]]


def _derivative(scene: Scene, given: Given, parameter: int) -> Reals:
    """Return the record's derivative by a parameter."""
    if parameter == CONTRAST:
        return scene.light
    if parameter == SHADING:
        return scene.light / scene.lighting * scene.unevenness
    if parameter == BLUR:  # by its variance, in which the record is smooth even at 0
        variance = scene.blur.sd**2
        extra = BLUR_DIFFERENCE[0] + BLUR_DIFFERENCE[1] * variance
        return scene.change_under(replace(scene.blur, sd=(variance + extra) ** 0.5)) / extra
    if scene.relief:  # the level between the objects, with theirs held
        return 1 - scene.cover
    if given.foreground is not None:
        return 1 - scene.light / scene.territory.paint(scene.contrasts)
    return np.broadcast_to(np.float32(1), scene.shape)


def _bounds(scene: Scene, brightest: float) -> Floats:
    """Return the least and the greatest change in each shared parameter."""
    steepest = MOST_SHADING / (np.abs(scene.unevenness).max() + 1e-9)
    bounds = np.empty((4, 2))
    room = np.log(brightest / np.median(np.abs(scene.contrasts)))
    bounds[CONTRAST] = -LONGEST_STEP, np.clip(room, -LONGEST_STEP / 2, LONGEST_STEP)
    bounds[BLUR] = _blur_bounds(np.array(scene.blur.sd**2))
    bounds[OFFSET] = -LONGEST_OFFSET, LONGEST_OFFSET
    bounds[SHADING] = -steepest - scene.shading, steepest - scene.shading
    return bounds


def _blur_bounds(variances: Floats) -> tuple[Floats, Floats]:
    stride = BLUR_STRIDE[0] + BLUR_STRIDE[1] * variances
    return -np.minimum(stride, variances), np.minimum(stride, MOST_BLUR**2 - variances)
