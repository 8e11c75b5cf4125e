"""Find where one JSON value departs from another, and name the place in the papers' terms."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

#: What the indices of a list count. Stages and sweeps count from 1, and all else from 0.
_AXES = {
    "stages": ("stage",),
    "sweeps": ("sweep",),
    "sweep_energies": ("sweep",),
    "temperatures": ("sweep",),
    "thetas": ("vertex",),
    "probabilities": ("candidate",),
    "shifts": ("frame", "axis"),
}
_GRID = ("row", "col")
_LARGEST = 1e300  # JSON allows whole numbers that no double holds


@dataclass(frozen=True)
class Divergence:
    """A value that is not what was wanted. Without a `bound` it had to be equal."""

    quantity: str
    wanted: Any
    got: Any
    bound: float | None = None
    place: Mapping[str, int] = field(default_factory=dict)
    check: str = ""  # the check of `verify` that found it, if one did
    hint: str = ""  # what follows from the values themselves, if anything does

    def within(self, place: Mapping[str, int]) -> "Divergence":
        return replace(self, place={**place, **self.place})

    @property
    def where(self) -> str:
        place = ", ".join(f"{axis} {index}" for axis, index in self.place.items())
        return f"{self.quantity} at {place}" if place else self.quantity

    def __str__(self) -> str:
        bound = "" if self.bound is None else f", bound {self.bound:.3g}"
        return f"{self.where}: wanted {self.wanted}, got {self.got}{bound}"


def shown(value: Any, limit: int = 80) -> str:
    """Return a stranger's value as short, printable ASCII."""
    text = json.dumps(value).replace("\x7f", "\\u007f")
    return text if len(text) <= limit else text[: limit - 3] + "..."


def is_number(value: Any) -> TypeGuard[float]:
    return type(value) in (int, float) and abs(value) < _LARGEST


def divergences(
    wanted: Any, got: Any, tolerance: Mapping[str, float], name: str = "output", depth: int = 0
) -> Iterator[Divergence]:
    """Yield each difference, in the order of `wanted`. Members that only `got` has are ignored.

    A number may be off by the tolerance of the innermost member that holds it, if that has one.

    >>> wanted, got = {"thetas": [0.5, 0.25]}, {"thetas": [0.5001, 0.75], "note": "ignored"}
    >>> print(*divergences(wanted, got, {"thetas": 0.001}))
    thetas at vertex 1: wanted 0.25, got 0.75, bound 0.001
    """
    if name == "states" and depth == 1 and isinstance(got, str):
        wanted, got = _digits(wanted), _digits(got)
    if isinstance(wanted, dict):
        if not isinstance(got, dict):
            yield Divergence(name, "an object", shown(got))
            return
        for member, value in wanted.items():
            if member not in got:
                yield Divergence(member, shown(value), "no such member")
                continue
            for inner in divergences(value, got[member], tolerance, member):
                named = name == "finished"  # an image that no index would tell from the others
                yield replace(inner, quantity=f"{name} {inner.quantity}") if named else inner
    elif isinstance(wanted, list):
        if not isinstance(got, list) or len(got) != len(wanted):
            found = f"a list of {len(got)}" if isinstance(got, list) else shown(got)
            yield Divergence(name, f"a list of {len(wanted)}", found)
            return
        axis = _AXES.get(name, _GRID)[depth]
        first = int(axis in ("stage", "sweep"))
        for index, pair in enumerate(zip(wanted, got, strict=True), start=first):
            for inner in divergences(*pair, tolerance, name, depth + 1):
                yield inner.within({axis: index})
    elif is_number(wanted):
        if not (is_number(got) and abs(got - wanted) <= tolerance.get(name, 0)):
            yield Divergence(
                name, wanted, got if is_number(got) else shown(got), tolerance.get(name)
            )
    elif type(got) is not type(wanted) or got != wanted:
        yield Divergence(name, shown(wanted), shown(got))


def _digits(row: str) -> list[int | str]:
    return [int(digit, 16) if digit in "0123456789abcdefABCDEF" else digit for digit in row]
