"""Cut large arrays into pieces that stay in the processor's cache, so that time follows size."""

import ctypes
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

LARGE = 2**21  # pixels, from which the memory that a job has freed is worth giving back


def runs(stop: int, size: int, start: int = 0) -> Iterator[slice]:
    """Cut a range into runs of `size`, and a shorter one at the end."""
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def release_memory(pixels: int) -> None:
    """Give freed memory back to the system, between the steps of a job on so many pixels.

    The GNU C library keeps a heap for each thread, so what one step frees may be of no use to the
    next, and the process grows to half as much again as it holds.
    """
    if pixels >= LARGE and sys.platform == "linux":
        trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        if trim:
            trim(0)


class Span(NamedTuple):
    """One tile along one axis. It is solved with a border, which is then thrown away."""

    solved: slice
    kept: slice
    kept_within: slice  # the same pixels, counted from the start of `solved`


def spans(size: int, longest: int, border: int) -> Iterator[Span]:
    """Cut an axis into equal tiles that each keep at most `longest` pixels.

    >>> [(span.solved.start, span.kept.start, span.kept.stop) for span in spans(10, 4, border=1)]
    [(0, 0, 3), (2, 3, 6), (5, 6, 10)]
    """
    count = -(-size // longest)
    for start, stop in pairwise(k * size // count for k in range(count + 1)):
        first = max(start - border, 0)
        yield Span(
            slice(first, min(stop + border, size)),
            slice(start, stop),
            slice(start - first, stop - first),
        )
