"""The units of length that calibrated files use, and a pixel's size in one of them."""

import math
import re
from typing import NamedTuple

#: The size of each in metres.
METRES = {
    "km": 1e3,
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    "µm": 1e-6,
    "nm": 1e-9,
    "Å": 1e-10,
    "pm": 1e-12,
}
_MICRONS = {"um", "μm", "micron", "microns", "micrometer", "micrometre"}


class Calibration(NamedTuple):
    height: float
    width: float
    unit: str


def calibration(
    height: float, width: float, unit: object, height_unit: object = None
) -> Calibration | None:
    """Return a pixel's size in the unit of its width, or None if the file gives no true size."""
    unit, height_unit = _unit_name(unit), _unit_name(unit if height_unit is None else height_unit)
    if unit in ("", "pixel", "pixels") or not (0 < height < math.inf and 0 < width < math.inf):
        return None
    if height_unit != unit:
        if not {height_unit, unit} <= METRES.keys():
            return None  # such as a kymograph, whose rows are seconds
        height *= METRES[height_unit] / METRES[unit]
    return Calibration(float(height), float(width), unit)


def from_metres(height: float, width: float, unit: str) -> Calibration | None:
    return calibration(float(height) / METRES[unit], float(width) / METRES[unit], unit)


def _unit_name(stored: object) -> str:
    r"""Undo ImageJ's escapes, as in \u00B5m, and spell the micrometre one way."""
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(stored).strip())
    return "µm" if name.lower() in _MICRONS else name
