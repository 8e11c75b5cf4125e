"""Read a table of known shifts."""

import csv
import io
import math
from pathlib import Path

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.folders import PathLike
from subpixel_ref.files.read.reading import Frames

_MAX_TABLE_BYTES = 2**20


def read_shifts(path: PathLike, frames: Frames) -> Floats:
    """Return the (P, 2) columns `dy` and `dx` of a table such as `shifts_csv` writes."""
    if Path(path).stat().st_size > _MAX_TABLE_BYTES:
        raise InputError(f"{path}: a table of shifts may have at most {_MAX_TABLE_BYTES:,} bytes")
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace").lower()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    table = csv.DictReader(io.StringIO(text), delimiter=delimiter, restval="", restkey="surplus")
    try:
        table.fieldnames = [name.strip() for name in table.fieldnames or ()]
        rows = [(row["dy"], row["dx"], row.get("surplus")) for row in table]
    except (KeyError, csv.Error):
        raise InputError(f"{path}: the first line must name the columns dy and dx") from None
    if any("".join(surplus or ()).strip() for _, _, surplus in rows):
        raise InputError(f"{path}: a line has more cells than the first line has names")
    shifts = [(_number(dy, path), _number(dx, path)) for dy, dx, _ in rows if (dy + dx).strip()]
    return np.array(shifts).reshape(-1, 2)


def _number(cell: str, path: PathLike) -> float:
    try:
        number = float(cell.replace(",", "."))  # a comma within a cell is a decimal mark
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{path}: {cell[:40]!r} is not a shift")
    return number
