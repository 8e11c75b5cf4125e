"""Gaussian smoothing, and what it does to noise."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats, Reals, Singles

NEIGHBOURS = 0.7  # px, the smoothing that reaches little further than the next pixel
REACH = 3  # sds, at which a Gaussian window is cut off


def smooth(image: Reals, scale: float) -> Reals:
    """Smooth with zeros past the frame, so that the noise is nowhere larger than in the middle."""
    window = _window(scale, REACH)[1]
    return np.asarray(cv2.sepFilter2D(image, -1, window, window, borderType=cv2.BORDER_CONSTANT))


def _window(scale: float, reach: float) -> tuple[Floats, Floats]:
    """Return offsets out to `reach` sds, and the Gaussian's weights at them."""
    radius = int(reach * scale + 0.5)
    offsets = np.arange(-radius, radius + 1.0)
    weights = np.exp(-0.5 * (offsets / scale) ** 2)
    return offsets, weights / weights.sum()


def slopes(image: Reals, scale: float) -> Reals:
    """Return the size of the smoothed image's gradient."""
    offsets, window = _window(scale, REACH + 1)
    rise = window * offsets / scale**2
    across, down = (
        cv2.sepFilter2D(image, -1, *kernels, borderType=cv2.BORDER_REFLECT)
        for kernels in ((rise, window), (window, rise))
    )
    return np.asarray(np.sqrt(across**2 + down**2))


def highest_within(image: NDArray[Any], side: int) -> NDArray[Any]:
    """Return the highest value in the square round each pixel."""
    return np.asarray(cv2.dilate(image, np.ones((side, side), np.uint8)))


def nearest_known(known: Bools) -> tuple[Singles, NDArray[np.int32]]:
    """Return each pixel's distance to the nearest known one, within 2%, and its flat index."""
    distances, numbers = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5, labelType=cv2.DIST_LABEL_PIXEL
    )
    places = np.append(0, np.flatnonzero(known)).astype(np.int32)
    return np.asarray(distances, np.float32), places[np.asarray(numbers, np.int32)]


def filled(image: Reals, used: Bools) -> Reals:
    """Return the image with each unused pixel given the mean of the used ones close by, or 0."""
    if used.all():
        return image
    image = np.where(used, image, 0)
    weights = smooth(used.astype(image.dtype), NEIGHBOURS) + 1e-9
    return np.where(used, image, smooth(image, NEIGHBOURS) / weights)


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
    offsets, window = _window(scale, REACH)

    def means(values: Reals, order: int) -> list[Reals]:
        """Return the window's sums of values times 1, x, (x²,) y, (xy, y²)."""
        kernels = [window * offsets**k for k in range(order + 1)]
        return [
            np.asarray(cv2.sepFilter2D(values, -1, across, down, borderType=cv2.BORDER_CONSTANT))
            for k, down in enumerate(kernels)
            for across in kernels[: order + 1 - k]
        ]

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
