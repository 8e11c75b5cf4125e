"""The lens and the sensor of NA (1), as an operator that is quick to apply many times."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import ndimage

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.pieces import runs
from subpixel_ref.vectorised.mean_field.sensor import overlap_matrix

BLOCK = 12  # frame columns


def padding(blur_sd: float) -> int:
    """Return how many frame pixels beyond the frame the fine image must reach."""
    return math.ceil(0.5 + 3 * blur_sd)


class Camera:
    """Turns a padded fine image into frames with shifts of less than a pixel.

    Without blur this is `vectorised.sensor.observe`. Frame i is `Y_i @ image @ X_i.T`. Every row of
    Y_i holds the same few weights, so one small matrix, slid down the image, serves all frames.
    X_i is a band, and is applied a few columns at a time so that most of its zeros are skipped.
    """

    def __init__(self, shape: tuple[int, ...], shifts: Floats, cells: int, blur_sd: float) -> None:
        count, (rows, cols) = len(shifts), shape
        self.cells, self.pad = cells, padding(blur_sd)
        self.span = 2 * self.pad + 1  # frame rows that one row of cells can touch
        self.down = self._weights(shifts[:, 0], 1, blur_sd)[:, 0]
        self.across = self._weights(shifts[:, 1], cols, blur_sd)
        self.across_t = self.across.transpose(0, 2, 1).copy()
        self.up = self.down.reshape(count, self.span, cells)[:, ::-1].T.reshape(cells, -1)
        self.spread_rows = np.zeros((rows + 4 * self.pad, count, self.across.shape[2]), np.float32)

    def observe(self, image: Singles) -> Singles:
        """Return H f: the (P, rows, cols) frames."""
        frame_rows = self.down @ _bands(image, self.span * self.cells, self.cells)
        frame_rows = frame_rows.swapaxes(0, 1)
        frames = np.empty((*frame_rows.shape[:2], self.across.shape[1]), np.float32)
        for cols in runs(frames.shape[2], BLOCK):
            seen = slice(cols.start * self.cells, (cols.stop + 2 * self.pad) * self.cells)
            np.matmul(frame_rows[..., seen], self.across_t[:, seen, cols], out=frames[..., cols])
        return frames

    def spread(self, frames: Singles) -> Singles:
        """Return Hᵀ g, the adjoint of `observe`."""
        _, count, width = self.spread_rows.shape
        inner = self.spread_rows[2 * self.pad : -2 * self.pad].swapaxes(0, 1)
        for block in runs(width // self.cells, BLOCK):
            cells = slice(block.start * self.cells, block.stop * self.cells)
            seeing = slice(max(block.start - 2 * self.pad, 0), block.stop)
            np.matmul(frames[..., seeing], self.across[:, seeing, cells], out=inner[..., cells])
        bands = _bands(self.spread_rows.reshape(-1, width), self.span * count, count)
        return (self.up @ bands).reshape(-1, width)

    def _weights(self, shifts: Floats, pixels: int, blur_sd: float) -> Singles:
        """Return each frame's (pixels, cells) matrix along one axis, with the lens folded in."""
        weights = overlap_matrix(shifts, pixels, self.cells, self.pad * self.cells).toarray()
        if blur_sd * self.cells > 0.1:
            weights = ndimage.gaussian_filter1d(weights, blur_sd * self.cells, mode="constant")
            weights /= weights.sum(axis=1, keepdims=True)
        single: Singles = weights.reshape(len(shifts), pixels, -1).astype(np.float32)
        return single


def _bands(image: Singles, height: int, step: int) -> Singles:
    """Return a view of the bands of `height` rows that start every `step` rows."""
    shape = ((len(image) - height) // step + 1, height, image.shape[1])
    return as_strided(image, shape, (step * image.strides[0], *image.strides), writeable=False)
