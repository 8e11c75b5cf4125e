"""The number type that a formula is evaluated in.

Every formula of the model is written once. It takes an `Arithmetic`, which supplies what the
operators cannot: conversion, roots, exponentials and sums. `subpixel_ref.exact` adds mpmath's.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from typing import Any, TypeAlias

#: A `float`, a `Fraction`, an mpmath number or interval, or an array of floats.
Real: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class Arithmetic:
    number: Callable[[Real], Real]
    sqrt: Callable[[Real], Real]
    exp: Callable[[Real], Real]
    total: Callable[[Iterable[Real]], Real]

    def distance(self, dx: Real, dy: Real) -> Real:
        """Return √(dx² + dy²). Unlike `hypot`, this rounds the same way in every language."""
        return self.sqrt(dx * dx + dy * dy)


def rational(value: Real) -> Fraction:
    """Return the exact value of a Python, numpy or mpmath number: 0.1 is the double, not 1/10."""
    if isinstance(value, Integral):  # a Fraction would keep numpy's integers, which wrap round
        return Fraction(int(value))
    if hasattr(value, "_mpf_"):
        sign, mantissa, exponent, _ = value._mpf_
        return Fraction(int(-mantissa if sign else mantissa)) * Fraction(2) ** int(exponent)
    return Fraction(*value.as_integer_ratio())


def _rational_sqrt(square: Fraction) -> Fraction:
    root = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    if root * root != square:
        raise ArithmeticError(f"the square root of {square} is not rational")
    return root


def _rational_exp(power: Fraction) -> Fraction:
    if power != 0:
        raise ArithmeticError(f"e to the power {power} is not rational")
    return Fraction(1)


FLOAT = Arithmetic(float, math.sqrt, math.exp, math.fsum)

#: Exact. Areas and the data term are always rational; a slanted length is not, and raises.
RATIONAL = Arithmetic(rational, _rational_sqrt, _rational_exp, lambda xs: sum(xs, Fraction(0)))
