"""Algorithm 3 on arrays. This is the sweep of `stages.metropolis`, vertex for vertex.

The sweep is solved as a triangular system, as `vectorised.gibbs` explains: all vertices decide at
once, and those that come after a changed answer decide again.
"""

import numpy as np

from subpixel_ref.arguments import Floats, Ints
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.gibbs import distinct
from subpixel_ref.vectorised.route import Route, columns

BATCH = 4096


class MetropolisChain:
    """An image in the course of Stage 4."""

    def __init__(self, route: Route, thetas: Floats, seed: int) -> None:
        self.route, self.thetas, self.seed = route, thetas, seed
        self.slope = route.slope(thetas)
        self.numbers = np.arange(route.size)
        # In a sweep, `latest` is the old θ followed by the new: a vertex sees the new θ of those
        # that come before it.
        self.seen = route.other + route.size * (route.other < self.numbers)

    def sweep(self, t: int, temperature: float) -> float:
        """Run sweep t, and return the rise in energy."""
        route, size = self.route, self.route.size
        latest = np.tile(self.thetas, 2)
        old, new = latest[:size], latest[size:]
        slopes = np.tile(self.slope, 2)  # as the vertex at each end of each edge sees it
        growth = np.zeros((2, size))  # of the area in each vertex's pixels
        proposal, allowance, rise = np.empty((3, size))
        margin = np.empty(size)

        def decide(vertices: Ints | slice) -> tuple[Ints, Floats]:
            """Return those whose answer changed, and the change in their pixels' growth."""
            others, seen = (
                latest[columns(self.seen, vertices)],
                slopes[columns(route.places, vertices)],
            )
            path, rate = route.slide(vertices, old[vertices], others, seen)
            offered = proposal[vertices]
            rise[vertices] = cost = path.rise(offered)
            margin[vertices] = room = allowance[vertices] - cost
            theta = np.where(room > 0, offered, path.theta)
            live = np.flatnonzero((room > 0) | (theta != new[vertices]))
            vertices, theta = self.numbers[vertices][live], theta[live]
            grown = rate.take(live, axis=1) * (theta - old[vertices])
            change = grown - growth.take(vertices, axis=1)
            changed = np.flatnonzero((theta != new[vertices]) | change.any(axis=0))
            new[vertices], growth[:, vertices] = theta, grown
            return vertices[changed], change.take(changed, axis=1)

        answers = []
        for start in range(0, size, BATCH):
            batch = slice(start, start + BATCH)
            numbers = self.numbers[batch].astype(np.uint64)
            proposal[batch] = uniform(self.seed, 4, t, numbers, draw=0)
            # u < exp(-rise / T) is rise < -T log u
            allowance[batch] = -temperature * np.log(uniform(self.seed, 4, t, numbers, draw=1))
        vertices = None
        batches = [slice(start, start + BATCH) for start in range(0, size, BATCH)]
        while batches:
            moved, change = (
                np.concatenate(part, axis=-1) for part in zip(*map(decide, batches), strict=True)
            )
            vertices = self._spread(moved, change, slopes, margin, abs(proposal - old))
            batches = [vertices[start : start + BATCH] for start in range(0, len(vertices), BATCH)]
        moved = np.flatnonzero(new != old)
        self.thetas = new.copy()
        self.slope += route.coupling @ np.bincount(
            route.edge[:, moved].ravel(), growth[:, moved].ravel(), len(self.slope)
        )
        return float(rise[moved].sum())

    def _spread(self, moved, change, slopes, margin, reach) -> Ints:
        route, coupling = self.route, self.route.coupling
        edges = route.edge.take(moved, axis=1).ravel()
        first = coupling.indptr[edges]
        counts = coupling.indptr[edges + 1] - first
        entries = np.arange(counts.sum()) + (first - counts.cumsum() + counts).repeat(counts)
        pushes = coupling.data[entries] * change.ravel().repeat(counts)
        source = np.tile(moved, 2).repeat(counts)
        targets = coupling.indices[entries].astype(np.intp)
        others = route.other.take(moved, axis=1)
        unsure = [others[others > moved]]
        for end in (0, 1):
            vertices = route.ends[end][targets]
            later = np.flatnonzero(vertices > source)
            vertices, push = vertices[later], pushes[later]
            np.add.at(slopes, targets[later] + end * len(self.slope), push)
            np.add.at(margin, vertices, abs(push) * reach[vertices])
            unsure.append(vertices[margin[vertices] > 0])
        return distinct(np.concatenate(unsure))
