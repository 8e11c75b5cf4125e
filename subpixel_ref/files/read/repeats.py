"""Leave out the frames that a video repeats to fill its frame rate."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from subpixel_ref.files.read.planes import Plane

_SLIGHT = 0.25  # of the largest change nearby; found as `video._REPEAT_CHANGE` was
_NEARBY = 4  # frames each way, which covers 6 frames a second shown at 30


def without_repeats(frames: list[Plane], most_change: float) -> list[Plane]:
    """Return the frames that are news, with a note on the first if any was left out."""
    changes = [_change(*pair) for pair in pairwise(frames)]
    kept = frames[:1]
    for n, change in enumerate(changes):
        largest = max(changes[max(n - _NEARBY, 0) : n + _NEARBY + 1])
        if change > min(most_change, _SLIGHT * largest):
            kept.append(frames[n + 1])
    if len(kept) < len(frames):
        note = (
            f"Of the {len(frames)} frames from {frames[0].path.name}, {len(frames) - len(kept)} "
            "repeated the frame before, and were left out."
        )
        kept[0] = replace(kept[0], notes=(*kept[0].notes, note))
    return kept


def _change(first: Plane, second: Plane) -> float:
    difference = np.subtract(*(np.atleast_3d(p.samples) for p in (first, second)), dtype=np.float32)
    return float(np.sqrt(np.mean(difference**2)) / np.iinfo(first.dtype).max)
