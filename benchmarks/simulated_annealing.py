"""A small simulated annealer of Numnonda & Andrews's energy (6), to compare work with.

It visits pixels and shifts in the order of mean field annealing, from the same start, and makes one
Metropolis proposal where that takes one mean. Its steps are sized for the best rate of acceptance.
"""

from itertools import product

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.multiframe.annealing import START_LEVEL
from subpixel_ref.multiframe.energy import DX, DY, WHITE, Problem
from subpixel_ref.vectorised.mean_field.sensor import overlap_matrix

BEST_STEP = 2.4  # standard deviations, at which a Gaussian walk accepts...
BEST_RATE = 0.44  # ...this share of its proposals


class Annealer:
    """A sample of image and shifts, with the sweeps that `multiframe.annealing.anneal` calls."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.frames = problem, np.asarray(problem.frames)
        self.rng = np.random.default_rng(seed)
        self.image = np.full(problem.sensor.fine_shape, START_LEVEL)
        self.shifts = np.zeros((len(self.frames), 2))
        self.shift_steps = np.full(self.shifts.shape, 0.5)

    def sweep_pixels(self, temperature: float) -> float:
        f, c, bond = self.image, self.problem.c, 2 * self.problem.lambda_
        y, x = self._matrix(self.shifts, DY), self._matrix(self.shifts, DX)
        errors = self.frames - y @ f @ x.mT
        neighbours = _neighbour_sum(np.ones_like(f))
        curvatures = c * ((y**2).sum(axis=1).T @ (x**2).sum(axis=1) + bond * neighbours)
        period = self.problem.sensor.scale + 1
        for rows, cols in product([slice(n, None, period) for n in range(period)], repeat=2):
            down, across, curvature = y[:, :, rows], x[:, :, cols], curvatures[rows, cols]
            smoothing = bond * (_neighbour_sum(f) - neighbours * f)[rows, cols]
            pull = c * ((down.mT @ errors @ across).sum(axis=0) + smoothing)
            sd = np.minimum(BEST_STEP * np.sqrt(temperature / (2 * curvature)), WHITE / 2)
            step = self.rng.normal(0, sd)
            allowed = abs(f[rows, cols] + step - WHITE / 2) <= WHITE / 2
            step *= allowed & self._accepts(curvature * step**2 - 2 * pull * step, temperature)
            f[rows, cols] += step
            errors -= down @ step @ across.mT
        return np.inf  # a sample is never steady

    def sweep_shifts(self, temperature: float) -> float:
        reach = self.problem.sensor.pad / self.problem.sensor.scale
        energies = self._shift_energies(self.shifts)
        for axis in DX, DY:
            trial = self.shifts.copy()
            trial[:, axis] += self.rng.normal(0, self.shift_steps[:, axis])
            trial_energies = self._shift_energies(trial.clip(-reach, reach))
            moves = abs(trial[:, axis]) <= reach
            moves &= self._accepts(trial_energies - energies, temperature)
            self.shifts[moves], energies[moves] = trial[moves], trial_energies[moves]
            self.shift_steps[:, axis] *= np.exp(0.3 * (moves - BEST_RATE))
        return np.inf

    def _shift_energies(self, shifts: Floats) -> Floats:
        predicted = self._matrix(shifts, DY) @ self.image @ self._matrix(shifts, DX).mT
        return self.problem.c * ((self.frames - predicted) ** 2).sum(axis=(1, 2))

    def _matrix(self, shifts: Floats, axis: int) -> Floats:
        sensor, count = self.problem.sensor, self.frames.shape[1 + axis]
        stacked = overlap_matrix(shifts[:, axis], count, sensor.scale, sensor.pad)
        return stacked.toarray().reshape(len(shifts), count, -1)

    def _accepts(self, rise: Floats, temperature: float) -> Floats:
        return rise < temperature * self.rng.exponential(size=rise.shape)


def _neighbour_sum(f: Floats) -> Floats:
    total = np.zeros_like(f)
    total[1:] += f[:-1]
    total[:-1] += f[1:]
    total[:, 1:] += f[:, :-1]
    total[:, :-1] += f[:, 1:]
    return total
