"""One sweep of the pixel means on arrays: `multiframe.annealing.PlainField.sweep_pixels`.

Cut an axis of the fine image into *blocks* of `scale` pixels. A frame pixel lies within two
neighbouring blocks, and the *slot* u holds the pixel of each frame that lies within blocks u - 1
and u. A frame's weights are the same in every slot, so the sums over frames in NA (10) are small
dense matrix products. Residuals are stored as (row slot, frame, column slot), and are zero where a
frame has no pixel.

The rows of one class of decision M7 do not interact. So the residuals are read once for a set of
such rows, their column classes are updated in turn, and the residuals are written once.
"""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.multiframe.energy import DX, DY, Problem
from subpixel_ref.pieces import runs
from subpixel_ref.vectorised.mean_field.means import truncated_means
from subpixel_ref.vectorised.mean_field.sensor import taps

_BATCH = 2**15  # fine pixels updated together, few enough for their arrays to stay in cache


class _Axis:
    """The frames' weights along one axis, at the current shifts.

    window  (P, 2 scale)            a frame pixel's weights on its slot's two blocks
    start   (P,)                    the slot of each frame's first pixel
    present (P, slots)              whether a frame has a pixel in a slot
    overlap (scale + 1, P, length)  [d, i, k] is Σ_m h_i(m; k) h_i(m; k + d)
    """

    def __init__(self, shifts: Floats, count: int, scale: int, pad: int) -> None:
        frames, length = len(shifts), count * scale + 2 * pad
        self.blocks = -(-length // scale)
        first, weights = taps(shifts, scale, pad)
        wide = np.zeros((frames, 3 * scale))
        wide[np.arange(frames)[:, None], first[:, None] % scale + np.arange(scale + 1)] = weights
        self.window = wide[:, : 2 * scale]
        self.start = first // scale + 1
        pixel = np.arange(self.blocks + 1) - self.start[:, None]
        self.present = (pixel >= 0) & (pixel < count)

        products = np.stack([self.window * wide[:, d : d + 2 * scale] for d in range(scale + 1)])
        slots = np.stack([self.present[:, 1:], self.present[:, :-1]], axis=-1, dtype=float)
        by_block = slots @ products.reshape(scale + 1, frames, 2, scale)
        self.overlap = by_block.reshape(scale + 1, frames, -1)[:, :, :length]


class PixelSweep:
    """The sweep of `image`, in place, at one temperature and one set of shifts."""

    def __init__(
        self, problem: Problem, frames: Floats, image: Floats, shifts: Floats, temperature: float
    ) -> None:
        sensor = problem.sensor
        self.image, self.scale = image, sensor.scale
        self.down = _Axis(shifts[:, DY], sensor.rows, sensor.scale, sensor.pad)
        self.across = _Axis(shifts[:, DX], sensor.cols, sensor.scale, sensor.pad)
        self.absent = np.flatnonzero(~(self.down.present.T[:, :, None] & self.across.present))
        self.gain = problem.c / temperature  # turns (10) without its c into the exponent of (9)
        self.bond = 2 * problem.lambda_

        # h[i, y, x] is frame i's weight on pixel (y, x) of a slot's 2 x 2 blocks.
        h = self.down.window[:, :, None] * self.across.window[:, None, :]
        self.errors = self._residuals(frames, h)
        # Block u is the second of slot u and the first of slot u + 1. For each row of a block,
        # these are the weights that the frames in those two slots give it.
        self.row_weights = np.concatenate([h[:, self.scale :], h[:, : self.scale]]).swapaxes(0, 1)
        self.slot_pairs = _pairs(self.errors, size=len(frames))
        self.row_terms, self.column_terms = self._hessian()

    def run(self) -> float:
        """Update every pixel, and return the largest change."""
        height, width = self.image.shape
        period = self.scale + 1
        batch = max(_BATCH // width, 1)
        largest = 0.0
        for first_row in range(period):
            self.errors.ravel()[self.absent] = 0
            rows = range(first_row, height, period)
            for run in runs(len(rows), batch):
                largest = max(largest, self._update_rows(rows[run]))
        return largest

    def _update_rows(self, rows: range) -> float:
        scale, count = self.scale, len(rows)
        # Every `scale`-th of these rows has the same place in its block, and so the same weights.
        groups = [
            (
                slice(j, None, scale),
                self.row_weights[k % scale],
                self.slot_pairs[k // scale :: scale + 1][: len(rows[j::scale])],
            )
            for j, k in enumerate(rows[:scale])
        ]
        by_slot = np.empty((count, 2 * scale, self.across.blocks + 1))
        for members, weights, errors in groups:
            np.matmul(weights.T, errors, out=by_slot[members])
        by_block = by_slot[:, scale:, :-1] + by_slot[:, :scale, 1:]
        pull = by_block.swapaxes(1, 2).reshape(count, -1)[:, : self.image.shape[1]]

        change = self._update_columns(slice(rows.start, rows.stop, rows.step), pull)

        if rows.start % rows.step < scale:  # nothing reads the residuals after the last class
            by_slot = self._in_slots(change)
            for members, weights, errors in groups:
                errors -= weights @ by_slot[members]
        return float(max(change.max(), -change.min()))

    def _update_columns(self, rows: slice, data_pull: Floats) -> Floats:
        """Update the column classes of these rows in turn, and return the changes."""
        period = self.scale + 1
        levels = self.image[rows]
        before = levels.copy()
        pulls = self.gain * (data_pull + self.bond * self._neighbour_pull(rows))
        row_terms = self.row_terms[rows]
        # changes[e, 0] holds class e, and changes[e, 1] the same moved one member to the left.
        changes = np.zeros((period, 2, len(levels), -(-levels.shape[1] // period)))
        for turn, column_terms in enumerate(self.column_terms):
            level = np.ascontiguousarray(before[:, turn::period])
            width = level.shape[1]
            terms = row_terms @ column_terms
            earlier = changes[:turn].reshape(2 * turn, *changes.shape[2:])[:, :, :width]
            pull = pulls[:, turn::period] - np.einsum("dkl,dkl->kl", terms[1:], earlier)
            levels[:, turn::period] = mean = truncated_means(level, terms[0], pull)
            np.subtract(mean, level, out=changes[turn, 0, :, :width])
            changes[turn, 1, :, :-1] = changes[turn, 0, :, 1:]
        return levels - before

    def _neighbour_pull(self, rows: slice) -> Floats:
        """Return Σ (f(u, v) - f(k, l)) over each pixel's neighbours."""
        k = np.arange(len(self.image))[rows]
        f = self.image[rows]
        pull: Floats = self.image.take(k - 1, 0, mode="clip")
        pull += self.image.take(k + 1, 0, mode="clip")
        pull -= 2 * f
        rise = f[:, 1:] - f[:, :-1]
        pull[:, :-1] += rise
        pull[:, 1:] -= rise
        return pull

    def _hessian(self) -> tuple[Floats, list[Floats]]:
        """Return the factors of the exponent's second-order terms within a row.

        For column class t, `row_terms[k] @ column_terms[t]` is the A of `pixel_energy` at each
        member, then its coupling to the nearest pixel on the left and right in each earlier class.
        The inner index runs over the frames, then the vertical and horizontal neighbours.
        """
        height, width = self.image.shape
        period = self.scale + 1
        row_terms = np.vstack([self.down.overlap[0], _neighbour_counts(height), np.ones(height)])
        prior = np.zeros((period, 2, width))
        prior[0, 0], prior[0, 1], prior[1, 1] = 1, _neighbour_counts(width), -1
        band = np.concatenate([self.across.overlap, self.bond * prior], axis=1)
        column_terms = []
        for turn in range(min(period, width)):
            terms = [band[0, :, turn::period]]
            for gap in range(turn, 0, -1):
                terms.append(band[gap, :, turn - gap : width - gap : period])
                terms.append(band[period - gap, :, turn::period])
            column_terms.append(np.array(terms))
        return np.ascontiguousarray(self.gain * row_terms.T), column_terms

    def _residuals(self, frames: Floats, h: Floats) -> Floats:
        """Return each frame less its prediction by NA (1), in slots."""
        count, rows, cols = frames.shape
        scale, slots, width = self.scale, self.down.blocks + 1, self.image.shape[1]
        image = np.zeros(((slots + 1) * scale, width))  # the outer slots reach a block beyond it
        image[scale : scale + len(self.image)] = self.image
        errors = np.empty((slots, count, self.across.blocks + 1))
        batch = max(4 * _BATCH // (width * scale), 1)
        for run in runs(slots, batch):
            lines = self._in_slots(image[run.start * scale : (run.stop + 1) * scale])
            patches = _pairs(lines, size=2 * scale**2)
            np.matmul(-h.reshape(count, -1), patches, out=errors[run])
        for i, (top, left) in enumerate(zip(self.down.start, self.across.start, strict=True)):
            errors[top : top + rows, i, left : left + cols] += frames[i]
        return errors

    def _in_slots(self, lines: Floats) -> Floats:
        """Return fine rows as (row, place in a slot's two blocks, slot)."""
        scale = self.scale
        result = np.zeros((len(lines), 2 * scale, self.across.blocks + 1))
        for place in range(scale):
            column = lines[:, place::scale]
            result[:, scale + place, : column.shape[1]] = column
            result[:, place, 1 : column.shape[1] + 1] = column
        return result


def _pairs(array: Floats, size: int) -> Floats:
    """Return a view whose u-th matrix is the runs u and u + 1 of `size` lines of the array."""
    lines = array.reshape(-1, array.shape[-1])
    shape = (len(lines) // size - 1, 2 * size, lines.shape[1])
    return np.ndarray(shape, float, lines, strides=(size * lines.strides[0], *lines.strides))


def _neighbour_counts(length: int) -> Floats:
    counts = np.full(length, 2.0)
    counts[[0, -1]] = 1
    return counts
