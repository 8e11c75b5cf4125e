"""Each frame's gain and offset, from a straight line through its greys and the median frame's."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subpixel_ref.arguments import Bools, Floats
from subpixel_ref.fusion.consensus import Consensus
from subpixel_ref.fusion.robust import fading_weights, spread_of
from subpixel_ref.fusion.stack import Alignment, Stack

BLOCKS = 20  # along each side; the line is fitted to their means, which hold little aliasing
ALIASING = 0.01  # what they still hold, as a share of their contrast


class _Line(NamedTuple):
    x: float  # the line goes through (x, y)
    y: float
    slope: float
    variance: float  # of the slope


def match_exposures(frames: Floats, alignment: Alignment) -> Alignment:
    """Return the alignment with new gains and offsets: 1 and 0 for the first frame in use."""
    consensus = Consensus(Stack.of(frames, alignment))
    x, y, slopes, variances = np.transpose(
        [
            _fit_line(_block_means(consensus.median, valid), _block_means(frame, valid))
            for frame, valid in zip(consensus.frames, consensus.valid, strict=True)
        ]
    )
    y, slopes = alignment.gains * y + alignment.offsets, alignment.gains * slopes
    # If only the exposure changes, the ratio of brightness is the gain, and is far more precise than
    # the slope. So the slopes count only as far as they differ from it by more than their errors.
    bright = abs(x) > 0.2 * consensus.median.std() + 1e-9
    ratios = np.divide(y, x, out=np.ones_like(x), where=bright).clip(0.1, 10)
    scatter = np.maximum((slopes - ratios) ** 2 / variances, 1e-9)
    doubt = np.maximum(scatter / 4, np.median(scatter[~alignment.set_aside]))
    gains = ratios + (slopes - ratios) * (1 - 6 / doubt).clip(0)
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
    if x.size < 6:
        return _Line(0.0, 0.0, 1.0, 1.0)
    line = _Line(0.0, 0.0, 1.0, 1.0)
    spread = np.inf
    for _ in range(6):
        residuals = y - line.y - line.slope * (x - line.x)
        spread = min(spread, spread_of(residuals) + ALIASING * x.std())
        weights = fading_weights(residuals, 4 * spread) + 1e-12
        x_mean, y_mean = weights @ x / weights.sum(), weights @ y / weights.sum()
        lever = weights * (x - x_mean)
        leverage = lever @ x + spread**2
        slope = min(max((lever @ y + spread**2) / leverage, 0.1), 10)
        line = _Line(x_mean, y_mean, slope, spread**2 / leverage)
    return line
