"""Cut large arrays into pieces that stay in the processor's cache, so that time follows size."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple


def runs(stop: int, size: int, start: int = 0) -> Iterator[slice]:
    """Cut a range into runs of `size`, and a shorter one at the end."""
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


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
            slice(first, stop + border), slice(start, stop), slice(start - first, stop - first)
        )
