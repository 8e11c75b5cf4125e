"""Newton steps on all the θ of a patch of edges at once: a short cut for Stage 4's finish.

An edge's length is a cone in its two θ, and plain Newton steps overshoot its tip. So each edge
carries a `heading`, an estimate of its direction that lags behind while the edge turns quickly (the
primal-dual method of Chan, Golub and Mulet). Nothing here need converge: the finish checks it.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.stages.metropolis import CLEARANCE
from subpixel_ref.vectorised.edges import ARRAYS, Edges
from subpixel_ref.vectorised.route import Route

STEPS = 8
CONJUGATE_STEPS = 4
LONGEST_STEP = 0.3

Linear: TypeAlias = Callable[[Floats], Floats]


class Patch:
    """Some edges of a route. Their vertices are renumbered along each boundary."""

    def __init__(self, route: Route, chosen: Bools) -> None:
        self.numbers = np.flatnonzero(chosen)
        self.edges, self.beta = Edges.of(route.state[chosen]), route.problem.beta
        self.coupling = route.coupling[self.numbers][:, self.numbers]
        # Along a boundary, a pixel and those coupled with it act much like one stiffer pixel.
        self.stiffness = (self.coupling.diagonal() + abs(self.coupling).sum(axis=1)) / 2

        vertices, ends = np.unique(route.ends[:, chosen], return_inverse=True)
        ends, size = ends.reshape(2, -1), len(vertices)
        links = csr_array((np.ones(ends.size), (ends.ravel(), ends[::-1].ravel())), (size, size))
        order = reverse_cuthill_mckee(links, symmetric_mode=True)  # joined vertices are within 2
        self.vertices, self.ends = vertices[order], np.argsort(order)[ends]
        self.movable = chosen[route.edge[:, self.vertices]].all(axis=0)

        before, after = np.searchsorted(self.numbers, route.edge[:, self.vertices[self.movable]])
        joined = csr_array((np.ones(len(before)), (before, after)), self.coupling.shape)
        #: Edges of different groups share no term of the energy.
        self.group = connected_components(abs(self.coupling) + joined, directed=False)[1]

    def improve(self, start: Floats, slope: Floats, damping: float) -> Floats:
        """Return the θ of `vertices` after the steps. Each group keeps the best θ that it met.

        `slope` is the data term's, at the start, in the pixel of each edge. `damping` is a
        share of the stiffness that shortens steps along the valleys in which no area changes.
        """
        edges, ends = self.edges, self.ends
        span = edges.span + edges.stretch(start[ends])
        first_areas, first_lengths = edges.areas(start[ends]), ARRAYS.distance(*span)
        thetas, best, least = start, start.copy(), np.zeros(self.group.max() + 1)
        length, heading, slope_change = first_lengths, span / first_lengths / 2, 0
        for step in range(STEPS):
            tangent, before = span / length, thetas
            move = self._step(
                thetas,
                length,
                tangent,
                heading,
                slope + slope_change,
                damping * 10 ** max(step - 4, 0),
            )
            thetas = (thetas + move.clip(-LONGEST_STEP, LONGEST_STEP)).clip(
                CLEARANCE, 1 - CLEARANCE
            )
            stretch = edges.stretch((thetas - before)[ends])
            heading = tangent + (stretch - heading * (tangent * stretch).sum(axis=0)) / length
            heading /= np.maximum(1, ARRAYS.distance(*heading))

            span = edges.span + edges.stretch(thetas[ends])
            length, grown = ARRAYS.distance(*span), edges.areas(thetas[ends]) - first_areas
            slope_change = self.coupling @ grown
            rises = self.beta * (length - first_lengths) + grown * (slope + slope_change / 2)
            rise = np.bincount(self.group, rises)
            better = ends[:, (rise < least)[self.group]]
            best[better], least = thetas[better], np.minimum(least, rise)
        return np.where(self.movable, best, start)

    def _total(self, by_end: Floats) -> Floats:
        """Return, for each vertex, the sum over the ends of edges that meet at it."""
        return np.asarray(np.bincount(self.ends.ravel(), by_end.ravel()), float)

    def _step(
        self,
        thetas: Floats,
        length: Floats,
        tangent: Floats,
        heading: Floats,
        slope: Floats,
        damping: float,
    ) -> Floats:
        """Return the Newton step, with vertices that press against a corner held there."""
        edges, ends, beta, stiffness = self.edges, self.ends, self.beta, self.stiffness
        rate = edges.area_rate + edges.twist * thetas[ends[::-1]]
        t, w = ((edges.span_rate * vector).sum(axis=1) for vector in (tangent, heading))
        gradient = self._total(beta * t + slope * rate)
        held = np.where(gradient > 0, thetas < 2 * CLEARANCE, thetas > 1 - 2 * CLEARANCE)
        free = self.movable & ~held

        # Each edge's 2 x 2 block of the Hessian, were its pixel coupled with no other, kept convex.
        own = np.maximum(beta * (1 - t * w) / length, 0) + stiffness * rate**2
        parallel = (edges.span_rate[0] * edges.span_rate[1]).sum(axis=0)
        cross = beta * (parallel - (t[0] * w[1] + t[1] * w[0]) / 2) / length
        cross += stiffness * rate[0] * rate[1] + slope * edges.twist
        convex = np.sqrt(own[0] * own[1])
        cross = cross.clip(-convex, convex)

        ridge = damping * (beta + stiffness.max())
        bands = np.zeros((3, len(thetas)))
        bands[0] = self._total(own) * (1 + 1e-12) + ridge
        bands[abs(ends[0] - ends[1]), ends.min(axis=0)] = cross * free[ends].all(axis=0)
        factor = cholesky_banded(bands, lower=True, check_finite=False), True

        def solve_blocks(r: Floats) -> Floats:
            return np.asarray(cho_solve_banded(factor, r, check_finite=False))

        def hessian(p: Floats) -> Floats:
            at = p[ends]
            grown = rate[0] * at[0] + rate[1] * at[1]
            between_pixels = rate * (self.coupling @ grown - stiffness * grown)
            return np.where(
                free, self._total(own * at + cross * at[::-1] + between_pixels) + ridge * p, 0
            )

        if self.coupling.nnz <= len(length):  # without blur, the blocks are the whole Hessian
            return solve_blocks(-gradient * free)
        return _conjugate_gradients(hessian, solve_blocks, -gradient * free)


def _conjugate_gradients(matrix: Linear, rough_inverse: Linear, b: Floats) -> Floats:
    """Solve roughly. Unlike scipy's `cg`, stop at a direction in which `matrix` is not convex."""
    x, residual, direction, size = np.zeros_like(b), b, np.zeros_like(b), 1.0
    for _ in range(CONJUGATE_STEPS):
        z = rough_inverse(residual)
        size, size_before = float(residual @ z), size
        direction = z + size / size_before * direction
        image = matrix(direction)
        curvature = float(direction @ image)
        if not min(size, curvature) > 0:
            break
        x, residual = x + size / curvature * direction, residual - size / curvature * image
    return x
