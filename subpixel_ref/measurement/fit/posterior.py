"""Where the vertices should move, and how surely, averaged over the priors."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.fit.banded import Cholesky
from subpixel_ref.measurement.fit.groups import Group
from subpixel_ref.measurement.fit.likelihood import Hessian, Likelihood
from subpixel_ref.measurement.fit.priors import ConditionalPosterior, Variances

TEMPERATURE = 2.5  # the evidence is approximate, so its verdict is softened
JEFFREYS, ROUNDS = 0.5, 3  # the rings that each prior starts with, and the rounds of EM on its odds


class Moves(NamedTuple):
    """Moves u, with the force P u by which the prior resists them."""

    distances: Floats
    resistance: Floats


class Push(NamedTuple):
    force: Floats
    steps: int  # of conjugate gradients, in which the response to it is found


class Solution(NamedTuple):
    best: Moves  # the mean. Its resistance includes the prior's pull on the outline as it stands
    responses: list[Moves]  # the covariance times each force
    learned: Variances  # better ones, if there were several priors


def solve(
    likelihood: Likelihood,
    variances: Variances,
    steps: int,
    pushes: Sequence[Push] = (),
    ramp: float = 1.0,
) -> Solution:
    """Return the best moves after some steps of conjugate gradients, and the response to pushes.

    `ramp` scales the shrinkage with which the priors learn.
    """
    learning = list(variances) if len(variances) > 1 else []

    def solve_panel(hessian: Hessian) -> list[Floats]:
        vertices = hessian.panel.vertices
        posterior = _Posterior(hessian, {p: v[vertices] for p, v in variances.items()}, ramp)

        def moves(push: Push | None) -> Moves:
            if push is None:
                return posterior.best_moves(steps)
            return posterior.response(push.force[vertices], push.steps)

        each = in_threads if len(hessian.groups) > 1 else map
        return [*posterior.learned, *chain(*each(moves, [None, *pushes]))]

    rows = likelihood.solved(solve_panel, len(learning) + 2 * (1 + len(pushes)))
    best, *responses = map(Moves, rows[len(learning) :: 2], rows[len(learning) + 1 :: 2])
    return Solution(best, responses, dict(zip(learning, rows, strict=False)))


class _Posterior:
    """The Gaussian over a panel's moves whose precision is the Hessian plus the prior's, P."""

    def __init__(self, hessian: Hessian, variances: Variances, ramp: float) -> None:
        self.hessian = hessian
        solved = in_threads(lambda group: _solved(group, variances, ramp), hessian.groups)
        self._factors, *parts = zip(*solved, strict=True)
        moves, costs, self.learned = (np.concatenate(each, axis=1) for each in parts)
        self._shares = _shares(costs).repeat(hessian.panel.outlines.rings.counts, axis=1)
        self._banded_moves = np.einsum("ki,ki->i", self._shares, moves)

    def best_moves(self, steps: int) -> Moves:
        first = self._banded_moves
        banded = self.hessian.along(first)
        rest = self.response(banded - self.hessian @ first, steps)
        return Moves(first + rest.distances, self.hessian.terms.gradient - banded + rest.resistance)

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
            bending = source - self.hessian.along(direction)
            push = bending + self.hessian @ direction
            length = size / (direction @ push)
            moves, resistance = moves + length * direction, resistance + length * bending
            force, previous = force - length * push, size
        return Moves(moves, resistance)

    def _precondition(self, force: Floats) -> Floats:
        guess = np.zeros(len(force))
        for group, factors in zip(self.hessian.groups, self._factors, strict=True):
            for shares, factor in zip(self._shares[:, group.vertices], factors, strict=True):
                guess[group.vertices] += shares * factor.solve(force[group.vertices])
        return guess


def _solved(
    group: Group, variances: Variances, ramp: float
) -> tuple[list[Cholesky], Floats, Floats, Floats]:
    """Return each prior's factor, and rows of its moves, its rings' costs and what it learns."""
    each = [ConditionalPosterior(p, v[group.vertices], group) for p, v in variances.items()]
    factors, moves = [c.factor for c in each], np.array([c.moves for c in each])
    if len(each) == 1:
        return factors, moves, np.zeros((1, len(group.rings.counts))), moves[:0]
    freedoms = [(c, c.freedom()) for c in each]
    costs = np.array([c.cost(freedom) for c, freedom in freedoms])
    return factors, moves, costs, np.array([c.learned(f, ramp) for c, f in freedoms])


def _shares(costs: Floats) -> Floats:
    """Return the probability of each prior (row) for each ring (column).

    Objects that lie together tend to be alike, so the priors' odds are learned from all the rings.
    """
    evidence = np.exp((costs.min(axis=0) - costs) / (2 * TEMPERATURE))
    shares = evidence / evidence.sum(axis=0)
    for _ in range(ROUNDS):
        shares = evidence * (shares.sum(axis=1, keepdims=True) + JEFFREYS)
        shares /= shares.sum(axis=0)
    return np.asarray(shares)
