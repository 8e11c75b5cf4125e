"""Where the vertices should move, and how surely, averaged over the priors."""

from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.fit.banded import Cholesky
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.groups import Group
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.priors import ConditionalPosterior, Variances

TEMPERATURE = 2.5  # the evidence is approximate, so its verdict is softened
JEFFREYS, ROUNDS = 0.5, 3  # the rings that each prior starts with, and the rounds of EM on its odds
AREA_STEPS = 6  # of conjugate gradients, for an error bar


class Moves(NamedTuple):
    """Moves u, with the force P u by which the prior resists them."""

    distances: Floats
    resistance: Floats


class _Solved(NamedTuple):
    """A group's posterior, whose parts are averaged over the priors (rows) once all are known."""

    factors: list[Cholesky]
    moves: Floats
    costs: Floats
    learned: Floats


class Posterior:
    """The Gaussian over the moves whose precision is the record's Hessian plus the prior's, P.

    Of several priors, each also learns better variances, with its shrinkage scaled by `ramp`.
    """

    def __init__(self, likelihood: Likelihood, variances: Variances, ramp: float = 1.0) -> None:
        self.likelihood, counts = likelihood, likelihood.outlines.rings.counts
        solved = in_threads(lambda group: _solved(group, variances, ramp), likelihood.groups)
        self._factors, *parts = zip(*solved, strict=True)
        moves, costs, learned = (np.concatenate(each, axis=1) for each in parts)
        self._shares = _shares(costs).astype(np.float32).repeat(counts, axis=1)
        self._banded_moves = np.einsum("ki,ki->i", self._shares, moves)
        self.learned: Variances = dict(zip(variances, learned, strict=True))

    def best_moves(self, steps: int) -> Moves:
        """Return the mean. Its resistance includes the prior's pull on the outline as it stands."""
        likelihood, first = self.likelihood, self._banded_moves
        banded = likelihood.along(first)
        rest = self.response(banded - likelihood.hessian(first), steps)
        return Moves(first + rest.distances, likelihood.gradient - banded + rest.resistance)

    def response(self, force: Floats, steps: int) -> Moves:
        """Return the covariance times `force`, by preconditioned conjugate gradients.

        The preconditioner K inverts the banded part, `along` + P. Every direction d is K times
        something known, its source, so P d is that source less `along` d.
        """
        moves, resistance, direction, source = np.zeros((4, len(force)))
        previous = 1.0
        for _ in range(steps):
            guess = self._precondition(force)
            size = float(force @ guess)
            if size < 1e-20:
                break
            direction = guess + size / previous * direction
            source = force + size / previous * source
            bending = source - self.likelihood.along(direction)
            push = bending + self.likelihood.hessian(direction)
            length = size / (direction @ push)
            moves, resistance = moves + length * direction, resistance + length * bending
            force, previous = force - length * push, size
        return Moves(moves, resistance)

    def area_variances(self) -> Floats:
        """Return aᵀ Cov a for each object, whose area in view changes by a·u under moves u."""
        likelihood, rings = self.likelihood, self.likelihood.outlines.rings
        sweeps, (touching, other) = likelihood.sweeps_in_view, likelihood.scene.contacts
        # One solve serves all the objects of a colour. Signs that differ cancel their covariances.
        count = len(likelihood.scene.contrasts)
        colours = colouring(rings.owner[touching], rings.owner[other], count)[rings.owner]
        variances = np.zeros(count)
        for colour in range(colours.max() + 1):
            force = sweeps * (1 - rings.owner % 2 * 2) * (colours == colour)
            force[touching] = (force[touching] - force[other]) / 2  # the boundary is midway
            moves = self.response(force, AREA_STEPS).distances
            moves[touching] = (moves[touching] - moves[other]) / 2
            variances += np.abs(rings.object_sum(sweeps * moves * (colours == colour)))
        return variances

    def _precondition(self, force: Floats) -> Floats:
        guess = np.zeros(len(force))
        for group, factors in zip(self.likelihood.groups, self._factors, strict=True):
            for shares, factor in zip(self._shares[:, group.vertices], factors, strict=True):
                guess[group.vertices] += shares * factor.solve(force[group.vertices])
        return guess


def _solved(group: Group, variances: Variances, ramp: float) -> _Solved:
    each = [ConditionalPosterior(p, v[group.vertices], group) for p, v in variances.items()]
    factors, moves = [c.factor for c in each], np.array([c.moves for c in each])
    if len(each) == 1:
        return _Solved(factors, moves, np.zeros((1, len(group.rings.counts))), np.empty((1, 0)))
    freedoms = [(c, c.freedom()) for c in each]
    factors = [factor.rounded() for factor in factors]
    costs = np.array([c.cost(freedom) for c, freedom in freedoms])
    return _Solved(factors, moves, costs, np.array([c.learned(f, ramp) for c, f in freedoms]))


def _shares(costs: Floats) -> Floats:
    """Return the probability of each prior (row) for each ring (column).

    The objects in one record tend to be alike, so the priors' odds are learned from all the rings.
    """
    evidence = np.exp((costs.min(axis=0) - costs) / (2 * TEMPERATURE))
    shares = evidence / evidence.sum(axis=0)
    for _ in range(ROUNDS):
        shares = evidence * (shares.sum(axis=1, keepdims=True) + JEFFREYS)
        shares /= shares.sum(axis=0)
    return np.asarray(shares)
