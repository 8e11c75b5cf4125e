"""More kinds of shape, none of them a circle, for scenes like those of `scenes`."""

import numpy as np
import shapely
from numpy.random import Generator
from shapely import LineString, Point, Polygon, affinity, box

_S = np.linspace(0, 1, 80)
STROKES = (
    [(0, 0), (0, 1), (0.7, 1)],
    [(0, 0), (0, 1), (0.8, 1), (0.8, 0)],
    [(0, 0), (0.8, 0), (0, 1), (0.8, 1)],
    np.column_stack([0.45 * np.sin(2 * np.pi * _S), _S]),
)


def _turned(shape: Polygon, rng: Generator) -> Polygon:
    return affinity.rotate(shape, rng.uniform(0, 360))


def _disc(radius: float, x: float = 0) -> Polygon:
    return Point(x, 0).buffer(radius, 64)


def _ellipse(rng: Generator) -> Polygon:
    major = rng.uniform(3, 11)
    return _turned(affinity.scale(_disc(1), major, max(1.8, major * rng.uniform(0.3, 0.8))), rng)


def _rounded(rng: Generator) -> Polygon:
    """A rod with round ends, or a rectangle with round corners."""
    if rng.random() < 0.5:
        shape = LineString([(0, 0), (rng.uniform(4, 16), 0)]).buffer(rng.uniform(1.3, 3.5), 32)
    else:
        shape = box(0, 0, *rng.uniform(2, 12, 2)).buffer(rng.uniform(1, 3), 32)
    return _turned(shape, rng)


def _cut_disc(rng: Generator) -> Polygon:
    """A disc less a segment, a bite or a wedge."""
    radius = rng.uniform(6, 11)
    cuts = (
        box(rng.uniform(-0.2, 0.4) * radius, -20, 20, 20),
        _disc(0.8 * radius, 0.9 * radius),
        Polygon([(0, 0), (20, -15), (20, 15)]),
    )
    return _turned(shapely.difference(_disc(radius), cuts[rng.integers(3)]), rng)


def _letter(rng: Generator) -> Polygon:
    """An L, U, Z or S, in strokes 2.6 to 4 px wide."""
    stroke = LineString(np.multiply(STROKES[rng.integers(4)], rng.uniform(13, 19)))
    style = {"cap_style": "flat", "join_style": "mitre", "mitre_limit": 2}
    return _turned(stroke.buffer(rng.uniform(1.3, 2), **style), rng)


def _flower(rng: Generator) -> Polygon:
    """Three to seven smooth lobes."""
    angle = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    radius = rng.uniform(6, 11) * (1 + rng.uniform(0.08, 0.22) * np.cos(rng.integers(3, 8) * angle))
    return _turned(Polygon(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])), rng)


#: name -> (draws one shape, most shapes in a scene)
OTHER_FAMILIES = {
    "ellipses": (_ellipse, 7),
    "rounded": (_rounded, 7),
    "cut discs": (_cut_disc, 5),
    "letters": (_letter, 4),
    "flowers": (_flower, 4),
}
