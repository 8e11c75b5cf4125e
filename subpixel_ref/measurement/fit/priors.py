"""Three priors on an outline, each of which learns its own strength from the record.

Each says that the outline's bends are independent and Gaussian about 0. None pays for length, as
GJ97 (2.2) does, so none shrinks an object. The variances are set by MacKay's evidence rule: a
squared bend, over the share of it that the record rather than the prior decided.
"""

from dataclasses import dataclass

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.banded import Cholesky
from subpixel_ref.measurement.fit.groups import Group

LOOSEST = 2.0  # the largest variance of a bend, in radians²
STIFFEST = 1e9  # how far a prior may outweigh the record before rounding errors show
FREE = 1e4  # the variance of a bend that the record cannot see
NUDGE = 1.02  # the change in the record's weight by which a log determinant is differentiated
LEAST_FREEDOM = 0.3  # degrees, so that a ring that the record leaves a circle keeps a variance


@dataclass(frozen=True)
class Prior:
    curved: bool  # whether its bends are changes of curvature, or else turns
    start: float  # the variance of every bend, before any is learned
    passes: int | None  # of smoothing, for variances that vary along a ring; None if they do not
    shrinkage: float  # a bend survives only if its square is this many times what noise would give
    penalty_per_dof: float  # taken from twice the log evidence for each degree of freedom


#: Curvature drifts at one rate all round: discs, ellipses, cells.
SMOOTH = Prior(curved=True, start=0.003, passes=None, shrinkage=1.0, penalty_per_dof=0.0)
#: Arcs joined at a few places: filaments, rods, crescents.
JOINTED = Prior(curved=True, start=0.003, passes=1, shrinkage=1.3, penalty_per_dof=1.7)
#: Straight sides between a few corners: crystals, lettering.
CORNERED = Prior(curved=False, start=0.03, passes=0, shrinkage=2.5, penalty_per_dof=4.2)
PRIORS = (SMOOTH, JOINTED, CORNERED)

Variances = dict[Prior, Floats]  # of each bend, under each prior


class ConditionalPosterior:
    """The best moves of a group under one prior, if the Hessian were its part along the rings."""

    def __init__(self, prior: Prior, variances: Floats, group: Group) -> None:
        bends = group.curvature_changes if prior.curved else group.turns
        self.prior, self.bends, self.group = prior, bends, group
        self.rings, self.diagonals = group.rings, group.along.diagonals()
        self.seen = group.seen.take(bends.vertices).all(axis=0)
        information = self.rings.sum(self.diagonals[0]) / self.rings.counts * group.spacings**2
        least = (1 / (STIFFEST * information)).repeat(self.rings.counts)
        self.variances = np.where(self.seen, np.maximum(variances, least), FREE)
        weights = 1 / self.variances
        self.stiffness = bends.hessian(weights)
        self.factor = self._factor(record_weight=1)
        self.force = group.gradient - bends.gradient(weights)
        self.moves = self.factor.solve(self.force)

    def _factor(self, record_weight: float) -> Cholesky:
        diagonals = record_weight * self.diagonals
        diagonals[: len(self.stiffness)] += self.stiffness
        return Cholesky(self.group.band, diagonals)

    def freedom(self) -> Floats:
        """Return the share of each bend that the record decided: its degrees of freedom."""
        if self.prior.passes is None:
            return self._even_freedom()
        covariance = self.factor.inverse_diagonals(len(self.bends.slopes))
        left = self.bends.variances(covariance) / self.variances
        return np.asarray(np.clip(1 - left, 1e-7, 1) * self.seen)

    def _even_freedom(self) -> Floats:
        """Share out each ring's total, which is d log det / d log (the record's weight)."""
        rings = self.rings
        heavier = self._factor(record_weight=NUDGE)
        total = (heavier.log_determinants() - self.factor.log_determinants()) / np.log(NUDGE)
        seen = rings.sum(self.seen.astype(float))
        total -= rings.counts - seen  # an unseen vertex is held by the damping alone
        return np.asarray((total / np.maximum(seen, 1))[rings.ring] * self.seen)

    def learned(self, freedom: Floats, ramp: float) -> Floats:
        """Return better variances. The shrinkage grows with `ramp`, so that corners form first."""
        squares, rings = self.bends.after(self.moves) ** 2 * self.seen, self.rings
        if self.prior.passes is None:
            learned = rings.sum(squares) / np.maximum(rings.sum(freedom), LEAST_FREEDOM)
            return np.asarray(np.minimum(learned, LOOSEST)[rings.ring])
        freedom = rings.smooth(freedom, self.prior.passes) + 1e-12
        shrinkage = 1 + (self.prior.shrinkage - 1) * ramp
        learned = rings.smooth(squares, self.prior.passes) / freedom / shrinkage
        return np.where(self.seen, np.minimum(learned, LOOSEST), self.prior.start)

    def cost(self, freedom: Floats) -> Floats:
        """Return -2 log evidence for each ring, up to a constant that all the priors share."""
        rings, variances = self.rings, self.variances
        each = self.bends.values**2 / variances - self.moves * self.force + np.log(variances / FREE)
        cost = (
            rings.sum(each + self.prior.penalty_per_dof * freedom) + self.factor.log_determinants()
        )
        # A whole ring must close and turn once, so three of its bends are not free.
        total, count = rings.sum(variances), rings.counts.astype(float)
        closing = 3 * np.log(total / count) + rings.sum(self.bends.values) ** 2 / total
        if self.prior.curved:
            closing += 2 * np.log(count**3 / (2 * np.pi) ** 2)  # the Jacobian of differencing
        return np.asarray(cost - closing * (rings.sum(self.seen.astype(float)) == count))
