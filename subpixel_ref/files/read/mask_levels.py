"""Tell what a mask with more than two levels is: labels, a shape with soft edges, or neither."""

from itertools import combinations

import numpy as np

from subpixel_ref.array_types import Bools
from subpixel_ref.files.read.stack import Samples

_FAINTEST_PAINT = 16  # whole numbers that all stay below this count things, and shade no edge
_TOP_QUANTILE = 0.9  # of the bright pixels, which leaves out JPEG's overshoot
_FLAT_TOP = 0.85  # a mask's typical bright pixel reaches this share of the top


def are_labels(levels: Samples, brightness: Samples) -> bool:
    """Whether most levels fill patches of their own, where a soft edge's levels line another's."""
    if brightness.max() < _FAINTEST_PAINT and np.array_equal(brightness, np.rint(brightness)):
        return True
    values, ranks, counts = np.unique(levels, return_inverse=True, return_counts=True)
    ranks = ranks.reshape(levels.shape)
    in_patches = np.bincount(ranks[_in_flat_squares(levels)], minlength=len(values))
    touching = np.bincount(ranks[_touches_another(levels)], minlength=len(values))
    is_solid = ((2 * in_patches >= counts) | (touching == 0))[values != 0]
    return bool(is_solid.sum() >= 2 and is_solid.mean() >= 0.5)


def half_height(brightness: Samples) -> float | None:
    """Return half the level of the bright part, or None if that part is not flat."""
    bright = brightness[brightness > brightness.max() / 2].astype(np.float64)
    if not bright.size:
        return None
    typical, top = np.quantile(bright, [0.5, _TOP_QUANTILE])
    return float(top / 2) if typical >= _FLAT_TOP * top else None


def _in_flat_squares(levels: Samples) -> Bools:
    """Return the pixels that lie in a 2 x 2 square of one level."""
    first, *others = _corners(levels)
    is_flat = np.logical_and.reduce([first == other for other in others])
    return _spread(is_flat)


def _touches_another(levels: Samples) -> Bools:
    """Return the pixels that lie in a 2 x 2 square with two levels other than 0."""
    corners = _corners(levels)
    clashes = [(a != b) & (a != 0) & (b != 0) for a, b in combinations(corners, 2)]
    return _spread(np.logical_or.reduce(clashes))


def _corners(pixels: Samples) -> list[Samples]:
    return [pixels[:-1, :-1], pixels[:-1, 1:], pixels[1:, :-1], pixels[1:, 1:]]


def _spread(squares: Bools) -> Bools:
    """Return the pixels of the chosen squares."""
    return np.asarray(np.logical_or.reduce(_corners(np.pad(squares, 1))))
