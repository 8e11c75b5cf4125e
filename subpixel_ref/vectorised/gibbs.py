"""Stages 1 and 2 on arrays. This is the raster scan of `stages.gibbs`, pixel for pixel.

Two facts make it fast.

A scan is a triangular system: a pixel's new state depends on its uniform, on the new states of
earlier pixels and on the old states of later ones. So decide all pixels at once as if none had
moved, then decide again those that come after a pixel whose answer changed, and repeat. The first
wrong answer is put right in every round, so this ends, at the one solution; a few rounds suffice.

Most pixels cannot move. Each keeps a lower bound on its `gap`, the rise in energy to its next best
state. It stays if min(u, 1 - u) > 13 exp(-gap / T), and is then never looked at.
"""

import math

import numpy as np

from subpixel_ref.arguments import Floats, Ints
from subpixel_ref.model.energy import Parabola
from subpixel_ref.model.states import BOTTOM, LEFT, RIGHT, SOLID_STATES, STATES, TOP
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import AREA, INNER_LENGTH, OUTSIDE, SIDE_LENGTH, States

RIVALS = len(STATES) - 1
FROZEN = math.log(RIVALS * 2.0**53)  # past this gap / T, no uniform of the stream moves a pixel
BATCH = 4096  # pixels decided at a time, so that their energies stay in the processor's cache


class GibbsChain:
    """An image in the course of Stage 1 or 2. Arrays and sites are on the problem's grid."""

    def __init__(self, stage: int, states: States, problem: ArrayProblem, seed: int) -> None:
        self.stage, self.problem, self.seed = stage, problem, seed
        self.allowed = np.array(SOLID_STATES if stage == 1 else STATES, np.uint8)
        self.old = problem.to_grid(states, OUTSIDE)
        self.new = self.old.copy()
        self.slope = problem.to_grid(problem.slope(AREA[states]), 0)
        self.gap = problem.to_grid(np.zeros(states.shape), np.inf)
        self.rise = np.zeros(len(self.old))  # of the energy, by each pixel's latest decision
        self.number = problem.to_grid(
            np.arange(states.size, dtype=np.uint32).reshape(states.shape), 0
        )

        # β × the length on two sides, indexed by [allowed state, the two neighbours across them]
        length = {side: problem.beta * table[self.allowed] for side, table in SIDE_LENGTH.items()}
        inside = problem.beta * INNER_LENGTH[self.allowed, None, None]
        earlier = inside + length[TOP][:, :, None] + length[LEFT][:, None]
        later = length[BOTTOM][:, :, None] + length[RIGHT][:, None]
        self.prior = [table.reshape(len(self.allowed), -1) for table in (earlier, later)]
        self.position = np.searchsorted(self.allowed, np.arange(OUTSIDE))
        self.middle = len(problem.steps) // 2
        # A strip is settled before the next starts, which bounds memory and wasted rounds.
        self.strip = min(2**18, 2**23 // len(problem.steps))

    @property
    def states(self) -> States:
        return self.problem.from_grid(self.old).copy()

    def sweep(self, t: int, temperature: float) -> float:
        """Run sweep t, or one of iterated conditional modes at T = 0. Return the rise in energy."""
        rise = 0.0
        for start in range(0, len(self.old), self.strip):
            strip = slice(start, start + self.strip)
            sites = start + np.flatnonzero(self.gap[strip] <= FROZEN * temperature)
            while len(sites):
                chosen = self._decide(sites, t, temperature)
                moved = chosen != self.new[sites]
                sites, chosen = sites[moved], chosen[moved]
                growth = AREA[chosen] - AREA[self.new[sites]]
                self.new[sites] = chosen
                reached = self._spread(sites, growth, np.s_[self.middle + 1 :])
                unsure = (reached < strip.stop) & (self.gap[reached] <= FROZEN * temperature)
                sites = distinct(reached[unsure])
            sites = start + np.flatnonzero(self.new[strip] != self.old[strip])
            growth = AREA[self.new[sites]] - AREA[self.old[sites]]
            self._spread(sites, growth, np.s_[: self.middle + 1])
            self.old[sites] = self.new[sites]
            self.gap[sites] = -np.inf
            rise += self.rise[sites].sum()
        return rise

    def _spread(self, sites: Ints, growth: Floats, part: slice) -> Ints:
        """Tell a part of each site's neighbourhood that its area grew, and return who was told."""
        problem = self.problem
        reached = (sites[:, None] + problem.steps[part]).ravel()
        change = problem.coupling[problem.kind[sites], part] * growth[:, None]
        np.add.at(self.slope, reached, change.ravel())
        # Between two states, area differs by at most 1, and the length on one side by at most 1.
        doubt = abs(change) + 2 * problem.beta * problem.is_side[part]
        np.subtract.at(self.gap, reached, doubt.ravel())
        return reached

    def _decide(self, sites: Ints, t: int, temperature: float) -> States:
        """Return the state that each site takes, given the present guess at earlier ones."""
        chosen = self.old[sites]
        if temperature > 0:
            u = uniform(self.seed, self.stage, t, self.number[sites].astype(np.uint64))
            needed = temperature * np.log(RIVALS / np.minimum(u, 1 - u))
        else:
            u = needed = np.zeros(len(sites))
        awake = np.flatnonzero(self.gap[sites] <= needed)
        for start in range(0, len(awake), BATCH):
            batch = awake[start : start + BATCH]
            changes = self._energy_changes(sites[batch])
            restless = np.flatnonzero(self.gap[sites[batch]] <= needed[batch])
            batch, changes = batch[restless], changes.take(restless, axis=1)
            now = self.position[chosen[batch]], np.arange(len(batch))
            changes[now] = 0
            index = self._draw(changes, temperature, u[batch], now[0])
            chosen[batch] = self.allowed[index]
            self.rise[sites[batch]] = changes[index, now[1]]
        return chosen

    def _energy_changes(self, sites: Ints) -> Floats:
        """Return `gibbs.energy_changes` by [state, site], with ∞ for staying. Renew the gaps."""
        width, old = self.problem.width, self.old[sites]
        earlier = self.new[sites - width] * np.intp(OUTSIDE + 1) + self.new[sites - 1]
        later = self.old[sites + width] * np.intp(OUTSIDE + 1) + self.old[sites + 1]
        curvature = self.problem.coupling[:, self.middle][self.problem.kind[sites]]
        changes: Floats = Parabola(self.slope[sites], curvature).at(
            AREA[self.allowed, None] - AREA[old]
        )
        changes += self.prior[0].take(earlier, axis=1)
        changes += self.prior[1].take(later, axis=1)
        now = self.position[old], np.arange(len(sites))
        changes -= changes[now]
        changes[now] = np.inf
        self.gap[sites] = changes.min(axis=0)
        return changes

    def _draw(self, changes: Floats, temperature: float, u: Floats, now: Ints) -> Ints:
        """Return each site's index into `allowed`, as `gibbs.update` or `mode_update` picks it."""
        lowest = changes.min(axis=0)
        if temperature == 0:
            tie = tie_tolerance(self.problem.model)
            return np.where(lowest < -tie, (changes <= lowest + tie).argmax(axis=0), now)
        # Far smaller weights change nothing, and exp is slow on them.
        weights = np.exp(np.maximum(lowest - changes, -100 * temperature) / temperature)
        cumulative = weights.cumsum(axis=0)
        index: Ints = (cumulative[:-1] <= u * cumulative[-1]).sum(axis=0)
        return index


def distinct(sites: Ints) -> Ints:
    """Return the values once each, in order. Marking them is several times faster than sorting."""
    if not len(sites):
        return sites
    low = sites.min()
    marks = np.zeros(sites.max() - low + 1, bool)
    marks[sites - low] = True
    found: Ints = low + np.flatnonzero(marks)
    return found


def finish(stage: int, states: States, problem: ArrayProblem) -> States:
    """Return the local optimum that `gibbs.finish` reaches."""
    chain = GibbsChain(stage, states, problem, seed=0)
    while chain.sweep(0, temperature=0) < 0:
        pass
    return chain.states
