"""Gaussian smoothing, and what it does to noise."""

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats, Reals

NEIGHBOURS = 0.7  # px, the smoothing that reaches little further than the next pixel


def smooth(image: Reals, scale: float) -> Floats:
    """Smooth with zeros past the frame, so that the noise is nowhere larger than in the middle."""
    return np.asarray(ndimage.gaussian_filter(image, scale, mode="constant", truncate=3))


def filled(image: Reals, used: Bools) -> Reals:
    """Return the image with each unused pixel given the mean of the used ones close by, or 0."""
    if used.all():
        return image
    image = np.where(used, image, 0)
    return np.where(
        used, image, smooth(image, NEIGHBOURS) / (smooth(used.astype(float), NEIGHBOURS) + 1e-9)
    )


def noise_gain(scale: float) -> float:
    """Return the standard deviation of unit white noise after `smooth`."""
    return float(1.01 / (2 * np.sqrt(np.pi) * scale))
