"""The energy of NA (6), and the parts of it that depend on one pixel or one shift."""

# ruff: noqa: E741  (l is the paper's column index)

from collections.abc import Sequence
from dataclasses import dataclass

from subpixel_ref.array_types import Floats
from subpixel_ref.model.arithmetic import Real
from subpixel_ref.multiframe.sensor import Grid, Index, Sensor, Shift

WHITE = 255  # a pixel's range is the interval from 0 to WHITE (decision M4)
DY, DX = 0, 1  # a shift's axes


@dataclass(frozen=True, slots=True)
class Problem:
    """The frames G, on the scale 0..WHITE, with their sensor and the constants of (6)."""

    frames: Sequence[Grid] | Floats
    sensor: Sensor
    c: Real
    lambda_: Real


def neighbours(pixel: Index, shape: Index) -> list[Index]:
    """Return the side neighbours that lie in the padded image (decision M3)."""
    k, l = pixel
    sides = (k - 1, l), (k, l - 1), (k, l + 1), (k + 1, l)
    return [(u, v) for u, v in sides if 0 <= u < shape[0] and 0 <= v < shape[1]]


def residual(problem: Problem, f: Grid, i: int, shift: Shift) -> list[list[Real]]:
    """Return g_i(m, n) - Σ f(k, l) h_i(m, n; k, l), with h_i taken at `shift` (decision M6)."""
    predicted = problem.sensor.observe(f, shift)
    return [
        [g - g_hat for g, g_hat in zip(row, row_hat, strict=True)]
        for row, row_hat in zip(problem.frames[i], predicted, strict=True)
    ]


def residuals(problem: Problem, f: Grid, shifts: Sequence[Shift]) -> list[list[list[Real]]]:
    """Return the residual of every frame."""
    return [residual(problem, f, i, shift) for i, shift in enumerate(shifts)]


def energy(problem: Problem, f: Grid, shifts: Sequence[Shift]) -> Real:
    """Return U(f, d | G) of (6). Each pair of neighbours is met twice, as printed."""
    shape = problem.sensor.fine_shape
    misfit = sum(inner(r, r) for r in residuals(problem, f, shifts))
    roughness = sum(
        (f[u][v] - f[k][l]) ** 2
        for k in range(shape[0])
        for l in range(shape[1])
        for u, v in neighbours((k, l), shape)
    )
    return problem.c * (misfit + problem.lambda_ * roughness)


def pixel_energy(
    problem: Problem, f: Grid, shifts: Sequence[Shift], errors: Sequence[Grid], pixel: Index
) -> tuple[Real, Real]:
    """Return (A, B): adding x to the pixel adds A x² - 2 B x to the local energy (10), and to (6).

    `errors` is `residuals(problem, f, shifts)`. The pixel is free in the data term (erratum 1), and
    each of its neighbours counts twice (decision M3).
    """
    k, l = pixel
    curvature = pull = 0
    for error, shift in zip(errors, shifts, strict=True):
        for (m, n), h in problem.sensor.influence(pixel, shift):
            curvature += h * h
            pull += h * error[m][n]
    for u, v in neighbours(pixel, problem.sensor.fine_shape):
        curvature += 2 * problem.lambda_
        pull += 2 * problem.lambda_ * (f[u][v] - f[k][l])
    return problem.c * curvature, problem.c * pull


def shift_energy(problem: Problem, f: Grid, i: int, shift: Shift) -> Real:
    """Return the local energy (13) of frame i at this shift."""
    r = residual(problem, f, i, shift)
    return problem.c * inner(r, r)


def shift_energies(
    problem: Problem, f: Grid, i: int, shift: Shift, axis: int, candidates: Sequence[Real]
) -> list[Real]:
    """Return `shift_energy` with each candidate in turn in the place of `shift[axis]`.

    The knots are the shifts of a whole number of fine pixels. Between two knots the residual is
    linear in the shift, so the residuals at the knots give every energy exactly.
    """
    scale, pad = problem.sensor.scale, problem.sensor.pad
    zero = 0 * candidates[0]  # of the candidates' type, so that the knots are as exact as they are
    knots = [(zero + j) / scale for j in range(-pad, pad + 1)]
    r = [residual(problem, f, i, (shift[DY], d) if axis == DX else (d, shift[DX])) for d in knots]
    squares = [inner(r[j], r[j]) for j in range(len(r))]
    products = [inner(r[j], r[j + 1]) for j in range(len(r) - 1)]
    places = [knot_below(d, scale, pad) for d in candidates]
    return [problem.c * between(squares[j], products[j], squares[j + 1], t) for j, t in places]


def knot_below(shift: Real, scale: int, pad: int) -> tuple[int, Real]:
    """Return (j, t): the shift lies a share t of the way from knot j to knot j + 1."""
    place = shift * scale + pad
    j = min(int(place), 2 * pad - 1)
    return j, place - j


def between(aa: Real, ab: Real, bb: Real, t: Real) -> Real:
    """Return ‖(1 - t) a + t b‖² from the inner products of a and b."""
    return (1 - t) ** 2 * aa + 2 * t * (1 - t) * ab + t**2 * bb


def inner(a: Grid, b: Grid) -> Real:
    """Return Σ a(m, n) b(m, n)."""
    return sum(x * y for p, q in zip(a, b, strict=True) for x, y in zip(p, q, strict=True))
