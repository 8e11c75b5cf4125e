"""True values to test a port against: exact where they are rational, and enclosed where not.

Every input stands for its exact value, so the float 0.1 is the double nearest to 1/10.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from mpmath.libmp import to_rational

from subpixel_ref.exact.precision import DIGITS, intervals, multiprecision
from subpixel_ref.model.arithmetic import FLOAT, RATIONAL, Real, rational
from subpixel_ref.model.blur import Element
from subpixel_ref.model.energy import check_fits, data_term, energy, residuals
from subpixel_ref.model.image import Image
from subpixel_ref.model.problem import Problem

ROUNDING = 2.0**-47  # 64 times the unit roundoff of a double


@dataclass(frozen=True)
class Enclosure:
    """Rational bounds that the true value lies between. `value in enclosure` is decided exactly."""

    low: Fraction
    high: Fraction

    def __contains__(self, value: Real) -> bool:
        return self.low <= rational(value) <= self.high

    @property
    def width(self) -> Fraction:
        return self.high - self.low

    def widened(self, by: Real) -> "Enclosure":
        return Enclosure(self.low - rational(by), self.high + rational(by))


def exact_area(x: Image) -> Fraction:
    """Return the area of the foreground, margin included."""
    return Fraction(x.area(RATIONAL))


def exact_data_term(x: Image, problem: Problem) -> Fraction:
    """Return ‖y - K h(x)‖² / (2σ²)."""
    return Fraction(data_term(x, replace(problem, arithmetic=RATIONAL)))


def precise_length(x: Image, digits: int = DIGITS) -> Real:
    """Return L(x) as an mpmath number, with each operation rounded to `digits` digits."""
    return x.edge_length(multiprecision(digits))


def precise_energy(x: Image, problem: Problem, digits: int = DIGITS) -> Real:
    """Return E(x) as an mpmath number, with each operation rounded to `digits` digits."""
    return energy(x, replace(problem, arithmetic=multiprecision(digits)))


def enclose_length(x: Image, digits: int = DIGITS) -> Enclosure:
    """Return bounds on L(x) that are certain. More digits bring them closer together."""
    return _enclosure(x.edge_length(intervals(digits)))


def enclose_energy(x: Image, problem: Problem, digits: int = DIGITS) -> Enclosure:
    """Return bounds on E(x) that are certain. More digits bring them closer together."""
    return _enclosure(energy(x, replace(problem, arithmetic=intervals(digits))))


def _enclosure(interval: Real) -> Enclosure:
    return Enclosure(*(Fraction(*map(int, to_rational(end))) for end in interval._mpi_))


def term_sizes(problem: Problem) -> dict[Element, float]:
    """Return s_i = (max(|c¹|, |c²|) Σ|K| + |y_i|) / σ: the size of what cancels in a residual."""
    problem = replace(problem, arithmetic=FLOAT)
    gain = math.fsum(abs(weight) for row in problem.blur.kernel for weight in row)
    level = max(abs(problem.background), abs(float(problem.model.foreground)))
    return {
        (r, c): (gain * level + abs(value)) / problem.noise_sd
        for r, row in enumerate(problem.y)
        for c, value in enumerate(row)
    }


def rounding_bound(x: Image, problem: Problem) -> float:
    """Return how far E(x) can be from its true value when it is evaluated in doubles.

    The bound is ε [β (L + number of edges) + Σ_i (|r_i| + ε s_i) s_i], where r_i is a residual over
    σ, s_i comes from `term_sizes`, and ε is `ROUNDING`. It takes sums to be
    rounded once; adding n terms one by one can cost a further n 2⁻⁵³ of their size.
    """
    problem = replace(problem, arithmetic=FLOAT)
    check_fits(x.shape, problem.blur)
    sizes = term_sizes(problem)
    errors = residuals(x, sizes, problem)
    data = math.fsum((abs(errors[i]) + ROUNDING * size) * size for i, size in sizes.items())
    return float(ROUNDING * (problem.beta * (x.edge_length() + len(x.edges)) + data))
