"""Choose between the network's objects and the drawing's, one clump of them at a time."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from subpixel_ref.array_types import Bools
from subpixel_ref.measurement.find import significance, traced, two_level
from subpixel_ref.measurement.find.survey import Regions, Survey
from subpixel_ref.measurement.fit import topology
from subpixel_ref.measurement.fit.fitting import Fitter
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.scene import Scene
from subpixel_ref.pieces import release_memory

TWO_LEVEL = 0.8  # the share of the drawn outline that must explain the record, for any to be kept
FINEST = 0.75  # px, the mean width of an object or a hole that the network can tell from noise
COMPACT = 0.9  # the least solidity of the bodies into which a drawn object may be split
FILLING = 0.8  # and the least share of it that they must fill, or they are mere scraps
DENT = 1.0  # px², which the half-pixel grid alone may take from a speck


def seen_objects(fitter: Fitter, first: Survey, regions: Regions) -> tuple[Scene, Polygons]:
    """Return the network's objects that noise cannot explain: their scene, to be `outlined`."""
    seen, polygons, _ = traced.traced_scene(fitter, first, regions)
    seen = replace(seen, tethers=traced.found_tethers(regions, seen.blur))
    least = significance.least_areas(seen, first.noise_sd, strictness=1.0)
    least = np.column_stack([least, np.full(len(least), FINEST)])
    polygons, real = topology.pruned(polygons, least, seen.shape)
    return seen.with_objects_like(real).outlined(polygons[:0]), polygons


def found_scene(fitter: Fitter, first: Survey, seen: Scene, polygons: Polygons) -> Scene:
    """Return the roughly fitted scene, given the `seen_objects`.

    A clump comes from the drawing if that explains the record there, unless the network sees it as
    several compact bodies. Where the network sees nothing at all, the drawing stands.
    """
    if not len(polygons):
        return two_level.drawn_scene(fitter, first, give_up=False)
    drawn = two_level.drawn_scene(fitter, first, give_up=True)
    if drawn.is_empty:
        return traced.settled(fitter, seen.outlined(polygons))

    outlines, explained = drawn.outlines.curve.polygons(), two_level.explained(fitter, drawn)
    explained &= np.average(explained, weights=shapely.length(outlines)) > TWO_LEVEL
    release_memory(seen.background.size)
    frame = shapely.box(0, 0, *seen.shape[::-1])
    from_drawing, from_network = _chosen(outlines, explained, polygons, frame)
    if from_drawing.all() and not from_network.any():
        return drawn
    scene = seen.with_objects_like(np.flatnonzero(from_network))
    if from_drawing.any():
        scene = drawn.with_objects_like(np.flatnonzero(from_drawing)).beside(scene)
        scene = replace(scene, background=seen.background)
    polygons = np.append(outlines[from_drawing], polygons[from_network])
    scene = scene.outlined(polygons)
    # Flat objects need no relief, and the drawing has settled their levels.
    return scene if explained.all() and from_drawing.any() else traced.settled(fitter, scene)


def _chosen(
    drawn: Polygons, explained: Bools, seen: Polygons, frame: shapely.Geometry
) -> tuple[Bools, Bools]:
    """Return which of the drawn objects to keep, and which of the network's."""
    drawn_at, seen_at = shapely.STRtree(seen).query(drawn, "intersects")
    count = len(drawn) + len(seen)
    links = sparse.coo_array(
        (np.ones(len(seen_at)), (drawn_at, len(drawn) + seen_at)), (count,) * 2
    )
    clumps, clump = connected_components(links, directed=False)
    of_drawn, of_seen = clump[: len(drawn)], clump[len(drawn) :]
    in_drawing, in_network = (np.bincount(each, minlength=clumps) for each in (of_drawn, of_seen))
    parted = (in_network > in_drawing)[of_seen]
    in_view = shapely.intersection(seen[parted], frame)
    ragged = shapely.area(in_view) + DENT < COMPACT * shapely.area(shapely.convex_hull(in_view))
    bodies = (in_network > in_drawing) & (np.bincount(of_seen[parted], ragged, clumps) == 0)
    bodies &= np.bincount(of_seen, shapely.area(seen), clumps) > FILLING * np.bincount(
        of_drawn, shapely.area(drawn), clumps
    )
    network_wins = (in_drawing == 0) | bodies | (np.bincount(of_drawn, ~explained, clumps) > 0)
    return ~network_wins[of_drawn], network_wins[of_seen]
