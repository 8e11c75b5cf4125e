"""Each frame's gain and offset, from a straight line through its greys and those expected."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.fusion.stack import Alignment
from subpixel_ref.imaging.robust import robust_spread, tukey_weights

BLOCKS = 20  # along each side; the line is fitted to their means, which hold little aliasing
LEAST_SPREAD = 0.01  # of those means about the line, as a share of their contrast


class _Line(NamedTuple):
    x: float  # the line goes through (x, y)
    y: float
    slope: float
    variance: float  # of the slope


def match_exposures(
    alignment: Alignment, observed: Floats, expected: Floats, valid: Bools, *, aliasing: float
) -> Alignment:
    """Return the alignment with new gains and offsets: 1 and 0 for the first frame in use.

    `observed` holds the frames of the alignment's stack, and `expected` what they should show.
    `aliasing` is the error that it may leave in a slope.
    """
    lines = [
        _fit_line(_block_means(x, where), _block_means(y, where))
        for x, y, where in zip(*np.broadcast_arrays(expected, observed, valid), strict=True)
    ]
    x, y, slopes, variances = np.transpose(lines)
    y, slopes = alignment.gains * y + alignment.offsets, alignment.gains * slopes
    # If only the exposure changes, the ratio of brightness is the gain, and is far more precise
    # than the slope. So slopes count only if they differ from it by well over their errors: in
    # most frames, or in one frame by twice as much.
    bright = abs(x) > 0.2 * expected.std() + 1e-9
    ratios = np.divide(y, x, out=np.ones_like(x), where=bright).clip(0.1, 10)
    scatter = np.maximum((slopes - ratios) ** 2 / (variances + aliasing**2), 1e-9)
    evidence = np.maximum(scatter / 2**2, np.median(scatter[~alignment.set_aside]))
    gains = ratios + (slopes - ratios) * (1 - 6 / evidence).clip(0)
    offsets = y - gains * x
    first = np.argmin(alignment.set_aside)
    gains /= gains[first]
    return replace(alignment, gains=gains, offsets=offsets - gains * offsets[first])


def _block_means(plane: Floats, valid: Bools) -> Floats:
    sums = np.stack([plane * valid, valid])
    for axis, size in enumerate(plane.shape, start=1):
        sums = np.add.reduceat(sums, np.arange(0, size, max(size // BLOCKS, 2)), axis=axis)
    total, count = sums[:, sums[1] > sums[1].max() / 2]
    means: Floats = total / count
    return means


def _fit_line(x: Floats, y: Floats) -> _Line:
    """Return a fit that outliers cannot pull. With too few points, exposures count as equal."""
    line = _Line(0.0, 0.0, 1.0, 1.0)
    if x.size < 6:
        return line
    spread = np.inf
    for _ in range(6):
        residuals = y - line.y - line.slope * (x - line.x)
        spread = min(spread, robust_spread(residuals, 1 / 6) + 1e-6 + LEAST_SPREAD * x.std())
        weights = tukey_weights(residuals, 4 * spread) + 1e-12
        x_mean, y_mean = weights @ x / weights.sum(), weights @ y / weights.sum()
        lever = weights * (x - x_mean)
        leverage = lever @ x + spread**2
        slope = min(max((lever @ y + spread**2) / leverage, 0.1), 10)
        line = _Line(x_mean, y_mean, slope, spread**2 / leverage)
    return line
