"""Compare found objects with the true ones."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry, Polygon

LEAST_OVERLAP = 0.25  # intersection over union at which two regions count as one object


@dataclass(frozen=True)
class Errors:
    boundary: float  # area of the symmetric difference over the true perimeter, in px
    area: float  # the median relative error of the matched objects
    perimeter: float
    wrong: int  # objects and holes that are missed or spurious


def errors(estimate: Geometry, truth: Geometry) -> Errors:
    found, real = _polygons(estimate), _polygons(truth)
    pairs = [(found[i], real[j]) for i, j in matches(found, real)]
    found_holes, real_holes = _holes(found), _holes(real)
    matched = len(pairs) + len(matches(found_holes, real_holes))
    return Errors(
        boundary=shapely.MultiPolygon(found).symmetric_difference(truth).area / truth.length,
        area=float(np.median([abs(f.area / r.area - 1) for f, r in pairs] or [np.nan])),
        perimeter=float(np.median([abs(f.length / r.length - 1) for f, r in pairs] or [np.nan])),
        wrong=len(found + real + found_holes + real_holes) - 2 * matched,
    )


def matches(found: list[Polygon], real: list[Polygon]) -> list[tuple[int, int]]:
    """Pair regions one to one, best overlap first."""
    if not found or not real:
        return []
    candidates = []
    for i, j in shapely.STRtree(real).query(found, predicate="intersects").T:
        common = found[i].intersection(real[j]).area
        candidates.append((common / (found[i].area + real[j].area - common), i, j))
    partner: dict[int, int] = {}
    for overlap, i, j in sorted(candidates, reverse=True):
        if overlap >= LEAST_OVERLAP and i not in partner and j not in partner.values():
            partner[i] = j
    return list(partner.items())


def _polygons(geometry: Geometry) -> list[Polygon]:
    return [p for p in shapely.get_parts(shapely.get_parts(geometry)) if p.area > 0]


def _holes(regions: list[Polygon]) -> list[Polygon]:
    return [Polygon(ring) for region in regions for ring in region.interiors]
