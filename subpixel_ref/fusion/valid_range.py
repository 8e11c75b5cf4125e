"""The grey levels that a burst's format can hold, within which the result must stay."""

import math
from typing import Any

import cv2
import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.cores import in_threads

SPILLS = 12  # carry the excess about two frame pixels


def valid_range(burst: Floats, dtype: np.dtype[Any]) -> tuple[float, float]:
    """Return the range of an 8- or 16-bit `dtype`, or else the usual range that holds the values.

    The data's own range will not do: a thin line is brighter than any frame shows it.

    >>> [valid_range(np.array(v), np.dtype(float)) for v in ([0, 0.5], [3, 200], [3, 200.5])]
    [(0, 1), (0, 255), (0, inf)]
    """
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    low, high = np.nanmin(burst), np.nanmax(burst)
    if low < 0:
        return -math.inf, math.inf
    if high <= 1:
        return 0, 1
    if high <= 255 and not any((frame > np.floor(frame)).any() for frame in burst):
        return 0, 255
    return 0, 65535 if high == 65535 else math.inf


def confine(image: Floats, low: float, high: float, scale: int) -> None:
    """Bring a (rows, cols, channels) image within the range.

    What is cut off spills to its neighbours, to keep flux.
    """

    def spill(channel: int) -> None:
        plane = np.ascontiguousarray(image[..., channel])
        for _ in range(SPILLS):
            if low <= plane.min() and plane.max() <= high:
                break
            kept = plane.clip(low, high)
            plane -= kept
            cv2.GaussianBlur(plane, (0, 0), scale / 2, plane, borderType=cv2.BORDER_REFLECT)
            plane += kept
        image[..., channel] = plane.clip(low, high, out=plane)

    in_threads(spill, range(image.shape[2]))
