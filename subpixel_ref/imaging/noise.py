"""The noise that is new at every pixel, from an image alone."""

import numpy as np

from subpixel_ref.array_types import Reals
from subpixel_ref.imaging.robust import robust_spread, roughness, trimmed_sd

MOST_SAMPLES = 50_000  # give a standard deviation to a third of a percent
FEW_SAMPLES, MOST_PIXELS = 200, 2**21


def robust_sd(values: Reals) -> float:
    """Return the spread about 0, ignoring outliers, even if most values are rounded to 0."""
    sizes = np.abs(values[:: 1 + len(values) // MOST_SAMPLES * 2])
    return trimmed_sd(sizes, floor=0.5 * float(np.quantile(sizes, 0.8))) if len(sizes) else 0.0


def pixel_noise(record: Reals) -> float:
    """Return the noise in a record that is NaN where unused.

    In a tiny record edges may dominate its roughness, but then most pixels have one value.
    """
    if record.size > MOST_PIXELS:  # some bands of three rows are enough, if they are in use
        firsts = np.arange(0, len(record) - 2, 3 * (record.size // MOST_PIXELS))
        rough = roughness(record[firsts[:, None] + np.arange(3)])
        if len(rough := rough[~np.isnan(rough)]) >= MOST_SAMPLES:
            return robust_sd(rough)
    rough = roughness(record)
    rough = rough[~np.isnan(rough)]
    if len(rough) < FEW_SAMPLES:
        values = record[~np.isnan(record)]
        spread = robust_spread(values - np.median(values))
        return min(spread, robust_sd(rough)) if len(rough) > 10 else spread
    return robust_sd(rough)
