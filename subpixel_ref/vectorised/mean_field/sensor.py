"""The sensor of `multiframe.sensor` on arrays.

The weights of NA (2) separate by axis, so frame i is `Y_i @ f @ X_i.T` for two banded matrices.
"""

import numpy as np
from scipy import sparse

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.errors import InvariantError
from subpixel_ref.multiframe.sensor import ROUNDING


def taps(shifts: Floats, scale: int, pad: int) -> tuple[Ints, Floats]:
    """Return `first` (P,) and `weights` (P, scale + 1) for P shifts along one axis.

    Pixel m of frame i gives `weights[i, j]` to fine pixel `m * scale + first[i] + j`. This must
    agree with `multiframe.sensor.overlap`. `pad` is in fine pixels, and at least 1.
    """
    start = shifts * scale + pad
    if not (pad >= 1 and abs(start - pad).max() <= pad + ROUNDING):
        place = f"shifts up to {abs(shifts).max()} at scale {scale} with pad {pad}"
        raise InvariantError("shift-within-padding", place)
    first = np.minimum(start.astype(np.intp), 2 * pad - 1)  # keeps the last tap on the image
    weights = np.full((len(shifts), scale + 1), 1 / scale)
    weights[:, -1] = (start - first) / scale
    weights[:, 0] -= weights[:, -1]
    return first, weights


def overlap_matrix(shifts: Floats, count: int, scale: int, pad: int) -> sparse.csr_array:
    """Return the one-axis matrices of P frames of `count` pixels, stacked one above another.

    The shape is (P * count, count * scale + 2 * pad), and row `i * count + m` is frame i's pixel m.

    >>> overlap_matrix(np.array([0.125]), count=2, scale=2, pad=1).toarray()
    array([[0.   , 0.375, 0.5  , 0.125, 0.   , 0.   ],
           [0.   , 0.   , 0.   , 0.375, 0.5  , 0.125]])
    """
    first, weights = taps(shifts, scale, pad)
    columns = (first[:, None] + scale * np.arange(count))[:, :, None] + np.arange(scale + 1)
    values = np.repeat(weights, count, axis=0)
    row_starts = np.arange(0, values.size + 1, scale + 1)
    shape = (len(values), count * scale + 2 * pad)
    return sparse.csr_array((values.ravel(), columns.ravel(), row_starts), shape=shape)


def observe(image: Floats, shifts: Floats, scale: int, pad: int) -> Floats:
    """Return the (P, rows, cols) frames of NA (1), as `multiframe.sensor.Sensor.observe` does."""
    rows, cols = ((side - 2 * pad) // scale for side in image.shape)
    return np.stack(
        [
            overlap_matrix(shift[:1], rows, scale, pad)
            @ image
            @ overlap_matrix(shift[1:], cols, scale, pad).T
            for shift in shifts
        ]
    )
