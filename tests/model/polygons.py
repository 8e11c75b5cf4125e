"""A second route to an image's geometry, which shares no formula with the model."""

from fractions import Fraction
from itertools import pairwise

import shapely

from subpixel_ref import Side


def pixel_polygon(x, site):
    """Walk round a pixel, keeping its foreground corners and the vertices between them."""
    r, c = site
    state, points = x.states[r][c], []
    corners = [(1, c, r), (2, c + 1, r), (4, c + 1, r + 1), (8, c, r + 1)]
    for (bit, x0, y0), (next_bit, x1, y1) in pairwise([*corners, corners[0]]):
        if state & bit:
            points.append((x0, y0))
        if bool(state & bit) != bool(state & next_bit):
            left, top, vertical = min(x0, x1), min(y0, y1), x0 == x1
            theta = x.theta(Side(top, left, vertical))
            points.append((left, top + theta) if vertical else (left + theta, top))
    return points


def foreground(x):
    """The union of the pixels' polygons, in the scene's coordinates."""
    pieces = [pixel_polygon(x, site) for site in x.sites]
    return shapely.union_all([shapely.Polygon(points) for points in pieces if points])


def shoelace(points):
    points = [(Fraction(x), Fraction(y)) for x, y in points]
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in pairwise(points + points[:1])) / 2


def rings(x):
    return [ring for region in x.boundaries() for ring in (region.outer, *region.holes)]
