"""The images of Ω1, Ω2 (GJ97 §3.1.1) and Ω (§2.3). Each checks its invariants when it is made."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Any, ClassVar, Self

from subpixel_ref.errors import InvariantError
from subpixel_ref.model.arithmetic import FLOAT, Arithmetic, Real
from subpixel_ref.model.boundaries import Region, trace
from subpixel_ref.model.pixel import Edge, Pixel, Site, Vertex, check_state, check_theta
from subpixel_ref.model.states import (
    ACROSS,
    BOTTOM,
    RIGHT,
    SOLID_STATES,
    STATES,
    Side,
    State,
    crossed_sides,
    foreground_area,
    inner_length,
    unlike_halves,
)

HALF = 0.5  # exact in every arithmetic
_GLYPHS = "·▘▝▀▗▚▐▜▖▌▞▛▄▙▟█"  # by state: the foreground corners are filled


@dataclass(frozen=True, eq=False, repr=False)
class Image(ABC):
    """A two-colour scene on a grid of pixels. Make an `Omega1Image`, `Omega2Image` or `OmegaImage`.

    `margin` is how many rows and columns on each side lie outside the record (§2.4, D7).
    Images are equal when they colour the plane alike, whichever space they were made in (D14).

    Invariant `rectangular`: there is at least one pixel, and all rows are equally long.
    Invariant `one-edge`: every pixel is in one of the 14 states.
    """

    states: Sequence[Sequence[State]]
    margin: tuple[int, int] = field(default=(0, 0), kw_only=True)

    allowed_states: ClassVar[tuple[State, ...]] = STATES

    def __post_init__(self) -> None:
        rows = [tuple(row) for row in self.states]
        if not rows or not rows[0]:
            raise InvariantError("rectangular", "the image has no pixels")
        for r, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise InvariantError("rectangular", f"rows 0 and {r} differ in length")
            for state in set(row).difference(self.allowed_states):
                self._check_state(state, (r, row.index(state)))
        self._set(states=tuple(tuple(map(int, row)) for row in rows), margin=tuple(self.margin))

    def _check_state(self, state: State, site: Site) -> None:
        check_state(state, site)

    def _set(self, **fields: object) -> Self:
        vars(self).update(fields)
        return self

    def with_margin(self, margin: tuple[int, int]) -> Self:
        return copy.copy(self)._set(margin=margin)

    @abstractmethod
    def theta(self, side: Side) -> Real:
        """Return where on a crossed side its vertex lies."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.states[0])

    @property
    def sites(self) -> list[Site]:
        """Every pixel's (row, col), in raster order."""
        return list(product(range(self.shape[0]), range(self.shape[1])))

    def has(self, site: Site) -> bool:
        return 0 <= site[0] < len(self.states) and 0 <= site[1] < len(self.states[0])

    def state(self, site: Site) -> State:
        return self.states[site[0]][site[1]]

    def neighbours(self, site: Site) -> dict[Side, State]:
        """Return the state across each side of a pixel, but for sides on the frame."""
        across = {side: (site[0] + dr, site[1] + dc) for side, (dr, dc) in ACROSS.items()}
        return {side: self.state(other) for side, other in across.items() if self.has(other)}

    def thetas_at(self, site: Site, arithmetic: Arithmetic = FLOAT) -> tuple[Real, ...]:
        """Return the θ of each vertex of one pixel."""
        sides = crossed_sides(self.state(site))
        return tuple([arithmetic.number(self.theta(side.moved(*site))) for side in sides])

    def _check_site(self, site: Site) -> None:
        if not self.has(site):
            raise IndexError(f"there is no pixel {site} in an image of shape {self.shape}")

    def __getitem__(self, site: Site) -> Pixel:
        self._check_site(site)
        sides = [side.moved(*site) for side in crossed_sides(self.state(site))]
        edge = Edge(*(Vertex(side, self.theta(side)) for side in sides)) if sides else None
        return Pixel(*site, self.state(site), edge)

    def __iter__(self) -> Iterator[Pixel]:
        return (self[site] for site in self.sites)

    @property
    def edges(self) -> list[Edge]:
        """The edges that lie inside pixels, in raster order."""
        return [edge for site in self._split_sites() if (edge := self[site].edge)]

    def _split_sites(self) -> Iterator[Site]:
        for r, row in enumerate(self.states):
            yield from ((r, c) for c, state in enumerate(row) if state not in SOLID_STATES)

    def proportion(self, site: Site, arithmetic: Arithmetic = FLOAT) -> Real:
        """Return p¹, the share of one pixel that is foreground (§2.4)."""
        return foreground_area(self.state(site), self.thetas_at(site, arithmetic))

    def area(self, arithmetic: Arithmetic = FLOAT) -> Real:
        """Return the area of the foreground, margin included."""
        return arithmetic.total(self.proportion(site, arithmetic) for site in self.sites)

    def edge_length(self, arithmetic: Arithmetic = FLOAT) -> Real:
        """Return L(x): the edges inside pixels and between them, but not the frame (D4 to D6)."""
        inside = arithmetic.total(
            inner_length(self.state(site), self.thetas_at(site, arithmetic), arithmetic)
            for site in self._split_sites()
        )
        return inside + arithmetic.number(Fraction(sum(n for _, n in self._unlike_sides()), 2))

    def _unlike_sides(self) -> Iterator[tuple[Side, int]]:
        """Yield each side whose two pixels disagree, with the number of halves on which they do."""
        for r, row in enumerate(self.states):
            below = self.states[r + 1] if r + 1 < len(self.states) else ()
            for side, others in ((RIGHT, row[1:]), (BOTTOM, below)):
                for c, (state, other) in enumerate(zip(row, others, strict=False)):
                    if (state or other) and (halves := unlike_halves(state, side, other)):
                        yield side.moved(r, c), halves

    def boundaries(self) -> list[Region]:
        """Return each connected piece of foreground with its holes, in the record's coordinates.

        An island inside a hole is a region of its own. The frame closes boundaries (D39).
        """
        return trace(self.states, self._vertex_thetas(), self.margin)

    def _vertex_thetas(self) -> dict[Side, Real]:
        return {side: self.theta(side) for side in self._crossed_sides()}

    def _crossed_sides(self) -> list[Side]:
        """Return each side that holds a vertex, once, in raster order."""
        met = {  # as plain tuples, which are quicker to make and to sort
            (r + down, c + across, vertical): None
            for r, c in self._split_sites()
            for down, across, vertical in crossed_sides(self.states[r][c])
        }
        return list(map(Side._make, sorted(met)))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        polygons = [
            [[(float(x), float(y)) for x, y in ring] for ring in (region.outer, *region.holes)]
            for region in self.boundaries()
        ]
        return {"type": "MultiPolygon", "coordinates": polygons}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Image):
            return NotImplemented
        same_route = (self.states, self.margin) == (other.states, other.margin)
        return same_route and self._vertex_thetas() == other._vertex_thetas()

    def __hash__(self) -> int:
        return hash(self.states)

    def __str__(self) -> str:
        return "\n".join("".join(_GLYPHS[state] for state in row) for row in self.states)

    def __repr__(self) -> str:
        rows, cols = self.shape
        picture = f"\n{self}" if max(rows, cols) <= 64 else ""
        return f"<{type(self).__name__} {rows}x{cols}>{picture}"


@dataclass(frozen=True, eq=False, repr=False)
class Omega2Image(Image):
    """An image of Ω2: any of the 14 states anywhere, with every vertex midway along its side.

    >>> print(Omega2Image([[4, 12, 0], [6, 15, 15]]))
    ▗▄·
    ▐██
    """

    def theta(self, side: Side) -> Real:
        return HALF

    def with_state(self, site: Site, state: State) -> Self:
        """Return this image with one pixel recoloured."""
        self._check_site(site)
        self._check_state(state, site)
        r, c = site
        row = (*self.states[r][:c], state, *self.states[r][c + 1 :])
        return copy.copy(self)._set(states=(*self.states[:r], row, *self.states[r + 1 :]))


@dataclass(frozen=True, eq=False, repr=False)
class Omega1Image(Omega2Image):
    """An image of Ω1, which is a subset of Ω2.

    Invariant `one-colour`: every pixel is all background (0) or all foreground (15).
    """

    allowed_states = SOLID_STATES

    def _check_state(self, state: State, site: Site) -> None:
        if state not in SOLID_STATES:
            raise InvariantError("one-colour", f"pixel {site} has state {state!r}, not 0 or 15")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class OmegaImage(Image):
    """An image of Ω: boundaries are continuous, and run inside pixels.

    The states fix the route. `thetas` is the vector θ of §3.6.2: it places one vertex on each of
    `sides`, which are in raster order. Left out, every θ is ½.

    Invariant `corners-agree`: all corners that meet at a lattice point have one colour (D32).
    Invariant `vertex-count`: there is one θ for each crossed side.
    Invariant `vertex-interior`: 0 < θ < 1.

    >>> x = OmegaImage([[4, 8], [2, 1]], thetas=[0.5, 0.5, 0.5, 0.5])
    >>> x.area(), len(x.vertices)
    (0.5, 4)
    """

    sides: tuple[Side, ...]
    thetas: tuple[Real, ...]
    _index: dict[Side, int]

    def __init__(
        self,
        states: Sequence[Sequence[State]],
        thetas: Iterable[Real] | None = None,
        *,
        margin: tuple[int, int] = (0, 0),
    ) -> None:
        super().__init__(states, margin=margin)
        for side, _ in self._unlike_sides():
            raise InvariantError("corners-agree", f"the pixels on either side of {side} differ")
        sides = tuple(self._crossed_sides())
        thetas = (HALF,) * len(sides) if thetas is None else tuple(thetas)
        if len(thetas) != len(sides):
            raise InvariantError("vertex-count", f"{len(thetas)} thetas for {len(sides)} vertices")
        for theta, side in zip(thetas, sides, strict=True):
            check_theta(theta, side)
        self._set(sides=sides, thetas=thetas, _index={side: i for i, side in enumerate(sides)})

    def theta(self, side: Side) -> Real:
        return self.thetas[self._index[side]]

    def _vertex_thetas(self) -> dict[Side, Real]:
        return dict(zip(self.sides, self.thetas, strict=True))

    @property
    def vertices(self) -> list[Vertex]:
        return list(map(Vertex, self.sides, self.thetas))

    def check_midpoints(self) -> None:
        """Check the invariant `midpoints` of Ω2, which this image need not keep: every θ is ½."""
        for theta, side in zip(self.thetas, self.sides, strict=True):
            if theta != HALF:
                raise InvariantError("midpoints", f"theta = {theta} on {side}")

    def with_theta(self, i: int, theta: Real) -> Self:
        """Return this image with vertex `i` moved along its side."""
        check_theta(theta, self.sides[i])
        thetas = list(self.thetas)
        thetas[i] = theta
        return copy.copy(self)._set(thetas=tuple(thetas))
