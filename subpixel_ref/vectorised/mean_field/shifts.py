"""One sweep of the shift means on arrays: `multiframe.annealing.PlainField.sweep_shifts`.

At a knot, a shift of whole fine pixels, the predicted frame is every `scale`-th value of the
image's box means: call it a *view*. Between knots it is a bilinear blend of four views. So NA (13)
expands into inner products of views with frames, and with their neighbours, which all frames share.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.multiframe.energy import DX, DY, Problem, between, knot_below
from subpixel_ref.pieces import runs

_BAND = 2**17  # fine pixels summed over together, few enough for their arrays to stay in cache


class ShiftSweep:
    """The sweep of every frame's shift over `candidates`."""

    def __init__(self, problem: Problem, frames: Floats, candidates: Sequence[float]) -> None:
        self.c, self.scale, self.pad = problem.c, problem.sensor.scale, problem.sensor.pad
        self.candidates = np.array(candidates)
        self.knots, self.shares = self._knots_below(candidates)
        # Bands overlap by the padding, so each is several times taller than that.
        rows = max(_BAND // problem.sensor.fine_shape[1], 8 * self.pad, self.scale) // self.scale
        self.bands = [
            _Band(frames[:, run], run.start, self.scale, self.pad)
            for run in runs(frames.shape[1], rows)
        ]

    def run(self, image: Floats, shifts: Floats, temperature: float) -> None:
        """Replace each frame's dx and then its dy by its mean, NA (12)."""
        tables = zip(*(band.look_at(image) for band in self.bands), strict=True)
        same, below, beside, diagonal = (reduce(np.add, parts) for parts in tables)
        energies = self._energies(DX, shifts[:, DY], same, below, beside, diagonal)
        shifts[:, DX] = self._means(self.c * energies, temperature)
        energies = self._energies(DY, shifts[:, DX], same.T, beside.T, below.T, diagonal.T)
        shifts[:, DY] = self._means(self.c * energies, temperature)

    def _energies(
        self,
        axis: int,
        shifts_across: Floats,
        same: Floats,
        across: Floats,
        along: Floats,
        diagonal: Floats,
    ) -> Floats:
        """Return ‖g - ĝ‖² - ‖g‖² for each frame and each candidate along `axis`.

        The tables are those of `_Band.look_at`, indexed by (knot across, knot along).
        """
        j, share = self._knots_below(shifts_across.tolist())
        t = share[:, None]
        fits = reduce(np.add, (band.fits(axis, j) for band in self.bands))
        fit = (1 - t) * fits[:, 0] + t * fits[:, 1]
        squares = between(same[j], across[j], same[j + 1], t) - 2 * fit
        products = between(along[j], diagonal[j], along[j + 1], t) - fit[:, :-1] - fit[:, 1:]
        k = self.knots
        energies: Floats = between(squares[:, k], products[:, k], squares[:, k + 1], self.shares)
        return energies

    def _means(self, energies: Floats, temperature: float) -> Floats:
        exponents = (energies.min(axis=1, keepdims=True) - energies) / temperature
        weights = np.exp(np.maximum(exponents, -700))  # underflow is slow
        means: Floats = weights @ self.candidates / weights.sum(axis=1)
        return means

    def _knots_below(self, shifts: Sequence[float]) -> tuple[Ints, Floats]:
        knots, shares = zip(*(knot_below(d, self.scale, self.pad) for d in shifts), strict=True)
        return np.array(knots), np.array(shares)


class _Band:
    """The inner products over some rows of the frames, from row `top` down."""

    def __init__(self, frames: Floats, top: int, scale: int, pad: int) -> None:
        count, rows, cols = frames.shape
        self.scale, self.knot_count = scale, 2 * pad + 1
        self.fine_rows = slice(top * scale, (top + rows) * scale + 2 * pad)
        self.level = frames.mean()  # the expansion cancels less when taken about this
        self.in_view_rows = _membership(rows, scale, pad)
        self.in_view_cols = _membership(cols, scale, pad).T

        # Knot j is place j % scale of block j // scale. With the box means sorted into a plane for
        # each place, a view is one run of memory, which lines up with a frame widened by zeros.
        # Place `scale` repeats place 0 of the next block, so that knots j and j + 1 lie together.
        blocks, places = 2 * pad // scale + 1, scale + 1
        height, width = rows + blocks, cols + blocks
        self.frames = np.pad(frames - self.level, [(0, 0), (0, 0), (0, blocks)]).reshape(count, -1)
        self.boxes = np.zeros((height * scale + 1, width * scale + 1))
        squares = sliding_window_view(self.boxes, (places, places))[::scale, ::scale]
        self.boxes_by_place = squares.transpose(2, 3, 0, 1)
        self.planes = np.empty((places, places, height, width))
        lines = sliding_window_view(self.planes.reshape(places, places, -1), rows * width, axis=2)
        views = lines[:, :, : blocks * width].reshape(places, places, blocks, width, -1)
        self.views = {  # [block across, place across, block along, place along] for each axis
            DY: views[:scale, :, :, :blocks].transpose(3, 1, 2, 0, 4),
            DX: views[:, :scale, :, :blocks].transpose(2, 0, 3, 1, 4),
        }

    def look_at(self, image: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Take the views of this image, and return four tables indexed by (row knot, column knot).

        They hold each view's inner product with itself, with the next below and with the next
        beside it, and the mean of the two diagonal products in each square of four views.
        """
        b = _box_means(image[self.fine_rows] - self.level, self.scale)
        self.boxes[: b.shape[0], : b.shape[1]] = b
        self.planes[...] = self.boxes_by_place
        rows, cols = self.in_view_rows, self.in_view_cols
        fewer_rows, fewer_cols = rows[:-1, :-1], cols[:-1, :-1]
        return (
            rows @ (b * b) @ cols,
            fewer_rows @ (b[:-1] * b[1:]) @ cols,
            rows @ (b[:, :-1] * b[:, 1:]) @ fewer_cols,
            fewer_rows @ (b[:-1, :-1] * b[1:, 1:] + b[:-1, 1:] * b[1:, :-1]) @ fewer_cols / 2,
        )

    def fits(self, axis: int, knots_across: Ints) -> Floats:
        """Return [i, n, k]: frame i's product with the view at (knots_across[i] + n, k along)."""
        blocks, places = divmod(knots_across, self.scale)
        products = [
            self.views[axis][block, place : place + 2] @ frame
            for block, place, frame in zip(blocks, places, self.frames, strict=True)
        ]
        return np.array(products).reshape(len(products), 2, -1)[:, :, : self.knot_count]


def _box_means(image: Floats, scale: int) -> Floats:
    """Return the mean of each `scale` x `scale` square."""
    height, width = (side - scale + 1 for side in image.shape)
    tall = reduce(np.add, (image[j : j + height] for j in range(scale)))
    sums: Floats = reduce(np.add, (tall[:, j : j + width] for j in range(scale)))
    return sums * (1 / scale**2)


def _membership(count: int, scale: int, pad: int) -> Floats:
    """Return 1 at [j, k] where line k of the box means is in the view at knot j, and else 0."""
    offsets = np.arange((count - 1) * scale + 2 * pad + 1) - np.arange(2 * pad + 1)[:, None]
    return np.isin(offsets, scale * np.arange(count)).astype(float)
