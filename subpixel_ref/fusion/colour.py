"""Colour frames as three uncorrelated grey bursts, of which the first has most of the contrast."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.fusion.stack import Alignment, Stack


@dataclass(frozen=True, eq=False)
class Components:
    """The principal axes of a burst's colours, scaled so that the first component has sd 1.

    Grey frames have one component. The scaling frees every later step from the data's units.
    """

    constant: Floats  # (channels,): the part of every pixel's colour that is off the axes
    axes: Floats  # (components, channels), orthonormal
    unit: float

    @classmethod
    def of(cls, frames: Floats) -> Self:
        """`frames` is (P, rows, cols, channels), and not constant."""
        peak = float(abs(frames).max())  # divided out first, so that no square overflows
        colours = frames.reshape(-1, frames.shape[3]) / peak
        centre = colours.mean(axis=0)
        colours -= centre
        variances, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        axes = axes.T[variances > 1e-12 * variances[-1]][::-1]
        constant = centre - axes.T @ (axes @ centre)
        return cls(constant * peak, axes, float(np.sqrt(variances[-1])) * peak)

    def split(self, frames: Floats) -> list[Floats]:
        """Return a (P, rows, cols) burst for each component."""
        return [frames @ (axis / self.unit) for axis in self.axes]

    def join(self, images: list[Floats]) -> Floats:
        """Return the (rows, cols, channels) image with these components."""
        image: Floats = np.stack(images, axis=-1) @ (self.axes * self.unit)
        image += self.constant
        return image


def chroma_stack(component: Floats, alignment: Alignment) -> Stack:
    """Return a later component's stack: the first one's alignment, with offsets of its own."""
    stack = Stack.of(component, replace(alignment, offsets=np.zeros(len(component))))
    excess = np.average(stack.frames - stack.mean(), axis=(1, 2), weights=stack.usable + 1e-9)
    # The frame with gain 1 keeps its colour, as it keeps its brightness.
    excess -= excess[np.argmin(alignment.set_aside)]
    return replace(stack, frames=stack.frames - excess[:, None, None])
