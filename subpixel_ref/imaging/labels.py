"""Tell a label image from a picture."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats

_FAINTEST_PAINT = 16  # whole numbers that all stay below this count things, and shade no edge
_FLAT = 0.4  # the least share of labelled pixels that are like the next one
_MANY = 8  # so many flat shapes, each with a level of its own, are labels whatever their numbers


def are_labels(levels: NDArray[Any], brightness: NDArray[Any]) -> bool:
    """Whether most levels fill patches of their own, where a soft edge's levels line another's."""
    if brightness.max() < _FAINTEST_PAINT and np.array_equal(brightness, np.rint(brightness)):
        return True
    values, ranks, counts = np.unique(levels, return_inverse=True, return_counts=True)
    ranks = ranks.reshape(levels.shape)
    in_patches = np.bincount(ranks[_in_flat_squares(levels)], minlength=len(values))
    touching = np.bincount(ranks[_touches_another(levels)], minlength=len(values))
    is_solid = ((2 * in_patches >= counts) | (touching == 0))[values != 0]
    return bool(is_solid.sum() >= 2 and is_solid.mean() >= 0.5)


def is_label_image(record: Floats) -> bool:
    """Whether a record numbers its objects. A drawing in a few flat greys does not."""
    marked = record[:, 1:] > 0
    if not (record == np.rint(record)).all() or record.min() != 0 or not marked.any():
        return False
    if np.mean((record[:, 1:] == record[:, :-1])[marked]) < _FLAT:
        return False
    from skimage.measure import label

    count, pieces = len(np.unique(record)) - 1, label(record, return_num=True)[1]
    numbered = count >= _MANY or (count > 1 and 2 * count >= record.max())
    return bool(numbered and pieces < 2 * count and are_labels(record, record))


def _in_flat_squares(levels: NDArray[Any]) -> Bools:
    """Return the pixels that lie in a 2 x 2 square of one level."""
    first, *others = _corners(levels)
    is_flat = np.logical_and.reduce([first == other for other in others])
    return _spread(is_flat)


def _touches_another(levels: NDArray[Any]) -> Bools:
    """Return the pixels that lie in a 2 x 2 square with two levels other than 0."""
    corners = _corners(levels)
    clashes = [(a != b) & (a != 0) & (b != 0) for a, b in combinations(corners, 2)]
    return _spread(np.logical_or.reduce(clashes))


def _corners(pixels: NDArray[Any]) -> list[NDArray[Any]]:
    return [pixels[:-1, :-1], pixels[:-1, 1:], pixels[1:, :-1], pixels[1:, 1:]]


def _spread(squares: Bools) -> Bools:
    """Return the pixels of the chosen squares."""
    return np.asarray(np.logical_or.reduce(_corners(np.pad(squares, 1))))
