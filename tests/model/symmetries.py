"""Images and problems turned over or recoloured, worked out from the corners and the points."""

from dataclasses import replace

from subpixel_ref import OmegaImage, Problem, Side
from subpixel_ref.model.states import NE, NW, SE, SW


def _moved_corners(state, destinations):
    return sum(
        to for corner, to in zip((NW, NE, SE, SW), destinations, strict=True) if state & corner
    )


def _rebuilt(x, states, margin, move):
    if not isinstance(x, OmegaImage):
        return type(x)(states, margin=margin)
    vertices = sorted(move(vertex.side, vertex.theta) for vertex in x.vertices)
    return OmegaImage(states, [theta for _, theta in vertices], margin=margin)


def _transpose(grid):
    return list(zip(*grid, strict=True))


def _mirror(grid):
    return [row[::-1] for row in grid]


def swapped(x, problem):
    states = [[15 - state for state in row] for row in x.states]
    model = problem.model
    model = replace(model, foreground=model.background, background=model.foreground)
    return _rebuilt(x, states, x.margin, lambda *vertex: vertex), replace(problem, model=model)


def transposed(x, problem):
    def move(side, theta):
        return Side(side.col, side.row, not side.vertical), theta

    states = [[_moved_corners(s, (NW, SW, SE, NE)) for s in row] for row in _transpose(x.states)]
    return _rebuilt(x, states, x.margin[::-1], move), _turned(problem, _transpose)


def mirrored(x, problem):
    def move(side, theta):
        if side.vertical:
            return Side(side.row, x.shape[1] - side.col, True), theta
        return Side(side.row, x.shape[1] - side.col - 1, False), 1 - theta

    states = [[_moved_corners(s, (NE, NW, SW, SE)) for s in row] for row in _mirror(x.states)]
    return _rebuilt(x, states, x.margin, move), _turned(problem, _mirror)


def _turned(problem, turn):
    model = replace(problem.model, kernel=turn(problem.model.kernel))
    return Problem(turn(problem.record), model, problem.arithmetic)
