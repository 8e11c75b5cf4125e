"""Colour frames as three uncorrelated grey bursts, of which the first has most of the contrast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.planes import each_frame, stacked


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

    def black(self, k: int) -> float:
        """Return component k of a pixel of 0."""
        return -float(self.axes[k] @ (self.centre / self.unit))

    def component(self, k: int, frames: Sequence[NDArray[Any]], valid: Bools) -> Singles:
        """Return component k as a (P, rows, cols) burst, with 0 for what is missing."""

        def plane(i: int) -> Floats:
            channels = np.moveaxis(frames[i], 2, 0)
            terms = zip(channels, self.centre, self.axes[k] / self.unit, strict=True)
            return np.where(valid[i], sum((g - mean) * factor for g, mean, factor in terms), 0)

        return stacked(plane, np.empty(valid.shape, np.float32))

    def join(self, images: Sequence[Singles]) -> Floats:
        """Return the (rows, cols, channels) image with these components."""
        image = np.full((*images[0].shape, len(self.centre)), self.centre)
        for component, axis in zip(images, self.axes * self.unit, strict=True):
            for channel, factor in enumerate(axis):
                image[..., channel] += factor * component
        return image
