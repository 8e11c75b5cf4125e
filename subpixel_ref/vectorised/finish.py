"""Stage 4's finish on arrays. It ends where `stages.metropolis.finish` would stop.

Moving one vertex at a time takes hundreds of sweeps to straighten a long boundary. So each round
takes Newton steps around the vertices that are still restless, and only then applies the plain
rule. Both only lower the energy. Where a route has several local optima, which is rare, the two
engines may reach different ones.
"""

from itertools import cycle

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.pieces import runs
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.metropolis import CLEARANCE, ESCAPE, best_theta, leaves_corner
from subpixel_ref.stages.slide import Slide
from subpixel_ref.vectorised.edges import Edges
from subpixel_ref.vectorised.route import Route

#: One for each round. Where σ is tiny beside β, full steps leave a curved valley and are refused,
#: and any one damping can take three times as long. Changing them changes the last digits of θ.
DAMPINGS = (1e-12, 1e-12, 1e-6, 1e-3, 1e-9, 1e-5, 1e-7, 1e-4, 1e-8)
PATCH_RADIUS = 6  # edges on each side of a restless vertex
PATCH_SIZE = 2**14  # restless vertices in one patch, which bounds the memory


def finish(route: Route, start: Floats) -> Floats:
    from subpixel_ref.vectorised.newton import Patch  # scipy is slow to import

    descent, restless = _Descent(route, start), np.arange(route.size)
    dampings = cycle(DAMPINGS)
    while len(restless):
        damping = next(dampings)
        for run in runs(len(restless), PATCH_SIZE):
            patch = Patch(route, _edges_near(route, restless[run]))
            thetas, slope = descent.thetas[patch.vertices], descent.slope[patch.numbers]
            descent.move(patch.vertices, patch.improve(thetas, slope, damping))
        restless, best, gain = descent.restless()
        apart = _far_apart(route, restless, gain)
        descent.move(restless[apart], best[apart])
    return descent.thetas


class _Descent:
    """The θ so far, with the data term's slope in each edge's pixel kept up to date."""

    def __init__(self, route: Route, thetas: Floats) -> None:
        self.route, self.thetas, self.slope = route, thetas.copy(), route.slope(thetas)
        self.stale = np.ones(len(route.state), bool)  # edges whose ends need a fresh look

    def move(self, vertices: Ints, to: Floats) -> None:
        route = self.route
        numbers = np.unique(route.edge[:, vertices])
        edges, ends = Edges.of(route.state[numbers]), route.ends[:, numbers]
        before = edges.areas(self.thetas[ends])
        self.thetas[vertices] = to
        rows = route.coupling[numbers]
        self.slope += (edges.areas(self.thetas[ends]) - before) @ rows
        self.stale[numbers] = self.stale[rows.indices] = True

    def restless(self) -> tuple[Ints, Floats, Floats]:
        """Return the vertices that would keep the plain finish going, their best θ and gains."""
        tie = tie_tolerance(self.route.problem.model)
        stale = np.flatnonzero(self.stale[self.route.edge].any(axis=0))
        self.stale[:] = False
        batches = (stale[run] for run in runs(len(stale), PATCH_SIZE))
        unsure = np.concatenate([some[_may_gain(self._slide(some), tie)] for some in batches])
        path = self._slide(unsure)
        best = best_theta(path) if len(unsure) else path.theta
        gain = -path.rise(best)
        moving = (gain >= tie) | ((gain > 0) & leaves_corner(path.theta, best))
        return unsure[moving], best[moving], gain[moving]

    def _slide(self, vertices: Ints) -> Slide:
        route, thetas = self.route, self.thetas
        others, slopes = thetas[route.other[:, vertices]], self.slope[route.edge[:, vertices]]
        return route.slide(vertices, thetas[vertices], others, slopes)[0]


def _may_gain(path: Slide, tie: float) -> Bools:
    """Rule out the vertices whose slope turns within a step too short to matter."""
    theta, slope = path.theta, path.slope(path.theta)
    short = np.minimum(tie / np.maximum(abs(slope), tie), ESCAPE * theta * (1 - theta))
    probe = theta - np.sign(slope) * short
    steep: Bools = (probe > CLEARANCE) & (probe < 1 - CLEARANCE) & (path.slope(probe) * slope > 0)
    return steep


def _edges_near(route: Route, vertices: Ints) -> Bools:
    near = np.zeros(len(route.state), bool)
    for _ in range(PATCH_RADIUS):
        edges = route.edge[:, vertices].ravel()
        edges = edges[~near[edges]]
        near[edges] = True
        vertices = route.ends[:, edges].ravel()
    return near


def _far_apart(route: Route, vertices: Ints, gain: Floats) -> Bools:
    """Choose vertices that share no term of the energy, among them the one of greatest gain."""
    rank, edges = np.argsort(np.argsort(gain)), route.edge[:, vertices].ravel()
    top = np.full(len(route.state), -1)
    np.maximum.at(top, edges, np.tile(rank, 2))
    rows, rival = route.coupling[edges], top[edges]
    np.maximum.at(rival, np.arange(len(edges)).repeat(np.diff(rows.indptr)), top[rows.indices])
    chosen: Bools = rival.reshape(2, -1).max(axis=0) == rank
    return chosen
