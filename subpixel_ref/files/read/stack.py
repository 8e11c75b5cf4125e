"""What a file holds, in one form for every format, and the checks that all readers share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.curves import Curve
from subpixel_ref.files.read.layout import Viewing
from subpixel_ref.files.read.lazy import LazyArray, Samples
from subpixel_ref.files.read.units import Calibration


@dataclass(frozen=True)
class Stack:
    """An array of samples with a letter for each axis.

    Y and X are rows and columns. S runs over the samples of one pixel: grey, grey and alpha, RGB
    or RGBA. Any other letter, such as T, Z or C, runs over planes.
    """

    samples: Samples | LazyArray
    axes: str
    orientation: int = 1  # the TIFF and Exif code of the turn or flip that shows it upright
    calibration: Calibration | None = None  # as stored
    no_data: float | None = None  # the value that marks a missing pixel
    doubt: str | None = None  # why `axes` may be wrong, if the file leaves that open
    palette: Samples | None = None  # if the samples are indices, the pixel that each stands for
    as_light: Callable[[Samples], Samples] = np.asarray  # from stored pixels to those of S above
    curve: Curve | None = None  # the transfer curve that the file claims
    picture_rows: int | None = None  # those above an electron microscope's data bar
    grey_is_colour: bool = False  # whether the format stores grey as three equal colours
    #: If it is a video, the most by which its codec changes a repeated frame: rms, over white.
    repeat_change: float | None = None
    viewing: Viewing = field(default_factory=Viewing)
    notes: tuple[str, ...] = ()  # sentences on what the reader chose

    @property
    def sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.samples.shape, strict=True))


def check_size(shape: tuple[int, ...], axes: str, advice: str = "") -> None:
    """Refuse an array past the limits. Whatever decodes one calls this before it allocates."""
    rows, columns = shape[axes.index("Y")], shape[axes.index("X")]
    if rows * columns > limits.MAX_PIXELS:
        raise InputError(
            f"{rows:,} rows of {columns:,} pixels are past the limit of "
            f"{limits.MAX_PIXELS:,} pixels{advice}"
        )
    if (samples := math.prod(shape)) > limits.MAX_SAMPLES:
        raise InputError(
            f"{samples:,} values in all are past the limit of {limits.MAX_SAMPLES:,}{advice}"
        )


def check_real(dtype: np.dtype[Any] | None) -> None:
    if dtype is None or dtype.kind not in "biuf":
        raise InputError(f"the pixels must be real numbers, not {dtype}")


def mosaic_refusal(kind: str) -> InputError:
    return InputError(
        f"this is {kind}, whose pixels each hold one colour of a mosaic: "
        "develop it into a linear TIFF first"
    )
