"""Checks on what callers pass in. Each returns the value in the form that the code works with."""

import math
import reprlib
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subpixel_ref import defaults, limits
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError


def finite(name: str, value: object) -> float:
    with suppress(OverflowError):  # from a whole number too large for a double
        if isinstance(value, Real) and math.isfinite(value):
            return float(value)
    raise InputError(f"{name} must be a finite number, not {reprlib.repr(value)}")


def positive(name: str, value: object) -> float:
    number = finite(name, value)
    if number <= 0:
        raise InputError(f"{name} must be positive, not {value}")
    return number


def non_negative(name: str, value: object) -> float:
    number = finite(name, value)
    if number < 0:
        raise InputError(f"{name} must not be negative, but is {value}")
    return number


def whole(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{name} must be a whole number from {low} to {high}, not {reprlib.repr(value)}"
        )
    return int(value)


def one_of(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def is_plain(engine: str) -> bool:
    return one_of("engine", engine, defaults.ENGINES) == "plain"


def two_levels(foreground: float | None, background: float | None, objects: str | None) -> None:
    """Check that the levels differ, and in the way that `objects` says, as far as each is given."""
    if objects is not None:
        one_of("objects", objects, defaults.POLARITIES)
    if foreground is None or background is None:
        return
    if foreground == background:
        raise InputError(f"foreground and background must differ, but both are {foreground}")
    if objects == ("dark" if foreground > background else "bright"):
        raise InputError(
            f"objects is {objects!r}, but foreground is {foreground:g} on {background:g}"
        )


def real_array(
    name: str, value: ArrayLike, dimensions: Collection[int], *, allow_nan: bool = False
) -> Floats:
    """Return a copy as doubles. The masked entries of a masked array count as NaN."""
    try:
        array: NDArray[Any] = np.asanyarray(value)
    except ValueError:
        raise InputError(f"{name} must be a rectangular array, but its parts differ") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim not in dimensions:
        wanted = " or ".join(f"{n}-D" for n in dimensions)
        raise InputError(f"{name} must be a {wanted} array, not one of shape {array.shape}")
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    limit = limits.MAX_PIXELS if array.ndim <= 2 else limits.MAX_SAMPLES
    if array.size > limit:
        raise InputError(f"{name} has {array.size:,} values, past the limit of {limit:,}")
    numbers = np.array(array, dtype=np.float64, order="C")
    if hasattr(array, "mask"):
        numbers[np.broadcast_to(array.mask, array.shape)] = np.nan
    bad = np.isinf(numbers) if allow_nan else ~np.isfinite(numbers)
    if bad.any():
        place = tuple(np.argwhere(bad)[0].tolist())
        kind = "NaN" if np.isnan(numbers[place]) else "an infinite value"
        raise InputError(f"{name} holds {kind} at {place}")
    return numbers
