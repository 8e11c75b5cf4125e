"""Solve for each object's contrast and for what all share, pooling the contrasts if they are alike.

A small object cannot tell its own contrast, but a dozen of one material can. Log contrasts are
taken to scatter about a common value, by as much as the evidence shows, with a few odd ones.
"""

from dataclasses import dataclass

import numpy as np

from subpixel_ref.arguments import Floats

#: The parameters: log contrast, the blur's variance, the background's level, and the shading.
CONTRAST, BLUR, OFFSET, SHADING = range(4)
WEAK_PRECISIONS = np.array([4.0, 1.0, 4.0, 1.0])  # of a prior, for records that cannot tell

#: Standard deviations of log contrast between objects. The first means that they are all alike.
SPREADS = np.array([0.0003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6])
SPREAD_PRICE = 10.0  # in twice the log evidence, for saying that contrasts differ at all
ODD_PRICE = 16.0  # and for saying that one object is unlike the rest


@dataclass(frozen=True, eq=False)
class Solution:
    changes: Floats  # (object, parameter)
    errors: Floats  # (object, parameter, source): the effect of each independent unit error
    contrast_sd: float  # of the log contrast, were it the same for all


def solve(gram: Floats, gradient: Floats, logs: Floats, bounds: Floats, free: bool) -> Solution:
    """Return the solution of normal equations that are given object by object.

    An object's log contrast changes by a common amount and by a departure of its own, which is
    eliminated first. `logs` are the present log contrasts, which stay put unless they are `free`.
    """
    own, pulls = np.maximum(gram[:, CONTRAST, CONTRAST], 1e-9), gram[:, CONTRAST]
    common, spreads = _spreads(logs + gradient[:, CONTRAST] / own, 1 / own, logs)
    gaps = (common - logs) * free
    gradient = gradient - pulls * gaps[:, None]
    slack = free / (own + spreads**-2)  # the variance of a departure
    reduced = gram.sum(axis=0) - np.einsum("k,ki,kj->ij", slack, pulls, pulls)
    reduced += np.diag(WEAK_PRECISIONS)
    force = gradient.sum(axis=0) - (slack * gradient[:, CONTRAST]) @ pulls
    force[CONTRAST] -= WEAK_PRECISIONS[CONTRAST] * common * free

    shared, root = _bounded(reduced, force, bounds)
    changes = np.tile(shared, (len(logs), 1))
    changes[:, CONTRAST] += gaps + slack * (gradient[:, CONTRAST] - pulls @ shared)
    errors = np.zeros((len(logs), 4, 5))
    errors[..., :4] = root
    errors[:, CONTRAST, :4] -= slack[:, None] * (pulls @ root)
    errors[:, CONTRAST, 4] = np.sqrt(slack)
    alike = _inverse_root(gram.sum(axis=0) + np.diag(WEAK_PRECISIONS))[CONTRAST]
    return Solution(changes, errors, float(np.linalg.norm(alike)) * free)


def _bounded(matrix: Floats, force: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    """Return matrix⁻¹ force within bounds, and a square root of its covariance.

    Parameters that trade off must stop together, so one that passes its bound is held there and the
    rest are solved for again.
    """
    changes, loose = np.zeros(4), np.ones(4, bool)
    while True:
        root = np.zeros((4, 4))
        root[np.ix_(loose, loose)] = _inverse_root(matrix[np.ix_(loose, loose)])
        changes += root @ (root.T @ (force - matrix @ changes))
        inside = changes.clip(*bounds.T)
        if (inside == changes).all():
            return changes, root
        worst = np.argmax(np.abs(inside - changes) * np.sqrt(np.abs(np.diag(matrix)) + 1))
        changes[worst], loose[worst] = inside[worst], False


def _inverse_root(matrix: Floats) -> Floats:
    strengths, axes = np.linalg.eigh(matrix)
    return np.asarray(axes / np.sqrt(np.maximum(strengths, 1.0)))


def _spreads(estimates: Floats, variances: Floats, logs: Floats) -> tuple[float, Floats]:
    """Return the common log contrast, and how far each object may be from it, by the evidence."""
    totals = variances + SPREADS[:, None] ** 2
    order = np.argsort(estimates)
    running = np.cumsum(1 / totals[:, order], axis=1)
    medians = estimates[order][(running >= running[:, -1:] / 2).argmax(axis=1)]
    # The record sees a dim object's size², which goes as 1 / contrast: such a gap counts for less.
    gaps = estimates - medians[:, None]
    squares = (np.maximum(gaps, 0) + np.expm1(np.minimum(gaps, 0))) ** 2
    alike = squares / totals + np.log(totals)
    odd = squares / (variances + 1) + np.log(totals + 0.01) + ODD_PRICE
    best = np.argmin(np.minimum(alike, odd).sum(axis=1) + SPREAD_PRICE * (SPREADS > SPREADS[0]))
    usual = alike[best] <= odd[best]
    common = np.average(logs, weights=usual / totals[best] + 1e-12)
    return float(common), np.where(usual, SPREADS[best], SPREADS[-1])
