"""The area-overlap sensor of Numnonda & Andrews (NA), equations (1) and (2).

    f(k, l)    the fine image: `scale` pixels to a frame pixel, and `pad` more on every side
    g(m, n)    a frame
    (dy, dx)   the frame's shift in frame pixels: frame(y, x) = scene(y + dy, x + dx)

Indices are (row, col) from 0 (decision M1). Any number type serves, and `Fraction`s stay exact.
"""

# ruff: noqa: E741  (l is the paper's column index)

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from subpixel_ref.errors import InvariantError
from subpixel_ref.model.arithmetic import Real

Grid: TypeAlias = Sequence[Sequence[Real]]
Shift: TypeAlias = Sequence[Real]  # (dy, dx)
Index: TypeAlias = tuple[int, int]

ROUNDING = 1e-10  # allowed past the padding, in fine pixels: in doubles, 29 / 7 * 7 exceeds 29


def overlap(m: int, k: int, shift: Real, scale: int, pad: int = 0) -> Real:
    """Return the share of frame pixel m that fine pixel k covers along one axis: a factor of (2).

    >>> from fractions import Fraction
    >>> [str(overlap(0, k, Fraction(1, 8), scale=2)) for k in range(4)]
    ['3/8', '1/2', '1/8', '0']
    """
    start = (m + shift) * scale + pad  # in fine pixels; fine pixel k spans [k, k + 1]
    length = min(start + scale - k, 1) - max(start - k, 0)
    zero = start - start  # of the shift's type, so that dividing whole numbers stays exact
    return (zero + max(length, 0)) / scale


@dataclass(frozen=True, slots=True)
class Sensor:
    """Frames of `rows` x `cols` pixels that look at a padded fine image (decision M2).

    Invariant `shift-within-padding`: a shifted frame sees nothing beyond the fine image.
    """

    rows: int
    cols: int
    scale: int
    pad: int  # in fine pixels

    @property
    def fine_shape(self) -> Index:
        return self.rows * self.scale + 2 * self.pad, self.cols * self.scale + 2 * self.pad

    def weight(self, frame_pixel: Index, fine_pixel: Index, shift: Shift) -> Real:
        """Return h(m, n; k, l) of (2). Pixels are rectangles, so the area is a product."""
        down, across = (
            overlap(frame_pixel[axis], fine_pixel[axis], shift[axis], self.scale, self.pad)
            for axis in (0, 1)
        )
        return down * across

    def influence(self, fine_pixel: Index, shift: Shift) -> list[tuple[Index, Real]]:
        """Return ((m, n), h) for each frame pixel that overlaps (k, l): Y_k × Y_l of (10)."""
        self._check(shift)
        down = self._seeing(fine_pixel[0], shift[0], self.rows)
        across = self._seeing(fine_pixel[1], shift[1], self.cols)
        return [((m, n), y * x) for m, y in down for n, x in across]

    def observe(self, f: Grid, shift: Shift) -> list[list[Real]]:
        """Return the frame that f gives at this shift: g(m, n) = Σ f(k, l) h(m, n; k, l), (1)."""
        self._check(shift)
        height, width = self.fine_shape
        rows = [self._seen_by(m, shift[0], height) for m in range(self.rows)]
        cols = [self._seen_by(n, shift[1], width) for n in range(self.cols)]
        return [
            [sum(f[k][l] * y * x for k, y in down for l, x in across) for across in cols]
            for down in rows
        ]

    def spread(self, g: Grid, shift: Shift) -> list[list[Real]]:
        """Return Σ g(m, n) h(m, n; k, l) at each fine pixel: the adjoint of `observe`."""
        height, width = self.fine_shape
        return [
            [sum(g[m][n] * h for (m, n), h in self.influence((k, l), shift)) for l in range(width)]
            for k in range(height)
        ]

    def _seen_by(self, m: int, shift: Real, count: int) -> list[tuple[int, Real]]:
        """Return (k, overlap) for those of `count` fine pixels that frame pixel m overlaps."""
        first = m * self.scale + math.floor(shift * self.scale) + self.pad
        near = range(max(first, 0), min(first + self.scale + 1, count))
        return [(k, h) for k in near if (h := overlap(m, k, shift, self.scale, self.pad))]

    def _seeing(self, k: int, shift: Real, count: int) -> list[tuple[int, Real]]:
        """Return (m, overlap) for those of `count` frame pixels that overlap fine pixel k."""
        last = (k - self.pad - math.floor(shift * self.scale)) // self.scale
        near = range(max(last - 1, 0), min(last + 1, count))
        return [(m, h) for m in near if (h := overlap(m, k, shift, self.scale, self.pad))]

    def _check(self, shift: Shift) -> None:
        reach = self.pad + ROUNDING
        if not (abs(shift[0]) * self.scale <= reach and abs(shift[1]) * self.scale <= reach):
            place = f"shift ({shift[0]}, {shift[1]}) at scale {self.scale} with pad {self.pad}"
            raise InvariantError("shift-within-padding", place)
