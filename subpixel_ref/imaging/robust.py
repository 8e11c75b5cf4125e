"""Statistics of grey levels that a few wild pixels cannot pull."""

import math
from statistics import NormalDist

import numpy as np

from subpixel_ref.array_types import Floats

QUARTILE = NormalDist().inv_cdf(0.75)  # the median size of Gaussian noise of sd 1
ROUNDING_SD = 1 / math.sqrt(12)  # of rounding to whole numbers


def weighted_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def median_sd(sizes: Floats) -> float:
    """Return the sd of Gaussian noise whose absolute values have the same median as these."""
    return float(np.median(sizes)) / QUARTILE


def trimmed_sd(sizes: Floats, floor: float) -> float:
    """Return the root mean square of the sizes within four rough sds, each at least `floor`."""
    rough = max(median_sd(sizes), floor)
    return math.sqrt(np.mean(sizes[sizes <= 4 * rough] ** 2))


def roughness(images: Floats) -> Floats:
    """Return second differences down and across. Slopes vanish, and white noise keeps its sd."""
    return np.diff(np.diff(images, 2, axis=-2), 2, axis=-1) / 6


def inner_range(values: Floats, most: int) -> tuple[float, float]:
    """Return the range without up to `most` hot and dead pixels, unless they are all there is."""
    few = min(values.size // 4096, most)
    low, high = np.partition(values.ravel(), (few, -1 - few))[[few, -1 - few]]
    return (float(low), float(high)) if low < high else (float(values.min()), float(values.max()))
