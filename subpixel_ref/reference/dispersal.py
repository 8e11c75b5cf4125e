"""Where the other chains of `sample` start. Both engines get the same images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.model.image import HALF
from subpixel_ref.model.states import CORNERS
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.conversion import second_sweep
from subpixel_ref.vectorised.image import ArrayImage, States

STARTS = 7  # the stream's `stage`
THRESHOLDS = (0.35, 0.65, 0.5)  # shares of the contrast, for chains 1, 2 and 3, and so on round
CLEARANCE = 2  # pixels: nearer than this, a threshold would only redraw the boundary that is there


def dispersed(x: ArrayImage, problem: ArrayProblem, seed: int, chain: int) -> ArrayImage:
    """Return an image of Ω that is far less likely than `x`, and has whatever `x` may have missed.

    Away from the boundaries of `x` it is the record, thresholded, since a chain seldom grows a
    faint object or hole from nothing. Each vertex then moves half way to a random place.
    """
    colours, model = _colours(x.states), problem.model
    thetas = np.full((*colours.shape, 2), HALF)
    thetas[_crossed(colours)] = x.all_thetas()

    shares = (problem.own_values() - model.background) / (model.foreground - model.background)
    at_points = _windows(np.pad(shares, 1, "edge"), 2).mean(axis=(2, 3))
    around = _windows(np.pad(colours, CLEARANCE, "edge"), 2 * CLEARANCE + 1)
    is_near = around.any(axis=(2, 3)) & ~around.all(axis=(2, 3))
    threshold = THRESHOLDS[(chain - 1) % len(THRESHOLDS)]
    states = second_sweep(np.where(is_near, colours, at_points > threshold))

    kept: Floats = thetas[_crossed(_colours(states))]
    anywhere = uniform(seed, STARTS, chain, np.arange(len(kept), dtype=np.uint64))
    return ArrayImage(4, states, x.margin, (kept + anywhere) / 2)


def _windows(values: np.ndarray, side: int) -> np.ndarray:
    return sliding_window_view(values, (side, side))


def _colours(states: States) -> Bools:
    """Return whether each lattice point is foreground."""
    rows, cols = states.shape
    colours = np.empty((rows + 1, cols + 1), bool)
    for bit, (dr, dc) in CORNERS.items():
        colours[dr : dr + rows, dc : dc + cols] = states & bit
    return colours


def _crossed(colours: Bools) -> Bools:
    """Return whether each side holds a vertex, indexed by [row, col, vertical]."""
    right = np.diff(colours, axis=1, append=colours[:, -1:])
    down = np.diff(colours, axis=0, append=colours[-1:])
    return np.stack([right, down], axis=-1)
