"""The survey's findings as sentences."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from subpixel_ref.array_types import Bools, Ints
from subpixel_ref.fusion.register.findings import Findings
from subpixel_ref.fusion.result import NOTABLE_SHARE

SAME_PLACE = 0.05  # pixels


def describe(found: Findings, source: Ints, reference: int, *, averaged: bool) -> Iterator[str]:
    """Yield what the user should know. Frame i of the burst is frame `source[i]` of `found`."""
    in_use, on_grid = found.in_use, found.compared.any(axis=(1, 2))
    repeats = np.ones(len(source), bool)
    repeats[np.unique(source, return_index=True)[1]] = False
    for frames, reason in (
        (~found.matched, "no detail in common with the rest"),
        (found.matched & ~on_grid, "outside the reference frame's view"),
        (on_grid & ~in_use, "too unlike the rest (covered, blurred or noisy)"),
    ):
        if frames.any():
            yield f"Set aside {_named(frames[source])}: {reason}."
    if repeats.any():
        yield f"Counted {_named(repeats)} with earlier frames that are exactly the same."
    partly = in_use & (((found.verdict.trust == 0) & found.valid).mean(axis=(1, 2)) > NOTABLE_SHARE)
    if partly.any():
        yield f"Ignored parts of {_named(partly[source])} that disagree with the rest."
    if blind := found.faults.blind.sum():
        yield f"Left out what stays fixed as the scene moves: {blind} of the sensor's pixels."
    if found.reference != source[reference]:
        yield f"The image is on the grid of frame {np.argmax(source == found.reference)}."
    places = (np.stack(motion.places(found.shape)) for motion in compress(found.motions, in_use))
    if in_use.sum() == 1:
        yield "The image is enlarged from a single frame, so it holds no new detail."
    elif averaged:
        yield "No model of the camera fits the frames, so they are only aligned and averaged."
    elif all(abs(at % 1 - 0.5).max() < SAME_PLACE for at in places):
        yield "The frames are not shifted by fractions of a pixel, so they add little new detail."
    elif found.noise.is_rough:
        yield (
            "The frames disagree on fine detail, as under compression or turbulence, so the image "
            "is little sharper than their aligned average."
        )


def _named(frames: Bools) -> str:
    """Return the frames' numbers in words.

    >>> _named(np.array([1, 0, 1, 1, 1, 0, 1, 1], bool))
    'frames 0, 2-4, 6, 7'
    """
    numbers = np.flatnonzero(frames)
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    parts = (f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(parts)}"
