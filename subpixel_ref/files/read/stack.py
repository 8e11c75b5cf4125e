"""What a file holds, in one form for every format, and the checks that all decoders share."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subpixel_ref import limits
from subpixel_ref.errors import InputError

MAX_PLANES = 100_000  # in one file

Samples = NDArray[Any]


@dataclass(frozen=True)
class Stack:
    """An array of samples with a letter for each axis.

    Y and X are rows and columns. S runs over the samples of one pixel: grey, grey and alpha, RGB
    or RGBA. Any other letter, such as T, Z or C, runs over planes.
    """

    samples: Samples
    axes: str
    orientation: int = 1  # the TIFF and Exif code of the turn or flip that shows it upright
    pixel_size: tuple[float, float] | None = None  # (height, width) as stored
    unit: str | None = None
    no_data: float | None = None  # the value that marks a missing pixel
    doubt: str | None = None  # why `axes` may be wrong, if the file leaves that open
    # The numbers behind a palette's colours or a boolean array's black and white, with one S.
    codes: Samples | None = None


def check_size(shape: tuple[int, ...], axes: str) -> None:
    """Refuse an array past the limits. Decoders call this on the header, before they allocate."""
    rows, columns = shape[axes.index("Y")], shape[axes.index("X")]
    samples = math.prod(shape)
    if samples == 0:
        raise InputError(f"the image is empty: its shape is {shape}")
    if rows * columns > limits.MAX_PIXELS:
        raise InputError(
            f"{rows:,} rows of {columns:,} pixels are past the limit of "
            f"{limits.MAX_PIXELS:,} pixels"
        )
    check_sample_count(samples)
    planes = math.prod(n for n, axis in zip(shape, axes, strict=True) if axis not in "YXS")
    if planes > MAX_PLANES:
        raise InputError(f"{planes:,} planes are past the limit of {MAX_PLANES:,}")


def check_sample_count(samples: int) -> None:
    if samples > limits.MAX_SAMPLES:
        raise InputError(f"{samples:,} values in all are past the limit of {limits.MAX_SAMPLES:,}")


def check_real(dtype: np.dtype[Any] | None) -> None:
    if dtype is None or dtype.kind not in "biuf":
        raise InputError(f"the pixels must be real numbers, not {dtype}")
