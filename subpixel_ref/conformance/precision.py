"""How precisely a program printed its numbers, as the numbers themselves show."""

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref.array_types import Floats

DECIMALS = range(2, 10)  # fewer may be chance, as in 0.5; more lose nothing that is checked
SIGNIFICANT_DIGITS = range(5, 10)  # C's %g prints 6, and MATLAB's csvwrite 5
_WHOLE = 1e-5  # far above the rounding of a double below 1e10, and seldom met by chance


def rounding_error(values: ArrayLike) -> float:
    """Return half a unit in the last place that was printed, or 0 if the values are in full.

    >>> [rounding_error(v) for v in ([0.123456, 0.5], [123457.0], [1.5], [1 / 3])]
    [5e-07, 0.5, 0.005, 0.0]
    """
    if not np.size(values):
        return 0.0
    sizes = np.abs(np.ravel(values), dtype=float)
    sizes = sizes[sizes > 1e-300]
    powers = np.floor(np.log10(sizes))
    units = [10.0**-places for places in DECIMALS if _are_whole(sizes, 10.0**-places)]
    units += [
        10.0 ** (powers.max(initial=-9) + 1 - digits)
        for digits in SIGNIFICANT_DIGITS
        if _are_whole(sizes, 10.0 ** (powers + 1 - digits))
    ]
    return float(max(units, default=0)) / 2


def _are_whole(sizes: Floats, unit: Floats | float) -> bool:
    counts = np.minimum(sizes, 1e200) / unit
    return bool((abs(counts - counts.round()) < _WHOLE).all())
