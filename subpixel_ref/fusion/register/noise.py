"""Bounds on the noise, for the bursts in which the likelihood cannot tell it from fine detail."""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.robust import ROUNDING_SD, robust_spread, roughness

FEW_FRAMES = 3


def rounding_noise(frames: Floats) -> float:
    """Return the sd of rounding to the frames' grey levels, or 0 if they are too few to tell."""
    levels = np.unique(frames.ravel()[:: 1 + frames.size // 1_000_003])
    return float(np.diff(levels).min() * ROUNDING_SD) if len(levels) > 16 else 0


def bounded_noise(fitted: float, pixels: Floats, least: float) -> float:
    """Return the noise sd to work with, given the (patches, P, rows, cols) it was fitted to.

    A few frames pass off aliased detail as noise, so their smoothest parts set an upper bound. With
    one frame the bound may be all texture, and keeping some noise is better than losing that.
    """
    count = pixels.shape[1]
    if count > FEW_FRAMES:
        return fitted
    bound = robust_spread(roughness(pixels), 1 / 4)
    return max(bound / 2 if count == 1 else min(fitted, bound), least)
