"""The size and shape of polygons, in physical units."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.measurement.fit.outlines import Polygons


def sizes(
    polygons: Polygons, cut_edges: Polygons, pixel_size: tuple[float, float]
) -> dict[str, NDArray[Any]]:
    """Return the geometric columns of `MeasuredObject`.

    `cut_edges` holds, for each polygon, the part of its outline that lies on the frame.
    """

    def in_units(points: Floats) -> Floats:
        return points * pixel_size[::-1]

    polygons = shapely.transform(shapely.orient_polygons(polygons), in_units)
    area, outline = shapely.area(polygons), shapely.length(polygons)
    cut = shapely.length(shapely.transform(cut_edges, in_units))
    parts, whole = shapely.get_parts(polygons, return_index=True)
    holes = np.bincount(whole, shapely.get_num_interior_rings(parts), len(polygons)).astype(int)
    centroid = shapely.get_coordinates(shapely.centroid(polygons))
    xx, xy, yy = _second_moments(polygons, centroid) / area
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    width = _ribbon_width(area, outline, holes - np.bincount(whole, minlength=len(area)) + 1)
    return {
        "area": area,
        "perimeter": np.maximum(outline - cut, 0),
        "centroid": centroid,
        "equivalent_diameter": 2 * np.sqrt(area / np.pi),
        "major_diameter": 4 * np.sqrt(mean + spread),
        "minor_diameter": 4 * np.sqrt(np.maximum(mean - spread, 0)),
        "angle": np.round(np.degrees(np.arctan2(-2 * xy, xx - yy)) / 2, 9) % 180,  # y points down
        "circularity": 4 * np.pi * area / outline**2,
        "length": area / width,
        "mean_width": width,
        "holes": holes,
        "touches_frame": cut > 0,
    }


def _second_moments(polygons: Polygons, centroid: Floats) -> Floats:
    """Return the integrals of x², xy and y² about each centroid, by Green's theorem."""
    parts, whole = shapely.get_parts(polygons, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    owner = whole[part]
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = (points - centroid[owner[ring]]).T
    x0, y0, x1, y1 = x[:-1], y[:-1], x[1:], y[1:]
    cross = (x0 * y1 - x1 * y0) * (ring[:-1] == ring[1:])
    terms = (
        (x0 * x0 + x0 * x1 + x1 * x1) / 12,
        (2 * x0 * y0 + x0 * y1 + x1 * y0 + 2 * x1 * y1) / 24,
        (y0 * y0 + y0 * y1 + y1 * y1) / 12,
    )
    return np.array([np.bincount(owner[ring[:-1]], cross * t, len(polygons)) for t in terms])


def _ribbon_width(area: Floats, outline: Floats, holes: Ints) -> Floats:
    """Solve area = length × width and outline = 2 length + 2 width (1 - holes) for the width.

    A shape more compact than a square has no solution, and gets the square's.
    """
    root = np.sqrt(np.maximum(outline**2 - 16 * area * (1 - holes), 0))
    return np.minimum(4 * area / (outline + root), np.sqrt(area))
