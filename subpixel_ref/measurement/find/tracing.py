"""From a label image to polygons, with objects that reach the frame continued past it."""

from typing import Any

import contourpy
import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Ints, Reals
from subpixel_ref.imaging.smoothing import nearest_known
from subpixel_ref.measurement.find.instances import borders
from subpixel_ref.measurement.fit import optics, topology
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.outlines import Outlines, Polygons, Rings
from subpixel_ref.pieces import runs

HALF = 0.4999  # just under, so that no outline runs through a sample of exactly a half
CLEARANCE = (4.5, 2.5)  # px and spreads, past which the far side of an object lights no pixel
STRIP = 2**20  # samples that are traced at a time


def margin(blur: float) -> int:
    """Return how far past the frame an object must be continued."""
    return int(CLEARANCE[0] + CLEARANCE[1] * optics.spread(blur))


class Continuation:
    """Carries images on past the edge of the view. They grow by `pad` cells all round."""

    def __init__(self, view: Bools, reach: int) -> None:
        self.pad, self._nearest = reach + 2, None
        near = view
        if not view.all():
            distances, self._nearest = nearest_known(view)
            near = distances <= reach
        self.near = np.pad(np.pad(near, reach, "edge"), 2)  # the cells within reach of the view

    def of(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return the image in which each cell has the value of the nearest one in view."""
        whole = image if self._nearest is None else image.take(self._nearest)
        return np.pad(whole, self.pad, "edge")


def above_half(image: Reals, origin: float, step: float) -> Polygons:
    """Return the regions above a half, in an image whose samples start at (origin, origin)."""
    strips = list(runs(len(image) - 1, 1 + STRIP // image.shape[1]))
    polygons = np.concatenate([_traced_strip(image, strip) for strip in strips])
    # Strips share a row of samples, so the parts of a region meet there exactly.
    ends, seams = shapely.bounds(polygons)[:, 1::2], [strip.start for strip in strips[1:]]
    clumps = topology.clumps(polygons, np.asarray(np.isin(ends, seams).any(axis=1)))
    for members in clumps:
        polygons[members], polygons[members[0]] = None, shapely.union_all(polygons[members])
    if clumps:
        polygons = _in_raster_order(shapely.get_parts(polygons))
    return np.asarray(shapely.transform(polygons, lambda xy: xy * step + origin))


def _in_raster_order(polygons: Polygons) -> Polygons:
    """Order the rings, and start each, as one scan would have done, so that no seam shows."""
    outlines = Outlines.of(polygons)
    rings, x, y = outlines.rings, outlines.points.real, outlines.points.imag
    scan = np.where(y % 1, np.inf, y * (x.max() + 1) + x)  # when it crosses each row of samples
    met, outer = np.minimum.reduceat(scan, rings.firsts), np.diff(rings.objects, prepend=-1) > 0
    starts = np.maximum.reduceat(rings.place * (scan == met[rings.ring]), rings.firsts) - ~outer
    places = (rings.place + starts[rings.ring]) % rings.counts[rings.ring]
    renumbered = Rings(rings.counts, met[outer].argsort().argsort()[rings.objects])
    turned = Outlines(outlines.points[rings.firsts[rings.ring] + places], renumbered)
    return turned.part(np.lexsort([met, ~outer, renumbered.objects]))[0].polygons()


def _traced_strip(image: Reals, rows: slice) -> Polygons:
    strip = image[rows.start : rows.stop + 1]
    # A column that holds nothing, and lies beside none that does, is left out.
    held = np.convolve(strip.max(axis=0) > HALF, np.ones(3), "same")
    if not held.any():
        return np.empty(0, object)
    x, y = np.flatnonzero(held), np.arange(rows.start, rows.stop + 1)
    tracer = contourpy.contour_generator(x, y, strip[:, x], fill_type="ChunkCombinedOffsetOffset")
    points, ring_starts, polygon_starts = (chunks[0] for chunks in tracer.filled(HALF, np.inf))
    offsets = (np.array(ring_starts, np.intp), np.array(polygon_starts, np.intp))
    xy = np.asarray(points, float).round(9)
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, xy, offsets))


def traced(
    labels: Ints, inside: Reals, view: Bools, step: float, blur: float
) -> tuple[Polygons, Ints]:
    """Return a polygon for each connected part of each label, and that label.

    The three images have cells of `step` px. `inside` passes a half at the objects' edges, and
    places them within a cell.
    """
    continuation = Continuation(view, int(np.ceil(margin(blur) / step)))
    labels, beyond = continuation.of(labels), continuation.of(inside).astype(np.float32)
    labels *= continuation.near
    np.minimum(beyond, 1 - beyond, out=beyond)
    beyond *= continuation.near * np.float32(0.99)  # so that no cell is left at a half
    # Objects of one colour do not touch, even at a corner, so one pass traces them all.
    colours = colouring(*borders(labels, corners=True)[:2], labels.max() + 1).astype(np.int8)
    colours[0] = -1
    painted, origin = colours[labels], step * (0.5 - continuation.pad)
    each = (
        above_half(np.abs((painted == colour) - beyond), origin, step)
        for colour in range(colours.max() + 1)
    )
    polygons = np.concatenate([np.empty(0, object), *each])
    return polygons, _labels_of(polygons, labels, origin, step)


def _labels_of(polygons: Polygons, labels: Ints, origin: float, step: float) -> Ints:
    """A polygon's leftmost vertex lies on a row of cells, just left of one of its own."""
    points, owner = shapely.get_coordinates(polygons, return_index=True)
    leftmost = np.flatnonzero(points[:, 0] == shapely.bounds(polygons)[owner, 0])
    x, y = (points[leftmost[np.diff(owner[leftmost], prepend=-1) > 0]].T - origin) / step
    return np.asarray(labels[np.rint(y).astype(int), np.ceil(x).astype(int)], np.intp)
