"""What can be recomputed from a printed outline: its place in Ω, its energy and its vertices.

An outline does not show the route. A vertex that was printed on a lattice point could be on any of
four sides, and a sliver between two such vertices may have been dropped. So this works on the shape
alone, in which slivers count for nothing.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np
import shapely

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.conformance.precision import rounding_error
from subpixel_ref.conformance.stationarity import Vertices
from subpixel_ref.errors import InvariantError
from subpixel_ref.model.energy import Parabola
from subpixel_ref.model.image import Image
from subpixel_ref.stages.metropolis import CLEARANCE
from subpixel_ref.stages.slide import Anchor, Slide
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.edges import ARRAYS

Rings = Sequence[Floats]  # each is (x, y) points, open or closed, in either direction

#: Pixels. Any vertex may be this far out, since a program may keep θ that far from 0 and 1.
LEAST_ERROR = 0.00101


def rings_of(x: Image) -> Rings:
    return [np.array(r, float) for region in x.boundaries() for r in (region.outer, *region.holes)]


class Outline:
    """The foreground is what an odd number of the rings enclose.

    `InvariantError` is raised if it is not in Ω. Arrays of shape (edges, 2) hold (x, y) from the
    scene's corner, and each edge lies in one pixel or along one side.
    """

    def __init__(self, rings: Rings, problem: ArrayProblem) -> None:
        self.problem = problem
        self._origin = np.array(problem.blur.margin[::-1])
        self._size = np.array(problem.blur.scene_shape[::-1])
        # A ring of lattice points says nothing about how many decimals were printed.
        telling = (ring for ring in rings if (abs(ring - ring.round()) > LEAST_ERROR).any())
        self.error = max([LEAST_ERROR, *map(rounding_error, telling)])
        loops = [self._vertices_along(ring) for ring in self._boundary(rings)]
        self._start = np.concatenate([np.zeros((0, 2)), *loops])
        ends = np.cumsum(list(map(len, loops)), dtype=int)
        numbers = np.split(np.arange(len(self._start)), ends)
        self._next, self._previous = (
            np.concatenate([np.roll(loop, step) for loop in numbers]) for step in (-1, 1)
        )
        self._end = self._start[self._next]
        self._middle = (self._start + self._end) / 2
        self._on_frame = ((self._middle == 0) | (self._middle == self._size)).any(axis=1)
        self._check_one_edge()
        self._proportions = self._coverage()

    @property
    def energy(self) -> float:
        length = np.hypot(*(self._end - self._start)[~self._on_frame].T).sum()
        return float(self.problem.beta * length) + self.problem.data_term(self._proportions)

    def vertices(self) -> Vertices:
        """Return `stages.slide` for each vertex that is not on a lattice point."""
        whole = self._start % 1 == 0
        free = np.flatnonzero(whole.sum(axis=1) == 1)
        at, normal = self._start[free], whole[free].astype(int)  # at right angles to the side
        tangent, corner = 1 - normal, np.floor(at).astype(int)
        anchors, rates = [], np.zeros((2, len(free)))
        before = self._previous[free]
        for edge, far, sign in ((before, self._start, -1), (free, self._end, 1)):
            along, away = (((far[edge] - corner) * axis).sum(axis=1) for axis in (tangent, normal))
            beta = self.problem.beta * ~self._on_frame[edge]
            anchors.append(Anchor(along, np.maximum(abs(away), CLEARANCE), beta))
            growth = sign * away * (tangent[:, 0] - tangent[:, 1]) / 2  # by the shoelace formula
            rates += growth * np.array([away < 0, away > 0])
        x, y = np.clip([corner - normal, corner], 0, self._size - 1).transpose(2, 0, 1)
        slopes = self.problem.slope(self._proportions)[y, x]
        data = Parabola((rates * slopes).sum(axis=0), self._curvature(y, x, rates))
        path = Slide((at - corner).sum(axis=1), anchors, data, ARRAYS)
        places = dict(zip("xy", (corner - self._origin).T, strict=True))
        return Vertices(self.problem.model, path, slopes, self.error, places)

    def _curvature(self, rows: Ints, cols: Ints, rates: Floats) -> Floats:
        problem = self.problem
        sites = problem.from_grid(np.arange(len(problem.kind)))[rows, cols]
        steps = np.searchsorted(problem.steps, sites[None] - sites[:, None])
        coupling = problem.coupling[problem.kind[sites][:, None], steps]
        curvature: Floats = np.einsum("iv,ijv,jv->v", rates, coupling, rates)
        return curvature

    def _boundary(self, rings: Rings) -> list[Floats]:
        """Return closed rings that have the foreground on the side of positive area."""
        shapes = [shapely.Polygon()]
        for ring in (self._snapped(ring + self._origin) for ring in rings if len(ring) > 2):
            self._refuse("within-scene", ring[((ring < 0) | (ring > self._size)).any(axis=1)])
            polygon = shapely.Polygon([*ring, ring[0]])
            shapes.append(shapely.make_valid(polygon, method="structure", keep_collapsed=False))
        parts = shapely.get_parts(reduce(shapely.symmetric_difference, shapes))
        boundary = shapely.get_rings(shapely.orient_polygons(parts[~shapely.is_empty(parts)]))
        return list(map(shapely.get_coordinates, boundary))

    def _vertices_along(self, ring: Floats) -> Floats:
        """Return where a closed ring meets the pixels' sides. It must not bend anywhere else."""
        points = self._snapped(np.concatenate([_cut(a, b) for a, b in pairwise(ring)]))
        on_side = (points % 1 == 0).any(axis=1)
        vertices, others = points[on_side], points[~on_side]
        if len(others):
            straight = shapely.LineString([*vertices, *vertices[:2]])
            near = shapely.dwithin(shapely.points(others), straight, 3 * self.error)
            self._refuse("edge-in-pixel", others[~near])
        distinct: Floats = vertices[(vertices != np.roll(vertices, 1, axis=0)).any(axis=1)]
        return distinct

    def _check_one_edge(self) -> None:
        inside = np.floor(self._middle[(self._middle % 1 != 0).all(axis=1)])
        pixels, edges = np.unique(inside, axis=0, return_counts=True)
        self._refuse("one-edge", pixels[edges > 1] + 0.5)

    def _coverage(self) -> Floats:
        """Each edge covers, or uncovers, what lies between it and the right side of the frame."""
        x, y = np.floor(self._middle).astype(int).T
        height, right = self._start[:, 1] - self._end[:, 1], self._middle[:, 0] - x
        change = np.zeros(self._size[::-1] + 2)
        np.add.at(change, (y, x), height * (1 - right))
        np.add.at(change, (y, x + 1), height * right)
        proportions: Floats = change[:-2, :-2].cumsum(axis=1)
        return proportions

    def _snapped(self, points: Floats) -> Floats:
        return np.where(abs(points - points.round()) <= self.error, points.round(), points)

    def _refuse(self, rule: str, points: Floats) -> None:
        if len(points):
            x, y = points[0] - self._origin
            raise InvariantError(rule, f"{_BREACHES[rule]} at x {x:.6g}, y {y:.6g}")


_BREACHES = {
    "within-scene": "the outline leaves the scene",
    "edge-in-pixel": "the outline bends inside a pixel",
    "one-edge": "two edges cross the pixel centred",
}


def _cut(a: Floats, b: Floats) -> Floats:
    """Return a, and each point before b at which the line between them crosses a lattice line."""
    shares = [
        (line - start) / (end - start)
        for start, end in zip(a.tolist(), b.tolist(), strict=True)
        for line in range(math.floor(min(start, end)) + 1, math.ceil(max(start, end)))
    ]
    points: Floats = a + np.outer([0, *sorted(shares)], b - a)
    return points
