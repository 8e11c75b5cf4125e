"""Statistics of grey levels that a few wild pixels cannot pull."""

import math
from statistics import NormalDist

import numpy as np

from subpixel_ref.array_types import Floats, Reals

ROUNDING_SD = 1 / math.sqrt(12)  # of rounding to whole numbers


def weighted_median(values: Reals, weights: Reals) -> float:
    order = values.argsort()
    totals = weights[order].cumsum(dtype=float)
    return float(values[order[(totals / totals[-1]).searchsorted(0.5)]])


def robust_spread(residuals: Reals, share: float = 0.5) -> float:
    """Return the sd of Gaussian residuals from the smallest `share` of them: the rest may be wild.

    With the default, this is the scaled median absolute deviation about 0.
    """
    return float(np.quantile(abs(residuals), share)) / NormalDist().inv_cdf((1 + share) / 2)


def tukey_weights(residuals: Reals, limit: float) -> Floats:
    """Return Tukey's biweights, which fall from 1 to 0 as a residual nears the limit."""
    weights: Floats = (1 - (residuals / limit) ** 2).clip(0) ** 2
    return weights


def trimmed_sd(sizes: Reals, floor: float) -> float:
    """Return the root mean square of the sizes within four rough sds, each at least `floor`."""
    rough = max(robust_spread(sizes), floor)
    return math.sqrt(np.mean(sizes[sizes <= 4 * rough] ** 2))


def roughness(images: Reals) -> Reals:
    """Return second differences down and across. Slopes vanish, and white noise keeps its sd."""
    return np.diff(np.diff(images, 2, axis=-2), 2, axis=-1) / 6


def inner_range(values: Floats, most: int) -> tuple[float, float]:
    """Return the range without up to `most` hot and dead pixels, unless they are all there is."""
    few = min(values.size // 4096, most)
    low, high = np.partition(values.ravel(), (few, -1 - few))[[few, -1 - few]]
    return (float(low), float(high)) if low < high else (float(values.min()), float(values.max()))
