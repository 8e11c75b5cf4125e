"""The single updates of NA: the mean of one pixel, (9), and of one shift, (12).

Floats give floats. `Fraction`s and `mpf`s give an `mpf`, good to mpmath's working precision.
"""

# ruff: noqa: E741  (l is the paper's column index)

import math
from collections.abc import Sequence
from typing import Any

import mpmath

from subpixel_ref.model.arithmetic import Real
from subpixel_ref.multiframe.energy import WHITE, Problem, pixel_energy, residuals, shift_energies
from subpixel_ref.multiframe.sensor import Grid, Index, Shift

# Doubles hold `_closed_form` to 1e-6 of a grey level where these bounds meet, and better inside.
DEEPEST_TAIL = 25  # a below this: erfc(a) underflows near 27
NARROWEST_RANGE = 0.01  # b - a above this: both differences cancel as it falls


def pixel_mean(
    problem: Problem,
    f: Grid,
    shifts: Sequence[Shift],
    pixel: Index,
    temperature: Real,
    errors: Sequence[Grid] | None = None,
) -> Real:
    """Return ⟨f(k, l)⟩ of (9) to (11). Pass `errors` if `residuals` are already at hand."""
    k, l = pixel
    errors = errors or residuals(problem, f, shifts)
    curvature, pull = pixel_energy(problem, f, shifts, errors, pixel)
    if curvature == 0:  # no frame sees the pixel and λ = 0, so every level is equally likely
        return (f[k][l] * 0 + WHITE) / 2
    return truncated_mean(f[k][l] + pull / curvature, temperature / (2 * curvature))


def truncated_mean(centre: Real, variance: Real) -> Real:
    """Return the mean of a Gaussian cut to 0..WHITE: (9) and (11) as integrals (decision M4).

    >>> round(truncated_mean(0.0, 1.0), 6)  # √(2/π)
    0.797885
    >>> round(truncated_mean(-1000.0, 1.0), 6)
    0.001
    """
    if centre > WHITE / 2:  # reflect, so that the range lies in the tail where erfc is accurate
        return WHITE - truncated_mean(WHITE - centre, variance)
    doubles = isinstance(variance, float)
    if doubles:
        unit = math.sqrt(2 * variance)
        if -centre < DEEPEST_TAIL * unit and NARROWEST_RANGE * unit < WHITE:
            return _closed_form(centre, variance, math)
    lost_bits = 4 * (abs(mpmath.mag(variance)) + max(mpmath.mag(centre), 8))
    with mpmath.extraprec(lost_bits):
        mean = _closed_form(mpmath.mpmathify(centre), mpmath.mpmathify(variance), mpmath)
    return float(mean) if doubles else +mean  # + rounds to the working precision


def _closed_form(centre: Real, variance: Real, maths: Any) -> Real:
    unit = maths.sqrt(2 * variance)
    a, b = (0 - centre) / unit, (WHITE - centre) / unit
    mass = maths.sqrt(maths.pi) * (maths.erfc(a) - maths.erfc(b))
    return centre + unit * (maths.exp(-a * a) - maths.exp(-b * b)) / mass


def shift_candidates(shift_range: Real, step: Real) -> list[Real]:
    """Return R_D of (12): the multiples of `step` within ±`shift_range` (decision M5).

    >>> shift_candidates(0.6, 0.25)
    [-0.5, -0.25, 0.0, 0.25, 0.5]
    """
    count = math.floor(shift_range / step + 1e-9)  # in doubles, 0.3 / 0.1 is under 3
    return [j * step for j in range(-count, count + 1)]


def shift_mean(
    problem: Problem,
    f: Grid,
    i: int,
    shift: Shift,
    axis: int,
    candidates: Sequence[Real],
    temperature: Real,
) -> Real:
    """Return the mean of `shift[axis]` for frame i, by (12) to (14)."""
    energies = shift_energies(problem, f, i, shift, axis, candidates)
    lowest = min(energies)  # cancels between (12) and (14), and keeps the sums from underflowing
    exp: Any = math.exp if isinstance(lowest / temperature, float) else mpmath.exp
    weights = [exp((lowest - u) / temperature) for u in energies]
    z = sum(weights)  # (14), without its factor δ (erratum 2)
    return sum(w * d for w, d in zip(weights, candidates, strict=True)) / z
