"""How a raster scan is run exactly on arrays, and two tools for it.

A scan is a triangular system: a site's new value depends on its uniforms, on the new values of
earlier sites and on the old values of later ones. So decide all sites at once, as if none had
moved. Then decide again those that come after a site whose answer changed, and repeat. Each round
puts right at least the first wrong answer, so this ends, and at the one solution: the plain scan's.
The uniforms do not depend on the order of evaluation, and a few rounds usually suffice.
"""

from collections.abc import Iterator

import numpy as np

from subpixel_ref.arguments import Ints


def runs(stop: int, size: int, start: int = 0) -> Iterator[slice]:
    """Cut a range into runs. Short ones keep the arrays of a step in the processor's cache."""
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def distinct(sites: Ints) -> Ints:
    """Return the values once each, in order. Marking them is several times faster than sorting."""
    if not len(sites):
        return sites
    low = sites.min()
    marks = np.zeros(sites.max() - low + 1, bool)
    marks[sites - low] = True
    found: Ints = low + marks.nonzero()[0]
    return found
