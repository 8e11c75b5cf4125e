"""The medial axis of polygons: the Voronoi diagram of points on their outlines, less its spurs.

A point is the complex number x + iy.
"""

import heapq
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import Delaunay

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.outlines import Points, Polygons

ACROSS = 4  # samples of an outline in a stretch as long as the object is wide
SPACINGS = (0.3, 1.0)  # px, the least and the most between samples
FEWEST_SAMPLES = 8
JITTER = 1e-5  # px; Qhull is slow where many points lie exactly on a line or a circle
#: A branch must reach past an inscribed disc by this many of its radii, and this many px more.
#: A square corner reaches 0.41 radii, and the px are for the bumps that noise makes.
REACH, LEAST_REACH = 0.75, 1.0
SHOULDER = 0.6  # radii: a branch starts where it reaches this far, clear of its end's corners


class Discs(NamedTuple):
    """Inscribed discs, each of which touches three samples of an outline."""

    centres: Points
    radii: Floats
    owner: Ints  # the polygon
    at_cut: Bools  # whether it touches the edge of the view, which is no edge of the object


class Axis(NamedTuple):
    discs: Discs
    path: Ints  # the discs along every branch in turn
    branch: Ints  # for each entry of the path


def medial_axis(polygons: Polygons, cuts: Polygons) -> Axis:
    """Return the branches of polygons, whose `cuts` lie on the frame. Compact ones have none."""
    discs, links = _inscribed(polygons, cuts)
    links = links[_significant(discs, links)[links].all(axis=1)]
    # With its number as each disc's x, shapely joins the links into chains.
    lines = shapely.linestrings(np.stack([links, np.zeros_like(links)], axis=-1))
    chains = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    path, branch = shapely.get_coordinates(chains, return_index=True)
    return Axis(discs, path[:, 0].astype(np.intp), branch)


def _samples(polygons: Polygons) -> tuple[Points, Ints, Floats]:
    """Return points evenly spaced round every ring, and the polygon and the spacing of each."""
    rings, owner = shapely.get_rings(polygons, return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    points, lengths = xy @ [1, 1j], shapely.length(rings)
    arcs = np.append(0, np.abs(np.diff(points)).cumsum())
    widths = 2 * shapely.area(polygons) / shapely.length(polygons)
    counts = np.ceil(lengths / (widths / ACROSS).clip(*SPACINGS)[owner]).astype(np.intp)
    counts = np.maximum(counts, FEWEST_SAMPLES)
    of_sample = np.repeat(np.arange(len(rings)), counts)
    places = np.arange(counts.sum()) - (counts.cumsum() - counts)[of_sample]
    spacings = (lengths / counts)[of_sample]
    along = arcs[np.searchsorted(ring, of_sample)] + places * spacings
    return np.interp(along, arcs, points), owner[of_sample], spacings


def _inscribed(polygons: Polygons, cuts: Polygons) -> tuple[Discs, Ints]:
    """Return the Delaunay triangles' circles that are centred inside, and which pairs share a side."""
    points, owner, spacings = _samples(polygons)
    at_cut = ~shapely.is_empty(cuts)[owner]
    near = shapely.points(points[at_cut].real, points[at_cut].imag)
    at_cut[at_cut] = shapely.dwithin(cuts[owner[at_cut]], near, JITTER)
    # Polygons that may touch are moved apart, so that one triangulation serves all.
    first, second = shapely.STRtree(polygons).query(polygons)
    colours = colouring(first[first < second], second[first < second], len(polygons))
    apart = np.column_stack([points.real + colours[owner] * (np.ptp(points.real) + 1), points.imag])
    mesh = Delaunay(apart + np.random.default_rng(0).uniform(-JITTER, JITTER, apart.shape))

    owners, (a, b, c) = owner[mesh.simplices], points[mesh.simplices].T
    b, c = b - a, c - a
    doubled_areas = (b.conj() * c).imag
    inside = (np.ptp(owners, axis=1) == 0) & (np.abs(doubled_areas) > JITTER**2)
    offsets = 0.5j * (b * np.abs(c) ** 2 - c * np.abs(b) ** 2) / np.where(inside, doubled_areas, 1)
    inside[inside] = contains(polygons[owners[inside, 0]], (a + offsets)[inside])
    corners, squares = mesh.simplices[inside], np.abs(offsets[inside]) ** 2
    # A circle through samples bulges between them: by this much, on average, in a ribbon.
    radii = np.sqrt(np.maximum(squares - spacings[corners[:, 0]] ** 2 / 6, squares / 3))
    discs = Discs((a + offsets)[inside], radii, owners[inside, 0], at_cut[corners].any(axis=1))

    numbers = np.append(np.where(inside, inside.cumsum() - 1, -1), -1)
    links = np.column_stack(
        [np.arange(len(radii)).repeat(3), numbers[mesh.neighbors[inside]].ravel()]
    )
    links = links[links[:, 0] < links[:, 1]]
    # A link may jump a notch that is narrower than the samples' spacing.
    outlines, ends = shapely.boundary(polygons), discs.centres[links]
    shapely.prepare(outlines)
    lines = shapely.linestrings(ends.real, ends.imag)
    return discs, links[~shapely.intersects(outlines[discs.owner[links[:, 0]]], lines)]


def contains(polygons: Polygons, points: Points) -> Bools:
    return np.asarray(shapely.contains_xy(polygons, points.real, points.imag))


def _significant(discs: Discs, links: Ints) -> Bools:
    """Return the discs that lie on loops and true branches, by their erosion thickness.

    That measure is Liu, Chambers, Letscher and Ju's (2011). A fire burns in along the axis from
    every end, and only the last to reach a fork goes on. The time at which it passes a disc, less
    the radius, is how far that branch reaches beyond the disc.
    """
    count, centres, radii = len(discs.radii), discs.centres.tolist(), discs.radii.tolist()
    degrees = np.bincount(links.ravel(), minlength=count).tolist()
    # Once a disc has one unburnt neighbour left, the sum of their numbers names it.
    onward = np.bincount(links.ravel(), links[:, ::-1].ravel(), count).astype(int).tolist()
    fires = [(radii[k], k, -1, -1) for k in range(count) if degrees[k] == 1]
    heapq.heapify(fires)
    burnt, starts = [not degree for degree in degrees], set()
    while fires:
        time, disc, source, start = heapq.heappop(fires)
        if source >= 0 and not burnt[disc]:
            degrees[disc] -= 1
            onward[disc] -= source
        reach = time - radii[disc]
        if start < 0 and reach > SHOULDER * radii[disc]:
            start = disc
        if reach > REACH * radii[disc] + LEAST_REACH:
            starts.add(source if start == disc else start)
        if degrees[disc] == 1 and not burnt[disc]:
            burnt[disc], ahead = True, onward[disc]
            heapq.heappush(fires, (time + abs(centres[ahead] - centres[disc]), ahead, disc, start))
    kept = [not each for each in burnt]
    for disc in starts:
        while not kept[disc]:
            kept[disc], disc = True, onward[disc]
    return np.array(kept, bool)
