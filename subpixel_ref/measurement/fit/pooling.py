"""Solve for each object's contrast and for what all share, pooling the contrasts if they are alike.

A small object cannot tell its own contrast, but a dozen of one material can. Log contrasts are
taken to scatter about a common value, by as much as the evidence shows, with a few odd ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.imaging.robust import weighted_median
from subpixel_ref.measurement.fit import optics
from subpixel_ref.measurement.fit.blur import Blur

#: The parameters: log contrast, the blur's variance, the background's level, and the shading.
CONTRAST, BLUR, OFFSET, SHADING = range(4)
WEAK_PRIOR = np.diag([4.0, 1.0, 4.0, 1.0])  # a precision, for records that cannot tell

#: Standard deviations of log contrast between objects. The first means that they are all alike.
SPREADS = (0.0003, 0.01, 0.025, 0.06, 0.15, 0.3, 0.6)
UNLIKE = 1.5  # the same for real objects, of which a dim one must not be made small and bright
SPREAD_PENALTY = 10.0  # in twice the log evidence, for saying that contrasts differ at all
ODD_PENALTY = 12.0  # and for saying that one object is unlike the rest
BLUR_SCATTER = 0.08  # the relative sd in a blur's variance that errors of shape alone can give


@dataclass(frozen=True, eq=False)
class Solution:
    changes: Floats  # (object, parameter)
    errors: Floats  # (object, parameter, source): the effect of each independent unit error
    contrast_sd: float  # of the log contrast, were it the same for all


class _Reduced:
    """The normal equations for the shared parameters, if log contrasts have a given spread.

    An object's log contrast moves to the common one, changes with it, and departs from it. The
    departures are eliminated, each with the variance `slack`.
    """

    def __init__(self, gram: Floats, gradient: Floats, logs: Floats, spread: float) -> None:
        own, self.pulls = np.maximum(gram[:, CONTRAST, CONTRAST], 1e-9), gram[:, CONTRAST]
        odd = _odd(logs + gradient[:, CONTRAST] / own, 1 / own, spread)
        common = np.average(logs, weights=~odd / (1 / own + spread**2) + 1e-12)
        spreads = np.where(odd, max(SPREADS[-1], spread), spread)
        self.gaps, self.slack = _as_seen(common - logs), 1 / (own + spreads**-2)
        self.unseen = (common - logs - self.gaps) * (1 - own * self.slack)
        self.own_force = gradient[:, CONTRAST] - own * self.gaps
        self.matrix = gram.sum(axis=0) - (self.pulls.T * self.slack) @ self.pulls + WEAK_PRIOR
        self.force = gradient.sum(axis=0) - (self.gaps + self.slack * self.own_force) @ self.pulls
        self.force -= WEAK_PRIOR[CONTRAST] * common

        # Twice the negative log evidence, with every parameter integrated out.
        root = _inverse_root(self.matrix)
        each = self.gaps * (own * self.gaps - 2 * gradient[:, CONTRAST]) + ODD_PENALTY * odd
        each += np.log1p(own * spreads**2) - self.slack * self.own_force**2
        self.cost = each.sum() - np.sum((self.force @ root) ** 2) - 2 * np.linalg.slogdet(root)[1]
        self.cost += SPREAD_PENALTY * (spread > SPREADS[0])


def solve(
    gram: Floats, gradient: Floats, logs: Floats | None, alike: bool, bounds: Floats
) -> Solution:
    """Return the solution of normal equations that are given object by object.

    `logs` are the present log contrasts, or None if the contrasts are fixed.
    """
    if logs is None:
        best = _Reduced(gram, gradient, np.zeros(len(gram)), SPREADS[0])
    else:
        spreads = SPREADS if alike else [UNLIKE]
        best = min((_Reduced(gram, gradient, logs, s) for s in spreads), key=lambda r: r.cost)
    shared, root = _bounded(best.matrix, best.force, bounds)
    changes = np.tile(shared, (len(gram), 1))
    changes[:, CONTRAST] += best.gaps + best.unseen
    changes[:, CONTRAST] += best.slack * (best.own_force - best.pulls @ shared)
    errors = np.zeros((len(gram), 4, 5))
    errors[..., :4] = root
    errors[:, CONTRAST, :4] -= best.slack[:, None] * (best.pulls @ root)
    errors[:, CONTRAST, 4] = np.sqrt(best.slack)
    common = _inverse_root(gram.sum(axis=0) + WEAK_PRIOR)[CONTRAST]
    return Solution(changes, errors, 0.0 if logs is None else float(np.linalg.norm(common)))


def own_blurs(gram: Floats, gradient: Floats, blur: Blur) -> Bools:
    """Return the objects whose blur is clearly not the common one, whatever their contrast."""
    follows = gram[:, BLUR, CONTRAST] / (gram[:, CONTRAST, CONTRAST] + SPREADS[-1] ** -2)
    precisions = np.maximum(gram[:, BLUR, BLUR] - follows * gram[:, BLUR, CONTRAST], 1e-9)
    estimates = blur.departures + (gradient[:, BLUR] - follows * gradient[:, CONTRAST]) / precisions
    scatter = (BLUR_SCATTER * optics.spread(blur.sd) ** 2) ** 2
    # One that has a blur of its own keeps it while that is far off, though the evidence be weak.
    kept = np.abs(blur.departures) > optics.spread(blur.sd) ** 2
    gaps = estimates - weighted_median(estimates, ~kept / (scatter + 1 / precisions) + 1e-12)
    return np.asarray(gaps**2 > ODD_PENALTY * (scatter + ~kept / precisions))


def _odd(estimates: Floats, variances: Floats, spread: float) -> Bools:
    """Return which objects' own estimates of log contrast are too far from the rest."""
    totals = variances + spread**2
    squares = _as_seen(weighted_median(estimates, 1 / totals) - estimates) ** 2
    return np.asarray(squares / totals > ODD_PENALTY + np.log1p(SPREADS[-1] ** 2 / totals))


def _as_seen(rises: Floats) -> Floats:
    """Return rises in log contrast as the record sees them.

    It sees a small object's size², which goes as 1 / contrast, so a large rise counts for less.
    """
    return np.minimum(rises, 0) - np.expm1(-np.maximum(rises, 0))


def _bounded(matrix: Floats, force: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    """Return the best changes within bounds, and a root of the covariance of those inside."""
    root = _inverse_root(matrix)
    best = lsq_linear(np.linalg.inv(root), root.T @ force, tuple(bounds.T), method="bvls")
    loose = np.ix_(*[best.active_mask == 0] * 2)
    root = np.zeros((4, 4))
    root[loose] = _inverse_root(matrix[loose])
    return best.x, root


def _inverse_root(matrix: Floats) -> Floats:
    strengths, axes = np.linalg.eigh(matrix)
    return np.asarray(axes / np.sqrt(np.maximum(strengths, 1.0)))
