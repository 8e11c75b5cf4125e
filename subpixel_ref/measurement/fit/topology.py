"""Keep the outlines a valid set of objects: uncrossed, apart, and each worth reporting."""

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.measurement.fit.outlines import Polygons

SMALLEST = 0.15  # px², of an object or a hole
PINHOLE = 0.2  # a hole's area over the square of its object's mean width; chosen on real hyphae
SIEVE = 0.03  # the share of an object's area in small holes, past which they are its structure


def untangled(polygons: Polygons, joinable: Bools | None = None) -> tuple[Polygons, Ints]:
    """Return valid polygons, and for each the index of the one that it came from.

    A neck whose sides have crossed is cut. Objects that have run into each other are joined, if
    both are `joinable`, as all are by default.
    """
    polygons = polygons.copy()
    crossed = ~shapely.is_valid(polygons)
    polygons[crossed] = shapely.buffer(polygons[crossed], 0)  # keeps what is wound round positively
    polygons, sources = parts(polygons)
    among = np.ones(len(sources), bool) if joinable is None else joinable[sources]
    for members in clumps(polygons, among):
        largest = members[shapely.area(polygons[members]).argmax()]
        joined = shapely.union_all(polygons[members])
        polygons[members], polygons[largest] = None, joined
    polygons, kept = parts(polygons)
    return polygons, sources[kept]


def clumps(polygons: Polygons, among: Bools) -> list[Ints]:
    """Return the indices of each group of two or more of these polygons that meet."""
    first, second = shapely.STRtree(polygons).query(polygons)
    wanted = (first < second) & among[first] & among[second]
    first, second = first[wanted], second[wanted]
    larger_first = shapely.area(polygons[first]) > shapely.area(polygons[second])
    first, second = np.where(larger_first, [first, second], [second, first])
    shapely.prepare(polygons[first])
    meet = shapely.intersects(polygons[first], polygons[second])
    if not meet.any():
        return []
    links = sparse.coo_array((meet[meet], (first[meet], second[meet])), (len(polygons),) * 2)
    _, groups = connected_components(links, directed=False)
    return [members for (members,) in ndimage.value_indices(groups).values() if len(members) > 1]


def pruned(polygons: Polygons, least: Floats, shape: tuple[int, ...]) -> tuple[Polygons, Ints]:
    """Drop objects and holes under their `least` (area in view, width); return the indices kept."""
    rings, owner = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = points.clip(0, shape[::-1]).T
    strips = (x[1:] + x[:-1]) / 2 * np.diff(y) * (np.diff(ring) == 0)
    in_view = np.abs(np.bincount(ring[1:], strips, len(rings)))
    width = 2 * shapely.area(shapely.polygons(rings)) / shapely.length(rings)
    large = (in_view >= least[owner, 0]) & (width >= least[owner, 1])
    outer = np.diff(owner, prepend=-1) > 0
    large &= large[outer][owner]
    kept, indices = np.unique(owner[large], return_inverse=True)
    return (shapely.polygons(rings[large], indices=indices) if len(kept) else polygons[:0]), kept


def without_pinholes(polygons: Polygons) -> Polygons:
    """Fill the holes that are much smaller than the strands round them, unless there are many."""
    rings, owner = shapely.get_rings(polygons, return_index=True)
    widths = 2 * shapely.area(polygons) / shapely.length(polygons)
    areas = shapely.area(shapely.polygons(rings))
    small = (areas < PINHOLE * widths[owner] ** 2) & (np.diff(owner, prepend=-1) == 0)
    kept = ~small | (np.bincount(owner, small * areas) > SIEVE * shapely.area(polygons))[owner]
    return np.asarray(shapely.polygons(rings[kept], indices=owner[kept], out=polygons.copy()))


def region(pixels: Bools) -> shapely.Geometry:
    """Return the part of the plane that these pixels cover."""
    if pixels.all():
        return shapely.box(0, 0, *pixels.shape[::-1])
    # Rows that are alike make one band, and each run along a band is a box.
    tops = np.flatnonzero(np.r_[True, (pixels[1:] != pixels[:-1]).any(axis=1), True])
    bands, ends = np.nonzero(np.diff(pixels[tops[:-1]], axis=1, prepend=False, append=False))
    runs = shapely.box(ends[::2], tops[bands[::2]], ends[1::2], tops[bands[::2] + 1])
    return shapely.simplify(shapely.union_all(runs), 0)


def cut_to(view: shapely.Geometry, polygons: Polygons) -> tuple[Polygons, Ints]:
    """Return the pieces in view, and their sources."""
    shapely.prepare(view)
    crossing = ~shapely.contains_properly(view, polygons)
    polygons = polygons.copy()
    polygons[crossing] = shapely.intersection(polygons[crossing], view)
    return parts(polygons)


def cut_edges(view: shapely.Geometry, polygons: Polygons) -> Polygons:
    """Return the part of each outline that lies on the edge of the view."""
    shapely.prepare(view)
    cuts, cut = (
        np.full(len(polygons), shapely.LineString()),
        ~shapely.contains_properly(view, polygons),
    )
    cuts[cut] = shapely.intersection(shapely.boundary(polygons[cut]), view.boundary)
    return cuts


def parts(geometries: Polygons) -> tuple[Polygons, Ints]:
    """Return the polygons within some geometries that are not mere crumbs, and their sources."""
    pieces, sources = shapely.get_parts(geometries, return_index=True)
    solid = shapely.area(pieces) >= SMALLEST
    return pieces[solid], sources[solid]
