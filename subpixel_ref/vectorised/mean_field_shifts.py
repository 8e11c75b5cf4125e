"""One sweep of the shift means on arrays: `multiframe.annealing.PlainField.sweep_shifts`.

At a knot, a shift of whole fine pixels, the predicted frame is every `scale`-th value of the
image's box means: call it a *view*. Between knots it is a bilinear blend of four views. So NA (13)
expands into inner products of views with their neighbours, which all frames share, and with frames.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subpixel_ref.arguments import Floats, Ints
from subpixel_ref.multiframe.energy import DX, DY, Problem, between, knot_below


class ShiftSweep:
    """The sweep of every frame's shift over `candidates`, with buffers kept between sweeps."""

    def __init__(self, problem: Problem, frames: Floats, candidates: Sequence[float]) -> None:
        count, rows, cols = frames.shape
        scale, pad = problem.sensor.scale, problem.sensor.pad
        self.c, self.scale, self.pad = problem.c, scale, pad
        self.candidates = np.array(candidates)
        self.knots, self.shares = self._knots_below(candidates)
        self.level = frames.mean()  # inner products cancel less when taken about this

        # Knot j is place j % scale of block j // scale. Sorted by place and flattened, each view is
        # one run of memory, which lines up with a frame that is widened with zeros.
        blocks = 2 * pad // scale + 1
        height, width = rows + blocks + 1, cols + blocks
        self.frames = np.pad(frames - self.level, [(0, 0), (0, 0), (0, blocks)]).reshape(count, -1)
        self.boxes = np.zeros((height * scale + 1, width * scale + 1))
        self.planes = np.empty((scale + 1, scale + 1, height, width))
        self.planes_of_boxes = sliding_window_view(self.boxes, (scale + 1, scale + 1))[
            ::scale, ::scale
        ].transpose(2, 3, 0, 1)
        runs = sliding_window_view(self.planes.reshape(scale + 1, scale + 1, -1), rows * width, 2)
        views = runs[:, :, : blocks * width].reshape(scale + 1, scale + 1, blocks, width, -1)
        # [block across, place across, block along, place along] for each axis of the shift.
        self.views = {
            DY: views[:scale, :, :, :blocks].transpose(3, 1, 2, 0, 4),
            DX: views[:, :scale, :, :blocks].transpose(2, 0, 3, 1, 4),
        }
        self.in_view_rows = _membership(rows, scale, pad)
        self.in_view_cols = _membership(cols, scale, pad)

    def run(self, image: Floats, shifts: Floats, temperature: float) -> None:
        """Replace each frame's dx and then its dy by its mean, NA (12)."""
        boxes = _box_means(image - self.level, self.scale)
        self.boxes[: boxes.shape[0], : boxes.shape[1]] = boxes
        self.planes[...] = self.planes_of_boxes
        same, below, beside, diagonal = self._view_products(boxes)
        for axis, other, tables in (
            (DX, DY, (same, below, beside, diagonal)),
            (DY, DX, (same.T, beside.T, below.T, diagonal.T)),
        ):
            energies = self._energies(axis, shifts[:, other], *tables)
            exponents = (energies.min(axis=1, keepdims=True) - energies) / temperature
            weights = np.exp(np.maximum(exponents, -700))  # underflow is slow
            means = weights @ self.candidates / weights.sum(axis=1)
            shifts[:, axis] = means.clip(self.candidates[0], self.candidates[-1])  # for rounding

    def _energies(
        self,
        axis: int,
        other_shifts: Floats,
        same: Floats,
        across: Floats,
        along: Floats,
        diagonal: Floats,
    ) -> Floats:
        """Return (13), less the constant c ‖g‖², for each frame and candidate along `axis`.

        The tables are those of `_view_products`, indexed by (knot across, knot along).
        """
        j, share = self._knots_below(other_shifts.tolist())
        t = share[:, None]
        fits = np.array(
            [
                self.views[axis][block, place : place + 2] @ frame
                for block, place, frame in zip(*divmod(j, self.scale), self.frames, strict=True)
            ]
        ).reshape(len(j), 2, -1)[:, :, : len(same)]
        fit = (1 - t) * fits[:, 0] + t * fits[:, 1]
        squares = between(same[j], across[j], same[j + 1], t) - 2 * fit
        products = between(along[j], diagonal[j], along[j + 1], t) - fit[:, :-1] - fit[:, 1:]
        k = self.knots
        energies: Floats = between(squares[:, k], products[:, k], squares[:, k + 1], self.shares)
        energies *= self.c
        return energies

    def _view_products(self, b: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return each view's inner product with itself, the next below and the next beside it.

        The last table is the mean of the two diagonal products in each square of four views.
        """
        rows, cols = self.in_view_rows, self.in_view_cols.T
        fewer_rows, fewer_cols = rows[:-1, :-1], cols[:-1, :-1]
        diagonals = b[:-1, :-1] * b[1:, 1:] + b[:-1, 1:] * b[1:, :-1]
        return (
            rows @ (b * b) @ cols,
            fewer_rows @ (b[:-1] * b[1:]) @ cols,
            rows @ (b[:, :-1] * b[:, 1:]) @ fewer_cols,
            fewer_rows @ diagonals @ fewer_cols / 2,
        )

    def _knots_below(self, shifts: Sequence[float]) -> tuple[Ints, Floats]:
        knots, shares = zip(*(knot_below(d, self.scale, self.pad) for d in shifts), strict=True)
        return np.array(knots), np.array(shares)


def _box_means(image: Floats, scale: int) -> Floats:
    """Return the mean of each `scale` x `scale` square."""
    height, width = (side - scale + 1 for side in image.shape)
    tall = reduce(np.add, (image[j : j + height] for j in range(scale)))
    return reduce(np.add, (tall[:, j : j + width] for j in range(scale))) / scale**2


def _membership(count: int, scale: int, pad: int) -> Floats:
    """Return 1 at [j, k] where line k of the box means is in the view at knot j, and else 0."""
    offsets = np.arange((count - 1) * scale + 2 * pad + 1) - np.arange(2 * pad + 1)[:, None]
    return np.isin(offsets, scale * np.arange(count)).astype(float)
