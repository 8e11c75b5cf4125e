"""Newton steps on all the θ of a patch of edges at once: a short cut for Stage 4's finish.

An edge's length is a cone in its two θ, and plain Newton steps overshoot its tip. So each edge
carries its own estimate of its direction, which lags behind while the edge turns quickly (the
primal-dual method of Chan, Golub and Mulet). Nothing here need converge: the finish checks it.
"""

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from subpixel_ref.arguments import Bools, Floats
from subpixel_ref.stages.metropolis import CLEARANCE
from subpixel_ref.vectorised.edges import ARRAYS, Edges
from subpixel_ref.vectorised.route import Route

STEPS = 8
CONJUGATE_STEPS = 4
LONGEST_STEP = 0.3


class Patch:
    """Some edges of a route. Their vertices are renumbered along each boundary."""

    def __init__(self, route: Route, chosen: Bools) -> None:
        self.numbers = np.flatnonzero(chosen)
        self.edges, self.beta = Edges.of(route.state[chosen]), route.problem.beta
        self.coupling = route.coupling[self.numbers][:, self.numbers]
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

    def total(self, by_end: Floats) -> Floats:
        """Return, for each vertex, the sum over the ends of edges that meet at it."""
        return np.bincount(self.ends.ravel(), by_end.ravel()).astype(float, copy=False)

    def improve(self, start: Floats, slope: Floats, longest: float) -> Floats:
        """Return the vertices' θ after the steps. A group keeps the best θ that it met."""
        edges, ends, beta = self.edges, self.ends, self.beta
        first_areas, first_lengths = edges.areas(start[ends]), edges.lengths(start[ends])
        # Along a boundary, a pixel and those coupled with it act much like one stiffer pixel.
        stiffness = (self.coupling.diagonal() + abs(self.coupling).sum(axis=1)) / 2
        thetas, best, least = start, start.copy(), np.zeros(self.group.max() + 1)
        heading = (edges.span + edges.stretch(start[ends])) / first_lengths / 2
        for step in range(STEPS + 1):
            at = thetas[ends]
            span = edges.span + edges.stretch(at)
            length = ARRAYS.distance(*span)
            grown = edges.areas(at) - first_areas
            push = self.coupling @ grown
            rises = beta * (length - first_lengths) + grown * (slope + push / 2)
            rise = np.bincount(self.group, rises)
            better = ends[:, (rise < least)[self.group]]
            best[better], least = thetas[better], np.minimum(least, rise)
            if step == STEPS:
                break
            tangent = span / length
            move = self._step(thetas, length, tangent, heading, slope + push, stiffness)
            before = thetas
            thetas = (thetas + move.clip(-longest, longest)).clip(CLEARANCE, 1 - CLEARANCE)
            stretch = edges.stretch((thetas - before)[ends])
            heading = tangent + (stretch - heading * (tangent * stretch).sum(axis=0)) / length
            heading /= np.maximum(1, ARRAYS.distance(*heading))
        return np.where(self.movable, best, start)

    def _step(self, thetas, length, tangent, heading, slope, stiffness) -> Floats:
        edges, ends, beta = self.edges, self.ends, self.beta
        rate = edges.area_rate + edges.twist * thetas[ends[::-1]]
        t, w = ((edges.span_rate * vector).sum(axis=1) for vector in (tangent, heading))
        gradient = self.total(beta * t + slope * rate)
        held = np.where(gradient > 0, thetas < 2 * CLEARANCE, thetas > 1 - 2 * CLEARANCE)
        free = self.movable & ~held

        # Each edge's 2 x 2 block of the Hessian, were its pixel coupled with no other.
        parallel = (edges.span_rate[0] * edges.span_rate[1]).sum(axis=0)
        own = beta * (1 - t * w) / length + stiffness * rate**2
        cross = beta * (parallel - (t[0] * w[1] + t[1] * w[0]) / 2) / length
        cross += stiffness * rate[0] * rate[1] + slope * edges.twist
        own = np.maximum(own, 0)
        convex = np.sqrt(own[0] * own[1])
        cross = cross.clip(-convex, convex)

        bands = np.zeros((3, len(thetas)))
        bands[0] = self.total(own) * (1 + 1e-12) + 1e-9 * (beta + stiffness.max())
        bands[abs(ends[0] - ends[1]), ends.min(axis=0)] = cross * free[ends].all(axis=0)
        factor = cholesky_banded(bands, lower=True, check_finite=False), True

        def solve_roughly(r: Floats) -> Floats:
            return cho_solve_banded(factor, r, check_finite=False)

        def hessian(p: Floats) -> Floats:
            at = p[ends]
            grown = rate[0] * at[0] + rate[1] * at[1]
            return free * self.total(
                own * at + cross * at[::-1] + rate * (self.coupling @ grown - stiffness * grown)
            )

        if self.coupling.nnz <= len(length):  # no blur: the rough solution is exact
            return solve_roughly(-gradient * free)
        return _conjugate_gradients(hessian, solve_roughly, -gradient * free)


def _conjugate_gradients(matrix, rough_inverse, b):
    x, r, p, size = np.zeros_like(b), b, np.zeros_like(b), 1.0
    for _ in range(CONJUGATE_STEPS):
        z = rough_inverse(r)
        size, before = r @ z, size
        p = z + size / before * p
        q = matrix(p)
        if not p @ q > 0:
            break
        x, r = x + size / (p @ q) * p, r - size / (p @ q) * q
    return x
