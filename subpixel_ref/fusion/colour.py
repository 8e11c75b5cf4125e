"""Colour frames as three uncorrelated grey bursts, of which the first has most of the contrast."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles


@dataclass(frozen=True, eq=False)
class Components:
    """The principal axes of a burst's colours, scaled so that the first component has sd 1.

    Grey frames have one component. The scaling frees every later step from the data's units.
    """

    centre: Floats  # (channels,): the mean colour
    axes: Floats  # (components, channels), orthonormal
    unit: float

    @classmethod
    def of(cls, frames: Floats, valid: Bools) -> Self:
        """`frames` is (P, rows, cols, channels), and not constant where it is valid."""
        colours = frames[valid]
        peak = float(abs(colours).max())  # divided out first, so that no square overflows
        colours /= peak
        centre = colours.mean(axis=0)
        colours -= centre
        variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        axes = axes.T[variances > 1e-12 * variances[-1]][::-1]
        return cls(centre * peak, axes, float(np.sqrt(variances[-1])) * peak)

    @property
    def blacks(self) -> list[float]:
        """Return each component's value for a pixel of 0."""
        return [-float(axis @ (self.centre / self.unit)) for axis in self.axes]

    def split(self, frames: Floats) -> list[Singles]:
        """Return a (P, rows, cols) burst for each component, with 0 for what is missing."""
        return [
            np.stack(
                [np.nan_to_num((g - self.centre) @ (axis / self.unit)) for g in frames], dtype="f4"
            )
            for axis in self.axes
        ]

    def join(self, images: list[Singles]) -> Floats:
        """Return the (rows, cols, channels) image with these components."""
        image: Floats = np.stack(images, axis=-1) @ (self.axes * self.unit)
        image += self.centre
        return image
