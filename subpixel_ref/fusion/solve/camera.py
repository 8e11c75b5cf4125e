"""The lens and the sensor of NA (1), for pixels that may lie anywhere on the fine image.

The image is averaged over a pixel's square, blurred, and read at each pixel's centre by bilinear
interpolation. For a shifted frame that is exactly NA's sensor. A frame's zoom widens or narrows
its pixels' squares. Its rotation moves them but does not turn them.

The filters run once for all frames, so a further frame costs only four weights a pixel.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.fusion.stack import MOST_ZOOM, Optics, Samples
from subpixel_ref.imaging.motion import GAUSSIAN_REACH, Points, around, gaussian, sample
from subpixel_ref.pieces import runs

#: The variances of defocus that are computed. A frame's is a mixture of the two on either side,
#: which passes each frequency to within 2% of the true Gaussian.
RUNGS = np.array([0, 0.27, 0.48, 0.72, 1.05, 1.5, 2.1, 3]) ** 2
PIECE = 192  # the side of a frame's part that is predicted at once
FOOTPRINT = 1.13  # times the sd of a pixel's blur: a little under the sd of Hᵀ H


def padding(blur_sd: float) -> int:
    """Return how many frame pixels beyond the frame the fine image must reach."""
    return 1 + math.ceil(2 * blur_sd)


@dataclass(frozen=True, eq=False)
class Scene:
    """A fine image, which reaches `pad` frame pixels beyond the reference on every side."""

    fine: Singles
    cells: int  # to a frame pixel's side
    pad: int = 0

    def cropped(self) -> Singles:
        edge = self.pad * self.cells
        return self.fine[edge : len(self.fine) - edge, edge : self.fine.shape[1] - edge]

    def window(self, rows: slice, cols: slice, pad: int) -> Self:
        """Return a rectangle with a border of `pad` pixels. The edges carry on outwards."""
        down, across = (
            np.arange((s.start - pad) * self.cells, (s.stop + pad) * self.cells)
            for s in (rows, cols)
        )
        first = self.pad * self.cells
        top, bottom = np.clip(down[[0, -1]] + first, 0, len(self.fine) - 1)
        band = self.fine[top : bottom + 1].take(across + first, axis=1, mode="clip")
        return type(self)(band.take(down + first - top, axis=0, mode="clip"), self.cells, pad)

    def seen(self, places: Points, width: float, defocus: float, steps: Floats) -> Singles:
        """Return what pixels at these places would record, if moved by each (dx, dy) of `steps`."""
        sd, moves = math.sqrt(defocus) * self.cells, (steps * self.cells).tolist()
        reach = (width + abs(steps).max()) * self.cells + GAUSSIAN_REACH * sd + 2
        planes = np.empty((len(steps), *places[0].shape), np.float32)
        for rows, cols in product(*(runs(side, PIECE) for side in places[0].shape)):
            x, y = (_in_cells(axis[rows, cols], self.cells, self.pad) for axis in places)
            down, across = around(y, reach, len(self.fine)), around(x, reach, self.fine.shape[1])
            blurred = gaussian(_box(self.fine[down, across], self.cells, width), sd)
            for plane, (dx, dy) in zip(planes, moves, strict=True):
                plane[rows, cols] = sample(
                    blurred, (x + (dx - across.start), y + (dy - down.start))
                )
        return planes


class Camera:
    """H, which turns a padded fine image into the values of some samples.

    It filters the image into a plane for each width of pixel and each rung of defocus in use. One
    sparse matrix reads them all.
    """

    def __init__(
        self, samples: Samples, optics: Optics, blur_sd: float, cells: int, shape: tuple[int, ...]
    ) -> None:
        self.cells, self.shape = cells, shape
        self.footprint = FOOTPRINT * math.sqrt(1 / 12 + blur_sd**2)
        present = np.flatnonzero(np.bincount(samples.frame)) if len(samples.frame) else [0]
        self.widths = np.unique(optics.widths[present])
        rungs = np.interp(optics.defocus[present], RUNGS, np.arange(len(RUNGS)))
        variances = RUNGS[np.union1d(np.floor(rungs), np.ceil(rungs)).astype(int)]
        #: The sd, in cells, that each rung in use adds to the one before.
        self.blurs = (cells * np.sqrt(np.diff(blur_sd**2 + variances, prepend=0))).tolist()

        taps, at = _bilinear(samples, cells, padding(blur_sd), shape)
        rungs = np.interp(optics.defocus, variances, np.arange(len(variances)))
        below = rungs.astype(int).clip(max=max(len(variances) - 2, 0))
        planes = self.widths.searchsorted(optics.widths) * len(variances) + below
        size = math.prod(shape)
        first = (size * planes).astype(np.int32)[samples.frame]
        at = [first + cell for cell in at]
        if len(variances) > 1:
            share = (rungs - below).astype(np.float32)[samples.frame]
            taps = [tap * part for part in (1 - share, share) for tap in taps]
            at += [cell + size for cell in at]
        starts = len(taps) * np.arange(len(first) + 1, dtype=np.int32)
        entries = np.stack(taps, axis=1).ravel(), np.stack(at, axis=1).ravel(), starts
        self.read = sparse.csr_array(
            entries, (len(first), len(self.widths) * len(variances) * size)
        )
        self.write = self.read.T

    def observe(self, image: Singles) -> Singles:
        """Return H f."""
        planes = []
        for width in self.widths:
            plane = _box(image, self.cells, width)
            planes += [plane := gaussian(plane, sd) for sd in self.blurs]
        return np.asarray(self.read @ (np.stack(planes) if planes[1:] else plane).ravel())

    def spread(self, values: Singles) -> Singles:
        """Return Hᵀ g, the adjoint of `observe`."""
        planes, images = (self.write @ values).reshape(len(self.widths), -1, *self.shape), []
        for width, rungs in zip(self.widths, planes, strict=True):
            for k in range(len(rungs) - 1, 0, -1):
                rungs[k - 1] += gaussian(rungs[k], self.blurs[k])
            images.append(_box(gaussian(rungs[0], self.blurs[0]), self.cells, width, adjoint=True))
        return sum(images[1:], images[0])

    def density(self, weights: Singles) -> Singles:
        """Return the weight that the samples put on each cell."""
        return abs(self.spread(weights))


def _bilinear(
    samples: Samples, cells: int, pad: int, shape: tuple[int, ...]
) -> tuple[list[Singles], list[NDArray[np.int32]]]:
    """Return the weights and the flat indices of the four cells about each sample."""
    rows, cols = shape
    x, y = (_in_cells(axis, cells, pad) - 0.5 for axis in (samples.x, samples.y))
    left, top = np.floor(x).clip(0, cols - 2), np.floor(y).clip(0, rows - 2)
    x, y, first = x - left, y - top, top.astype(np.int32) * cols + left.astype(np.int32)
    taps = [(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]
    return taps, [first, first + 1, first + cols, first + cols + 1]


def _box(image: Singles, cells: int, width: float, *, adjoint: bool = False) -> Singles:
    """Return the means over a square of `width` pixels."""
    taps = _box_taps(cells, width)
    anchor = ((len(taps) - adjoint) // 2,) * 2
    return np.asarray(
        cv2.sepFilter2D(image, -1, taps, taps, anchor=anchor, borderType=cv2.BORDER_CONSTANT)
    )


@cache
def _box_taps(cells: int, width: float) -> Singles:
    """Return the share of each cell in a box.

    The light up to an end that cuts a cell is interpolated by a cubic, since a line would blur.
    """
    half, reach = cells * width / 2, cells / 2 + math.ceil(cells * MOST_ZOOM)
    edges = np.arange(-reach, reach + 1)
    light = _cubic(half - edges) - _cubic(-half - edges)
    return np.asarray(np.trim_zeros((-light.cumsum() / (2 * half)).round(7)), np.float32)


def _cubic(offsets: Floats) -> Floats:
    """Return the weights of Keys's cubic convolution."""
    t: Floats = abs(offsets).clip(max=2)
    return np.where(t < 1, (1.5 * t - 2.5) * t**2 + 1, -0.5 * (t - 1) * (t - 2) ** 2)


def _in_cells(axis: Singles, cells: int, pad: int) -> Singles:
    """Return a coordinate in the box-filtered image, which an even box moves by half a cell."""
    return axis * cells + (pad * cells + (1 - cells % 2) / 2)
