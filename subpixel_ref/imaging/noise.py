"""The noise that is new at every pixel, from an image alone."""

import numpy as np

from subpixel_ref.array_types import Reals
from subpixel_ref.imaging.robust import robust_spread, roughness, trimmed_sd

MOST_SAMPLES = 50_000  # give a standard deviation to a third of a percent
FEW_SAMPLES = 200


def robust_sd(values: Reals) -> float:
    """Return the spread about 0, ignoring outliers, even if most values are rounded to 0."""
    sizes = np.abs(values[:: 1 + len(values) // MOST_SAMPLES * 2])
    return trimmed_sd(sizes, floor=0.5 * float(np.quantile(sizes, 0.8))) if len(sizes) else 0.0


def pixel_noise(record: Reals) -> float:
    """Return the noise in a record that is NaN where unused.

    In a tiny record edges may dominate its roughness, but then most pixels have one value.
    """
    rough = roughness(record)
    rough, values = rough[~np.isnan(rough)], record[~np.isnan(record)]
    if len(rough) < FEW_SAMPLES:
        spread = robust_spread(values - np.median(values))
        return min(spread, robust_sd(rough)) if len(rough) > 10 else spread
    return robust_sd(rough)
