"""The means of every frame's shift along one axis: `multiframe.means.shift_mean` on arrays."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subpixel_ref.arguments import Floats
from subpixel_ref.multiframe.energy import Problem, between, knot_below

_BATCH = 2**17  # predicted values held at once, few enough to stay in cache


def box_means(image: Floats, scale: int) -> Floats:
    """Return the mean of each `scale` x `scale` square: a frame pixel at whole fine shifts."""
    height, width = (side - scale + 1 for side in image.shape)
    tall = sum(image[j : j + height] for j in range(scale))
    return sum(tall[:, j : j + width] for j in range(scale)) / scale**2


class ShiftMeans:
    """The update of the shifts along the rows' axis of `frames`. Transpose for the other axis."""

    def __init__(self, problem: Problem, frames: Floats, candidates: Floats) -> None:
        self.c, self.scale, self.pad = problem.c, problem.sensor.scale, problem.sensor.pad
        self.candidates = candidates
        knots, shares = zip(*(knot_below(d, self.scale, self.pad) for d in candidates), strict=True)
        self.knots, self.shares = np.array(knots), np.array(shares)
        count, self.rows, cols = frames.shape
        self.slots = self.rows + 2 * self.pad // self.scale + 1
        width = max(_BATCH // (max(count, 2 * self.pad) * self.slots * self.scale), 8)
        strips = np.array_split(frames, -(-cols // width), axis=2)
        self.strips = [np.ascontiguousarray(strip) for strip in strips]

    def __call__(self, boxes: Floats, other_shifts: Floats, temperature: float) -> Floats:
        """Return the (P,) means of NA (12), given `box_means` and the shifts across."""
        squares, products = self._inner_products(boxes, other_shifts)
        j = self.knots
        energies = self.c * between(squares[:, j], products[:, j], squares[:, j + 1], self.shares)
        weights = np.exp((energies.min(axis=1, keepdims=True) - energies) / temperature)
        means = weights @ self.candidates / weights.sum(axis=1)
        return np.clip(means, self.candidates[0], self.candidates[-1])  # against rounding

    def _inner_products(self, boxes: Floats, other_shifts: Floats) -> tuple[Floats, Floats]:
        """Return ⟨r_j, r_j⟩ and ⟨r_j, r_j+1⟩ for each frame and knot j, less the constant ‖g‖²."""
        scale, rows, slots, count = self.scale, self.rows, self.slots, len(other_shifts)
        knots = np.arange(2 * self.pad + 1)
        blend = np.maximum(1 - abs(knots - (other_shifts[:, None] * scale + self.pad)), 0)

        # Sort rows and columns by their place in a block, so that a frame's pixels lie together.
        cols = sum(strip.shape[2] for strip in self.strips)
        grid = np.zeros((slots * scale, (cols + slots - rows) * scale))
        grid[: boxes.shape[0], : boxes.shape[1]] = boxes
        grid = np.ascontiguousarray(grid.reshape(slots, scale, -1, scale).transpose(3, 1, 0, 2))

        fit = np.zeros((count, scale, slots - rows + 1))
        line_squares, line_products = np.zeros((2, count, scale, slots))
        left = 0
        for strip in self.strips:
            width = strip.shape[2]
            planes = np.array(
                [
                    grid[j % scale, :, :, left + j // scale : left + j // scale + width]
                    for j in knots
                ]
            )
            # seen[i, p, m] is the line that frame i would record from fine row m * scale + p.
            seen = (blend @ planes.reshape(len(knots), -1)).reshape(count, scale, slots, width)
            views = sliding_window_view(seen.reshape(count, scale, -1), rows * width, axis=2)
            fit += np.vecdot(views[:, :, ::width], strip.reshape(count, 1, 1, -1))
            line_squares += np.vecdot(seen, seen)
            line_products[:, :-1] += np.vecdot(seen[:, :-1], seen[:, 1:])
            line_products[:, -1, :-1] += np.vecdot(seen[:, -1, :-1], seen[:, 0, 1:])
            left += width

        def by_knot(values: Floats) -> Floats:
            return values.swapaxes(1, 2).reshape(count, -1)[:, : len(knots)]

        fit = by_knot(fit)
        squares = by_knot(sliding_window_view(line_squares, rows, axis=2).sum(axis=3))
        products = by_knot(sliding_window_view(line_products, rows, axis=2).sum(axis=3))
        return squares - 2 * fit, products[:, :-1] - fit[:, :-1] - fit[:, 1:]
