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


def local_planes(
    image: Reals, weights: Reals, scale: float, stiffness: float, ridge: float
) -> tuple[Reals, Reals]:
    """Return the level at each pixel of a plane fitted round it, and that level's relative weight.

    This is local linear regression under a Gaussian window. `stiffness` holds the slope towards 0,
    and `ridge` the whole plane.
    """
    offsets = np.arange(-round(3 * scale), round(3 * scale) + 1)
    window = np.exp(-0.5 * (offsets / scale) ** 2)

    def moments(values: Reals, axis: int, count: int) -> list[Reals]:
        kernels = (window / window.sum() * offsets**k for k in range(count))
        return [ndimage.correlate1d(values, kernel, axis, mode="constant") for kernel in kernels]

    def means(values: Reals, order: int) -> list[Reals]:
        """Return the window's sums of values times 1, x, (x²,) y, (xy, y²)."""
        down = moments(values, 0, order + 1)
        return [sums for k, each in enumerate(down) for sums in moments(each, 1, order + 1 - k)]

    total, *sums = means(weights, 2)
    share = 1 / (total + np.float32(1e-6))
    x, xx, y, xy, yy = (each * share for each in sums)
    level, x_level, y_level = (each * share for each in means(weights * image, 1))
    xx, xy, yy = xx - x * x + stiffness, xy - x * y, yy - y * y + stiffness
    # The lever that carries the plane from the weights' centre to the pixel's.
    determinant = np.maximum(xx * yy - xy * xy, stiffness**2)
    across, down = (yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant
    level -= across * (x_level - x * level) + down * (y_level - y * level)
    return level * total / (total + ridge), total / (1 + across * x + down * y)
