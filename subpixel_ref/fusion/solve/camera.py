"""The lens and the sensor of NA (1), for pixels that may lie anywhere on the fine image.

The image is averaged over a pixel's square, blurred, and read at each pixel's centre by bilinear
interpolation. For a shifted frame that is exactly NA's sensor. A frame's rotation or zoom moves
its pixels' squares but does not turn or stretch them.

The filters run once for all frames, so a further frame costs only four weights a pixel.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import sparse

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.fusion.stack import Samples
from subpixel_ref.imaging.motion import Points, gaussian, sample

#: The variances of defocus that are computed. A frame's is a mixture of the two on either side,
#: which passes each frequency to within 2% of the true Gaussian.
RUNGS = np.array([0, 0.27, 0.48, 0.72, 1.05, 1.5, 2.1, 3]) ** 2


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
        """Return a rectangle of the scene with a border of `pad` pixels. Edges carry on outwards."""
        down, across = (
            np.arange((s.start - pad) * self.cells, (s.stop + pad) * self.cells)
            for s in (rows, cols)
        )
        first = self.pad * self.cells
        top, bottom = np.clip(down[[0, -1]] + first, 0, len(self.fine) - 1)
        band = self.fine[top : bottom + 1].take(across + first, axis=1, mode="clip")
        return type(self)(band.take(down + first - top, axis=0, mode="clip"), self.cells, pad)

    def pixel_means(self) -> Self:
        """Return the mean over a pixel's square about each cell, for `seen` to read."""
        return type(self)(_box(self.fine, self.cells, self.cells // 2), self.cells, self.pad)

    def seen(self, places: Points, blur_variance: float, steps: Floats) -> list[Singles]:
        """Return the blurred `pixel_means` at these places, if moved by each (dx, dy) of `steps`."""
        blurred = gaussian(self.fine, math.sqrt(blur_variance) * self.cells)
        x, y = (_in_cells(axis, self.cells, self.pad) for axis in places)
        return [sample(blurred, (x + dx, y + dy)) for dx, dy in (steps * self.cells).tolist()]


class Camera:
    """H, which turns a padded fine image into the values of some samples."""

    def __init__(
        self, samples: Samples, defocus: Floats, blur_sd: float, cells: int, shape: tuple[int, ...]
    ) -> None:
        self.cells, self.shape = cells, shape
        self.footprint = 1.13 * math.sqrt(1 / 12 + blur_sd**2)  # a little under the sd of Hᵀ H
        pad, (rows, cols) = padding(blur_sd), shape
        x, y = (_in_cells(axis, cells, pad) - 0.5 for axis in (samples.x, samples.y))
        left, top = np.floor(x).clip(0, cols - 2), np.floor(y).clip(0, rows - 2)
        x, y, first = x - left, y - top, top.astype(np.int32) * cols + left.astype(np.int32)
        taps = np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], axis=1)
        at = np.stack([first, first + 1, first + cols, first + cols + 1], axis=1)
        starts = np.arange(0, taps.size + 1, 4, dtype=np.int32)
        bilinear = sparse.csr_array((taps.ravel(), at.ravel(), starts), (len(x), rows * cols))

        #: For each rung in use: the blur in cells that it adds, and the matrices that read it.
        self.rungs, before = [], 0.0
        for variance, rung in zip(blur_sd**2 + RUNGS, np.eye(len(RUNGS)), strict=True):
            shares = np.interp(defocus, RUNGS, rung).astype(np.float32)
            if shares.any():
                read = bilinear if shares.min() == 1 else _scaled(bilinear, shares[samples.frame])
                self.rungs.append((cells * math.sqrt(variance - before), read, read.T))
                before = variance

    def observe(self, image: Singles) -> Singles:
        """Return H f."""
        image, values = _box(image, self.cells, self.cells // 2), np.zeros((), np.float32)
        for sd, read, _ in self.rungs:
            image = gaussian(image, sd)
            values = values + read @ image.ravel()
        return values

    def spread(self, values: Singles) -> Singles:
        """Return Hᵀ g, the adjoint of `observe`."""
        image = None
        for sd, _, write in reversed(self.rungs):
            part = (write @ values).reshape(self.shape)
            image = gaussian(part if image is None else part + image, sd)
        return _box(np.asarray(image), self.cells, (self.cells - 1) // 2)


def _scaled(matrix: sparse.csr_array, factors: Singles) -> sparse.csr_array:
    """Return the matrix of four entries a row, with a factor on each row and no zeros stored."""
    scaled = matrix.copy()
    scaled.data *= factors.repeat(4)
    scaled.eliminate_zeros()
    return scaled


def _box(image: Singles, cells: int, anchor: int) -> Singles:
    taps = np.full(cells, 1 / cells, np.float32)
    return np.asarray(
        cv2.sepFilter2D(image, -1, taps, taps, anchor=(anchor,) * 2, borderType=cv2.BORDER_CONSTANT)
    )


def _in_cells(axis: Singles, cells: int, pad: int) -> Singles:
    """Return a coordinate in the box-filtered image, which an even box moves by half a cell."""
    return axis * cells + (pad * cells + (1 - cells % 2) / 2)
