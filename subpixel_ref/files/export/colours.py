"""The colours in which objects are drawn, so that neighbours differ and doubtful ones stand out."""

import numpy as np
import shapely
from scipy import sparse

from subpixel_ref.array_types import Ints
from subpixel_ref.files.export.geometry import Shapes, as_shapes
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.result import Measurement

#: They are light enough to show on black, and far from the red that marks a doubtful object.
COLOURS = ("#22b8ff", "#ffb000", "#2fd980", "#c58cff", "#e0e83a", "#35e8e0", "#ff2a2a")
DOUBTFUL = len(COLOURS) - 1
CENTRELINE, NUMBER, MISSING = "#ff2fd0", "#ffffff", "#27406b"
DRAWS = "#ff4f1e"  # from the posterior
TINT = 0.25  # the share of an object's colour in its pixels
NEAR = 3.0  # px, within which objects are neighbours


def colours_of(shapes: Shapes) -> Ints:
    """Return each object's index in `COLOURS`. Each clump of neighbours starts at the next."""
    polygons = np.array(as_shapes(shapes), object)
    boxes = shapely.box(*(shapely.bounds(polygons) + NEAR * np.array([-1, -1, 1, 1])).T)
    shapely.prepare(polygons)
    own, other = shapely.STRtree(boxes).query(polygons, "intersects")
    count, apart = len(polygons), own != other
    graph = sparse.coo_array((apart, (own, other)), (count, count))
    _, clumps = sparse.csgraph.connected_components(graph, directed=False)
    colours = (clumps + colouring(own[apart], other[apart], count)) % DOUBTFUL
    doubtful = [o.doubtful for o in shapes.objects] if isinstance(shapes, Measurement) else False
    return np.where(doubtful, DOUBTFUL, colours).astype(np.intp)


def names_of(result: Measurement) -> list[str]:
    return [f"{found.number}{'?' * found.doubtful}" for found in result.objects]
