"""Short names for the kinds of array."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]  # precise enough for any real image, and twice as quick
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
