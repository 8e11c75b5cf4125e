"""Stage 4's finish on arrays. It ends where `stages.metropolis.finish` would stop.

Moving one vertex at a time takes hundreds of sweeps to straighten a long boundary. So each round
takes Newton steps around the vertices that are still restless, and only then applies the plain
rule. Both only lower the energy. Where a route has several local optima, which is rare, the two
engines may reach different ones.
"""

import numpy as np

from subpixel_ref.arguments import Bools, Floats, Ints
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.metropolis import CLEARANCE, ESCAPE, best_theta, leaves_corner
from subpixel_ref.stages.slide import Slide
from subpixel_ref.vectorised.edges import Edges
from subpixel_ref.vectorised.route import Route

PATCH_RADIUS = 6  # edges on each side of a restless vertex
LOG = []


def finish(route: Route, thetas: Floats) -> Floats:
    from subpixel_ref.vectorised.newton import Patch  # scipy is slow to import

    thetas, tie = thetas.copy(), tie_tolerance(route.problem.model)
    edges, slope = Edges.of(route.state), route.slope(thetas)
    areas = edges.areas(thetas[route.ends])

    def move(vertices: Ints, to: Floats) -> None:
        thetas[vertices] = to
        grown = edges.areas(thetas[route.ends]) - areas
        areas[:] += grown
        slope[:] += route.coupling @ grown

    def slide(vertices: Ints) -> Slide:
        others, slopes = thetas[route.other[:, vertices]], slope[route.edge[:, vertices]]
        return route.slide(vertices, thetas[vertices], others, slopes)[0]

    restless = everyone = np.arange(route.size)
    LOG.clear()
    import time

    while len(restless):
        t0 = time.process_time()
        patch = Patch(route, _edges_near(route, restless))
        move(patch.vertices, patch.improve(thetas[patch.vertices], slope[patch.numbers], 0.3))
        unsure = everyone[_may_gain(slide(everyone), tie)]
        path = slide(unsure)
        best = best_theta(path)
        gain = -path.rise(best)
        moving = (gain >= tie) | ((gain > 0) & leaves_corner(path.theta, best))
        restless, best = unsure[moving], best[moving]
        apart = _far_apart(route, restless, gain[moving])
        move(restless[apart], best[apart])
        LOG.append((len(patch.numbers), len(restless), round(time.process_time() - t0, 3)))
    return thetas


def _may_gain(path: Slide, tie: float) -> Bools:
    """Rule out the vertices whose slope turns within a step too short to matter."""
    theta, slope = path.theta, path.slope(path.theta)
    short = np.minimum(tie / np.maximum(abs(slope), tie), ESCAPE * theta * (1 - theta))
    probe = theta - np.sign(slope) * short
    inside = (probe > CLEARANCE) & (probe < 1 - CLEARANCE)
    return inside & (path.slope(probe) * slope > 0)


def _edges_near(route: Route, vertices: Ints) -> Bools:
    near = np.zeros(len(route.state), bool)
    for _ in range(PATCH_RADIUS):
        edges = route.edge[:, vertices].ravel()
        edges = edges[~near[edges]]
        near[edges] = True
        vertices = route.ends[:, edges].ravel()
    return near


def _far_apart(route: Route, vertices: Ints, gain: Floats) -> Bools:
    """Choose vertices that share no term of the energy, the one of greatest gain among them."""
    rank, edges = np.argsort(np.argsort(gain)), route.edge[:, vertices]
    top = np.full(len(route.state), -1)
    np.maximum.at(top, edges.ravel(), np.tile(rank, 2))
    which, others = route.coupling[edges.ravel()].nonzero()
    rival = top[edges].ravel()
    np.maximum.at(rival, which, top[others])
    return rival.reshape(2, -1).max(axis=0) == rank
