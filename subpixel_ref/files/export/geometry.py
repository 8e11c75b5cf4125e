"""The forms in which exports and pictures take outlines.

Coordinates are (x, y) with y down, and pixel (r, c) covers [c, c+1] x [r, r+1].
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import numpy as np
import shapely
import shapely.geometry

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.files.read.crop import Place
from subpixel_ref.measurement.result import Measurement
from subpixel_ref.reference.rerouting import Rerouting
from subpixel_ref.reference.results import Restoration

Outlined: TypeAlias = Measurement | Restoration | Rerouting


class HasGeometry(Protocol):
    @property
    def __geo_interface__(self) -> Any: ...


#: A result, whose polygons are taken one by one, or one shapely polygon for each object.
Shapes = HasGeometry | Sequence[shapely.Geometry]


def as_shapes(shapes: Shapes) -> list[shapely.Geometry]:
    """Return one Polygon or MultiPolygon for each object."""
    if isinstance(shapes, Sequence | np.ndarray):
        return list(shapes)
    if isinstance(shapes, Measurement):
        return [found.polygon for found in shapes.objects]
    whole = shapely.geometry.shape(shapes.__geo_interface__)
    return [] if whole.is_empty else list(shapely.get_parts(whole))


def moved(shapes: Shapes, move: Callable[[Floats], Floats]) -> Shapes:
    """Return the outlines and centrelines with their (n, 2) points passed through `move`."""
    polygons = shapely.transform(np.array(as_shapes(shapes), object), move)
    if not isinstance(shapes, Measurement):
        return list(polygons)
    lines = shapely.transform(np.array([o.centreline for o in shapes.objects], object), move)
    objects = zip(shapes.objects, polygons, lines, strict=True)
    return replace(
        shapes, objects=tuple(replace(o, polygon=p, centreline=c) for o, p, c in objects)
    )


def shapes_in_whole(shapes: Shapes, place: Place | None) -> Shapes:
    """Return what was found in a crop, in the whole image's coordinates but for its `record`."""
    if place is None:
        return shapes
    whole = moved(shapes, lambda points: points + place.crop[:2])
    if not isinstance(whole, Measurement):
        return whole
    x, y = place.crop.x * whole.pixel_size[1], place.crop.y * whole.pixel_size[0]
    objects = (replace(o, centroid=(o.centroid[0] + x, o.centroid[1] + y)) for o in whole.objects)
    offsets = {"start_x": x, "end_x": x, "start_y": y, "end_y": y}
    ends = {name: whole.branches[name] + offsets[name] for name in offsets & whole.branches.keys()}
    return replace(whole, objects=tuple(objects), branches=whole.branches | ends)


def numbers_of(shapes: Shapes) -> list[int]:
    """Return each object's own number, or else 1, 2, 3..."""
    if isinstance(shapes, Measurement):
        return [found.number for found in shapes.objects]
    return list(range(1, len(as_shapes(shapes)) + 1))


def centrelines_of(shapes: Shapes) -> dict[int, list[Floats]]:
    """Return the branches of each long object's centreline as (n, 2) arrays, by its number."""
    objects = shapes.objects if isinstance(shapes, Measurement) else ()
    return {
        found.number: list(map(shapely.get_coordinates, shapely.get_parts(found.centreline)))
        for found in objects
        if found.is_long
    }


def ring_points(shapes: Sequence[shapely.Geometry]) -> tuple[Floats, Ints, Ints]:
    """Return the points of all the closed rings, the ring of each point, and each ring's shape."""
    parts, shape_of_part = shapely.get_parts(np.array(shapes, dtype=object), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring_of_point = shapely.get_coordinates(rings, return_index=True)
    return points, ring_of_point, shape_of_part[part_of_ring]


def rings_of(shapes: Sequence[shapely.Geometry]) -> list[list[Floats]]:
    """Return each shape's closed rings as (n, 2) arrays, every outer ring before its holes."""
    points, ring_of_point, shape_of_ring = ring_points(shapes)
    starts = np.searchsorted(ring_of_point, np.arange(len(shape_of_ring) + 1)).tolist()
    rings: list[list[Floats]] = [[] for _ in shapes]
    for n, owner in enumerate(shape_of_ring.tolist()):
        rings[owner].append(points[starts[n] : starts[n + 1]])
    return rings
