"""The scene that the fine fit starts from: traced regions, or drawn objects where those fit."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from subpixel_ref.array_types import Bools
from subpixel_ref.imaging.robust import roughness
from subpixel_ref.measurement.find import significance
from subpixel_ref.measurement.find.survey import Survey
from subpixel_ref.measurement.find.traced import LEAST_CONTRAST, found_tether, settled, traced_scene
from subpixel_ref.measurement.find.two_level import drawn_scene
from subpixel_ref.measurement.fit import noise
from subpixel_ref.measurement.fit.fitting import Fitter
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.scene import Scene

# A drawn object explains the record if its residuals are like white noise, or are slight.
MOST_EXCESS, MOST_ERROR = 1.3, 0.01
TWO_LEVEL = 0.8  # the share of the drawn outline that must, for the drawing to be believed
COMPACT = 0.9  # the least solidity of the bodies into which a drawn object may be split


def found_scene(fitter: Fitter, first: Survey) -> Scene:
    """Return the roughly fitted scene of the network's objects and the drawing's.

    Each clump of them comes from the drawing if that explains the record there, unless the network
    sees it as several compact bodies.
    """
    seen, seen_polygons, _ = traced_scene(fitter, first, found_tether(first.regions))
    real = np.zeros(0, bool)
    if not seen.is_empty:
        least = significance.least_areas(seen, first.noise_sd, strictness=1.0)
        real = (seen.contrasts > LEAST_CONTRAST) & (shapely.area(seen_polygons) > least)
    drawn = drawn_scene(fitter, first)
    explained = np.zeros(0, bool) if drawn.is_empty else _explained(fitter, drawn)
    drawn_polygons = seen_polygons[:0] if drawn.is_empty else drawn.outlines.curve.polygons()
    if real.any() and not (len(explained) and np.average(explained, weights=shapely.length(drawn_polygons)) > TWO_LEVEL):
        explained[:] = False
    elif not real.any():
        return drawn
    frame = shapely.box(0, 0, *seen.shape[::-1])
    from_drawing, from_network = _chosen(drawn_polygons, explained, seen_polygons[real], frame)
    kept = np.flatnonzero(from_drawing), np.flatnonzero(real)[from_network]
    if not from_network.any():
        return drawn if from_drawing.all() else drawn.taking_after(kept[0]).outlined(drawn_polygons[kept[0]])
    scene = seen.taking_after(kept[1])
    if from_drawing.any():
        scene = replace(drawn.taking_after(kept[0]).beside(scene), relief=seen.relief, background=seen.background)
    return settled(fitter, scene.outlined(np.append(drawn_polygons[kept[0]], seen_polygons[kept[1]])))


def _explained(fitter: Fitter, scene: Scene) -> Bools:
    likelihood = Likelihood(fitter.readings, scene)
    image = likelihood.residuals.reshape(scene.shape) * fitter.readings.plain
    rough = np.zeros_like(image)
    rough[1:-1, 1:-1] = roughness(image)
    white, pixels = noise.near_objects(likelihood, rough)
    squares = np.maximum(
        noise.near_objects(likelihood, image)[0],
        noise.near_objects(likelihood, noise.whitened(image, noise.CORRELATION_SCALE))[0] / 2,
    )
    white = np.maximum(white, scene.white_sd**2) * MOST_EXCESS * (1 + np.sqrt(2 / pixels))
    return np.asarray(squares < white + (MOST_ERROR * scene.contrasts) ** 2)


def _chosen(
    drawn: Polygons, explained: Bools, seen: Polygons, frame: shapely.Geometry
) -> tuple[Bools, Bools]:
    """Return which of the drawn objects to keep, and which of the network's."""
    if not explained.any():
        return explained, np.ones(len(seen), bool)
    drawn_at, seen_at = shapely.STRtree(seen).query(drawn, "intersects")
    count = len(drawn) + len(seen)
    links = sparse.coo_array((np.ones(len(seen_at)), (drawn_at, len(drawn) + seen_at)), (count,) * 2)
    clumps, clump = connected_components(links, directed=False)
    of_drawn, of_seen = clump[: len(drawn)], clump[len(drawn) :]
    in_drawing, in_network = (np.bincount(each, minlength=clumps) for each in (of_drawn, of_seen))
    doubtful = (in_network > in_drawing)[of_seen]
    in_view = shapely.intersection(seen[doubtful], frame)
    ragged = shapely.area(in_view) < COMPACT * shapely.area(shapely.convex_hull(in_view))
    bodies = (in_network > in_drawing) & (np.bincount(of_seen[doubtful], ragged, clumps) == 0)
    network_wins = (in_drawing == 0) | bodies | (np.bincount(of_drawn, ~explained, clumps) > 0)
    return ~network_wins[of_drawn], network_wins[of_seen]
