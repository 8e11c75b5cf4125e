"""Every boundary in a record, as closed rings of vertices in one flat array.

A point is the complex number x + iy. Rings run with their object on the side that multiplying by i
turns towards, so an outer ring has positive area and a hole negative.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats, Ints

Points = NDArray[np.complex128]
Polygons = NDArray[np.object_]

FEWEST_VERTICES = 16
# Past these, in radians and in mean sides, a move along the normal can tie a loop in an outline.
SHARPEST_TURN, SHORTEST_SIDE = 1.0, 0.5
UNKINKINGS = 4
STEEPEST = 1.2  # radians, between a side and the curve at its end


@dataclass(frozen=True, eq=False)
class Rings:
    """Which vertex follows which. Ring k has `counts[k]` vertices, stored in order."""

    counts: Ints
    objects: Ints  # the object that each ring bounds; an object's outer ring comes first

    @property
    def ring(self) -> Ints:
        """The ring of each vertex."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def owner(self) -> Ints:
        """The object of each vertex."""
        return self.objects.repeat(self.counts)

    @cached_property
    def firsts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @property
    def place(self) -> Ints:
        """How far along its ring each vertex is."""
        return np.arange(self.counts.sum()) - self.firsts.repeat(self.counts)

    @cached_property
    def ahead(self) -> Ints:
        following = np.arange(1, self.counts.sum() + 1)
        following[self.firsts + self.counts - 1] = self.firsts
        return following

    @cached_property
    def behind(self) -> Ints:
        previous = np.arange(-1, self.counts.sum() - 1)
        previous[self.firsts] += self.counts
        return previous

    def groups(self, size: int) -> list[slice]:
        """Cut the rings into runs of about `size` vertices."""
        cuts = np.flatnonzero(np.diff(self.firsts // size, prepend=-1, append=-1))
        return [slice(*ends) for ends in pairwise(cuts.tolist())]

    def sum(self, values: Floats) -> Floats:
        """Return each ring's total of a value per vertex."""
        return np.add.reduceat(values, self.firsts)

    def object_sum(self, values: Floats) -> Floats:
        """Return each object's total of a value per vertex."""
        return np.bincount(self.objects, self.sum(values)).astype(float)

    def object_mean(self, values: NDArray[Any]) -> Floats:
        return self.object_sum(values.astype(float)) / np.bincount(self.objects, self.counts)

    def widen(self, values: NDArray[Any], by: int) -> NDArray[Any]:
        """Return the largest value within `by` places of each vertex."""
        for _ in range(by):
            values = np.maximum(values, np.maximum(values[self.behind], values[self.ahead]))
        return values

    def smooth(self, values: Floats, passes: int) -> Floats:
        """Return values averaged along the rings, by a kernel of variance `passes` / 2."""
        for _ in range(passes):
            values = (values[self.behind] + 2 * values + values[self.ahead]) / 4
        return values

    def interpolate(self, values: NDArray[Any], where: Floats) -> NDArray[Any]:
        """Return a value per vertex at fractional vertex indices."""
        index = where.astype(np.intp)
        start, end = values[index], values[self.ahead[index]]
        return np.asarray(start + (where - index) * (end - start))


@dataclass(frozen=True, eq=False)
class Outlines:
    """The rings and where their vertices lie. Side i runs from vertex i to the next."""

    points: Points
    rings: Rings
    drift: Floats | float = 0.0  # how far out each vertex has moved since the outline was traced

    @classmethod
    def of(cls, polygons: Polygons) -> "Outlines":
        """Return the outlines of polygons, each of which is one object."""
        loops, objects = shapely.get_rings(shapely.orient_polygons(polygons), return_index=True)
        counts = shapely.get_num_coordinates(loops).astype(np.intp)
        points = shapely.get_coordinates(loops).view(np.complex128)[:, 0]
        return cls(np.delete(points, np.cumsum(counts) - 1), Rings(counts - 1, objects))

    def polygons(self) -> Polygons:
        """Return one polygon for each object. They are not checked for crossings."""
        xy = np.column_stack([self.points.real, self.points.imag])
        loops = shapely.linearrings(xy, indices=self.rings.ring)
        return np.asarray(shapely.polygons(loops, indices=self.rings.objects))

    def only(self, objects: Bools) -> "Outlines":
        """Return the rings of some of the objects, which keep their numbers."""
        return self if objects.all() else self.part(np.flatnonzero(objects[self.rings.objects]))[0]

    def with_part(self, vertices: Bools, part: "Outlines") -> "Outlines":
        """Return the outlines with some vertices where they are in `part`, which has only those."""
        points, drift = self.points.copy(), self._drifts.copy()
        points[vertices], drift[vertices] = part.points, part.drift
        return Outlines(points, self.rings, drift)

    @property
    def _drifts(self) -> Floats:
        return np.broadcast_to(self.drift, self.points.shape)

    def part(self, rings: Ints | slice) -> tuple["Outlines", Ints]:
        """Return some of the rings, and which vertices are theirs."""
        some = Rings(self.rings.counts[rings], self.rings.objects[rings])
        vertices = self.rings.firsts[rings].repeat(some.counts) + some.place
        return Outlines(self.points[vertices], some, self._drifts[vertices]), vertices

    @cached_property
    def sides(self) -> Points:
        return self.points[self.rings.ahead] - self.points

    @cached_property
    def lengths(self) -> Floats:
        return np.maximum(np.abs(self.sides), 1e-9)

    @property
    def spacing(self) -> Floats:
        """The mean length of a side, on each vertex's ring."""
        return (self.rings.sum(self.lengths) / self.rings.counts).repeat(self.rings.counts)

    @property
    def arcs(self) -> Floats:
        """The length of outline that each vertex stands for."""
        return (self.lengths + self.lengths[self.rings.behind]) / 2

    @cached_property
    def turns(self) -> Floats:
        """The change of direction at each vertex, positive where the object is convex."""
        return np.angle(self.sides * self.sides[self.rings.behind].conj())

    @cached_property
    def normals(self) -> Points:
        """Unit vectors that point out of the object and halve the angle at each vertex."""
        directions = self.sides / self.lengths
        halfway = directions + directions[self.rings.behind]
        return np.asarray(-1j * halfway / np.maximum(np.abs(halfway), 1e-9))

    @property
    def sweeps(self) -> Floats:
        """The area that each vertex adds to its object by moving one unit along its normal."""
        return self.arcs * np.cos(self.turns / 2)

    def moved(self, distances: Floats, longest: float) -> "Outlines":
        """Move the vertices along their normals, slowing any that pass `longest` sides."""
        excess = self.rings.widen(np.abs(distances), 3) / (longest * self.spacing)
        return self.shifted(distances / self.rings.smooth(np.maximum(excess, 1), 3))

    def shifted(self, distances: NDArray[Any]) -> "Outlines":
        return Outlines(self.points + distances * self.normals, self.rings, self.drift + distances)

    @property
    def inset(self) -> "Outlines":
        """The outlines a pixel further in."""
        return self.shifted(np.full(len(self.points), -1.0))

    def unkinked(self) -> "Outlines":
        """Draw any vertex that is about to fold over towards its neighbours' middle."""
        outlines, behind = self, self.rings.behind
        for _ in range(UNKINKINGS):
            shortest = np.minimum(outlines.lengths, outlines.lengths[behind]) / outlines.spacing
            folding = np.maximum(np.abs(outlines.turns) / SHARPEST_TURN, SHORTEST_SIDE / shortest)
            shares = (folding - 1).clip(0, 0.5)
            if not shares.any():
                break
            pulls = (outlines.sides - outlines.sides[behind]) / 2
            outlines = replace(outlines, points=outlines.points + shares * pulls)
        return outlines

    def pixels(self, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
        """Return the row and column of the record's pixel nearest to each vertex."""
        rows = self.points.imag.astype(np.intp).clip(0, shape[0] - 1)
        return rows, self.points.real.astype(np.intp).clip(0, shape[1] - 1)

    @property
    def curve(self) -> "Outlines":
        """The curve that the vertices stand for, which has one more point on each side."""
        points = np.column_stack([self.points, self.between]).ravel()
        return Outlines(points, replace(self.rings, counts=2 * self.rings.counts))

    @cached_property
    def between(self) -> Points:
        """The curve's point on each side.

        As in Akima's interpolation, a vertex gives its turn to the side whose far end turns more.
        Along an arc the shares are equal, and the new point lies on the arc. A side that cuts off a
        corner gets the whole of both turns, and the new point is the corner.
        """
        rings, size = self.rings, np.abs(self.turns) + 1e-6
        forward = size[rings.ahead] / (size[rings.ahead] + size[rings.behind])
        backward = 1 - forward[rings.ahead]
        a, b = (
            np.tan((turns * share).clip(-STEEPEST, STEEPEST), dtype=np.float32)
            for turns, share in ((self.turns, forward), (self.turns[rings.ahead], backward))
        )
        # Where the tangents at the two ends meet, from the middle of a side of length 1.
        shares = np.divide((forward + backward) / 2, a + b, out=0 * size, where=a * b > 1e-12)
        return np.asarray(self.points + self.sides * (0.5 + shares * ((b - a) / 2 - 1j * a * b)))

    def resampled(self, spacings: Floats | float) -> tuple["Outlines", Floats]:
        """Return evenly spaced vertices on the curve, and their fractional indices in `self`.

        There may be a spacing for each object.
        """
        curve, spacing = self.curve, np.take(spacings, self.rings.objects, mode="clip")
        perimeters = curve.rings.sum(curve.lengths)
        counts = np.maximum(np.rint(perimeters / spacing).astype(np.intp), FEWEST_VERTICES)
        rings = replace(self.rings, counts=counts)
        travelled = np.concatenate([[0], np.cumsum(curve.lengths)])
        steps = (perimeters / counts).repeat(counts)
        wanted = travelled[curve.rings.firsts].repeat(counts) + rings.place * steps
        where = np.interp(wanted, travelled, np.arange(len(travelled)))
        drift = self.rings.interpolate(self._drifts, where / 2)
        return Outlines(curve.rings.interpolate(curve.points, where), rings, drift), where / 2
