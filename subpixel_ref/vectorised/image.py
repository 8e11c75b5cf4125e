"""An image held in arrays, and the tables that the plain formulas give for each state."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InvariantError
from subpixel_ref.model.image import HALF, Image, Omega1Image, Omega2Image, OmegaImage
from subpixel_ref.model.states import (
    BOTTOM,
    ENDS,
    LEFT,
    RIGHT,
    SOLID_STATES,
    STATES,
    TOP,
    Side,
    State,
    crossed_sides,
    unlike_halves,
)
from subpixel_ref.stages.gibbs import midpoint_geometry
from subpixel_ref.stages.names import CONVERSION, SPLIT_PIXELS, VERTICES, WHOLE_PIXELS

States = NDArray[np.uint8]

OUTSIDE = 16  # stands for a neighbour beyond the frame


class ArrayImage(NamedTuple):
    stage: int  # which says the space
    states: States
    margin: tuple[int, int]
    thetas: Floats | None = None  # in raster order of sides; None puts every vertex midway

    @classmethod
    def of(cls, x: Image) -> "ArrayImage":
        states = np.array(x.states, np.uint8)
        if isinstance(x, OmegaImage):
            return cls(VERTICES, states, x.margin, np.array(x.thetas, float))
        return cls(WHOLE_PIXELS if isinstance(x, Omega1Image) else SPLIT_PIXELS, states, x.margin)

    def check(self) -> None:
        """Check the invariants. Only a broken image is built, so that it names rule and place."""
        z, thetas = self.states, self.thetas
        sound = np.isin(z, SOLID_STATES if self.stage == WHOLE_PIXELS else STATES).all()
        if self.stage >= CONVERSION:
            sound &= self.length_between_pixels() == 0
        if thetas is not None:
            sound &= self.stage >= CONVERSION and len(thetas) == self.vertex_count()
            sound &= ((thetas > 0) & (thetas < 1)).all()
        if not sound:
            self.objects()

    def vertex_count(self) -> int:
        z = self.states
        own = {TOP: z, LEFT: z, RIGHT: z[:, -1], BOTTOM: z[-1]}  # each side once
        return sum(int(np.count_nonzero(_CROSSED[side][part])) for side, part in own.items())

    def all_thetas(self) -> Floats:
        """Return the θ of an image of Ω, listed even if every vertex is midway."""
        return np.full(self.vertex_count(), HALF) if self.thetas is None else self.thetas

    def length_between_pixels(self) -> float:
        z, length = self.states, 0.0
        for side, first, second in ((RIGHT, z[:, :-1], z[:, 1:]), (BOTTOM, z[:-1], z[1:])):
            some = (first | second) > 0
            length += SIDE_LENGTH[side][first[some], second[some]].sum()
        return length

    def objects(self) -> Image:
        """Return the `Image`, which checks the invariants of its space."""
        if self.stage < CONVERSION and self.thetas is not None:
            raise InvariantError("midpoints", f"an image of Stage {self.stage} lists thetas")
        states = list(map(bytes, self.states))
        if self.stage < CONVERSION:
            return (Omega1Image if self.stage == WHOLE_PIXELS else Omega2Image)(
                states, margin=self.margin
            )
        thetas = None if self.thetas is None else self.thetas.tolist()
        return OmegaImage(states, thetas, margin=self.margin)


def by_state(formula: Callable[[State], object]) -> np.ndarray:
    """Return a table of `formula`, indexed by state, with zeros in the rows that are no state."""
    values = np.array([formula(state) for state in STATES])
    table = np.zeros((OUTSIDE + 1, *values.shape[1:]), values.dtype)
    table[list(STATES)] = values
    return table


AREA, INNER_LENGTH = by_state(midpoint_geometry).T.copy()


def _side_length(side: Side) -> Floats:
    return by_state(lambda state: by_state(lambda other: unlike_halves(state, side, other) / 2))


def _crossed(side: Side) -> np.ndarray:
    return by_state(lambda state: side in crossed_sides(state))


#: For each side, the length of edge on it, indexed by [state, neighbour across it].
SIDE_LENGTH = {side: _side_length(side) for side in ENDS}
_CROSSED = {side: _crossed(side) for side in ENDS}
