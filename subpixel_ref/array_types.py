"""Short names for the kinds of array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]  # precise enough for any real image, and twice as quick
Reals = NDArray[np.floating[Any]]  # either
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
