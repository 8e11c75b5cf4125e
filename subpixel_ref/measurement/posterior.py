"""Where the vertices should move, and how surely, averaged over the priors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.likelihood import Likelihood
from subpixel_ref.measurement.priors import Belief

TEMPERATURE = 2.5  # the evidence is approximate, so its verdict is softened


@dataclass(frozen=True, eq=False)
class Moves:
    """Moves u, with the force P u by which the prior resists them."""

    distances: Floats
    resistance: Floats


class Posterior:
    """The Gaussian over the moves whose precision is the record's Hessian plus the prior's, P."""

    def __init__(self, likelihood: Likelihood, beliefs: Sequence[Belief]) -> None:
        self.likelihood, self.beliefs = likelihood, beliefs
        self.shares = _shares(beliefs)[:, likelihood.outlines.rings.ring]

    def best_moves(self, steps: int) -> Moves:
        """Return the mean. Its resistance includes the prior's pull on the outline as it stands."""
        likelihood = self.likelihood
        first = np.einsum("ki,ki->i", self.shares, [belief.moves for belief in self.beliefs])
        resistance = likelihood.gradient - likelihood.along @ first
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
        return Moves(moves, banded_force - self.likelihood.along @ moves)

    def _precondition(self, force: Floats) -> Floats:
        solutions = [belief.factor.solve(force) for belief in self.beliefs]
        return np.asarray(np.einsum("ki,ki->i", self.shares, solutions))


def _shares(beliefs: Sequence[Belief]) -> Floats:
    """Return the probability of each prior (row) for each ring (column).

    The objects in one record tend to be alike, so the priors' odds are learned from all the rings.
    """
    if len(beliefs) == 1:
        return np.ones((1, len(beliefs[0].rings.counts)))
    costs = np.array([belief.cost() for belief in beliefs])
    evidence = np.exp((costs.min(axis=0) - costs) / (2 * TEMPERATURE))
    shares = evidence / evidence.sum(axis=0)
    for _ in range(3):
        shares = evidence * (shares.sum(axis=1, keepdims=True) + 0.5)
        shares /= shares.sum(axis=0)
    return np.asarray(shares)
