"""Where to cut a mask that has soft edges."""

import numpy as np

from subpixel_ref.files.read.lazy import Samples

_TOP_QUANTILE = 0.9  # of the bright pixels, which leaves out JPEG's overshoot
_FLAT_TOP = 0.85  # a mask's typical bright pixel reaches this share of the top


def half_height(brightness: Samples) -> float | None:
    """Return half the level of the bright part, or None if that part is not flat."""
    bright = brightness[brightness > brightness.max() / 2].astype(np.float64)
    if not bright.size:
        return None
    typical, top = np.quantile(bright, [0.5, _TOP_QUANTILE])
    return float(top / 2) if typical >= _FLAT_TOP * top else None
