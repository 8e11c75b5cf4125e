"""The survey's findings as sentences."""

from collections.abc import Iterator

import numpy as np

from subpixel_ref.array_types import Bools, Ints
from subpixel_ref.fusion.register.survey import Survey
from subpixel_ref.fusion.result import NOTABLE_SHARE


def describe(survey: Survey, source: Ints) -> Iterator[str]:
    """Yield what the user should know. Frame i of the burst is frame `source[i]` of the survey."""
    alignment = survey.alignment
    unlike = alignment.set_aside & ~survey.unmatched & ~survey.distorted
    repeats = np.ones(len(source), bool)
    repeats[np.unique(source, return_index=True)[1]] = False
    for frames, reason in (
        (survey.unmatched[source], "no detail in common with the rest"),
        (survey.distorted[source], "the motion is not a plain shift (rotation, zoom or warping)"),
        (unlike[source], "too unlike the rest (covered, blurred or noisy)"),
    ):
        if frames.any():
            yield f"Set aside {_named(frames)}: {reason}."
    if repeats.any():
        yield f"Counted {_named(repeats)} with earlier frames that are exactly the same."
    partly = ~alignment.set_aside & (alignment.ignored.mean(axis=(1, 2)) > NOTABLE_SHARE)
    if partly.any():
        yield f"Ignored parts of {_named(partly[source])} that disagree with the rest."
    if survey.unmatched[0]:
        yield f"The image is on the grid of frame {np.argmin(survey.unmatched[source])}."
    shifts = alignment.shifts[~alignment.set_aside]
    if len(shifts) == 1:
        yield "The image is enlarged from a single frame, so it holds no new detail."
    elif abs(shifts - shifts[0] - np.rint(shifts - shifts[0])).max() < 0.05:
        yield "The frames are not shifted by fractions of a pixel, so they add little new detail."


def _named(frames: Bools) -> str:
    """Return the frames' numbers in words.

    >>> _named(np.array([1, 0, 1, 1, 1, 0, 1, 1], bool))
    'frames 0, 2-4, 6, 7'
    """
    numbers = np.flatnonzero(frames)
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    parts = (f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(parts)}"
