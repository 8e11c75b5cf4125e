"""The lens and the sensor of NA (1), as an operator that is quick to apply many times."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import ndimage

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.vectorised.sensor import overlap_matrix


def padding(blur_sd: float) -> int:
    """Return how many frame pixels beyond the frame the fine image must reach."""
    return math.ceil(0.5 + 3 * blur_sd)


class Camera:
    """Turns a padded fine image into frames with shifts of less than a pixel.

    Without blur this is `vectorised.sensor.observe`. Frame i is `Y_i @ image @ X_i.T`. Every row of
    Y_i holds the same few weights, so one small matrix, slid down the image, serves all frames.
    X_i is dense, which suits images of a tile's width.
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
        return frame_rows.swapaxes(0, 1) @ self.across_t

    def spread(self, frames: Singles) -> Singles:
        """Return Hᵀ g, the adjoint of `observe`."""
        _, count, width = self.spread_rows.shape
        inner = self.spread_rows[2 * self.pad : -2 * self.pad]
        np.matmul(frames, self.across, out=inner.swapaxes(0, 1))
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
