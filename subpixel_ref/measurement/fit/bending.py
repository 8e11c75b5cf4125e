"""How an outline bends, and how that changes as its vertices move along their normals."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.banded import Band
from subpixel_ref.measurement.fit.outlines import Outlines

SHORTEST = 0.2  # in mean sides: a shorter side is taken as this long, to keep the slopes finite


@dataclass(frozen=True, eq=False)
class Bending:
    """The linear map from moves u to bends d = values + D u, with one bend for each vertex.

    Bend i depends on `vertices[:, i]`, which are vertex i and the next few, through `slopes[:, i]`.
    """

    values: Floats
    slopes: Floats
    vertices: NDArray[np.int32]

    def after(self, moves: Floats) -> Floats:
        return np.asarray(
            self.values + np.einsum("ki,ki->i", self.slopes, moves.take(self.vertices))
        )

    def gradient(self, weights: Floats) -> Floats:
        """Return the gradient of Σ weights d² / 2 at u = 0."""
        pulls = self.slopes * (weights * self.values)
        return np.bincount(self.vertices.ravel(), pulls.ravel()).astype(float)

    def hessian(self, weights: Floats) -> Floats:
        """Return the nonzero diagonals of Dᵀ diag(weights) D."""
        diagonals, weighted = np.zeros(self.slopes.shape), self.slopes * weights
        for k, vertices in enumerate(self.vertices):
            earlier = np.empty(len(vertices), np.intp)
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


def bends(outlines: Outlines, band: Band) -> tuple[Bending, Bending]:
    """Return two measures of bending.

    The first is the angle turned at each vertex: zero along a straight side, and the same at any
    scale. The second is the change of curvature over each side, times the spacing: zero all round
    any circle.
    """
    ahead, behind = outlines.rings.ahead, outlines.rings.behind
    turn_slopes = _turn_slopes(outlines)
    turns = Bending(outlines.turns[ahead], turn_slopes.take(ahead, axis=1), band.neighbours[:3])

    spacing = outlines.spacing
    arcs = np.maximum(outlines.arcs, SHORTEST * spacing)
    stretch = np.sin(outlines.turns / 2)
    arc_slopes = np.array([stretch[behind] / 2, stretch, stretch[ahead] / 2])
    scale = spacing / arcs
    curvature = (outlines.turns * scale)[ahead]
    slopes = ((turn_slopes - outlines.turns / arcs * arc_slopes) * scale).take(ahead, axis=1)
    changes = np.zeros((4, len(ahead)))
    changes[1:] = slopes.take(ahead, axis=1)
    changes[:3] -= slopes
    return turns, Bending(curvature[ahead] - curvature, changes, band.neighbours[:4])


def _turn_slopes(outlines: Outlines) -> Floats:
    """Return how each turn changes with the moves of the vertices behind, at and ahead of it."""
    ahead, behind = outlines.rings.ahead, outlines.rings.behind
    lengths = np.maximum(outlines.lengths, SHORTEST * outlines.spacing)
    lever = np.cos(outlines.turns / 2)
    own = lever / lengths + lever / lengths[behind]
    return np.array([-lever[behind] / lengths[behind], own, -lever[ahead] / lengths])
