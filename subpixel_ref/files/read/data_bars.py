"""Find the bar of text that a scanning electron microscope puts at the foot of its picture."""

import numpy as np
from tifffile import TiffFile

from subpixel_ref import limits
from subpixel_ref.files.read.lazy import Samples, whole
from subpixel_ref.files.read.stack import Stack

_LOWEST_PART = 4  # a bar lies in the lowest quarter; Zeiss's usual one takes an eleventh
_RULED = 0.9  # the share of a row that a ruled line covers, since the box stops short of the sides


def picture_rows(tiff: TiffFile, stack: Stack) -> int | None:
    """Return how many rows lie above the data bar, or None if there is none."""
    rows, columns = stack.sizes["Y"], stack.sizes["X"]
    if tiff.is_fei:
        scanned = (tiff.fei_metadata or {}).get("Image", {}).get("ResolutionY")
        return scanned if isinstance(scanned, int) and 0 < scanned < rows else None
    if not tiff.is_sem or rows * columns > limits.MAX_PIXELS:
        return None
    # Zeiss draws its bar over the picture, and does not say where.
    top, first_plane = rows - rows // _LOWEST_PART, whole((1,) * len(stack.axes))
    parts = {"Y": slice(top - 1, rows), "X": slice(0, columns)}
    box = tuple(parts.get(axis, one) for axis, one in zip(stack.axes, first_plane, strict=True))
    start = _top_of_box(stack.samples[box].reshape(-1, columns))
    return None if start is None else top - 1 + start


def _top_of_box(picture: Samples) -> int | None:
    """Return the first row of a ruled line that has a flat row of another level under it."""
    levels = np.sort(picture, axis=1)[:, picture.shape[1] // 2]
    is_flat = (picture == levels[:, None]).mean(axis=1) >= _RULED
    borders = np.flatnonzero(is_flat[:-1] & is_flat[1:] & (levels[:-1] != levels[1:]))
    if not len(borders):
        return None
    is_other = ~is_flat[: borders[0]] | (levels[: borders[0]] != levels[borders[0]])
    return int(np.flatnonzero(is_other)[-1] + 1 if is_other.any() else borders[0])
