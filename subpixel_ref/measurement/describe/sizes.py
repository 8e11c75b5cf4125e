"""The size and shape of polygons."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.outlines import Polygons


def sizes(polygons: Polygons, cuts: Polygons) -> dict[str, NDArray[Any]]:
    """Return the columns of `MeasuredObject` that come straight from the outlines.

    `cuts` holds, for each polygon, the part of its outline that lies on the frame.
    """
    polygons = shapely.orient_polygons(polygons)
    area, outline, cut = shapely.area(polygons), shapely.length(polygons), shapely.length(cuts)
    hulls = shapely.orient_polygons(shapely.convex_hull(polygons))
    parts, whole = shapely.get_parts(polygons, return_index=True)
    holes = np.bincount(whole, shapely.get_num_interior_rings(parts), len(polygons)).astype(int)
    centroid = shapely.get_coordinates(shapely.centroid(polygons))
    xx, xy, yy = _second_moments(polygons, centroid) / area
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    feret_max, feret_min = _feret_diameters(hulls)
    return {
        "area": area,
        "perimeter": np.maximum(outline - cut, 0),
        "centroid": centroid,
        "equivalent_diameter": 2 * np.sqrt(area / np.pi),
        "major_diameter": 4 * np.sqrt(mean + spread),
        "minor_diameter": 4 * np.sqrt(np.maximum(mean - spread, 0)),
        "angle": np.round(np.degrees(np.arctan2(-2 * xy, xx - yy)) / 2, 9) % 180,  # y points down
        "circularity": 4 * np.pi * area / outline**2,
        "feret_max": feret_max,
        "feret_min": feret_min,
        "solidity": np.minimum(area / shapely.area(hulls), 1),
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


def _feret_diameters(hulls: Polygons) -> tuple[Floats, Floats]:
    """Return the greatest and least widths of convex polygons, by rotating calipers."""
    xy, owner = shapely.get_coordinates(hulls, return_index=True)
    points, joined = xy @ [1, 1j], np.diff(owner) == 0
    starts, sides, owner = points[:-1][joined], np.diff(points)[joined], owner[:-1][joined]
    # The corner opposite a side is where the outline first heads the other way.
    headings, reversed_headings = (np.angle(each) + 8 * owner for each in (sides, -sides))
    order = np.argsort(headings)
    opposite = np.searchsorted(headings[order], reversed_headings)
    firsts = np.searchsorted(owner, np.arange(len(hulls) + 1))
    opposite = np.where(opposite < firsts[owner + 1], opposite, firsts[owner])
    across = starts[order[opposite]] - starts
    greatest, least = np.zeros(len(hulls)), np.full(len(hulls), np.inf)
    np.maximum.at(greatest, owner, np.maximum(np.abs(across), np.abs(across - sides)))
    np.minimum.at(least, owner, (across * sides.conj()).imag / np.abs(sides))
    return greatest, least
