"""Where the vertices should move, and how surely, averaged over the priors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.priors import Belief, Variances

TEMPERATURE = 2.5  # the evidence is approximate, so its verdict is softened


@dataclass(frozen=True, eq=False)
class Moves:
    """Moves u, with the force P u by which the prior resists them."""

    distances: Floats
    resistance: Floats


class Posterior:
    """The Gaussian over the moves whose precision is the record's Hessian plus the prior's, P."""

    def __init__(self, likelihood: Likelihood, variances: Variances) -> None:
        self.likelihood = likelihood
        self.beliefs = {
            prior: [Belief(prior, each[group.vertices], group) for group in likelihood.groups]
            for prior, each in variances.items()
        }
        counts = likelihood.outlines.rings.counts
        self.shares = np.ones((1, len(counts)))
        if len(variances) > 1:
            self.shares = _shares(self._gather(Belief.cost))
        self.shares = self.shares.repeat(counts, axis=1)

    def learned(self, maturity: float) -> Variances:
        """Return better variances for each prior."""
        variances = self._gather(lambda belief: belief.learned(maturity))
        return dict(zip(self.beliefs, variances, strict=True))

    def best_moves(self, steps: int) -> Moves:
        """Return the mean. Its resistance includes the prior's pull on the outline as it stands."""
        likelihood = self.likelihood
        first = self._average(lambda belief: belief.moves)
        resistance = likelihood.gradient - likelihood.along(first)
        rest = self.response(-likelihood.across(first), steps)
        return Moves(first + rest.distances, resistance + rest.resistance)

    def response(self, force: Floats, steps: int) -> Moves:
        """Return the covariance times `force`, by preconditioned conjugate gradients.

        The preconditioner K inverts the banded part, `along` + P, so the whole precision is
        K⁻¹ + `across`. Every direction is K times something known, so K⁻¹ is never needed.
        """
        moves, banded_force, direction, source = np.zeros((4, len(force)))
        previous = 1.0
        for _ in range(steps):
            guess = self._precondition(force)
            size = float(force @ guess)
            if size < 1e-20:
                break
            direction = guess + size / previous * direction
            source = force + size / previous * source
            push = source + self.likelihood.across(direction)
            length = size / (direction @ push)
            moves, banded_force = moves + length * direction, banded_force + length * source
            force, previous = force - length * push, size
        return Moves(moves, banded_force - self.likelihood.along(moves))

    def _precondition(self, force: Floats) -> Floats:
        return self._average(lambda belief: belief.factor.solve(force[belief.group.vertices]))

    def _gather(self, value: Callable[[Belief], Floats]) -> Floats:
        """Return a row for each prior, which runs through all the groups."""
        return np.array([np.concatenate(list(map(value, row))) for row in self.beliefs.values()])

    def _average(self, value: Callable[[Belief], Floats]) -> Floats:
        return np.asarray(np.einsum("ki,ki->i", self.shares, self._gather(value)))


def _shares(costs: Floats) -> Floats:
    """Return the probability of each prior (row) for each ring (column).

    The objects in one record tend to be alike, so the priors' odds are learned from all the rings.
    """
    evidence = np.exp((costs.min(axis=0) - costs) / (2 * TEMPERATURE))
    shares = evidence / evidence.sum(axis=0)
    for _ in range(3):
        shares = evidence * (shares.sum(axis=1, keepdims=True) + 0.5)
        shares /= shares.sum(axis=0)
    return np.asarray(shares)
