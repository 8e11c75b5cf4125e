"""The model's formulas in mpmath, at any precision. mpmath's global contexts are never touched.

Pass one of these as the `arithmetic` of a `Problem`, or to `Image.edge_length`.
"""

from functools import lru_cache, partial
from typing import Any

from mpmath.ctx_iv import MPIntervalContext
from mpmath.ctx_mp import MPContext

from subpixel_ref import arguments
from subpixel_ref.model.arithmetic import Arithmetic, Real, rational

DIGITS = 50
MAX_DIGITS = 100_000


@lru_cache(maxsize=32)
def multiprecision(digits: int = DIGITS) -> Arithmetic:
    """Return the arithmetic that rounds each operation to `digits` decimal digits.

    >>> print(multiprecision(30).distance(0.5, 0.5))
    0.707106781186547524400844362105
    """
    context = _with_digits(MPContext(), digits)
    return Arithmetic(partial(_number, context), context.sqrt, context.exp, context.fsum)


@lru_cache(maxsize=32)
def intervals(digits: int = DIGITS) -> Arithmetic:
    """Return the arithmetic that rounds outwards, so that each result encloses the true value.

    It serves areas, lengths and energies. It cannot serve a step that has to compare two of them.
    """
    context = _with_digits(MPIntervalContext(), digits)

    def number(value: Real) -> Real:
        return context.mpf(value) if hasattr(value, "_mpi_") else _number(context, value)

    def sqrt(square: Real) -> Real:
        return context.sqrt(abs(number(square)))  # rounding can take a tiny square's end below 0

    return Arithmetic(number, sqrt, context.exp, lambda values: sum(values, context.mpf(0)))


def _with_digits(context: Any, digits: int) -> Any:
    context.dps = arguments.whole("digits", digits, 1, MAX_DIGITS)
    return context


def _number(context: Any, value: Real) -> Real:
    exact = rational(value)
    return context.mpf(exact.numerator) / context.mpf(exact.denominator)
