"""The mean of a Gaussian cut to 0..WHITE, on arrays: `multiframe.means.truncated_mean`."""

import math

import numpy as np
from scipy.special import erfc

from subpixel_ref.array_types import Floats
from subpixel_ref.multiframe.energy import WHITE
from subpixel_ref.multiframe.means import DEEPEST_TAIL, NARROWEST_RANGE

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)
_NEGLIGIBLE = 40  # e⁻⁴⁰ of the peak density is below rounding


def truncated_means(level: Floats, curvature: Floats, pull: Floats) -> Floats:
    """Return the means over 0..WHITE of exp(2 pull x - curvature x²), where x = value - level."""
    # The exponent's slope at the middle of the range says which end is the nearer.
    tilt = pull + curvature * (level - WHITE / 2)
    root = np.sqrt(np.maximum(curvature, (NARROWEST_RANGE / WHITE) ** 2 / 4))
    middle, half_range = np.abs(tilt) / root, root * (WHITE / 2)
    a, b = middle - half_range, middle + half_range
    hard = None
    if a.max() >= DEEPEST_TAIL or half_range.min() <= NARROWEST_RANGE / 2:
        hard = (a >= DEEPEST_TAIL) | (half_range <= NARROWEST_RANGE / 2)
        a[hard], b[hard] = 0, 1
    mass = erfc(a)
    mass -= erfc(b)
    mass *= math.sqrt(math.pi)
    from_end = ((np.exp(-a * a) - np.exp(-b * b)) / mass - a) / root
    if hard is not None:
        slope = 2 * np.abs(tilt[hard]) - WHITE * curvature[hard]
        from_end[hard] = _by_quadrature(slope, curvature[hard])
    means: Floats = WHITE / 2 + np.copysign(WHITE / 2 - from_end, tilt)
    return means


def _by_quadrature(slope: Floats, curvature: Floats) -> Floats:
    """Return the means over 0..WHITE of exp(-slope x - curvature x²), where the slope dominates."""
    reach = _NEGLIGIBLE / np.maximum(slope, _NEGLIGIBLE / WHITE)
    x = np.outer(reach / 2, _NODES + 1)
    density = np.exp(-x * (slope[:, None] + curvature[:, None] * x))
    means: Floats = (density * x) @ _WEIGHTS / (density @ _WEIGHTS)
    return means
