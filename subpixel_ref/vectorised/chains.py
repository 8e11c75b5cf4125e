"""The sweeps of `posterior.sweep` on arrays, for several chains at once."""

from collections.abc import Sequence

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.model.pixel import sites_beside
from subpixel_ref.model.states import CHEQUERED, CORNERS, LEFT, TOP
from subpixel_ref.pieces import runs
from subpixel_ref.posterior.flip import SPOKES, from_point
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.posterior.sweep import DECISION, flip_uniform, phase, slide_uniform
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import OUTSIDE, ArrayImage
from subpixel_ref.vectorised.lattice import NO_VERTEX, RUN, VERTEX, Lattice

_CORNERS = np.array([*CORNERS], np.uint8)[:, None]
_DRAWS = np.arange(DECISION + 1, dtype=np.uint64)[:, None]


class ArrayChains(Lattice):
    def __init__(self, starts: Sequence[ArrayImage], problem: ArrayProblem, seed: int) -> None:
        super().__init__(starts, problem)
        self.seed = seed
        self._spokes = self.step(*np.array(SPOKES).T)[:, None]
        self._around = -self.step(*np.array([*CORNERS.values()]).T)[:, None]
        self._beside = [self.step(*np.array(sites_beside(s)).T)[:, None] for s in (TOP, LEFT)]

        self._number, self._phase = np.zeros(self.size, np.uint64), np.zeros(self.size, np.int16)
        self._parity = np.full(self.size, -1, np.int8)
        numbers = self.points(self._number)
        numbers[:] = np.arange(numbers.size).reshape(numbers.shape)
        rows, cols = np.ogrid[: numbers.shape[1], : numbers.shape[2]]
        self.points(self._phase)[:] = phase(rows, cols, problem.blur.margin)
        self.points(self._parity)[:] = 2 * (rows % 2) + cols % 2

    def sweep(self, t: int, temperature: float) -> None:
        proposal, width = Proposal.at(temperature, self.problem.model), self.problem.width
        born = np.empty(self.size, bool)
        for run in runs(self.size, RUN):
            born[run] = flip_uniform(self.seed, t, self._number[run], DECISION) < proposal.birth
        for parity in range(4):
            right, down = self.holds.reshape(2, -1) == VERTEX
            offered = born | right | down
            offered[1:] |= right[:-1]
            offered[width:] |= down[:-width]
            for points in self._in_order(offered & (self._parity == parity), len(CORNERS)):
                self._flip(points, t, temperature, proposal)
        for vertical, crossed in enumerate(self.holds.reshape(2, -1) == VERTEX):
            odd = (self._parity & (1 if vertical else 2)) > 0
            for points in self._in_order(crossed & ~odd, 2) + self._in_order(crossed & odd, 2):
                self._slide(points, vertical, t, temperature, proposal)

    def _in_order(self, chosen: Bools, pixels_each: int) -> list[Ints]:
        points = chosen.nonzero()[0]
        points = points.take(self._phase.take(points).argsort(kind="stable"))
        return [points[run] for run in runs(len(points), RUN // pixels_each)]

    def _flip(self, points: Ints, t: int, temperature: float, proposal: Proposal) -> None:
        pixels, spokes = points + self._around, points + self._spokes
        before = self.states.take(pixels)
        states = before ^ _CORNERS * (before != OUTSIDE)
        holds = self.holds.take(spokes)
        uniforms = flip_uniform(self.seed, t, self._number.take(points), _DRAWS)
        drawn = _from_point(proposal.distance(uniforms[:DECISION]))
        self.thetas[spokes] = thetas = np.where(holds == VERTEX, self.thetas.take(spokes), drawn)

        # The flip's u < α says that ΔE < T log(q(x') Π g(lost) / Π g(new) / u).
        offer_back = np.where((holds == NO_VERTEX).any(axis=0), 1, proposal.birth)
        log_ratio = (holds * np.log(proposal.density(_from_point(thetas)))).sum(axis=0)
        allowance = temperature * (log_ratio + np.log(offer_back / uniforms[DECISION]))
        broken = (states == CHEQUERED[0]) | (states == CHEQUERED[1]) | ~_inside(thetas)
        allowance[broken.any(axis=0)] = -np.inf
        made = self.decide(pixels, states, self._phase.take(points), allowance)
        self.holds[spokes.take(made, axis=1)] *= -1

    def _slide(
        self, points: Ints, vertical: int, t: int, temperature: float, proposal: Proposal
    ) -> None:
        sides, pixels = points + vertical * self.size, points + self._beside[vertical]
        step, u = slide_uniform(self.seed, t, self._number.take(points), vertical, _DRAWS[:2])
        thetas = self.thetas.take(sides)
        self.thetas[sides] = offered = proposal.slid(thetas, step)
        allowance = np.where(_inside(offered), -temperature * np.log(u), -np.inf)
        made = self.decide(pixels, self.states.take(pixels), self._phase.take(points), allowance)
        thetas[made] = offered.take(made)
        self.thetas[sides] = thetas


def _from_point(by_spoke: Floats) -> Floats:
    return np.array([from_point(spoke, row) for spoke, row in zip(SPOKES, by_spoke, strict=True)])


def _inside(thetas: Floats) -> Bools:
    return (thetas > 0) & (thetas < 1)
