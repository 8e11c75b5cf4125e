"""The record's verdict on small moves of the vertices: the Gauss-Newton form of GJ97 (2.4)."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.measurement import bending, optics
from subpixel_ref.measurement.banded import LAGS, Band
from subpixel_ref.measurement.scene import Scene, vertex_spacing
from subpixel_ref.measurement.sensor import Readings

WIDEST_KERNEL = 2.3  # the standard deviation, in vertices, of a Gaussian that fits in the band


class Likelihood:
    """Moves u along the normals change the record by J u; the misfit is |residuals - J u|² in W.

    The Hessian JᵀWJ couples any two vertices that light the same pixel. `along` is the part of it
    that couples neighbours on a ring, which is banded and so can be factorised.
    """

    def __init__(self, readings: Readings, scene: Scene) -> None:
        outlines, shape = scene.outlines, readings.values.shape
        self.outlines, self.band = outlines, Band(outlines.rings)
        self.footprints = optics.footprints(outlines, scene.blur, shape)
        self._transposed = self.footprints.T
        residuals, trust = readings.compare(scene.background + scene.light, scene.noise_sd)
        self.residuals, self.trust = (a.astype(np.float32).ravel() for a in (residuals, trust))
        self.weights = self.trust / scene.variances.astype(np.float32)[scene.territory.ravel()]
        self.scene = scene
        lighting = scene.lighting[outlines.pixels(shape)]
        self.gains = scene.contrasts[outlines.rings.owner] * lighting * outlines.sweeps
        self.gradient = self.pull(self.residuals)
        #: Where the record says something. Past the frame or under a mask, outlines are left alone.
        self.seen = outlines.rings.widen(self.near(readings.used) > 0.01, 3)
        #: A mild reluctance to move, which keeps the unseen vertices still.
        self.damping = 0.5 / vertex_spacing(scene.blur) ** 2
        self.diagonals = self._diagonals(scene.blur)
        self.along = self.band.matrix(self.diagonals)

    @cached_property
    def turns(self) -> bending.Bending:
        return bending.turns(self.outlines, self.band)

    @cached_property
    def curvature_changes(self) -> bending.Bending:
        return bending.curvature_changes(self.outlines, self.band)

    def near(self, image: NDArray[Any]) -> Floats:
        """Return the mean of a value per pixel over each vertex's footprint."""
        return np.asarray(self.footprints @ image.astype(np.float32, copy=False).ravel(), float)

    def change(self, moves: Floats) -> Singles:
        """Return J u."""
        return np.asarray(self._transposed @ (self.gains * moves).astype(np.float32))

    def pull(self, image: NDArray[Any]) -> Floats:
        """Return Jᵀ W image."""
        return self.gains * self.near(self.weights * image)

    def across(self, moves: Floats) -> Floats:
        """Return the Hessian times u, less `along` times u: the pull across gaps and filaments."""
        return np.asarray(self.pull(self.change(moves)) + self.damping * moves - self.along @ moves)

    def _diagonals(self, blur: float) -> Floats:
        """Two Gaussian footprints of variance v, a distance r apart, overlap by N(r; 0, 2v)."""
        spacing = self.outlines.spacing
        variance = optics.spread(blur) ** 2 + spacing**2 / 24
        width = np.minimum(np.sqrt(2 * variance) / spacing, WIDEST_KERNEL)
        kernel = np.exp(np.arange(LAGS)[:, None] ** 2 * (-0.5 / width**2))
        # However narrowed, the kernel is given the total that it would have round a circle.
        count = self.outlines.rings.counts[self.outlines.rings.ring]
        total = count * i0e((count * spacing / (2 * np.pi)) ** 2 / (2 * variance))
        overlap = total / (np.sqrt(2 * np.pi) * width) / (4 * np.pi * variance)
        size = self.gains * np.sqrt(self.near(self.weights) * overlap)
        diagonals = size * size[self.band.neighbours] * kernel
        # The extra 1% outweighs the tails that were cut off, so the band stays positive definite.
        diagonals[0] = 1.01 * diagonals[0] + self.damping
        return np.asarray(diagonals)
