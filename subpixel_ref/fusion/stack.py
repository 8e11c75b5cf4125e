"""Frames brought onto one grid and one exposure, as far as that needs no interpolation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Alignment:
    """How each frame sees the scene: frame(y, x) = gain * scene(y + dy, x + dx) + offset."""

    shifts: Floats  # (P, 2) as (dy, dx)
    gains: Floats  # (P,)
    offsets: Floats  # (P,)
    set_aside: Bools  # (P,): frames that take no part
    ignored: Bools  # (P, rows, cols), each on its own frame's grid: pixels that take no part

    @classmethod
    def plain(cls, shifts: Floats, foreign: Bools, shape: tuple[int, ...]) -> Self:
        """Return an alignment with equal exposures that leaves out only the `foreign` frames."""
        ignored = np.broadcast_to(foreign[:, None, None], shape)
        return cls(shifts, np.ones(len(shifts)), np.zeros(len(shifts)), foreign, ignored)

    def patched(self, frames: Floats, stand_ins: Floats) -> Floats:
        """Return the frames with their ignored pixels taken from planes on the stack's grid."""
        own = moved(np.broadcast_to(stand_ins, frames.shape), -self.whole_shifts, extend=True)
        exposed = self.gains[:, None, None] * own + self.offsets[:, None, None]
        return np.where(self.ignored, exposed, frames)

    @property
    def whole_shifts(self) -> Ints:
        return np.rint(self.shifts).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Stack:
    """Frames moved by the whole pixels of their shifts, with their gains and offsets undone."""

    frames: Floats  # (P, rows, cols)
    fractions: Floats  # (P, 2): what is left of the shifts, within ±1/2
    seen: Bools  # (P, rows, cols): False where a frame does not reach
    usable: Bools  # (P, rows, cols): seen, and not ignored
    weights: Floats  # (P, rows, cols): 1 for a pixel with the usual noise, 0 for one left out

    @classmethod
    def of(cls, frames: Floats, alignment: Alignment) -> Self:
        whole = alignment.whole_shifts
        gains, offsets = alignment.gains[:, None, None], alignment.offsets[:, None, None]
        seen = moved(np.ones(frames.shape, bool), whole)
        usable = moved(~alignment.ignored, whole)
        levelled = moved((frames - offsets) / gains, whole, extend=True)
        trust = np.where(alignment.set_aside, 0, alignment.gains**2)
        return cls(levelled, alignment.shifts - whole, seen, usable, usable * trust[:, None, None])

    @property
    def depth(self) -> float:
        """Return the mean number of frames that bear on a pixel, and at least 1."""
        return max(float(self.weights.sum(axis=0).mean()), 1)

    @property
    def anchor(self) -> int:
        """Return the first frame that is in use and not mostly ignored. Its shift is held fixed."""
        share = (self.weights > 0).sum(axis=(1, 2)) / self.seen.sum(axis=(1, 2)).clip(1)
        return int(np.argmax(share >= 0.4 * share.max()))

    def part(self, which: Ints | slice, rows: slice, cols: slice) -> Self:
        """Return a rectangle of some of the frames."""
        box = which, rows, cols
        planes = self.seen[box], self.usable[box], self.weights[box]
        return type(self)(self.frames[box], self.fractions[which], *planes)

    def mean(self) -> Floats:
        """Return the weighted mean frame. Where no frame has weight, all count alike."""
        mean: Floats = np.average(self.frames, axis=0, weights=self.weights + 1e-9)
        return mean


def moved(planes: NDArray[Any], steps: Ints, *, extend: bool = False) -> NDArray[Any]:
    """Return each plane moved down and right by its (dy, dx), with zeros or its edge `extend`ed."""
    result = np.empty_like(planes)
    rows, cols = planes.shape[1:]
    for i, (dy, dx) in enumerate(steps):
        down, across = np.arange(rows) - dy, np.arange(cols) - dx
        result[i] = planes[i].take(down, axis=0, mode="clip").take(across, axis=1, mode="clip")
        if not extend:
            result[i, (down < 0) | (down >= rows)] = 0
            result[i, :, (across < 0) | (across >= cols)] = 0
    return result
