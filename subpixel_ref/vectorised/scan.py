"""How a raster scan is run exactly on arrays.

A scan is a triangular system: a site's new value depends on its uniforms, on the new values of
earlier sites and on the old values of later ones. So decide all sites at once, as if none had
moved. Then decide again those that come after a site whose answer changed, and repeat. Each round
puts right at least the first wrong answer, so this ends, and at the one solution: the plain scan's.
The uniforms do not depend on the order of evaluation, and a few rounds usually suffice.
"""

import numpy as np

from subpixel_ref.array_types import Ints


def distinct(sites: Ints) -> Ints:
    """Return the values once each, in order. Marking them is several times faster than sorting."""
    if not len(sites):
        return sites
    low = sites.min()
    marks = np.zeros(sites.max() - low + 1, bool)
    marks[sites - low] = True
    found: Ints = low + marks.nonzero()[0]
    return found
