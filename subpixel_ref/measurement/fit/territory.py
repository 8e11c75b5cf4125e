"""Which object each pixel belongs to: the nearest."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Ints, Singles
from subpixel_ref.imaging.smoothing import nearest_known
from subpixel_ref.measurement.fit.outlines import Outlines


class Territory:
    """The pixels shared out among objects, as runs along the rows, which are quick to work with."""

    def __init__(self, seeds: Ints) -> None:
        """`seeds` holds an object's number at some pixels, and -1 at the rest."""
        flat = seeds.astype(np.int32, copy=False).ravel()[nearest_known(seeds >= 0)[1].ravel()]
        starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
        self._starts, self._owners, self._shape = starts.astype(np.int32), flat[starts], seeds.shape

    @classmethod
    def around(cls, outlines: Outlines, shape: tuple[int, ...]) -> Self:
        return cls(owners(outlines, shape))

    def at(self, pixels: tuple[Ints, Ints]) -> Ints:
        """Return the object at each row and column."""
        flat = np.ravel_multi_index(pixels, self._shape).astype(np.int32)
        return np.asarray(self._owners[self._starts.searchsorted(flat, "right") - 1], np.intp)

    def sum(self, image: NDArray[Any], count: int) -> Floats:
        """Return the total of a value per pixel for each of `count` objects."""
        sums = np.add.reduceat(image.ravel(), self._starts)
        return np.bincount(self._owners, sums, count).astype(float)

    def highest(self, image: NDArray[Any], least: Floats) -> Floats:
        """Return each object's highest value, or its `least` if that is higher."""
        peaks = least.astype(float)
        np.maximum.at(peaks, self._owners, np.maximum.reduceat(image.ravel(), self._starts))
        return peaks

    def paint(self, values: Floats) -> Singles:
        """Return the image in which each pixel has its object's value."""
        lengths = np.diff(self._starts, append=math.prod(self._shape))
        return np.reshape(values.astype(np.float32).take(self._owners).repeat(lengths), self._shape)


def owners(outlines: Outlines, shape: tuple[int, ...]) -> Ints:
    """Return the object whose outline runs through or just outside each pixel, or -1.

    An outline that runs outside the frame is put on the nearest pixels, which its object covers.
    """
    labels = np.full(shape, -1)
    # Two objects that touch run through the same pixels, so each also claims those just inside.
    for ring in outlines, outlines.inset:
        labels[ring.pixels(shape)] = outlines.rings.owner
    return labels
