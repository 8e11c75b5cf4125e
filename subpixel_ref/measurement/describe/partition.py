"""From fitted rings to the objects reported: valid, in view, and with exactly shared boundaries."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import ndimage

from subpixel_ref.array_types import Bools, Ints
from subpixel_ref.measurement.find import significance
from subpixel_ref.measurement.fit import topology
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.pieces import release_memory

OVERLAP = 0.01  # px, by which touching rings are pushed into each other, so that they surely cross
SLIVER = 0.25  # px, the mean width under which a gap that objects enclose is no gap


@dataclass(frozen=True, eq=False)
class Pieces:
    polygons: Polygons
    sources: Ints  # the fitted object that each is from

    def __getitem__(self, chosen: Bools | Ints) -> "Pieces":
        return Pieces(self.polygons[chosen], self.sources[chosen])

    def then(self, polygons: Polygons, origins: Ints) -> "Pieces":
        """Return pieces that were made from these."""
        return Pieces(polygons, self.sources[origins])


def fitted_pieces(fit: Fit, split: bool) -> Pieces:
    """Return the valid polygons that stand clear of the noise, or were traced from regions."""
    scene, traced = fit.scene, fit.scene.tethers > 0
    least = np.where(traced[:, None], [topology.SMALLEST, 0], significance.least_sizes(scene, 1.0))
    release_memory(fit.residuals.size)
    touching = scene.joined().contacts
    push = OVERLAP * np.bincount(touching.own, minlength=len(scene.outlines.points))
    polygons = scene.outlines.shifted(push).curve.polygons()
    pieces = Pieces(*topology.untangled(polygons, ~traced | (not split)))
    return pieces.then(*topology.pruned(pieces.polygons, least[pieces.sources], scene.shape))


def completed(pieces: Pieces, traced: Polygons, view: shapely.Geometry) -> Pieces:
    """Return the pieces in view, with its traced polygon for any object that the fit has lost."""
    pieces = pieces.then(*topology.cut_to(view, pieces.polygons))
    lost = np.setdiff1d(np.arange(len(traced)), pieces.sources)
    return Pieces(np.append(pieces.polygons, traced[lost]), np.append(pieces.sources, lost))


def in_view(pieces: Pieces, view: shapely.Geometry) -> Pieces:
    """Return the parts in view, with each overlap given to one object."""
    pieces = pieces.then(*topology.cut_to(view, pieces.polygons))
    polygons = pieces.polygons.copy()
    for members in topology.clumps(polygons, np.ones(len(polygons), bool)):
        polygons[members] = _tiled(polygons[members], view)
    return pieces.then(*topology.parts(polygons))


def _tiled(polygons: Polygons, view: shapely.Geometry) -> Polygons:
    """Cut the plane along all the outlines, and rebuild each polygon from the same faces."""
    lines = shapely.get_parts(shapely.union_all(shapely.boundary(polygons)))
    faces = shapely.get_parts(shapely.polygonize(lines))
    points, tree = shapely.point_on_surface(faces), shapely.STRtree(polygons)
    owners = np.full(len(faces), -1)
    owner, face = shapely.STRtree(points).query(polygons, "contains")
    larger_first = np.argsort(-shapely.area(polygons)[owner], kind="stable")
    owners[face[larger_first]] = owner[larger_first]
    slivers = (owners < 0) & (2 * shapely.area(faces) < SLIVER * shapely.length(faces))
    slivers[slivers] = shapely.contains(view, faces[slivers])
    owners[slivers] = tree.nearest(points[slivers])
    tiles = np.full(len(polygons), shapely.Polygon())
    for number, own in ndimage.value_indices(owners, ignore_value=-1).items():
        tiles[number] = shapely.union_all(faces[own])
    return tiles


def without_holes(pieces: Pieces, view: shapely.Geometry, keep_islands: bool) -> Pieces:
    """Return the pieces with their holes filled. What lay in a hole is swallowed, or kept."""
    filled = shapely.polygons(shapely.get_exterior_ring(pieces.polygons))
    holed = np.flatnonzero(shapely.get_num_interior_rings(pieces.polygons))
    points = shapely.point_on_surface(pieces.polygons)
    host, island = shapely.STRtree(points).query(filled[holed], "contains")
    host, island = holed[host][holed[host] != island], island[holed[host] != island]
    polygons = filled.copy()
    polygons[holed] = shapely.intersection(filled[holed], view)
    if keep_islands:
        for number in np.unique(host):
            polygons[number] -= shapely.union_all(filled[island[host == number]])
    else:
        polygons[island] = None
    return pieces.then(*topology.parts(polygons))


def by_label(pieces: Pieces, labels: Ints) -> tuple[Pieces, Ints]:
    """Return one geometry for each label, which takes after its largest piece, and the labels."""
    pieces = pieces[np.lexsort([-shapely.area(pieces.polygons), labels[pieces.sources]])]
    numbers, firsts, counts = np.unique(
        labels[pieces.sources], return_index=True, return_counts=True
    )
    whole = pieces[firsts]
    for n in np.flatnonzero(counts > 1):
        whole.polygons[n] = shapely.union_all(pieces.polygons[firsts[n] :][: counts[n]])
    return whole, numbers
