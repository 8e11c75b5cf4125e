"""The route that Stage 4 holds fixed, as arrays over its edges and its vertices.

Edges are numbered in raster order of their pixels, and vertices in raster order of their sides.
An array of shape (2, edges) is about each edge's two ends; one of shape (2, vertices) is about the
pixel before and the pixel after each vertex.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.model.energy import Parabola
from subpixel_ref.model.states import BACKGROUND, FOREGROUND, SOLID_STATES, State
from subpixel_ref.pieces import runs
from subpixel_ref.stages.slide import Anchor, Slide, pixel_terms
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.edges import ARRAYS, SIDES, Edges
from subpixel_ref.vectorised.image import AREA, States, by_state

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _linear_terms(state: State) -> Floats:
    """`pixel_terms` is linear in the other θ. Return [end, constant or factor, term]."""
    if state in SOLID_STATES:
        return np.zeros((2, 2, 3))
    at_0, at_1 = np.array([[pixel_terms(state, end, at) for end in (0, 1)] for at in (0, 1)])
    return np.stack([at_0, at_1 - at_0], axis=1)


_TERMS = by_state(_linear_terms).reshape(-1, 2, 3).transpose(1, 2, 0)


class Route:
    def __init__(self, states: States, problem: ArrayProblem) -> None:
        self.states, self.problem = states, problem
        self.rows, self.cols = np.nonzero((states != BACKGROUND) & (states != FOREGROUND))
        self.state = states[self.rows, self.cols]
        row, col, vertical = SIDES[self.state].T
        order = 2 * ((self.rows + row) * (states.shape[1] + 1) + self.cols + col) + vertical
        sides, ends = np.unique(order, return_inverse=True)
        #: The vertex at each end of each edge.
        self.ends: Ints = ends.reshape(2, -1)
        self.size, edges = len(sides), len(self.state)

        #: For each end of each edge, its place in a flattened array of shape (2, vertices).
        self.slots = (1 - (row | col)) * self.size + self.ends
        places = np.full((2, self.size), -1)
        places.put(self.slots, np.arange(2 * edges))
        #: The edges before and after each vertex. One on the frame has the same edge twice.
        end, self.edge = np.divmod(np.where(places >= 0, places, places[::-1]), max(edges, 1))
        #: The vertex at the far end of each of a vertex's edges.
        self.other = self.ends[1 - end, self.edge]
        self._terms = _TERMS.take(2 * self.state[self.edge] + end, axis=2)
        # A pixel beyond the frame has no area to grow and no length to pay for.
        self._terms[:, 2] *= places >= 0
        self._beta = problem.beta * (places >= 0)

    def proportions(self, thetas: Floats) -> Floats:
        proportions: Floats = AREA[self.states]
        proportions[self.rows, self.cols] = Edges.of(self.state).areas(thetas[self.ends])
        return proportions

    def length(self, thetas: Floats) -> float:
        return float(Edges.of(self.state).lengths(thetas[self.ends]).sum())

    def slope(self, thetas: Floats) -> Floats:
        """Return the derivative of the data term by the area in each edge's pixel."""
        return self.problem.slope(self.proportions(thetas))[self.rows, self.cols]

    @cached_property
    def coupling(self) -> "csr_array":
        """KᵀK between the edges' pixels."""
        from scipy.sparse import csr_array, vstack

        problem, edges = self.problem, len(self.state)
        sites = (self.rows + problem.reach[0]) * problem.width + self.cols + problem.reach[1]
        edge_at = np.full(len(problem.kind), -1, np.int32)
        edge_at[sites] = np.arange(edges)
        blocks = []
        for run in runs(edges, 2**19 // len(problem.steps)):
            others = edge_at.take(sites[run, None] + problem.steps)
            weights = problem.coupling[problem.kind[sites[run]]]
            coupled = (others >= 0) & (weights != 0)
            starts = np.append(0, coupled.sum(axis=1).cumsum()).astype(np.int32)
            shape = len(others), edges
            blocks.append(csr_array((weights[coupled], others[coupled], starts), shape))
        return vstack(blocks, format="csr") if blocks else csr_array((0, 0))

    @cached_property
    def _own_coupling(self) -> Floats:
        """KᵀK among each vertex's two pixels: before², after², and before × after."""
        before, after = self.edge
        across = self.coupling[before, after] if self.size else []
        return np.array([*self.coupling.diagonal()[self.edge], across])

    def slide(
        self, vertices: Ints | slice, thetas: Floats, others: Floats, slopes: Floats
    ) -> tuple[Slide, Floats]:
        """Return `stages.slide` for many vertices, and the rate at which each pixel's area grows.

        Each vertex is at its entry of `thetas`, and sees `others` at the far ends of its two edges
        and the data term's `slopes` in its two pixels.
        """
        constant, factor = columns(self._terms, vertices)
        along, away, rate = constant + factor * others
        before, after, across = columns(self._own_coupling, vertices)
        data = Parabola(
            slope=rate[0] * slopes[0] + rate[1] * slopes[1],
            curvature=rate[0] * (before * rate[0] + 2 * across * rate[1]) + after * rate[1] ** 2,
        )
        beta = columns(self._beta, vertices)
        anchors = [Anchor(along[k], away[k], beta[k]) for k in (0, 1)]
        return Slide(thetas, anchors, data, ARRAYS), rate


def columns(array: np.ndarray, vertices: Ints | slice) -> np.ndarray:
    """Return array[..., vertices]; `take` is the fast way to gather."""
    return array[..., vertices] if isinstance(vertices, slice) else array.take(vertices, axis=-1)
