"""Vertex, Edge and Pixel: the parts that an image is made of (GJ97 §2.3).

Rows, columns and points here count from the top left of the scene, margin included (D3).
"""

from dataclasses import dataclass
from typing import TypeAlias

from subpixel_ref.errors import InvariantError
from subpixel_ref.model.arithmetic import FLOAT, Arithmetic, Real
from subpixel_ref.model.states import (
    ACROSS,
    STATES,
    Side,
    State,
    crossed_sides,
    foreground_area,
)

Site: TypeAlias = tuple[int, int]  # (row, col) of a pixel


def sites_beside(side: Side) -> tuple[Site, Site]:
    """Return the pixel above or left of `side`, then the one below or right of it."""
    rows, cols = ACROSS[Side(0, 0, side.vertical)]
    return (side.row + rows, side.col + cols), (side.row, side.col)


def check_theta(theta: Real, side: Side) -> None:
    if not 0 < theta < 1:  # written this way round so that NaN fails too
        raise InvariantError("vertex-interior", f"theta = {theta} on {side}")


def check_state(state: State, site: Site) -> None:
    if state not in STATES:
        raise InvariantError("one-edge", f"pixel {site} has state {state!r}, not one of the 14")


@dataclass(frozen=True, slots=True)
class Vertex:
    """The point at which a boundary crosses one side of a pixel.

    Invariant `vertex-interior`: 0 < θ < 1, so no edge passes through a corner (D11).
    """

    side: Side
    theta: Real  # measured from the side's top or left end

    def __post_init__(self) -> None:
        check_theta(self.theta, self.side)

    @property
    def point(self) -> tuple[Real, Real]:
        return self.side.point(self.theta)


@dataclass(frozen=True, slots=True)
class Edge:
    """The straight piece of boundary inside one pixel.

    Invariant `edge-in-pixel`: its vertices lie on two different sides of one pixel.
    """

    start: Vertex
    end: Vertex

    def __post_init__(self) -> None:
        first, second = self.start.side, self.end.side
        if len(set(sites_beside(first)) & set(sites_beside(second))) != 1:
            raise InvariantError("edge-in-pixel", f"an edge joins {first} to {second}")

    def length(self, arithmetic: Arithmetic = FLOAT) -> Real:
        # Measured from the start's lattice point, so that a large row or column loses no digits.
        row, col, _ = self.start.side
        (x0, y0), (x1, y1) = (
            vertex.side.moved(-row, -col).point(arithmetic.number(vertex.theta))
            for vertex in (self.start, self.end)
        )
        return arithmetic.distance(x1 - x0, y1 - y0)


@dataclass(frozen=True, slots=True)
class Pixel:
    """One square of the scene: a single colour, or two colours divided by an edge.

    Invariant `one-edge`: the state is one of the 14.
    Invariant `edge-matches-state`: the edge joins, in raster order, the sides whose corners differ.
    """

    row: int
    col: int
    state: State
    edge: Edge | None = None

    def __post_init__(self) -> None:
        site = (self.row, self.col)
        check_state(self.state, site)
        wanted = [side.moved(*site) for side in crossed_sides(self.state)]
        if [vertex.side for vertex in self.vertices] != wanted:
            raise InvariantError(
                "edge-matches-state", f"pixel {site} in state {self.state} has the edge {self.edge}"
            )

    @property
    def vertices(self) -> tuple[Vertex, ...]:
        return (self.edge.start, self.edge.end) if self.edge else ()

    def foreground_area(self, arithmetic: Arithmetic = FLOAT) -> Real:
        thetas = tuple(arithmetic.number(vertex.theta) for vertex in self.vertices)
        return arithmetic.number(foreground_area(self.state, thetas))
