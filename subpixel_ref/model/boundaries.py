"""From a grid of states to closed boundaries, with each hole given to the region around it.

Moving a vertex along its side never changes how boundaries link or nest. So both are worked out
with every vertex at its midpoint, in whole numbers of half pixels, and θ is put in at the end.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.states import BACKGROUND, NE, NW, SE, SW, Side, State

Ring: TypeAlias = list[tuple[Real, Real]]  # (x, y) points; the last repeats the first
Node: TypeAlias = tuple[int, int]  # (x, y) in half pixels


class Region(NamedTuple):
    """One connected piece of foreground. `outer` has a positive shoelace area; holes, negative."""

    outer: Ring
    holes: list[Ring]


def trace(
    states: Sequence[Sequence[State]], thetas: Mapping[Side, Real], margin: tuple[int, int]
) -> list[Region]:
    """Return the regions, with the origin moved to the record's top left corner."""
    vertices = {
        (2 * side.col + (not side.vertical), 2 * side.row + side.vertical): (
            side.moved(-margin[0], -margin[1]).point(theta)
        )
        for side, theta in thetas.items()
    }

    def place(loop: list[Node]) -> Ring:
        # The midpoint of a side without a vertex lies on a straight run, and is left out.
        ring = [
            vertices.get((x, y)) or (x // 2 - margin[1], y // 2 - margin[0])
            for x, y in loop
            if (x, y) in vertices or x % 2 == y % 2 == 0
        ]
        return [*ring, ring[0]]

    loops = list(_loops(_arrows(states)))
    return [
        Region(place(loops[outer]), [place(loops[hole]) for hole in holes])
        for outer, holes in _nest(loops).items()
    ]


def _arrows(states: Sequence[Sequence[State]]) -> dict[Node, list[Node]]:
    """Return where the boundary goes from each node. Outside the frame counts as background."""
    arrows = defaultdict(list)
    blank = [BACKGROUND] * len(states[0])
    for r, row in enumerate(states):
        above = states[r - 1] if r else blank
        below = states[r + 1] if r + 1 < len(states) else blank
        left, right = (BACKGROUND, *row[:-1]), (*row[1:], BACKGROUND)
        for c, pieces in enumerate(map(_pieces, row, above, right, below, left)):
            for x0, y0, x1, y1 in pieces:
                arrows[2 * c + x0, 2 * r + y0].append((2 * c + x1, 2 * r + y1))
    return arrows


@cache
def _pieces(
    state: State, above: State, right: State, below: State, left: State
) -> list[tuple[int, int, int, int]]:
    """Return one pixel's share of the boundary, running clockwise round the foreground as seen."""
    nodes = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1), (0, 0)]
    inside = [state & corner for corner in (NW, NE, NE, SE, SE, SW, SW, NW)]
    outside = [above & SW, above & SE, right & NW, right & SW]
    outside += [below & NE, below & NW, left & SE, left & NE]
    pieces = [(*nodes[k], *nodes[k + 1]) for k in range(8) if inside[k] and not outside[k]]
    leaves = [nodes[k] for k in range(8) if inside[k - 1] and not inside[k]]
    enters = [nodes[k] for k in range(8) if inside[k] and not inside[k - 1]]
    return pieces + [(*start, *end) for start, end in zip(leaves, enters, strict=True)]


def _loops(arrows: Mapping[Node, list[Node]]) -> Iterator[list[Node]]:
    """Link the arrows into loops that visit no node twice."""
    used: set[tuple[Node, Node]] = set()
    for arrow in ((start, end) for start, ends in arrows.items() for end in ends):
        path = {arrow[0]: None}  # an ordered set
        while arrow not in used:
            used.add(arrow)
            previous, node = arrow
            if node in path:
                loop = []
                while (last := path.popitem()[0]) != node:
                    loop.append(last)
                yield [node, *reversed(loop)]
            path[node] = None
            ends = arrows[node]
            arrow = node, (ends[0] if len(ends) == 1 else _tightest_turn(previous, node, ends))


def _tightest_turn(previous: Node, node: Node, ends: list[Node]) -> Node:
    """Keep to the same wedge of foreground where regions of Ω1 or Ω2 touch at a point (D39)."""
    dx, dy = node[0] - previous[0], node[1] - previous[1]

    def turn(end: Node) -> float:
        ex, ey = end[0] - node[0], end[1] - node[1]
        return math.atan2(dx * ey - dy * ex, dx * ex + dy * ey)

    return max(ends, key=turn)


def _nest(loops: list[list[Node]]) -> dict[int, list[int]]:
    """Return the holes of each outer loop, by reading every half row from left to right.

    A run of foreground lies in one region, so the loops at its two ends share that region. A loop
    first met at the start of a run is an outer loop; one first met at the end of a run is a hole.
    """
    crossings = defaultdict(list)
    for number, loop in enumerate(loops):
        for (x0, y0), (x1, y1) in pairwise([*loop, loop[0]]):
            for half_row in range(y0, y1) if y0 < y1 else range(y1, y0):
                crossings[half_row].append((x0 + x1, number))
    runs = []
    for row in crossings.values():
        row.sort()
        runs += [(x, start, end) for (x, start), (_, end) in zip(row[::2], row[1::2], strict=True)]
    outer_of: dict[int, int] = {}
    for _, start, end in sorted(runs):
        outer_of.setdefault(end, outer_of.setdefault(start, start))
    holes: dict[int, list[int]] = {outer: [] for outer in sorted(set(outer_of.values()))}
    for number, outer in sorted(outer_of.items()):
        if number != outer:
            holes[outer].append(number)
    return holes
