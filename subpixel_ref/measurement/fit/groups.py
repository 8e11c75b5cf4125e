"""The part of a step that concerns each ring alone, worked out for a group of rings at a time."""

from functools import cached_property

import numpy as np
from scipy.special import i0e

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.measurement.fit import bending
from subpixel_ref.measurement.fit.banded import LAGS, Band
from subpixel_ref.measurement.fit.outlines import Outlines

WIDEST_KERNEL = 2.3  # the standard deviation, in vertices, of a Gaussian that fits in the band


class Group:
    """Some rings, with the part of the misfit's Hessian that couples neighbours along them."""

    def __init__(
        self,
        outlines: Outlines,
        vertices: slice,
        *,
        gradient: Floats,
        sensitivity: Floats,
        seen: Bools,
        spreads: Floats,
        damping: Floats,
    ) -> None:
        """The arrays are `Likelihood`'s, for the whole scene. `outlines` has only the group's."""
        self.outlines, self.vertices, self.band = outlines, vertices, Band(outlines.rings)
        self.gradient, self.seen = gradient[vertices], seen[vertices]
        self.diagonals = self._overlaps(sensitivity[vertices], spreads[outlines.rings.objects])
        # The extra 1% outweighs the tails that were cut off, so the band stays positive definite.
        self.diagonals[0] = 1.01 * self.diagonals[0] + damping[vertices]
        self.along = self.band.matrix(self.diagonals)

    @cached_property
    def turns(self) -> bending.Bending:
        return bending.turns(self.outlines, self.band)

    @cached_property
    def curvature_changes(self) -> bending.Bending:
        return bending.curvature_changes(self.outlines, self.band)

    def _overlaps(self, sensitivity: Floats, spreads: Floats) -> Floats:
        """Two Gaussian footprints of variance v, a distance r apart, overlap by N(r; 0, 2v)."""
        rings, spacing = self.outlines.rings, self.outlines.spacing[self.outlines.rings.firsts]
        variance = spreads**2 + spacing**2 / 24
        width = np.minimum(np.sqrt(2 * variance) / spacing, WIDEST_KERNEL)
        kernel = np.exp(np.arange(LAGS)[:, None] ** 2 * (-0.5 / width**2))
        # However narrowed, the kernel is given the total that it would have round a circle.
        total = rings.counts * i0e((rings.counts * spacing / (2 * np.pi)) ** 2 / (2 * variance))
        kernel *= total / (np.sqrt(2 * np.pi) * width) / (4 * np.pi * variance)
        pairs = sensitivity * sensitivity.take(self.band.neighbours)
        return np.asarray(pairs * kernel.repeat(rings.counts, axis=1))
