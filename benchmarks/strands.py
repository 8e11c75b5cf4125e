"""Synthetic trees, mats and rods whose centrelines and widths are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from numpy.random import Generator

SIZE, GAP = 128, 4.0  # px: of a record, and between things that are not joined
FRAME = shapely.box(0, 0, SIZE, SIZE)


class Strand(NamedTuple):
    axis: shapely.LineString
    width: float
    tips: int  # the round ends that are in view and free

    @property
    def body(self) -> shapely.Polygon:
        return self.axis.buffer(self.width / 2, 32)


def truth(strands: list[Strand]) -> tuple[float, float]:
    """Return the total length in view, out to the tips, and the mean width along the axes."""
    lengths = np.array([(strand.axis & FRAME).length for strand in strands])
    caps = sum(strand.tips * strand.width / 2 for strand in strands)
    return lengths.sum() + caps, np.average([s.width for s in strands], weights=lengths)


def _curve(start: complex, heading: float, length: float, bend: float, phase: float) -> np.ndarray:
    steps = np.linspace(0, length, int(2 * length) + 2)
    headings = heading + bend * (np.sin(steps[1:] / 14 + phase) - np.sin(phase))
    points = start + np.append(0, np.cumsum(np.diff(steps) * np.exp(1j * headings)))
    return np.column_stack([points.real, points.imag])


def _is_clear(strand: Strand, others: list[Strand]) -> bool:
    inside = FRAME.buffer(-GAP).contains(strand.body)
    return inside and all(strand.body.distance(other.body) > GAP for other in others)


def tree(rng: Generator) -> list[Strand]:
    heading = rng.uniform(0, 2 * np.pi)
    start = SIZE / 2 * (1 + 1j) - 50 * np.exp(1j * heading)
    stem = shapely.LineString(_curve(start, heading, 100, 0.15, rng.uniform(0, 7)))
    strands = [Strand(stem, rng.uniform(3, 6.5), 2)]
    for _ in range(80):
        parent = strands[rng.integers(len(strands))]
        along = rng.uniform(8, parent.axis.length - 8)
        root, ahead = (complex(*parent.axis.interpolate(along + d).coords[0]) for d in (0, 0.5))
        heading = np.angle(ahead - root) + rng.choice([-1, 1]) * rng.uniform(0.6, 1.5)
        points = _curve(root, heading, rng.uniform(18, 45), 0.2, rng.uniform(0, 7))
        width = max(2.2, parent.width * rng.uniform(0.7, 1))
        child = Strand(shapely.LineString(points), width, 1)
        parts = parent.body.distance(shapely.Point(points[-1])) > width + GAP
        if parts and _is_clear(child, [s for s in strands if s is not parent]):
            strands.append(child)
    return strands


def mat(rng: Generator) -> list[Strand]:
    """Fibres run right across the frame, and cross at over 25°."""
    strands: list[Strand] = []
    while len(strands) < 6:
        heading, through = rng.uniform(0, np.pi), complex(*rng.uniform(15, SIZE - 15, 2))
        start = through - 1.4 * SIZE * np.exp(1j * heading)
        points = _curve(start, heading, 2.8 * SIZE, 0.08, rng.uniform(0, 7))
        new = Strand(shapely.LineString(points), rng.uniform(2.5, 7), 0)
        edges = [(s.axis, s.width / 2) for s in strands] + [(FRAME.exterior, 0)]
        reaches = [(axis, half + new.width / 2) for axis, half in edges]
        if all((new.axis & axis.buffer(r)).length < 9.5 * r for axis, r in reaches[-1:]) and all(
            (new.axis & axis.buffer(r)).length < 4.7 * r for axis, r in reaches[:-1]
        ):
            strands.append(new)
    return strands


def rods(rng: Generator) -> list[Strand]:
    strands: list[Strand] = []
    for _ in range(60):
        start, heading = complex(*rng.uniform(0, SIZE, 2)), rng.uniform(0, 2 * np.pi)
        points = _curve(start, heading, rng.uniform(6, 35), rng.uniform(0, 0.4), rng.uniform(0, 7))
        new = Strand(shapely.LineString(points), rng.uniform(3.5, 9), 2)
        if _is_clear(new, strands):
            strands.append(new)
    return strands


FAMILIES: dict[str, Callable[[Generator], list[Strand]]] = {
    "trees": tree,
    "mats": mat,
    "rods": rods,
}
