"""The forms in which exports and pictures take outlines.

Coordinates are (x, y) with y down, and pixel (r, c) covers [c, c+1] x [r, r+1].
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import numpy as np
import shapely
import shapely.geometry
from shapely.affinity import translate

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


def shapes_in_whole(shapes: Shapes, place: Place | None) -> Shapes:
    """Return the outlines found in a crop, in the coordinates of the whole image."""
    if isinstance(shapes, Measurement):
        return measurement_in_whole(shapes, place)
    return [translate(shape, *place.crop[:2]) for shape in as_shapes(shapes)] if place else shapes


def measurement_in_whole(result: Measurement, place: Place | None) -> Measurement:
    """Return the same for a measurement, whose `record` is still the crop."""
    if place is None:
        return result
    (x, y), (height, width) = place.crop[:2], result.pixel_size
    objects = (
        replace(
            found,
            polygon=translate(found.polygon, x, y),
            centreline=translate(found.centreline, x, y),
            centroid=(found.centroid[0] + x * width, found.centroid[1] + y * height),
        )
        for found in result.objects
    )
    offsets = {"start_x": x * width, "end_x": x * width, "start_y": y * height, "end_y": y * height}
    moved = {
        name: result.branches[name] + offsets[name] for name in offsets & result.branches.keys()
    }
    return replace(result, objects=tuple(objects), branches=result.branches | moved)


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
