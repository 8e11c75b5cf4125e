"""The updates of `stages.gibbs`, for many pixels at once. `gibbs_scan` puts them in raster order.

Most pixels cannot move. Each keeps a lower bound on its `gap`, the rise in energy to its next best
state. It stays if min(u, 1 - u) > 13 exp(-gap / T), and its states are then never weighed.
"""

import math

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.model.energy import Parabola
from subpixel_ref.model.states import BOTTOM, LEFT, RIGHT, SOLID_STATES, STATES, TOP
from subpixel_ref.pieces import runs
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import AREA, INNER_LENGTH, OUTSIDE, SIDE_LENGTH, States

RIVALS = len(STATES) - 1
FROZEN = math.log(RIVALS * 2.0**53)  # past this gap / T, no uniform of the stream moves a pixel
_RUNNING_SUM = np.tri(len(STATES))  # a product with this is three times as fast as `cumsum`


class GibbsChain:
    """An image in the course of Stage 1 or 2. Arrays and sites are on the problem's grid."""

    def __init__(self, stage: int, states: States, problem: ArrayProblem, seed: int) -> None:
        self.stage, self.problem, self.seed = stage, problem, seed
        self.allowed = np.array(SOLID_STATES if stage == 1 else STATES, np.uint8)
        self.index_of = np.searchsorted(self.allowed, np.arange(OUTSIDE))
        self.tie = tie_tolerance(problem.model)
        self.weighed = 0  # how many times a pixel's states were weighed
        self.old = problem.to_grid(states, OUTSIDE)
        self.new = self.old.copy()
        self.slope = problem.to_grid(problem.slope(AREA[states]), 0)
        self.gap = problem.to_grid(np.zeros(states.shape), np.inf)
        self.rise = np.zeros(len(self.old))  # of the energy, by each pixel's latest decision
        numbers = np.arange(states.size, dtype=np.uint32)
        self.number = problem.to_grid(numbers.reshape(states.shape), 0)

        # The data term of each allowed state is this matrix times the parabola's two coefficients.
        self.parabola = Parabola(*np.eye(2)).at(AREA[self.allowed, None])
        # β × length, indexed by [allowed state, the two earlier or the two later neighbours]
        length = {side: table[self.allowed] for side, table in SIDE_LENGTH.items()}
        inside = INNER_LENGTH[self.allowed, None, None]
        earlier = inside + length[TOP][:, :, None] + length[LEFT][:, None]
        later = length[BOTTOM][:, :, None] + length[RIGHT][:, None]
        self.prior = [problem.beta * t.reshape(len(self.allowed), -1) for t in (earlier, later)]

    def guess(self, sites: Ints, chosen: States) -> Ints:
        """Take these as the sites' new states, and return the later sites that feel a change."""
        changed = (chosen != self.new.take(sites)).nonzero()[0]
        sites, chosen = sites[changed], chosen[changed]
        before, self.new[sites] = self.new[sites], chosen
        return self._spread(sites, before, np.s_[self.problem.middle + 1 :])

    def commit(self, moved: Ints) -> None:
        """Make the guesses at these sites final, and tell the earlier sites too."""
        self._spread(moved, self.old[moved], np.s_[: self.problem.middle + 1])
        self.old[moved], self.gap[moved] = self.new[moved], -np.inf

    def move(self, sites: Ints, chosen: States) -> None:
        """Guess and commit in one, for sites that do not feel each other."""
        self.new[sites] = chosen
        self._spread(sites, self.old[sites], np.s_[:])
        self.old[sites], self.gap[sites] = chosen, -np.inf

    def _spread(self, sites: Ints, before: States, part: slice) -> Ints:
        """Tell a part of each site's neighbourhood of its new state, and return who was told."""
        problem, growth = self.problem, AREA.take(self.new[sites]) - AREA.take(before)
        reached = (sites[:, None] + problem.steps[part]).ravel()
        change = problem.coupling[problem.kind[sites], part] * growth[:, None]
        np.add.at(self.slope, reached, change.ravel())
        # Between two states, area differs by at most 1, and the length on one side by at most 1.
        doubt = abs(change) + 2 * problem.beta * problem.is_side[part]
        np.subtract.at(self.gap, reached, doubt.ravel())
        return reached

    def decide(self, sites: Ints, sweep: Ints | int, temperature: Floats | float) -> States:
        """Return the state that each site takes, given the present guess at earlier ones.

        Each site may be in a sweep of its own. A temperature of 0 must be given as one number.
        """
        chosen = self.old.take(sites)
        cold = isinstance(temperature, float) and temperature == 0
        u = reach = np.zeros(len(sites))  # `reach` is the widest gap that u could cross
        if not cold:
            u = uniform(self.seed, self.stage, sweep, self.number.take(sites).astype(np.uint64))
            tail = np.minimum(u, 1 - u).astype(np.float32)  # a much faster log; + 1 covers it
            reach = (math.log(RIVALS + 1) - np.log(tail)).astype(float) * temperature
        awake = (self.gap.take(sites) <= reach).nonzero()[0]
        self.weighed += len(awake)
        for run in runs(len(awake), 2**15 // len(self.allowed)):
            which = awake[run]
            changes, gap = self._energy_changes(sites[which])
            self.gap[sites[which]] = gap
            restless = (gap <= reach[which]).nonzero()[0]
            which, changes = which[restless], changes.take(restless, axis=1)
            if cold:
                index = _mode(changes, self.index_of[chosen[which]], self.tie)
            else:
                index = _draw(changes, np.take(temperature, which, mode="clip"), u[which])
            chosen[which] = self.allowed[index]
            self.rise[sites[which]] = changes[index, np.arange(len(which))]
        return chosen

    def _energy_changes(self, sites: Ints) -> tuple[Floats, Floats]:
        """Return `gibbs.energy_changes`, indexed by [allowed state, site], and each site's gap."""
        width, old, base = self.problem.width, self.old.take(sites), np.intp(OUTSIDE + 1)
        earlier = self.new.take(sites - width) * base + self.new.take(sites - 1)
        later = self.old.take(sites + width) * base + self.old.take(sites + 1)
        curvature = self.problem.coupling[:, self.problem.middle].take(self.problem.kind[sites])
        slope_at_no_area = self.slope.take(sites) - curvature * AREA.take(old)
        changes: Floats = self.parabola @ np.array([slope_at_no_area, curvature])
        changes += self.prior[0].take(earlier, axis=1)
        changes += self.prior[1].take(later, axis=1)
        flat, staying = changes.ravel(), self.index_of.take(old) * len(old) + np.arange(len(old))
        changes -= flat[staying]
        flat[staying] = np.inf
        gap = changes.min(axis=0)
        flat[staying] = 0
        return changes, gap


def _draw(changes: Floats, temperature: Floats, u: Floats) -> Ints:
    """Return the index that `gibbs.update` draws from each column."""
    weights = changes.min(axis=0) - changes
    np.maximum(weights, -100 * temperature, out=weights)  # less changes nothing, and slows exp
    weights /= temperature
    cumulative = _RUNNING_SUM[: len(weights), : len(weights)] @ np.exp(weights, out=weights)
    index: Ints = (cumulative[:-1] <= u * cumulative[-1]).sum(axis=0)
    return index


def _mode(changes: Floats, now: Ints, tie: float) -> Ints:
    """Return the index that `gibbs.mode_update` picks from each column."""
    lowest = changes.min(axis=0)
    return np.where(lowest < -tie, (changes <= lowest + tie).argmax(axis=0), now)
