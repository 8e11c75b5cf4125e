"""From a grid of states to closed boundaries, with each hole given to the region around it.

Moving a vertex along its side never changes how boundaries link or nest. So both are worked out
with every vertex at its midpoint, in whole numbers of half pixels, and θ is put in at the end.
"""

import cmath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.states import BACKGROUND, NE, NW, SE, SW, Side, State

Ring: TypeAlias = list[tuple[Real, Real]]  # (x, y) points; the last repeats the first
Node: TypeAlias = complex  # x + iy, in half pixels
Crossings: TypeAlias = dict[int, dict[int, int]]  # [half row][2x]: the loop that crosses there


class Region(NamedTuple):
    """One connected piece of foreground. `outer` has a positive shoelace area; holes, negative."""

    outer: Ring
    holes: list[Ring]


def trace(
    states: Sequence[Sequence[State]], thetas: Mapping[Side, Real], margin: tuple[int, int]
) -> list[Region]:
    """Return the regions, with the origin moved to the record's top left corner."""
    down, across = margin

    def place(loop: list[Node]) -> Ring:
        ring: Ring = []
        for node in loop:
            (row, below), (col, beside) = divmod(int(node.imag), 2), divmod(int(node.real), 2)
            if not (below or beside):
                ring.append((col - across, row - down))
            # The midpoint of a side without a vertex lies on a straight run, and is left out.
            elif (theta := thetas.get(Side(row, col, bool(below)))) is not None:
                ring.append(Side(row - down, col - across, bool(below)).point(theta))
        return [*ring, ring[0]]

    rings: list[Ring] = []
    crossings: Crossings = defaultdict(dict)
    for number, loop in enumerate(_loops(_arrows(states))):
        rings.append(place(loop))
        for start, end in pairwise([*loop, loop[0]]):
            y0, y1 = int(start.imag), int(end.imag)
            for half_row in range(y0, y1) if y0 < y1 else range(y1, y0):
                crossings[half_row][int(start.real + end.real)] = number
    return [
        Region(rings[outer], [rings[hole] for hole in holes])
        for outer, holes in _nest(crossings).items()
    ]


def _arrows(states: Sequence[Sequence[State]]) -> dict[Node, tuple[Node, ...]]:
    """Return where the boundary goes from each node. Outside the frame counts as background."""
    arrows: dict[Node, tuple[Node, ...]] = {}
    blank = [BACKGROUND] * len(states[0])
    for r, row in enumerate(states):
        above = states[r - 1] if r else blank
        below = states[r + 1] if r + 1 < len(states) else blank
        left, right = (BACKGROUND, *row[:-1]), (*row[1:], BACKGROUND)
        for c, pieces in enumerate(map(_pieces, row, above, right, below, left)):
            for start, end in pieces:
                corner = complex(2 * c, 2 * r)
                arrows[corner + start] = (*arrows.get(corner + start, ()), corner + end)
    return arrows


@cache
def _pieces(
    state: State, above: State, right: State, below: State, left: State
) -> list[tuple[Node, Node]]:
    """Return one pixel's share of the boundary, running clockwise round the foreground as seen."""
    nodes = [0j, 1 + 0j, 2 + 0j, 2 + 1j, 2 + 2j, 1 + 2j, 2j, 1j, 0j]
    inside = [state & corner for corner in (NW, NE, NE, SE, SE, SW, SW, NW)]
    outside = [above & SW, above & SE, right & NW, right & SW]
    outside += [below & NE, below & NW, left & SE, left & NE]
    pieces = [(nodes[k], nodes[k + 1]) for k in range(8) if inside[k] and not outside[k]]
    leaves = [nodes[k] for k in range(8) if inside[k - 1] and not inside[k]]
    enters = [nodes[k] for k in range(8) if inside[k] and not inside[k - 1]]
    return pieces + list(zip(leaves, enters, strict=True))


def _loops(arrows: dict[Node, tuple[Node, ...]]) -> Iterator[list[Node]]:
    """Use up the arrows, linking them into loops that visit no node twice."""

    def leave(previous: Node, node: Node) -> Node:
        ends = arrows[node]
        if len(ends) == 1:
            arrows[node] = ()
            return ends[0]
        # Where regions of Ω1 or Ω2 touch, the tightest turn keeps to one wedge of foreground (D39).
        end = max(ends, key=lambda end: cmath.phase((end - node) / (node - previous)))
        arrows[node] = tuple(other for other in ends if other != end)
        return end

    for start in arrows:
        while arrows[start]:
            previous, node, arrows[start] = start, arrows[start][0], arrows[start][1:]
            path = {start: None}  # an ordered set
            while True:
                if node in path:
                    loop = []
                    while (last := path.popitem()[0]) != node:
                        loop.append(last)
                    yield [node, *reversed(loop)]
                if node == start:
                    break
                path[node] = None
                previous, node = node, leave(previous, node)


def _nest(crossings: Crossings) -> dict[int, list[int]]:
    """Return the holes of each outer loop, by reading the half rows in raster order.

    A run of foreground lies in one region, so the loops at its two ends share that region. A loop
    first met at the start of a run is an outer loop; one first met at the end of a run is a hole.
    """
    outer_of: dict[int, int] = {}
    for _, row in sorted(crossings.items()):
        met = [row[x] for x in sorted(row)]
        for left, right in zip(met[::2], met[1::2], strict=True):
            outer_of.setdefault(right, outer_of.setdefault(left, left))
    holes: dict[int, list[int]] = {outer: [] for outer in sorted(set(outer_of.values()))}
    for number, outer in sorted(outer_of.items()):
        if number != outer:
            holes[outer].append(number)
    return holes
