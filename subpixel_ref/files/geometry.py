"""The forms in which exports and pictures take outlines.

Coordinates are (x, y) with y down, and pixel (r, c) covers [c, c+1] x [r, r+1].
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import shapely
import shapely.geometry

from subpixel_ref.arguments import Floats


class HasGeometry(Protocol):
    @property
    def __geo_interface__(self) -> Any: ...


#: A result, whose polygons are taken one by one, or one shapely polygon for each object.
Shapes = HasGeometry | Sequence[shapely.Geometry]


def as_shapes(shapes: Shapes) -> list[shapely.Geometry]:
    """Return one Polygon or MultiPolygon for each object."""
    if isinstance(shapes, Sequence | np.ndarray):
        return list(shapes)
    if hasattr(shapes, "objects"):
        return [found.polygon for found in shapes.objects]
    whole = shapely.geometry.shape(shapes.__geo_interface__)
    return [] if whole.is_empty else list(shapely.get_parts(whole))


def rings_of(shapes: Sequence[shapely.Geometry]) -> list[list[Floats]]:
    """Return each shape's closed rings as (n, 2) arrays, every outer ring before its holes."""
    rings: list[list[Floats]] = [[] for _ in shapes]
    parts, shape_of_part = shapely.get_parts(np.array(shapes, dtype=object), return_index=True)
    loops, part_of_loop = shapely.get_rings(parts, return_index=True)
    points = shapely.get_coordinates(loops)
    ends = np.cumsum(shapely.get_num_coordinates(loops)).tolist()
    for owner, start, end in zip(shape_of_part[part_of_loop], [0, *ends], ends, strict=False):
        rings[owner].append(points[start:end])
    return rings
