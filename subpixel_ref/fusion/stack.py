"""Frames at one exposure, with all that the solver must know of how each sees the scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Ints, Singles
from subpixel_ref.fusion.planes import in_strips, stacked
from subpixel_ref.imaging.motion import CUBIC, NEAREST, Motion, around, centres, inside, sample
from subpixel_ref.imaging.smoothing import filled

ZOOM_STEP = 1.05  # pixels up to 2.5% off in width cost nothing that could be measured
MOST_ZOOM = 2


class Samples(NamedTuple):
    """The pixels of all frames that fall on one rectangle of the reference, in flat arrays."""

    x: Singles  # from the rectangle's corner
    y: Singles
    values: Singles
    trust: Singles
    weights: Singles  # trust over variance
    frame: Ints

    def where(self, chosen: Bools) -> "Samples":
        return Samples._make(column[chosen] for column in self)


class Optics(NamedTuple):
    """What blurs each frame apart from the lens, in the reference's pixels."""

    widths: Floats  # (P,): the side of its pixels
    defocus: Floats  # (P,): the variance of its Gaussian blur beyond that of the sharpest


@dataclass(frozen=True, eq=False)
class Stack:
    frames: Singles  # (P, rows, cols), each on its own grid
    trust: Singles  # (P, rows, cols): 1 for a sound pixel, 0 for one left out
    variance: Singles  # (rows, cols) of the reference: the noise's, over the usual
    motions: Sequence[Motion]
    defocus: Floats  # (P,): the variance of each frame's blur beyond that of the sharpest

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames.shape[1:]

    @cached_property
    def optics(self) -> Optics:
        """Frames of nearly one zoom get one width, so that they can share a filter."""
        zooms = np.clip(
            [motion.zoom(self.shape) for motion in self.motions], 1 / MOST_ZOOM, MOST_ZOOM
        )
        return Optics(ZOOM_STEP ** np.rint(np.log(zooms) / np.log(ZOOM_STEP)), self.defocus)

    def samples(self, rows: slice, cols: slice) -> Samples:
        """Return the pixels in use that lie wholly within a pixel of this rectangle."""
        size = rows.stop - rows.start, cols.stop - cols.start
        outline = np.meshgrid(*(np.linspace(s.start, s.stop, 5, dtype="f4") for s in (cols, rows)))
        parts = []
        for i, motion in enumerate(self.motions):
            across, down = motion.backward((outline[0], outline[1]))
            box = around(down, 2, self.shape[0]), around(across, 2, self.shape[1])
            x, y = motion.forward(centres(*box))
            trust = self.trust[i][box]
            weights = trust / sample(self.variance, (x, y))
            x, y = x - cols.start, y - rows.start
            used = inside((x, y), size, self.optics.widths[i] / 2 - 1) & (trust > 0)
            columns = [plane[used] for plane in (x, y, self.frames[i][box], trust, weights)]
            parts.append([*columns, np.full(len(columns[0]), i)])
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))

    def average(self, scale: int = 1) -> Singles:
        """Return the weighted mean of the frames, each interpolated onto the reference's grid."""
        frames = stacked(lambda i: filled(self.frames[i], self.trust[i] > 0), self.frames)
        rows, cols = (scale * side for side in self.shape)

        def sums(strip: slice) -> Singles:
            x, y = centres(strip, slice(cols))
            both = np.zeros((2, y.size, x.size), np.float32)
            for frame, trust, motion in zip(frames, self.trust, self.motions, strict=True):
                sources = motion.backward((x / scale, y / scale))
                share = sample(trust, sources, NEAREST) * inside(sources, self.shape)
                both[0] += share * sample(frame, sources, CUBIC)
                both[1] += share
            return both

        total, weight = in_strips(sums, (2, rows, cols))
        return np.asarray(filled(total / (weight + 1e-12), weight > 1e-9), np.float32)
