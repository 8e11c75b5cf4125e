"""Algorithm 3 on arrays: the sweep of `stages.metropolis`, solved as `scan` describes."""

from typing import TYPE_CHECKING

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.pieces import runs
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.route import Route, columns

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RUN = 4096  # vertices decided at a time
STRIP = 4 * RUN  # vertices that are settled before the next are looked at


class MetropolisChain:
    """An image in the course of Stage 4. Within a sweep, each vertex has an old θ and a new one."""

    def __init__(self, route: Route, thetas: Floats, seed: int) -> None:
        self.route, self.seed = route, seed
        self.numbers = np.arange(route.size)
        self.old, self.new = self.both = np.array([thetas, thetas])
        #: Where in `both` a vertex finds its neighbours: it sees the new θ of those before it.
        self.seen = route.other + route.size * (route.other < self.numbers)
        self.slope = route.slope(thetas)  # of the data term in each edge's pixel, before the sweep
        self.growth = np.zeros((2, route.size))  # of the area in a vertex's pixels, in the sweep
        self.rise = np.zeros(route.size)
        self.strips = [(strip, _from_earlier(route, strip)) for strip in runs(route.size, STRIP)]

    def sweep(self, t: int, temperature: float) -> float:
        """Run sweep t, and return the rise in energy."""
        for strip, from_earlier in self.strips:
            numbers = self.numbers[strip].astype(np.uint64)
            proposal, u = (uniform(self.seed, 4, t, numbers, draw) for draw in (0, 1))
            allowance = -temperature * np.log(u)  # u < exp(-rise / T) says that rise < -T log u
            self._settle(strip, from_earlier, proposal, allowance)
        moved = (self.new != self.old).nonzero()[0]
        edges, growth = (columns(array, moved).ravel() for array in (self.route.edge, self.growth))
        self.slope += self.route.coupling @ np.bincount(edges, growth, len(self.slope))
        self.old[:], self.growth[:] = self.new, 0
        return float(self.rise[moved].sum())

    def _settle(
        self, strip: slice, from_earlier: "csr_array", proposal: Floats, allowance: Floats
    ) -> None:
        old, new, rise = self.old[strip], self.new[strip], self.rise[strip]
        growth, seen = self.growth[:, strip], self.seen[:, strip].copy()
        first_slopes, distance = self.slope.take(self.route.edge[:, strip]), abs(proposal - old)

        def view() -> tuple[Floats, Floats]:
            """Return the neighbours' θ and the slopes in its pixels, as each vertex sees them."""
            pushed = from_earlier @ self.growth.ravel()
            return self.both.take(seen), first_slopes + pushed.reshape(2, -1)

        def decide(some: Ints | slice) -> None:
            vertices = _shifted(some, strip.start)
            at, offered = old[some], proposal[some]
            path, rate = self.route.slide(
                vertices, at, columns(others, some), columns(slopes, some)
            )
            rise[some] = path.rise(offered)
            room[some] = allowance[some] - rise[some]
            new[some] = theta = np.where(room[some] > 0, offered, at)
            growth[0, some], growth[1, some] = rate * (theta - at)

        room = np.empty(len(old))  # allowance - rise, or more: while it is negative, no move
        others, slopes = view()
        batches: list[Ints | slice] = [*runs(len(old), RUN)]
        while batches:
            for batch in batches:
                decide(batch)
            others_before, slopes_before = others, slopes
            others, slopes = view()
            # A move changes a pixel's area by no more than its distance.
            doubt = abs(slopes - slopes_before).sum(axis=0) * distance
            room += doubt
            unsure = (others != others_before).any(axis=0) | ((doubt > 0) & (room > 0))
            again = unsure.nonzero()[0]
            batches = [again[run] for run in runs(len(again), RUN)]


def _shifted(some: Ints | slice, by: int) -> Ints | slice:
    return slice(some.start + by, some.stop + by) if isinstance(some, slice) else some + by


def _from_earlier(route: Route, strip: slice) -> "csr_array":
    """Return the matrix from every vertex's growth to the slopes that later ones in a strip see.

    Rows run over [pixel before or after, vertex of the strip], and columns over all vertices alike.
    """
    from scipy.sparse import csr_array

    rows = route.coupling[route.edge[:, strip].ravel()]
    viewer = np.tile(np.arange(strip.start, strip.stop), 2).repeat(np.diff(rows.indptr))
    earlier = route.ends.T[rows.indices] < viewer[:, None]
    entry, end = earlier.nonzero()
    starts = np.searchsorted(entry, rows.indptr).astype(np.int32)
    slots = route.slots[end, rows.indices[entry]].astype(np.int32)
    return csr_array((rows.data[entry], slots, starts), (rows.shape[0], 2 * route.size))
