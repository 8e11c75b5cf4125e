"""Images of Ω whose routes may change, held as arrays with the terms of their energies.

The images' grids (see `ArrayProblem`) lie end to end. A lattice point has the place of the pixel to
its south-east. An array over sides has those that run right from each place, then those that run
down.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.model.image import HALF
from subpixel_ref.pieces import runs
from subpixel_ref.stages.names import VERTICES
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.edges import SIDES, Edges
from subpixel_ref.vectorised.image import OUTSIDE, ArrayImage, States

VERTEX, NO_VERTEX, NO_SIDE = 1, -1, 0  # what a side holds; a flip changes the sign
RUN = 2**14  # pixels at a time, so that their arrays stay in the processor's cache


class Lattice:
    def __init__(self, images: Sequence[ArrayImage], problem: ArrayProblem) -> None:
        self.problem, self.count = problem, len(images)
        self.states = np.concatenate([problem.to_grid(x.states, OUTSIDE) for x in images])
        self.size, self.kind = len(self.states), np.tile(problem.kind, self.count)
        self._ends = self.step(*SIDES.T)  # from a pixel to the sides of its edge: [end, state]

        self.holds = np.full(2 * self.size, NO_SIDE, np.int8)
        right, down = map(self.points, self.holds.reshape(2, -1))
        right[:, :, :-1] = down[:, :-1] = NO_VERTEX
        split = (self._ends[0] != self._ends[1])[self.states].nonzero()[0]
        self.holds[split + self._ends[:, self.states[split]]] = VERTEX
        #: A side with no vertex ignores its θ.
        self.thetas = np.full(2 * self.size, HALF)
        crossed = self.holds.reshape(2, -1).T == VERTEX
        self.thetas.reshape(2, -1).T[crossed] = np.concatenate([x.all_thetas() for x in images])

        self.area, self.length = np.empty((2, self.size))
        for run in runs(self.size, RUN):
            pixels = np.arange(run.start, run.stop)
            self.area[run], self.length[run] = self._geometry(pixels, self.states[run])
        # Asked in turn for one image, the slope and the data term share its residual.
        terms = [(problem.slope(p), problem.data_term(p)) for p in self.proportions()]
        self.slope = np.concatenate([problem.to_grid(slope, 0) for slope, _ in terms])
        self.data_term = np.array([data_term for _, data_term in terms])

    def step(self, rows: Ints, cols: Ints, vertical: Ints | int = 0) -> Ints:
        """Return what to add to a place to reach a pixel, or a side, this far from it."""
        return rows * self.problem.width + cols + vertical * self.size

    def points(self, grids: np.ndarray) -> np.ndarray:
        """Return a view of the lattice points' entries, indexed by [image, row, col]."""
        (down, across), (rows, cols) = self.problem.reach, self.problem.blur.scene_shape
        by_row = grids.reshape(self.count, -1, self.problem.width)
        return by_row[:, down : down + rows + 1, across : across + cols + 1]

    def image(self, chain: int) -> ArrayImage:
        states = self.points(self.states)[chain, :-1, :-1].copy()
        holds, thetas = (
            a.reshape(2, self.count, -1)[:, chain].T for a in (self.holds, self.thetas)
        )
        return ArrayImage(VERTICES, states, self.problem.blur.margin, thetas[holds == VERTEX])

    def statistics(self) -> Floats:
        area, length = (a.reshape(self.count, -1).sum(axis=1) for a in (self.area, self.length))
        crossed = (self.holds == VERTEX).reshape(2, self.count, -1)
        vertices = [np.count_nonzero(crossed[:, k]) for k in range(self.count)]
        return np.array([area, length, vertices, self.problem.beta * length + self.data_term])

    def proportions(self) -> Floats:
        return self.points(self.area)[:, :-1, :-1]

    def decide(self, pixels: Ints, states: States, phases: np.ndarray, allowance: Floats) -> Ints:
        """Make each move that raises the energy by less than its allowance, and say which did.

        A move gives a column of `pixels` these `states`, with the θ that their sides now hold.
        Moves share no pixel and come in order of phase, so only the slope awaits earlier ones.
        """
        area, length = self._geometry(pixels, states)
        growth = area - self.area.take(pixels)
        data_rise = self._curved_rise(pixels, growth)
        room = allowance - self.problem.beta * (length - self.length.take(pixels)).sum(axis=0)
        cuts = (phases[1:] != phases[:-1]).nonzero()[0] + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(room)]):
            some, grown, rise = pixels[:, start:stop], growth[:, start:stop], data_rise[start:stop]
            rise += (grown * self.slope.take(some)).sum(axis=0)
            if len(made := (rise < room[start:stop]).nonzero()[0]):
                self._tell(some.take(made, axis=1).ravel(), grown.take(made, axis=1).ravel())

        made = np.flatnonzero(data_rise < room)
        changed = pixels.take(made, axis=1)
        for kept, new in ((self.states, states), (self.area, area), (self.length, length)):
            kept[changed] = new.take(made, axis=1)
        image = changed[0] // (self.size // self.count)
        self.data_term += np.bincount(image, data_rise.take(made), self.count)
        return made

    def _geometry(self, pixels: Ints, states: States) -> tuple[Floats, Floats]:
        """Return the area and the edge's length that these pixels have in these states."""
        edges = Edges.of(states)
        thetas = self.thetas.take(pixels + self._ends.take(states, axis=1), mode="clip")
        return edges.areas(thetas), edges.lengths(thetas)

    def _curved_rise(self, pixels: Ints, growth: Floats) -> Floats:
        """Return gᵀKᵀKg / 2 for each column g of `growth`. All columns of pixels have one shape."""
        kinds, rise = self.kind.take(pixels).astype(np.intp), np.zeros(pixels.shape[1])
        places = pixels[:, 0].tolist()
        for j, k in combinations_with_replacement(range(len(places)), 2):
            coupling = self.problem.coupling_at.get(places[k] - places[j])
            if coupling is not None:
                rise += (
                    (coupling / 2 if j == k else coupling).take(kinds[j]) * growth[j] * growth[k]
                )
        return rise

    def _tell(self, pixels: Ints, growth: Floats) -> None:
        """Bring the slope up to date with the growth of these pixels."""
        grown = growth.nonzero()[0]  # which leaves out those beyond the frame
        pixels = pixels.take(grown)
        self.problem.spread(self.slope, pixels, self.kind.take(pixels), growth.take(grown))
