"""From a label image to polygons, with objects that reach the frame continued past it."""

import contourpy
import numpy as np
import shapely
from scipy import ndimage

from subpixel_ref.array_types import Bools, Ints, Reals
from subpixel_ref.measurement.find.instances import borders
from subpixel_ref.measurement.fit import optics
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.outlines import Polygons


def margin(blur: float) -> int:
    """Return how far past the frame an object must run, for its far side to light no pixel."""
    return int(4.5 + 2.5 * optics.spread(blur))


def continuation(view: Bools, reach: int) -> tuple[Ints, Bools, int]:
    """Return each pixel's nearest in view, as a flat index, and where that is within `reach`.

    Both are padded all round, and the third value says by how much.
    """
    pad = reach + 2
    distance, (rows, cols) = ndimage.distance_transform_edt(~np.pad(view, pad), return_indices=True)
    return (rows - pad) * view.shape[1] + cols - pad, distance <= reach, pad


def above_half(image: Reals, origin: float, step: float) -> Polygons:
    """Return the regions above a half, in an image whose samples start at (origin, origin)."""
    tracer = contourpy.contour_generator(z=image, fill_type="ChunkCombinedOffsetOffset")
    points, ring_starts, polygon_starts = (chunks[0] for chunks in tracer.filled(0.4999, np.inf))
    if points is None:
        return np.empty(0, object)
    offsets = (np.array(ring_starts, np.intp), np.array(polygon_starts, np.intp))
    xy = np.asarray(points, float) * step + origin
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, xy, offsets))


def traced(
    labels: Ints, inside: Reals, view: Bools, step: float, blur: float
) -> tuple[Polygons, Ints]:
    """Return a polygon for each connected part of each label, and that label.

    The three images have cells of `step` px. `inside` passes a half at the objects' edges, and
    places them within a cell.
    """
    nearest, near, pad = continuation(view, int(np.ceil(margin(blur) / step)))
    labels, inside = labels.take(nearest) * near, inside.take(nearest) * near
    beyond = np.minimum(inside, 1 - inside) * np.float32(0.99)
    # Objects of one colour do not touch, even at a corner, so one pass traces them all.
    colours = colouring(*borders(labels, corners=True)[:2], labels.max() + 1).astype(np.int8)
    colours[0] = -1
    painted, origin = colours[labels], step * (0.5 - pad)
    polygons = np.concatenate(
        [
            np.empty(0, object),
            *(
                above_half(np.where(painted == colour, 1 - beyond, beyond), origin, step)
                for colour in range(colours.max() + 1)
            ),
        ]
    )
    return polygons, _labels_of(polygons, labels, origin, step)


def _labels_of(polygons: Polygons, labels: Ints, origin: float, step: float) -> Ints:
    """A polygon's leftmost vertex lies on a row of cells, just left of one of its own."""
    points, owner = shapely.get_coordinates(polygons, return_index=True)
    order = np.lexsort([points[:, 0], owner])
    x, y = (points[order[np.diff(owner[order], prepend=-1) > 0]].T - origin) / step
    return np.asarray(labels[np.rint(y).astype(int), np.ceil(x).astype(int)], np.intp)
