"""The part of a step that concerns each ring alone, worked out for a group of rings at a time."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import i0e

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.measurement.fit import bending
from subpixel_ref.measurement.fit.banded import Band, Symmetric
from subpixel_ref.measurement.fit.outlines import FEWEST_VERTICES, Outlines

LAGS = (4, FEWEST_VERTICES // 2)  # diagonals of a band: a prior needs the first, a ring allows both
TAIL = 3.48  # standard deviations, at which the overlap of two footprints is cut off
RIDGE = 1.01  # outweighs the tails that were cut off, so that the band stays positive definite
SIDE_VARIANCE = 1 / 24  # in squared sides: what the sides beside a vertex add to its footprint


class Terms(NamedTuple):
    """What the record and the tethers say of each vertex."""

    gradient: Floats
    sensitivity: Floats  # the change in the weighted record for a unit move
    damping: Floats  # a precision that holds it still
    seen: Bools  # past the frame or under a mask the record says nothing


def lags_for(spreads: Floats, spacings: Floats) -> int:
    """Return how many diagonals hold the overlaps of footprints with these spreads."""
    widths = np.sqrt(2 * (spreads / spacings) ** 2 + 2 * SIDE_VARIANCE)
    return int(np.clip(math.ceil(TAIL * widths.max()), *LAGS))


class Group:
    """Some rings, with the part of the misfit's Hessian that couples neighbours along them."""

    def __init__(
        self, whole: Outlines, rings: slice, terms: Terms, spreads: Floats, lags: int
    ) -> None:
        """The group is a run of the `whole`'s rings."""
        outlines, indices = whole.part(rings)
        vertices = slice(indices[0], indices[-1] + 1)
        self.rings, self.vertices, self.band = outlines.rings, vertices, Band(outlines.rings, lags)
        self.gradient, self.seen = terms.gradient[vertices], terms.seen[vertices]
        self.spacings = outlines.spacing[self.rings.firsts]
        diagonals = self._overlaps(terms.sensitivity[vertices], spreads[self.rings.objects], lags)
        diagonals[0] = RIDGE * diagonals[0] + terms.damping[vertices]
        self.along = Symmetric(self.band, diagonals)
        self.turns, self.curvature_changes = bending.bends(outlines, self.band)

    def _overlaps(self, sensitivity: Floats, spreads: Floats, lags: int) -> Floats:
        """Two Gaussian footprints of variance v, a distance r apart, overlap by N(r; 0, 2v)."""
        counts, spacing = self.rings.counts, self.spacings
        variance = spreads**2 + SIDE_VARIANCE * spacing**2
        width = np.minimum(np.sqrt(2 * variance) / spacing, lags / TAIL)
        kernel = np.exp(np.arange(lags)[:, None] ** 2 * (-0.5 / width**2))
        # However narrowed, the kernel is given the total that it would have round a circle.
        total = counts * i0e((counts * spacing / (2 * np.pi)) ** 2 / (2 * variance))
        kernel *= total / (np.sqrt(2 * np.pi) * width) / (4 * np.pi * variance)
        pairs = sensitivity * sensitivity.take(self.band.neighbours)
        return np.asarray(pairs * kernel.repeat(counts, axis=1))
