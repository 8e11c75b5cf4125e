"""A Gauss-Newton step on the contrasts, the blur and the background's level, outlines following.

A thin bright object looks much like a wider dim one, so a step that held the outlines still would
crawl. Each parameter is therefore paired with the moves that best hide a change in it, and is
fitted to what the moves cannot hide: a Schur complement.
"""

from dataclasses import dataclass, replace

import numpy as np

from subpixel_ref.arguments import Floats
from subpixel_ref.measurement.posterior import Posterior
from subpixel_ref.measurement.scene import Given, Scene

MOST_BLUR = 8.0  # px
#: Standard deviations of log contrast between objects. The first means that they are all alike.
SPREADS = np.array([0.0003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6])
SPREAD_PRICE = 10.0  # in twice the log evidence, for saying that contrasts differ at all
ODD_PRICE = 16.0  # and for saying that one object is unlike the rest
LONGEST_STEP = 0.35  # in log contrast

CONTRAST, BLUR, OFFSET, SHADING = range(4)


@dataclass(frozen=True, eq=False)
class LevelStep:
    scene: Scene  # with new levels and blur, and the old outlines
    moves: Floats  # that were best for the old levels
    following: Floats  # the further moves that go with the change
    residuals: Floats  # that are expected after the step
    hiding: Floats  # for each parameter, the moves that hide a unit of it
    sensitivities: Floats  # (object, parameter, source): the effect of each unit error
    contrast_sd: float  # of the typical log contrast


def step(scene: Scene, posterior: Posterior, given: Given, brightest: float) -> LevelStep:
    """Return the step. No contrast will pass `brightest`."""
    likelihood, rings = posterior.likelihood, scene.outlines.rings
    columns, best = _columns(scene, given), posterior.best_moves(steps=2)
    count = len(scene.contrasts)
    hiding = np.zeros((4, len(rings.ring)))
    gram, gradient = np.zeros((count, 4, 4)), np.zeros((count, 4))
    residuals = likelihood.residuals - likelihood.change(best.distances)
    exposed = {}
    for j, column in columns.items():
        moves = posterior.response(likelihood.pull(column), steps=4)
        hiding[j], exposed[j] = moves.distances, column - likelihood.change(moves.distances)
        weighted = likelihood.weights * exposed[j]
        gradient[:, j] = scene.territory_sum(weighted * residuals)
        gradient[:, j] += rings.object_sum(hiding[j] * best.resistance)
        for k in exposed:
            bending = rings.object_sum(hiding[k] * moves.resistance)
            gram[:, j, k] = gram[:, k, j] = scene.territory_sum(weighted * exposed[k]) + bending

    logs = np.log(scene.contrasts)
    changes, sensitivities, contrast_sd = _solve(gram, gradient, logs, CONTRAST in columns)
    # Shorten the step as a whole where it can be, so that the parameters stay in balance.
    variance = scene.blur**2
    changes /= max(1, abs(changes[0, BLUR]) / (0.3 + 0.6 * variance))
    changes /= max(1, abs(np.median(changes[:, CONTRAST])) / LONGEST_STEP)
    changes[:, BLUR] = np.clip(changes[:, BLUR], -variance, MOST_BLUR**2 - variance)
    if CONTRAST in columns:
        limit = np.minimum(LONGEST_STEP, np.log(brightest) - logs)
        changes[:, CONTRAST] = np.minimum(np.maximum(changes[:, CONTRAST], -LONGEST_STEP), limit)
    changed = replace(
        scene,
        contrasts=np.exp(logs + changes[:, CONTRAST]),
        blur=float(np.sqrt(variance + changes[0, BLUR])) if BLUR in columns else scene.blur,
        background=scene.background + changes[0, OFFSET],
        shading=scene.shading + changes[0, SHADING],
    )
    following = -np.einsum("ij,ji->i", changes[rings.owner], hiding)
    for j, column in exposed.items():
        residuals -= column * changes[:, j][scene.territory.ravel()]
    return LevelStep(
        changed, best.distances, following, residuals, hiding, sensitivities, contrast_sd
    )


def _columns(scene: Scene, given: Given) -> dict[int, Floats]:
    """Return the record's derivative by each parameter that is free."""
    columns = {}
    if given.foreground is None:
        columns[CONTRAST] = scene.light
        if np.ptp(scene.background) > 0:
            columns[SHADING] = scene.light / scene.lighting * scene.unevenness
    if given.blur_sd is None:  # by its variance, in which the record is smooth even at 0
        extra = 0.01 + 0.03 * scene.blur**2
        columns[BLUR] = (scene.light_with(np.sqrt(scene.blur**2 + extra)) - scene.light) / extra
    if given.background is None:
        covered = scene.light / scene.contrasts[scene.territory]
        columns[OFFSET] = 1 - covered * (given.foreground is not None)
    return {j: column.ravel() for j, column in columns.items()}


def _solve(
    gram: Floats, gradient: Floats, logs: Floats, free: bool
) -> tuple[Floats, Floats, float]:
    """Solve for each object's log contrast, drawn towards a common one, and the shared parameters.

    An object's change is the common one plus a departure of its own, which is eliminated first.
    """
    own, pulls = np.maximum(gram[:, CONTRAST, CONTRAST], 1e-9), gram[:, CONTRAST]
    common, spreads = _spreads(logs + gradient[:, CONTRAST] / own, 1 / own, logs)
    gaps = (common - logs) * free
    gradient = gradient - pulls * gaps[:, None]
    slack = free / (own + spreads**-2)  # the variance of a departure
    reduced = gram.sum(axis=0) - np.einsum("k,ki,kj->ij", slack, pulls, pulls)
    force = gradient.sum(axis=0) - (slack * gradient[:, CONTRAST]) @ pulls
    # Weak priors, for records that cannot tell: the contrast is about 1, and the rest stay put.
    reduced += np.diag([4.0, 1.0, 4.0, 1.0])
    force[CONTRAST] -= 4.0 * common * free
    strengths, axes = np.linalg.eigh(reduced)
    root = axes / np.sqrt(np.maximum(strengths, 1.0))  # of the shared parameters' covariance
    shared = root @ (root.T @ force)
    changes = np.tile(shared, (len(logs), 1))
    changes[:, CONTRAST] += gaps + slack * (gradient[:, CONTRAST] - pulls @ shared)

    sensitivities = np.zeros((len(logs), 4, 5))
    sensitivities[..., :4] = root
    sensitivities[:, CONTRAST, :4] -= slack[:, None] * (pulls @ root)
    sensitivities[:, CONTRAST, 4] = np.sqrt(slack)
    alike = np.linalg.pinv(gram.sum(axis=0) + np.eye(4), hermitian=True)[CONTRAST, CONTRAST]
    return changes, sensitivities, float(np.sqrt(abs(alike))) * free


def _spreads(estimates: Floats, variances: Floats, logs: Floats) -> tuple[float, Floats]:
    """Return the common log contrast, and how far each object may be from it, by the evidence."""
    totals = variances + SPREADS[:, None] ** 2
    order = np.argsort(estimates)
    running = np.cumsum(1 / totals[:, order], axis=1)
    medians = estimates[order][(running >= running[:, -1:] / 2).argmax(axis=1)]
    squares = (estimates - medians[:, None]) ** 2
    alike = squares / totals + np.log(totals)
    odd = squares / (variances + 1) + np.log(totals) + ODD_PRICE + np.log1p(0.01 / totals)
    costs = np.minimum(alike, odd).sum(axis=1) + SPREAD_PRICE * (SPREADS > SPREADS[0])
    best = costs.argmin()
    usual = alike[best] <= odd[best]
    common = np.average(logs, weights=usual / totals[best] + 1e-12)
    return float(common), np.where(usual, SPREADS[best], 0.6)
