"""What Stages 1, 2 and 4 share, in both engines: ties, and keeping the best image (GJ97 §3.6.1)."""

from collections.abc import Iterable
from typing import TypeVar

from subpixel_ref.model.problem import Model

X = TypeVar("X")

TIE = 1e-9  # energies this close are equal; else the order of summation would decide (D23)


def tie_tolerance(model: Model) -> float:
    """Return the gain that a finish ignores: 1e-9, or more if rounding alone could reach that."""
    return max(TIE, 1e-14 * model.energy_scale)


def best_of(start: tuple[X, float], sweeps: Iterable[tuple[X, float]]) -> tuple[X, float]:
    """Return the (image, energy) pair of least energy. A tie keeps the earlier (D21 to D23).

    >>> best_of(("start", 9.0), [("first", 7.0), ("second", 7.0), ("third", 8.0)])
    ('first', 7.0)
    """
    best, least = start
    for x, energy in sweeps:
        if energy < least - TIE * max(1, abs(least)):
            best, least = x, energy
    return best, least
