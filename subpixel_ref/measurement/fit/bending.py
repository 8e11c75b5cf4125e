"""How an outline bends, and how that changes as its vertices move along their normals."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.measurement.fit.banded import Band
from subpixel_ref.measurement.fit.outlines import Outlines


@dataclass(frozen=True, eq=False)
class Bending:
    """The linear map from moves u to bends d = values + D u, with one bend for each vertex.

    Bend i depends on `vertices[:, i]`, which are vertex i and the next few, through `slopes[:, i]`.
    """

    values: Floats
    slopes: Floats
    vertices: Ints

    def after(self, moves: Floats) -> Floats:
        return np.asarray(self.values + np.einsum("ki,ki->i", self.slopes, moves[self.vertices]))

    def gradient(self, weights: Floats) -> Floats:
        """Return the gradient of Σ weights d² / 2 at u = 0."""
        pulls = self.slopes * (weights * self.values)
        return np.bincount(self.vertices.ravel(), pulls.ravel()).astype(float)

    def hessian(self, weights: Floats) -> Floats:
        """Return the nonzero diagonals of Dᵀ diag(weights) D."""
        diagonals, weighted = np.zeros(self.slopes.shape), self.slopes * weights
        for k, vertices in enumerate(self.vertices):
            earlier = np.empty_like(vertices)
            earlier[vertices] = self.vertices[0]
            diagonals[: len(weighted) - k] += (self.slopes[k] * weighted[k:]).take(earlier, axis=1)
        return diagonals

    def variances(self, covariance: Floats) -> Floats:
        """Return the variance of each bend, given the diagonals of the moves' covariance."""
        total = np.zeros(len(self.values))
        for j, k in combinations_with_replacement(range(len(self.slopes)), 2):
            term = self.slopes[j] * self.slopes[k] * covariance[k - j].take(self.vertices[j])
            total += term if j == k else 2 * term
        return total


def turns(outlines: Outlines, band: Band) -> Bending:
    """The angle turned at each vertex: zero along a straight side, and the same at any scale."""
    ahead = outlines.rings.ahead
    return Bending(outlines.turns[ahead], _turn_slopes(outlines)[:, ahead], band.neighbours[:3])


def curvature_changes(outlines: Outlines, band: Band) -> Bending:
    """The change of curvature over each side, times the spacing: zero all round any circle."""
    ahead, behind = outlines.rings.ahead, outlines.rings.behind
    arcs = np.maximum(outlines.arcs, 0.2 * outlines.spacing)
    stretch = np.sin(outlines.turns / 2)
    arc_slopes = np.array([stretch[behind] / 2, stretch, stretch[ahead] / 2])
    scale = outlines.spacing / arcs
    curvature = (outlines.turns * scale)[ahead]
    slopes = ((_turn_slopes(outlines) - outlines.turns / arcs * arc_slopes) * scale)[:, ahead]
    changes = np.zeros((4, len(ahead)))
    changes[1:] = slopes[:, ahead]
    changes[:3] -= slopes
    return Bending(curvature[ahead] - curvature, changes, band.neighbours[:4])


def _turn_slopes(outlines: Outlines) -> Floats:
    """Return how each turn changes with the moves of the vertices behind, at and ahead of it."""
    ahead, behind = outlines.rings.ahead, outlines.rings.behind
    lengths = np.maximum(outlines.lengths, 0.2 * outlines.spacing)
    lever = np.cos(outlines.turns / 2)
    own = lever / lengths + lever / lengths[behind]
    return np.array([-lever[behind] / lengths[behind], own, -lever[ahead] / lengths])
