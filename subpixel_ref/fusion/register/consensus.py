"""The median frame, with which each frame can be compared before any image exists."""

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.fusion.stack import Stack

SMOOTHING = 1.0  # the sd, in pixels, of a blur that takes out most aliasing
SHARED_NOISE = 4 * np.pi * SMOOTHING**2  # smoothed pixels to one independent value


class Consensus:
    """A stack's frames, smoothed and moved exactly onto one grid, and their median."""

    def __init__(self, stack: Stack) -> None:
        taps = np.exp(-0.5 * ((np.arange(-4, 5) + stack.fractions[:, :, None]) / SMOOTHING) ** 2)
        taps /= taps.sum(axis=2, keepdims=True)
        self.frames = np.empty_like(stack.frames)
        for frame, (down, across), out in zip(stack.frames, taps, self.frames, strict=True):
            ndimage.correlate1d(ndimage.correlate1d(frame, down, axis=0), across, output=out)
        #: Where the smoothing drew on usable pixels only.
        self.valid: Bools = ndimage.minimum_filter(stack.usable, 5, mode="constant", axes=(1, 2))
        removed = np.median((stack.frames - self.frames).var(axis=(1, 2)))
        #: An upper bound on the variance of the noise that is left in a smoothed frame.
        self.noise = 1.3 * float(removed) / SHARED_NOISE
        self.median = median_frame(self.frames, stack.weights > 0)
        #: The frames' variance over the median's: near 1, unless most of the scene is fine detail.
        self.fineness = 1 + float(removed / (self.median.var() + 1e-12))

    def departures(self) -> Floats:
        """Return each frame less the median. Aliasing leaves a little in all of them."""
        return (self.frames - self.median) * self.valid


def median_frame(planes: Floats, present: Bools) -> Floats:
    """Return the median of the planes present at each pixel. A tie goes towards the first plane."""
    low, high = middle_values(planes, present)
    first = np.take_along_axis(planes, present.argmax(axis=0, keepdims=True), axis=0)[0]
    median: Floats = first.clip(low, high)
    return median


def middle_values(planes: Floats, present: Bools) -> tuple[Floats, Floats]:
    """Return the lower and upper medians at each pixel, of all planes where none is present."""
    present = present | ~present.any(axis=0)
    count = present.sum(axis=0, keepdims=True)
    ordered = np.sort(np.where(present, planes, np.inf), axis=0)
    low, high = (np.take_along_axis(ordered, k, axis=0)[0] for k in ((count - 1) // 2, count // 2))
    return low, high
