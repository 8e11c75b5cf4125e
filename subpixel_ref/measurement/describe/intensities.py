"""The light in each polygon, with every pixel weighted by the share of it that is covered."""

import numpy as np
import shapely

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.outlines import Polygons


class Cover:
    """By Green's theorem, an image's integral is ∮ S dy, where S is its sum along a row up to x.

    The outlines are cut wherever they enter another pixel, so S is linear along each piece.
    """

    def __init__(self, polygons: Polygons, shape: tuple[int, ...]) -> None:
        dense = shapely.segmentize(shapely.orient_polygons(polygons), 0.99)
        parts, whole = shapely.get_parts(dense, return_index=True)
        rings, part = shapely.get_rings(parts, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        joined = np.diff(ring) == 0
        starts, sides = points[:-1][joined], np.diff(points, axis=0)[joined]
        borders = np.floor(np.maximum(starts, starts + sides))
        crossings = np.divide(borders - starts, sides, out=0 * sides, where=sides != 0)
        breaks = np.pad(np.sort(crossings.clip(0, 1)), ((0, 0), (1, 1)), constant_values=(0, 1))
        middles = (breaks[:, 1:] + breaks[:, :-1]) / 2
        x, y = ((starts[:, [k]] + middles * sides[:, [k]]).ravel() for k in (0, 1))
        rows = y.astype(np.intp).clip(0, shape[0] - 1)
        # Only the rows that the outlines cross are summed.
        self._rows = np.bincount(rows, minlength=shape[0]) > 0
        self._pixels = self._rows.cumsum()[rows] - 1, x.astype(np.intp).clip(0, shape[1] - 1)
        self._beyond = self._pixels[1] + 1 - x  # the share of the pixel's width
        self._rises = (np.diff(breaks) * sides[:, [1]]).ravel()
        self._owner, self._areas = whole[part[ring[:-1][joined]]].repeat(3), shapely.area(polygons)

    def intensities(self, image: Floats) -> tuple[Floats, Floats]:
        """Return each polygon's mean and total. A NaN pixel is taken to be like the rest of it."""
        image = image[self._rows]
        known = ~np.isnan(image)
        areas = self._areas if known.all() else self._integrals(1.0 * known)
        means = np.full(len(areas), np.nan)
        image[~known] = 0
        np.divide(self._integrals(image), areas, out=means, where=areas > 1e-6)
        return means, means * self._areas

    def _integrals(self, image: Floats) -> Floats:
        """The image is overwritten."""
        beyond = self._beyond * image[self._pixels]
        sums = image.cumsum(axis=1, out=image)[self._pixels] - beyond
        return np.bincount(self._owner, sums * self._rises, len(self._areas)).astype(float)
