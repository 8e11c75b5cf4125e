"""Decode a grid of numbers saved as text, by a program, a spreadsheet or an editor."""

import csv
import re
from pathlib import Path

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Stack, check_size

MAX_GRID_BYTES = 2**28
MAX_GRID_SIDE = 2**20  # in lines, or in cells on a line

_MISSING = {"", "na", "n/a", "#n/a", "null"}
_STARTS_WITH_NUMBER = re.compile(r"""([\s"',;]|nan|n/?a)*+[-+−]?\.?\d""", re.IGNORECASE)
_AS_PYTHON = str.maketrans(",−", ".-", "'\u00a0\u202f")  # the last three only group digits
_GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"  # as in 1,234 or 1.234

Line = tuple[int, str]  # with its number, from 1


def read_grid(path: Path) -> list[Stack]:
    """Return the grid. Titles and labels are left out, and empty cells are NaN."""
    lines = _lines(path)
    last = next((line for _, line in reversed(lines) if _STARTS_WITH_NUMBER.match(line)), None)
    if last is None:
        raise InputError("no line starts with a number, so this is not a grid of numbers")
    delimiter = _delimiter(last[:10_000].strip())
    width = len(_cells(last, delimiter))
    titles = (_is_title(_cells(line, delimiter), width) for _, line in lines)
    start = next((n for n, is_title in enumerate(titles) if not is_title), 0)
    header = _cells(lines[start - 1][1], delimiter) if start else None
    lines = lines[start:]
    width = len(_cells(lines[0][1], delimiter))
    check_size((max(len(lines) - 1, 1), max(width - 1, 1)), "YX")  # less any row and column numbers
    _check_blocks(lines)
    _check_number_marks(lines, delimiter)
    grid = _without_labels(_numbers(lines, delimiter, width), header, lines[0][0])
    check_size(grid.shape, "YX")
    return [Stack(grid, "YX")]


def _lines(path: Path) -> list[Line]:
    """Return the lines that are neither blank nor comments."""
    if path.stat().st_size > MAX_GRID_BYTES:
        raise InputError(f"a text grid is past the limit of {MAX_GRID_BYTES:,} bytes")
    lines = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, start=1):
            if "\0" in line:
                raise InputError("this is not UTF-8 text (it may be UTF-16): save it in UTF-8")
            if number > MAX_GRID_SIDE:
                raise InputError(f"a text grid is past the limit of {MAX_GRID_SIDE:,} lines")
            if not (line.isspace() or line.lstrip().startswith("# ")):
                lines.append((number, line.removesuffix("\n")))
    while lines and not lines[-1][1].strip(',;\t "'):
        lines.pop()
    return lines


def _delimiter(line: str) -> str | None:
    """Return what separates the cells of a line of numbers. None stands for any run of spaces."""
    if ";" in line or "\t" in line:
        return ";" if ";" in line else "\t"
    # Where spaces alone part two numbers, a comma is a decimal mark.
    return "," if "," in line and not re.search(r'\d"? +"?[-+−]?\d', line) else None


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = line.split(delimiter, MAX_GRID_SIDE)
    if len(cells) > MAX_GRID_SIDE:
        raise InputError(f"a text grid is past the limit of {MAX_GRID_SIDE:,} cells on a line")
    if '"' not in line:
        return cells
    line = line if delimiter else " ".join(cells)
    return next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))


def _number(cell: str) -> float | None:
    cell = cell.strip().translate(_AS_PYTHON)
    try:
        return np.nan if cell.lower() in _MISSING else float(cell)
    except ValueError:
        return None


def _is_title(cells: list[str], width: int) -> bool:
    """A full row of numbers with a slip in it is no title: it must be reported, not dropped."""
    filled = [cell for cell in cells if cell.strip()]
    words = [cell for cell in filled if _number(cell) is None]
    if not words:
        return not filled
    if len(cells) != width or 2 * len(filled) <= width:
        return words[0] == filled[0] or 2 * len(words) >= len(filled)
    return words == filled and not any(map(_STARTS_WITH_NUMBER.match, words))


def _check_blocks(lines: list[Line]) -> None:
    """Blank lines that part the rows into equal blocks most likely part the planes of a stack."""
    numbers = [number for number, _ in lines]
    blocks = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    if len(blocks) > 1 and len(blocks[0]) > 1 and len(set(map(len, blocks))) == 1:
        raise InputError(
            f"gaps such as line {blocks[0][-1] + 1} part the rows into {len(blocks)} equal blocks: "
            "delete the gaps if this is one image, or else save each block in a file of its own"
        )


def _check_number_marks(lines: list[Line], delimiter: str | None) -> None:
    """Refuse a grid whose every comma, or point among semicolons, could group thousands."""
    for mark in ",." if delimiter == ";" else ",":
        marked = (
            (number, cell.strip())
            for number, line in lines
            if mark in line and (mark != delimiter or '"' in line)
            for cell in _cells(line, delimiter)
            if mark in cell
        )
        grouped = re.compile(_GROUPED % re.escape(mark))
        first = next(marked, None)
        if first is None or not grouped.fullmatch(first[1]):
            continue
        # A point with three decimals in every cell is how programs write, not a grouping.
        if mark == "." and all(line.count(".") >= line.count(";") + 1 for _, line in lines):
            continue
        if all(grouped.fullmatch(cell) for _, cell in marked):
            raise InputError(
                f"line {first[0]}: the {mark!r} in {first[1]} may mark decimals or thousands: "
                "save the grid without thousands separators, or with more decimals"
            )


def _numbers(lines: list[Line], delimiter: str | None, width: int) -> Floats:
    grid = np.empty((len(lines), width))
    empty_columns = set(range(width))
    for row, (number, line) in zip(grid, lines, strict=True):
        cells = _cells(line, delimiter)
        if len(cells) != width:
            raise InputError(
                f"line {number} has {len(cells)} cells, but line {lines[0][0]} has {width}"
            )
        empty_columns = {n for n in empty_columns if not cells[n].strip()}
        try:
            row[:] = list(map(float, cells))
        except ValueError:
            values = list(map(_number, cells))
            if None in values:
                cell = cells[values.index(None)].strip()
                raise InputError(f"line {number}: {cell[:40]!r} is not a number") from None
            if not "".join(cells).strip():
                raise InputError(
                    f"line {number} has only empty cells: delete it, or fill it with NaN"
                ) from None
            row[:] = values
    used = sorted(set(range(width)) - empty_columns)
    return grid[:, used[0] : used[-1] + 1]


def _without_labels(grid: Floats, header: list[str] | None, first_line: int) -> Floats:
    """Leave out the row and column numbers that pandas, R and ImageJ write."""
    if min(grid.shape) < 2:
        return grid
    if np.isnan(grid[0, 0]) and _counts(grid[0, 1:]) and _counts(grid[1:, 0]):
        return grid[1:, 1:]
    if (
        header
        and _counts(grid[:, 0])
        and (not header[0].strip() or len(header) == grid.shape[1] - 1)
    ):
        return grid[:, 1:]
    for lines, place in (grid, f"line {first_line}"), (grid.T, "the first column"):
        # In a ramp the next line rises evenly too.
        if lines.shape[1] > 3 and _counts(lines[0]) and np.ptp(np.diff(lines[1])) != 0:
            raise InputError(
                f"{place} counts {lines[0, 0]:g}, {lines[0, 1]:g}, {lines[0, 2]:g}..., so it may "
                "be labels or pixels: delete it if it is labels, or else save the image as .npy"
            )
    return grid


def _counts(values: Floats) -> bool:
    return values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
