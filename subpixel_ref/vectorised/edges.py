"""The edges inside split pixels, as arrays. Each has two ends, in raster order of their sides."""

from functools import partial
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.model.arithmetic import Arithmetic
from subpixel_ref.model.states import TOP, State, crossed_sides, foreground_area
from subpixel_ref.vectorised.image import States, by_state

ARRAYS = Arithmetic(partial(np.asarray, dtype=float), np.sqrt, np.exp, sum)

#: [state, end, (row, col, vertical)]
SIDES = by_state(lambda state: crossed_sides(state) or (TOP, TOP))


def _coefficients(state: State) -> list[float]:
    """Return the fields of `Edges` for one state, from the plain formulas at θ = 0 and 1."""
    first, second = crossed_sides(state) or (TOP, TOP)
    start, end = (np.array([side.point(0), side.point(1)]) for side in (first, second))
    (p00, p01), (p10, p11) = ([foreground_area(state, (a, b)) for b in (0, 1)] for a in (0, 1))
    span, span_rate = end[0] - start[0], [*(start[0] - start[1]), *(end[1] - end[0])]
    return [*span, *span_rate, p00, p10 - p00, p01 - p00, p11 - p10 - p01 + p00]


_COEFFICIENTS = by_state(_coefficients).T.astype(float)


class Edges(NamedTuple):
    """An edge's span is linear in the θ at its ends, and its pixel's area is bilinear in them.

    The last axis of each field runs over edges, and `thetas` is indexed by [end, edge].
    """

    span: Floats  # (x, y) from the first end to the second, at θ = 0
    span_rate: Floats  # [end, (x, y)]
    area: Floats  # at θ = 0
    area_rate: Floats  # [end]
    twist: Floats  # the second derivative of the area by both θ

    @classmethod
    def of(cls, states: States) -> "Edges":
        rows = _COEFFICIENTS.take(states, axis=1)
        return cls(rows[:2], rows[2:6].reshape(2, 2, *states.shape), rows[6], rows[7:9], rows[9])

    def stretch(self, thetas: Floats) -> Floats:
        """Return what these θ add to the span."""
        added: Floats = self.span_rate[0] * thetas[0] + self.span_rate[1] * thetas[1]
        return added

    def lengths(self, thetas: Floats) -> Floats:
        lengths: Floats = ARRAYS.distance(*(self.span + self.stretch(thetas)))
        return lengths

    def areas(self, thetas: Floats) -> Floats:
        a, b = thetas
        areas: Floats = self.area + a * self.area_rate[0] + b * (self.area_rate[1] + a * self.twist)
        return areas
