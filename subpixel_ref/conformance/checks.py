"""What `verify` and `compare_results` share: opening a result, and the report of checks on it."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from subpixel_ref.conformance.divergence import Divergence, is_number
from subpixel_ref.errors import InputError, InvariantError
from subpixel_ref.files.json_text import read_json
from subpixel_ref.files.results import result_from_json
from subpixel_ref.reference.results import Restoration
from subpixel_ref.stages.metropolis import CLEARANCE

#: What `restore` returned, the path of a result file, or the JSON in one.
AnyResult: TypeAlias = Restoration | str | os.PathLike[str] | Mapping[str, Any]


class Check(NamedTuple):
    """A check has failed if it has a `divergence`. The `note` is what it measured."""

    name: str
    divergence: Divergence | None = None
    note: str = ""
    has_verdict: bool = True  # if not, it could show neither that all is well nor that it is not

    def __str__(self) -> str:
        found = self.divergence
        details = "; ".join(str(part) for part in (found, self.note, found and found.hint) if part)
        verdict = "FAILED" if found else "passed" if self.has_verdict else "no verdict"
        return f"{verdict}  {self.name}" + f": {details}" * bool(details)


@dataclass(frozen=True, repr=False)
class Report:
    """True if no check failed. As text it is a line for each."""

    checks: Sequence[Check]

    @property
    def passed(self) -> bool:
        return not any(check.divergence for check in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(map(str, self.checks))


def open_result(source: AnyResult) -> Restoration | Check:
    """Return the result, or the failed check if it is well formed but breaks an invariant."""
    prefix, document = "", source
    if isinstance(source, str | os.PathLike):
        prefix, document = f"{source}: ", read_json(source)
    try:
        if not isinstance(document, Restoration):
            return _as_printed(document)
        for stage in document.stages:
            stage.arrays.check()
        return document
    except InvariantError as broken:
        found = Divergence(f"invariant {broken.rule}", "no breach", f"one: {broken.place}")
        return Check(f"{prefix}every image lies in its space", found)
    except InputError as error:
        raise InputError(f"{prefix}{error}") from None


def _as_printed(document: Any) -> Restoration:
    """Read another program's result. Its θ may have been rounded to 0 or 1, and it may claim no
    energy, for which NaN then stands.
    """
    entries = document.get("stages") if isinstance(document, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return result_from_json(document)  # which says what is wrong
    result = result_from_json(document | {"stages": list(map(_completed, entries))})
    stages = [
        replace(stage, energy=math.nan) if entry.get("energy") is None else stage
        for stage, entry in zip(result.stages, entries, strict=True)
    ]
    return replace(result, stages=tuple(stages))


def _completed(entry: dict[str, Any]) -> dict[str, Any]:
    inside = {0.0: CLEARANCE, 1.0: 1 - CLEARANCE}
    match entry.get("image"):
        case {"thetas": list(printed), **image}:
            thetas = [inside.get(theta, theta) if is_number(theta) else theta for theta in printed]
            entry = entry | {"image": {**image, "thetas": thetas}}
    return entry | {"energy": 0} if entry.get("energy") is None else entry


def same_grid(name: str, quantity: str, wanted: np.ndarray, got: np.ndarray) -> Check:
    """Check that two 2-D arrays are equal. The first difference is in raster order."""
    if wanted.shape != got.shape:
        return Check(name, Divergence(f"shape of {quantity}", wanted.shape, got.shape))
    differs = wanted != got
    if not differs.any():
        return Check(name)
    r, c = divmod(int(differs.argmax()), differs.shape[1])
    found = Divergence(quantity, wanted[r, c].item(), got[r, c].item(), place={"row": r, "col": c})
    return Check(name, found, f"{differs.sum():,} of {differs.size:,} differ")


def at_stage(number: int, check: Check) -> Check:
    found = check.divergence
    return check._replace(divergence=found and found.within({"stage": number}))
