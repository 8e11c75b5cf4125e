"""The 14 colourings of one pixel (GJ97 Figure 2), and the geometry inside that pixel.

A state says which corners have the foreground colour (§3.4), one bit each (D1):

    NW=1 ─ top ── NE=2        A side whose two corners differ holds a vertex, at a distance θ
     │             │          from the side's top or left end. A pixel has two such sides or
    left         right        none, and one straight edge joins the two vertices.
     │             │
    SW=8 ─ bottom SE=4
"""

from functools import cache
from typing import NamedTuple, TypeAlias

from subpixel_ref.model.arithmetic import Arithmetic, Real

State: TypeAlias = int

NW, NE, SE, SW = 1, 2, 4, 8
BACKGROUND, FOREGROUND = 0, NW | NE | SE | SW
CHEQUERED = (NW | SE, NE | SW)  # these would need two edges in one pixel

SOLID_STATES = (BACKGROUND, FOREGROUND)
STATES = tuple(state for state in range(16) if state not in CHEQUERED)

#: Where each corner is, as (rows, columns) from the pixel's top left.
CORNERS = {NW: (0, 0), NE: (0, 1), SE: (1, 1), SW: (1, 0)}


class Side(NamedTuple):
    """The unit side that runs right, or down if `vertical`, from the lattice point (row, col).

    Tuple order is the raster order of sides (D2).
    """

    row: int
    col: int
    vertical: bool

    def moved(self, rows: int, cols: int) -> "Side":
        return Side(self.row + rows, self.col + cols, self.vertical)

    def point(self, theta: Real) -> tuple[Real, Real]:
        """Return (x, y) at the distance θ along this side."""
        return (self.col, self.row + theta) if self.vertical else (self.col + theta, self.row)


TOP, LEFT = Side(0, 0, False), Side(0, 0, True)
RIGHT, BOTTOM = Side(0, 1, True), Side(1, 0, False)

#: The corners at θ = 0 and θ = 1 of each side of the pixel at (0, 0), in raster order.
ENDS = {TOP: (NW, NE), LEFT: (NW, SW), RIGHT: (NE, SE), BOTTOM: (SW, SE)}
OPPOSITE = {TOP: BOTTOM, LEFT: RIGHT, RIGHT: LEFT, BOTTOM: TOP}

#: The step, in (rows, columns), to the neighbour across each side.
ACROSS = {TOP: (-1, 0), LEFT: (0, -1), RIGHT: (0, 1), BOTTOM: (1, 0)}


@cache
def end_colours(state: State, side: Side) -> tuple[bool, bool]:
    """Return whether each end of `side` is foreground."""
    start, end = ENDS[side]
    return bool(state & start), bool(state & end)


@cache
def crossed_sides(state: State) -> tuple[Side, ...]:
    """Return the sides that hold a vertex: none or two, in raster order."""
    return tuple(side for side in ENDS if len(set(end_colours(state, side))) == 2)


def foreground_area(state: State, thetas: tuple[Real, ...]) -> Real:
    """Return the proportion p¹ of GJ97 §2.4, given the θ of each crossed side.

    >>> foreground_area(NW, (0.5, 0.25))
    0.0625
    """
    if state in SOLID_STATES:
        return 1 if state == FOREGROUND else 0
    a, b = (  # how much of each crossed side is foreground
        theta if end_colours(state, side)[0] else 1 - theta
        for side, theta in zip(crossed_sides(state), thetas, strict=True)
    )
    corners = state.bit_count()
    if corners == 1:  # a triangle
        return a * b / 2
    if corners == 2:  # a trapezium
        return (a + b) / 2
    return 1 - (1 - a) * (1 - b) / 2  # all but a triangle


def inner_length(state: State, thetas: tuple[Real, ...], arithmetic: Arithmetic) -> Real:
    """Return the length of the edge inside a pixel, or 0 if it has none (GJ97 §2.3)."""
    if state in SOLID_STATES:
        return 0
    first, second = crossed_sides(state)
    (x0, y0), (x1, y1) = first.point(thetas[0]), second.point(thetas[1])
    return arithmetic.distance(x1 - x0, y1 - y0)


@cache
def unlike_halves(state: State, side: Side, neighbour: State) -> int:
    """Return how many halves of `side` differ in colour from the neighbour across it.

    Each is an edge of length ½ that lies on the pixel's boundary (GJ97 Figure 3, D5).
    """
    ours, theirs = end_colours(state, side), end_colours(neighbour, OPPOSITE[side])
    return (ours[0] != theirs[0]) + (ours[1] != theirs[1])
