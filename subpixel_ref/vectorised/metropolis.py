"""Algorithm 3 on arrays: the sweep of `stages.metropolis`, solved as `scan` describes."""

from typing import TYPE_CHECKING

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.pieces import runs
from subpixel_ref.stages.names import VERTICES
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.route import Route, columns

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RUN = 4096  # vertices decided at a time, so that their arrays stay in the processor's cache


class MetropolisChain:
    """An image in the course of Stage 4. Arrays of two rows are about each vertex's two pixels."""

    def __init__(self, route: Route, thetas: Floats, seed: int) -> None:
        self.route, self.seed, self.thetas = route, seed, thetas
        self.slope = route.slope(thetas)  # of the data term, in each edge's pixel
        self.to_later = _to_later(route)
        #: Where among the old θ and the new a vertex finds its neighbours: earlier ones have moved.
        self.seen = route.other + route.size * (route.other < np.arange(route.size))

    def sweep(self, t: int, temperature: float) -> float:
        """Run sweep t, and return the rise in energy."""
        route, numbers = self.route, np.arange(self.route.size, dtype=np.uint64)
        proposal, u = (uniform(self.seed, VERTICES, t, numbers, draw) for draw in (0, 1))
        allowance = -temperature * np.log(u)  # u < exp(-rise / T) says that rise < -T log u
        old, new = both = np.array([self.thetas, self.thetas])
        slopes, growth = self.slope.take(route.edge), np.zeros((2, route.size))
        rise, distance = np.empty(route.size), abs(proposal - old)
        room = np.empty(route.size)  # allowance - rise, or more: while it is negative, no move

        def decide(some: Ints | slice) -> None:
            at, offered, others = old[some], proposal[some], both.take(columns(self.seen, some))
            path, rate = route.slide(some, at, others, columns(slopes, some))
            rise[some] = path.rise(offered)
            room[some] = allowance[some] - rise[some]
            new[some] = theta = np.where(room[some] > 0, offered, at)
            growth[0, some], growth[1, some] = rate * (theta - at)

        batches: list[Ints | slice] = [*runs(route.size, RUN)]
        while batches:
            new_before, growth_before = new.copy(), growth.copy()
            for batch in batches:
                decide(batch)
            slots = np.flatnonzero(growth != growth_before)
            change = growth.take(slots) - growth_before.take(slots)
            pushed = (change @ self.to_later[slots]).reshape(2, -1)
            slopes += pushed
            # A move changes a pixel's area by no more than its distance.
            doubt = (abs(pushed[0]) + abs(pushed[1])) * distance
            room += doubt
            unsure, changed = (doubt > 0) & (room > 0), np.flatnonzero(new != new_before)
            neighbours = columns(route.other, changed)
            unsure[neighbours[neighbours > changed]] = True
            again = np.flatnonzero(unsure)
            batches = [again[run] for run in runs(len(again), RUN)]

        grown = np.bincount(route.edge.ravel(), growth.ravel(), len(self.slope))
        self.thetas, self.slope = new, self.slope + route.coupling @ grown
        return float(rise[new != old].sum())


def _to_later(route: Route) -> "csr_array":
    """Return the matrix from the growth in a vertex's pixels to the slopes that later ones see."""
    from scipy.sparse import csr_array

    rows = route.coupling[route.edge.ravel()]
    mover = np.tile(np.arange(route.size, dtype=np.int32), 2).repeat(np.diff(rows.indptr))
    viewers, slots = (a.T.astype(np.int32).take(rows.indices, 0) for a in (route.ends, route.slots))
    later = np.flatnonzero(viewers > mover[:, None])
    starts = np.searchsorted(later, 2 * rows.indptr).astype(np.int32)
    return csr_array((rows.data.take(later // 2), slots.take(later), starts), (2 * route.size,) * 2)
