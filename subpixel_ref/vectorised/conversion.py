"""The threshold and Algorithm 2 on arrays. They agree with `stages.start` and `.conversion`."""

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.model.problem import Model
from subpixel_ref.model.states import CHEQUERED, CORNERS, FOREGROUND
from subpixel_ref.stages.start import nearer_foreground
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import States


def _nearer_foreground(values: Floats, model: Model) -> Bools:
    """Decide each column of `values`, in which NaN stands for no value."""
    c1, c2 = float(model.foreground), float(model.background)
    excess = (values[0] if len(values) == 1 else np.nanmean(values, axis=0)) - (c1 + c2) / 2
    nearer: Bools = excess > 0 if c1 > c2 else excess < 0
    # Where rounding could have decided, the exact rule does.
    size = max(abs(c1), abs(c2), np.nanmax(abs(values), initial=0))
    close = np.flatnonzero(abs(excess) <= 1e-14 * size)
    cases, case_of = np.unique(values[:, close], axis=1, return_inverse=True)
    exact = [nearer_foreground(case[~np.isnan(case)].tolist(), model) for case in cases.T]
    nearer[close] = np.array(exact, bool)[case_of.ravel()]
    return nearer


def threshold(problem: ArrayProblem) -> States:
    nearer = _nearer_foreground(problem.own_values().reshape(1, -1), problem.model)
    return nearer.reshape(problem.blur.scene_shape) * np.uint8(FOREGROUND)


def _first_sweep(states: States, problem: ArrayProblem) -> Bools:
    rows, cols = states.shape
    lead = np.zeros((rows + 1, cols + 1), np.int8)  # foreground corners less background ones
    for bit, (dr, dc) in CORNERS.items():
        lead[dr : dr + rows, dc : dc + cols] += np.where(states & bit, np.int8(1), np.int8(-1))
    r, c = np.nonzero(lead == 0)
    own = np.pad(problem.own_values(), 1, constant_values=np.nan)
    around = np.array([own[r + dr, c + dc] for dr, dc in CORNERS.values()])
    lattice = lead > 0
    lattice[r, c] = _nearer_foreground(around, problem.model)
    return lattice


def _states_from(lattice: Bools) -> States:
    rows, cols = len(lattice) - 1, lattice.shape[1] - 1
    states = np.zeros((rows, cols), np.uint8)
    for bit, (dr, dc) in CORNERS.items():
        states += lattice[dr : dr + rows, dc : dc + cols] * np.uint8(bit)
    return states


def second_sweep(lattice: Bools) -> States:
    """A switch reaches only pixels on later anti-diagonals, so each of those is one step."""
    states = _states_from(lattice)
    rows, cols = states.shape
    due = np.zeros(rows + cols + 1, bool)
    due[sum(np.nonzero(np.isin(states, CHEQUERED)))] = True
    for diagonal in range(rows + cols - 1):
        if due[diagonal]:
            r = np.arange(max(0, diagonal - cols + 1), min(rows, diagonal + 1))
            c = diagonal - r
            now = sum(bit * lattice[r + dr, c + dc] for bit, (dr, dc) in CORNERS.items())
            switch = np.equal.outer(CHEQUERED, now).any(axis=0)
            lattice[r + 1, c + 1] ^= switch
            due[diagonal + 1 : diagonal + 3] |= switch.any()
    return _states_from(lattice)


def convert(states: States, problem: ArrayProblem) -> States:
    return second_sweep(_first_sweep(states, problem))
