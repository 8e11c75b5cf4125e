"""Know the burst behind a result of version 0.1.0, by the first frame in its before-after.png."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.reading import read_plane

# This layout is that of 0.1.0, and must not follow later changes to the picture.
_SMALLEST_PANEL, _LARGEST_PANEL, _GAP, _CAPTION = 512, 1024, 8, 26
_SCALES = range(1, 17)
_GREY = (0.299, 0.587, 0.114)
_MOST_SIDE = 128  # of the pixels that are compared


def shows_one_of(picture: Path, frames: Floats) -> bool:
    """Whether the picture's left panel is one of the frames, down to its noise."""
    try:
        page = read_plane(picture).samples
    except InputError:
        return False
    full_rows, full_cols = frames.shape[1:3]
    for scale in _SCALES:
        rows, cols = (min(side, _LARGEST_PANEL // scale) for side in (full_rows, full_cols))
        zoom = scale * -(-_SMALLEST_PANEL // (scale * max(rows, cols)))
        width = 2 * max(cols * zoom, _SMALLEST_PANEL // 2) + _GAP
        if page.shape[:2] != (rows * zoom + _CAPTION, width):
            continue
        top, left = (full_rows - rows) // 2, (full_cols - cols) // 2
        step = -(-max(rows, cols) // _MOST_SIDE)
        panel = page[_CAPTION :: zoom * step, : cols * zoom : zoom * step].astype(np.float64)
        for frame in frames[:, top : top + rows : step, left : left + cols : step]:
            if any(_is_stretch_of(*pair) for pair in product(_views(panel, 255), _views(frame))):
                return True
    return False


def _views(image: Floats, white: float | None = None) -> Iterator[Floats]:
    """Yield what each method or --channel makes of an image. Grey is NaN where colours clip."""
    if image.ndim == 2:
        yield image
        return
    yield from np.moveaxis(image, -1, 0)
    is_clipped = np.isin(image, (0, white) if white else ()).any(axis=-1)
    yield np.where(is_clipped, np.nan, image @ _GREY)


def _is_stretch_of(panel: Floats, frame: Floats) -> bool:
    """Whether the panel's levels rise with the frame's, but for rounding."""
    shown, levels = panel[~np.isnan(panel)], frame[~np.isnan(panel)]
    if not shown.size or np.ptp(shown) <= 1 < len(np.unique(levels)):  # a blank fits anything
        return False
    ordered = shown[np.lexsort((-shown, levels))]
    return bool(np.all(np.maximum.accumulate(ordered) - ordered <= 1))
