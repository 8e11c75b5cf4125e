"""The updates of `stages.gibbs`, for many pixels at once. `gibbs_scan` puts them in raster order.

Most pixels cannot move. Each keeps a lower bound on its gap, the rise in energy to its next best
state. With n other states, it stays if min(u, 1 - u) > n exp(-gap / T), and is then never weighed.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.model.states import (
    ACROSS,
    CORNERS,
    ENDS,
    OPPOSITE,
    SOLID_STATES,
    STATES,
    Side,
    State,
)
from subpixel_ref.pieces import runs
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.names import WHOLE_PIXELS
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import AREA, INNER_LENGTH, States

RUN = 2**16  # pixels times states at a time, so that their arrays stay in the processor's cache
BLOCK = 2**15  # uniforms at a time, likewise
LEAST_POWER = -80  # e to a lower power changes no sum, and slows `exp` in single precision
SINGLE_ERROR = 3e-6  # of the total weight: more than single precision can lose in a draw
BIAS = 2  # added to each lead, so that it is never negative
_RUNNING_SUM = np.tri(len(STATES), dtype=np.float32)  # three times as fast as `cumsum`


class Moves(NamedTuple):
    which: Ints  # among the sites that were asked about
    chosen: States
    rise: Floats


class Neighbours(NamedTuple):
    """Some of the pixels that feel a change: a part of the problem's `steps`, and of the sides."""

    steps: slice = slice(None)
    sides: slice = slice(None)


class GibbsChain:
    """An image in the course of Stage 1 or 2. Arrays and sites are on the problem's grid.

    A state is held as its `index` among those allowed. Each corner of a pixel faces halves of two
    neighbours' sides, and its lead is how many more of them are foreground than background.
    """

    def __init__(self, stage: int, states: States, problem: ArrayProblem, seed: int) -> None:
        self.stage, self.problem, self.seed = stage, problem, seed
        self.allowed = np.array(SOLID_STATES if stage == WHOLE_PIXELS else STATES, np.uint8)
        self.area, self.tie = AREA[self.allowed], tie_tolerance(problem.model)
        index = np.searchsorted(self.allowed, np.arange(max(STATES) + 1)).astype(np.uint8)[states]
        self.index = problem.to_grid(index, 0)
        numbers = np.arange(states.size, dtype=np.uint32)
        self.number = problem.to_grid(numbers.reshape(states.shape), 0)
        self.weighed = 0  # how many times a pixel's states were weighed

        self.curvature = problem.coupling[:, problem.middle].copy()
        #: The data term's slope by each pixel's area, were that area 0.
        self.slope = problem.to_grid(problem.slope(AREA[states]), 0)
        self.slope -= self.curvature[problem.kind] * self.area[self.index]
        #: Each pixel's gap when it was last weighed, and its slope then.
        self.gap = problem.to_grid(np.zeros(states.shape), np.inf)
        self.slope_then = self.slope.copy()

        self.sides = np.array([rows * problem.width + cols for rows, cols in ACROSS.values()])
        self.votes = np.array([[_vote(z, side) for z in self.allowed] for side in ACROSS], np.int32)
        #: The leads of each pixel's corners, a byte each, so that one addition changes them all.
        self.leads = np.full(len(self.index), _packed([BIAS] * len(CORNERS)), np.int32)
        for step, votes in zip(self.sides, self.votes, strict=True):
            self.leads += np.roll(problem.to_grid(votes[index], 0), step)

        corners = np.array([(self.allowed & corner) > 0 for corner in CORNERS]).T
        length = INNER_LENGTH[self.allowed] + corners.sum(axis=1) * BIAS / 2
        #: But for a constant, each state's energy is this times (leads, slope, curvature, 1).
        self.terms = np.column_stack(
            [-problem.beta * corners / 2, self.area, self.area**2 / 2, problem.beta * length]
        )

    def states(self, index: States) -> States:
        table = self.allowed.tobytes().ljust(256)  # `translate` is several times as fast as `take`
        return self.problem.from_grid(
            np.frombuffer(index.tobytes().translate(table), np.uint8)
        ).copy()

    def least_gap(self, sites: Ints | slice) -> Floats:
        """Two states differ in area by at most 1, so a gap changes no faster than the slope."""
        gap: Floats = self.gap[sites] - abs(self.slope[sites] - self.slope_then[sites])
        return gap

    def crossable_gap(self, u: Any, temperature: Floats | float) -> Floats:
        """Return the widest gap that u could cross."""
        tail = np.minimum(u, 1 - u).astype(np.float32)  # a much faster log; 1% more covers it
        widths = math.log(1.01 * (len(self.allowed) - 1)) - np.log(tail)
        return np.asarray(np.multiply(widths, temperature, dtype=float))

    def decide(self, sites: Ints, sweep: int, temperature: float) -> Iterator[Moves]:
        """Yield the moves that these sites would make in a sweep, each as the image is now."""
        u = uniform(self.seed, self.stage, sweep, self.number.take(sites).astype(np.uint64))
        temperatures = np.full(len(sites), temperature) if temperature else None
        return self.moves(sites, u, self.crossable_gap(u, temperature), temperatures)

    def moves(
        self, sites: Ints, u: Floats, crossable: Floats, temperatures: Floats | None
    ) -> Iterator[Moves]:
        """Do the same, with a uniform and a temperature for each site. None stands for T = 0."""
        awake = (self.least_gap(sites) <= crossable).nonzero()[0]
        self.weighed += len(awake)
        for run in runs(len(awake), RUN // len(self.allowed)):
            which = awake[run]
            some = sites.take(which)
            now = self.index.take(some)
            energies, present, lowest = self._weigh(some, now)
            if temperatures is None:  # `gibbs.mode_update`
                first_best = (energies <= lowest + self.tie).argmax(axis=0).astype(np.uint8)
                chosen = np.where(lowest - present < -self.tie, first_best, now)
            else:
                powers = lowest - energies
                powers *= 1 / temperatures[which]
                chosen = _draw(powers, u.take(which))
            if len(moved := (chosen != now).nonzero()[0]):
                chosen = chosen.take(moved)
                yield Moves(which.take(moved), chosen, energies[chosen, moved] - present[moved])

    def _weigh(self, sites: Ints, now: States) -> tuple[Floats, Floats, Floats]:
        """Return the energies, indexed by [state, site], the present ones and the lowest."""
        count = len(sites)
        known = np.empty((self.terms.shape[1], count))
        known[:-3] = self.leads.take(sites).view(np.uint8).reshape(count, len(CORNERS)).T
        known[-3] = self.slope_then[sites] = self.slope.take(sites)
        known[-2], known[-1] = self.curvature.take(self.problem.kind.take(sites)), 1
        energies: Floats = self.terms @ known
        flat, staying = energies.ravel(), now * np.intp(count) + np.arange(count)
        present = flat.take(staying)
        flat[staying] = np.inf
        rival = np.minimum.reduce(energies)
        flat[staying], self.gap[sites] = present, rival - present
        return energies, present, np.minimum(rival, present)

    def move(self, sites: Ints, chosen: States) -> None:
        """Give new states to sites that have just been weighed, and do not feel each other."""
        self.propagate(Neighbours(), sites, self.index.take(sites), chosen)
        self.slope[sites] = self.slope_then.take(sites)  # its own area does not count
        self.index[sites], self.gap[sites] = chosen, -np.inf

    def propagate(self, whom: Neighbours, sites: Ints, before: States, after: States) -> Ints:
        """Bring some neighbours of each site up to date with its new state, and return them."""
        problem = self.problem
        growth = self.area.take(after) - self.area.take(before)
        reached = problem.spread(self.slope, sites, problem.kind.take(sites), growth, whom.steps)
        beside, votes = (self.sides[whom.sides, None] + sites).ravel(), self.votes[whom.sides]
        np.add.at(self.leads, beside, (votes.take(after, 1) - votes.take(before, 1)).ravel())
        np.subtract.at(self.gap, beside, 2 * problem.beta)  # the length on a side is at most 1
        return reached


def _packed(by_corner: list[int]) -> int:
    """Return the number whose addition to a pixel's `leads` adds these to its corners."""
    # Each row of the identity, read as one int32, is a 1 in that byte on any byte order.
    return int(np.dot(by_corner, np.eye(len(CORNERS), dtype=np.uint8).view(np.int32))[0])


@cache
def _vote(state: State, side: Side) -> int:
    """Return what a pixel adds to the `leads` of its neighbour across a side."""
    facing = dict(zip(ENDS[OPPOSITE[side]], ENDS[side], strict=True))
    return _packed([(1 if state & facing[c] else -1) if c in facing else 0 for c in CORNERS])


def _draw(powers: Floats, u: Floats) -> States:
    """Return the index that `gibbs.draw` picks from each column of weights, given their logs."""
    index, margin = _draw_in(np.float32, powers, u)
    if len(close := (margin < SINGLE_ERROR).nonzero()[0]):
        index[close], _ = _draw_in(np.float64, powers[:, close], u[close])
    return index


def _draw_in(precision: type, powers: Floats, u: Floats) -> tuple[States, Floats]:
    """Return the draws, and how far each u is from giving another."""
    weights: Floats = np.maximum(powers, LEAST_POWER).astype(precision)
    cumulative = _RUNNING_SUM[: len(weights), : len(weights)] @ np.exp(weights, out=weights)
    excess, total = cumulative[:-1], cumulative[-1]
    excess -= u.astype(precision) * total
    index = np.add.reduce((excess <= 0).view(np.uint8), dtype=np.uint8)
    return index, np.minimum.reduce(np.abs(excess, out=excess)) / total
