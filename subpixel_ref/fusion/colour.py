"""Colour frames as three uncorrelated grey bursts, of which the first has most of the contrast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.planes import each_frame


@dataclass(frozen=True, eq=False)
class Components:
    """The principal axes of a burst's colours, scaled so that the first component has sd 1.

    Grey frames have one component. The scaling frees every later step from the data's units.
    Frames are (rows, cols, channels).
    """

    centre: Floats  # (channels,): the mean colour
    axes: Floats  # (components, channels), orthonormal
    unit: float

    @classmethod
    def of(cls, frames: Sequence[Floats], valid: Bools) -> Self:
        """The frames must not be constant where they are valid."""
        shown = [frame for frame, known in zip(frames, valid, strict=True) if known.any()]
        # The greatest value is divided out first, so that no square overflows.
        peak = max(max(np.nanmax(frame), -np.nanmin(frame)) for frame in shown)

        def colours(i: int) -> Floats:
            channels = frames[i].reshape(valid[i].size, -1).T
            return np.asarray(channels.compress(valid[i].ravel(), axis=1) / peak)

        def scatter(i: int) -> Floats:
            departures = colours(i) - centre[:, None]
            return np.asarray(departures @ departures.T)

        centre = sum(each_frame(lambda i: colours(i).sum(axis=1), valid.shape)) / valid.sum()
        variances, axes = np.linalg.eigh(sum(each_frame(scatter, valid.shape)) / valid.sum())
        axes = axes.T[variances > 1e-12 * variances[-1]][::-1]
        return cls(centre * peak, axes, float(np.sqrt(variances[-1]) * peak))

    @property
    def blacks(self) -> list[float]:
        """Return each component's value for a pixel of 0."""
        return [-float(axis @ (self.centre / self.unit)) for axis in self.axes]

    def split(self, frames: Sequence[Floats], valid: Bools) -> list[Singles]:
        """Return a (P, rows, cols) burst for each component, with 0 for what is missing."""
        bursts = [np.zeros(valid.shape, np.float32) for _ in self.axes]

        def fill(i: int) -> None:
            departures = frames[i] - self.centre
            for burst, axis in zip(bursts, self.axes / self.unit, strict=True):
                np.copyto(burst[i], np.einsum("yxc,c->yx", departures, axis), where=valid[i])

        each_frame(fill, valid.shape)
        return bursts

    def join(self, images: Sequence[Singles]) -> Floats:
        """Return the (rows, cols, channels) image with these components."""
        image = np.full((*images[0].shape, len(self.centre)), self.centre)
        for component, axis in zip(images, self.axes * self.unit, strict=True):
            for channel, factor in enumerate(axis):
                image[..., channel] += factor * component
        return image
