"""Tell a palette that only shows data in false colour from one that holds a picture's colours."""

import numpy as np

from subpixel_ref.files.read.lazy import Samples

_LEAST_ENTRIES = 16
_FULL = 250  # entries; programs keep a few of the 256 for themselves
#: These three pass all of matplotlib's continuous maps but gist_stern, flag and prism, and no
#: palette that Pillow's quantisers made of a photograph or a micrograph.
_ROUNDING = 2  # 8-bit levels, the most by which rounding makes two equal steps differ
_STRAIGHT = 0.75  # the share of a map's entries at which it hardly bends
_JUMP = 8  # its longest step, in usual steps


def is_colour_map(palette: Samples) -> bool:
    """Whether the colours follow a smooth path, along which the indices are the data."""
    if palette.shape[1] < 3:
        return False
    colours = palette[:, :3] * (255 / np.iinfo(palette.dtype).max)
    # Formats pad a short palette with one colour. The end entries may mark clipped pixels.
    padding = int(np.argmax((colours[::-1] != colours[-1]).any(axis=1)))
    colours = colours[1 : len(colours) - max(padding, 1)]
    if len(colours) < _LEAST_ENTRIES - 2:
        return False
    # A list of the levels in use has gaps, so one hue is a map only if all its levels are there.
    # Greys that all differ are such a list, or else give the indices anyway.
    off_line = np.linalg.svd(colours - colours.mean(axis=0), compute_uv=False)[1]
    if off_line < np.sqrt(len(colours)) and len(colours) < _FULL:
        return False
    if (colours == colours[:, :1]).all() and len(np.unique(colours)) == len(colours):
        return False
    steps = np.diff(colours, axis=0)
    lengths, bends = np.abs(steps).max(axis=1), np.abs(np.diff(steps, axis=0)).max(axis=1)
    usual = np.quantile(lengths, _STRAIGHT)
    is_smooth = (bends <= _ROUNDING + usual / 4).mean() >= _STRAIGHT
    return bool(is_smooth and lengths.max() <= _JUMP * max(usual, _ROUNDING))
