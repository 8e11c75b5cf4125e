"""The lens and the sensor of NA (1), for pixels that may lie anywhere on the fine image.

The image is averaged over a pixel's square, blurred, and read at each pixel's centre by bilinear
interpolation. For a shifted frame that is exactly NA's sensor. A frame's rotation or zoom moves
its pixels' squares but does not turn or stretch them.

The filters run once for all frames, so a further frame costs only four weights a pixel.
"""

import math
from dataclasses import dataclass
from itertools import accumulate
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
        taps = [(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]
        at = [first, first + 1, first + cols, first + cols + 1]

        rungs = np.interp(defocus, RUNGS, np.arange(len(RUNGS)))
        present = rungs[np.bincount(samples.frame, minlength=len(rungs)) > 0] if len(x) else 0
        in_use = np.union1d(np.floor(present), np.ceil(present)).astype(int)
        #: The blur, in cells, that each rung in use adds to the one before.
        self.blurs = (cells * np.sqrt(np.diff(blur_sd**2 + RUNGS[in_use], prepend=0))).tolist()
        if len(in_use) > 1:
            places = np.interp(rungs, in_use, np.arange(len(in_use)))
            below = places.astype(np.int32).clip(0, len(in_use) - 2)
            share, below = (places - below).astype(np.float32)[samples.frame], below[samples.frame]
            taps = [tap * part for part in (1 - share, share) for tap in taps]
            at = [cell + rung * (rows * cols) for rung in (below, below + 1) for cell in at]
        starts = len(taps) * np.arange(len(x) + 1, dtype=np.int32)
        entries = np.stack(taps, axis=1).ravel(), np.stack(at, axis=1).ravel(), starts
        self.read = sparse.csr_array(entries, (len(x), len(in_use) * rows * cols))
        self.write = self.read.T

    def observe(self, image: Singles) -> Singles:
        """Return H f."""
        _, *rungs = accumulate(
            self.blurs, gaussian, initial=_box(image, self.cells, self.cells // 2)
        )
        return np.asarray(self.read @ (np.stack(rungs) if len(rungs) > 1 else rungs[0]).ravel())

    def spread(self, values: Singles) -> Singles:
        """Return Hᵀ g, the adjoint of `observe`."""
        rungs = (self.write @ values).reshape(-1, *self.shape)
        for k in range(len(rungs) - 1, 0, -1):
            rungs[k - 1] += gaussian(rungs[k], self.blurs[k])
        return _box(gaussian(rungs[0], self.blurs[0]), self.cells, (self.cells - 1) // 2)


def _box(image: Singles, cells: int, anchor: int) -> Singles:
    taps = np.full(cells, 1 / cells, np.float32)
    return np.asarray(
        cv2.sepFilter2D(image, -1, taps, taps, anchor=(anchor,) * 2, borderType=cv2.BORDER_CONSTANT)
    )


def _in_cells(axis: Singles, cells: int, pad: int) -> Singles:
    """Return a coordinate in the box-filtered image, which an even box moves by half a cell."""
    return axis * cells + (pad * cells + (1 - cells % 2) / 2)
