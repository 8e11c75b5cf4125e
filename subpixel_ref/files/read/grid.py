"""Decode a grid of numbers saved as text, by a program, a spreadsheet or an editor."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read import grid_layout
from subpixel_ref.files.read.cells import (
    Block,
    Line,
    number,
    read_lines,
    shown,
    split,
    thousands_mark,
)
from subpixel_ref.files.read.stack import Stack, check_size

MAX_GRID_BYTES = 2**28
LEAST_SIDE = 3  # a smaller grid under a title is a note with some numbers in it

_STARTS_WITH_NUMBER = re.compile(r"""([\s"',;]|nan|n/?a)*+[-+−–]?[.,]?\d""", re.IGNORECASE)
_SPACED_NUMBERS = re.compile(r'\d"? +"?[-+−–]?\d')
_QUOTED_CELLS = re.compile(r'"\s*,|,\s*"')
_SAMPLE_LENGTH = 10_000  # of a line, which is enough to show its delimiter
_SAMPLE_BYTES = 2**18  # of a file, which are enough to show its kind
_LONG_ROW = 8  # so many numbers are no sentence, even with a unit after each
_WORD = re.compile(r"""[^\s,;"\[\]()|]+""")
_FAILED_FORMULA = re.compile(r"\s*#[A-Z/0]+[!?]")
_ESRI_FIELD = re.compile(
    r"\s*(ncols|nrows|[xy]ll(?:corner|center)|cellsize|nodata_value)[\s,;:=]++([^\s;]*[^\s,;])[\s,;]*+",
    re.IGNORECASE,
)
_ESRI_NO_DATA = "-9999"  # unless the header gives another


def read_grid(path: Path) -> list[Stack]:
    """Return the grid. Titles and labels are left out, and empty cells are NaN."""
    lines = [line for line in read_lines(path, MAX_GRID_BYTES) if not line.is_comment]
    lines, no_data = _without_esri_header(lines)
    last = next((text for _, text in reversed(lines) if _STARTS_WITH_NUMBER.match(text)), None)
    if last is None:
        raise InputError("no line starts with a number, so this is not a grid of numbers")
    delimiter = _delimiter(last[:_SAMPLE_LENGTH].strip())
    width = len(split(last, delimiter))
    titles = (_is_title(split(text, delimiter), width) for _, text in lines)
    start = next((n for n, is_title in enumerate(titles) if not is_title), 0)
    header = split(lines[start - 1].text, delimiter) if start else []
    if header:
        grid_layout.check_names(header, split(last, delimiter), lines[start - 1].number)
    grid = _pixels(Block(lines[start:], delimiter), header)
    check_size(grid.shape, "YX")
    if no_data is not None:  # the cells may have only a float32's digits of it
        grid[np.isclose(grid, no_data, rtol=1e-7, atol=0)] = np.nan
    return [Stack(grid, "YX")]


def is_meant_as_grid(path: Path) -> bool:
    """Whether a file is mostly rows of numbers, however flawed, and no table of named columns."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES).replace(b"\0", b"")  # so any Unicode's digits are ASCII
    texts = sample.decode(errors="ignore").splitlines()
    lines = [words for text in texts if not text.startswith("# ") if (words := _WORD.findall(text))]
    rows = [words for words in lines if _is_row_of_numbers(words)]
    if 2 * sum(map(len, rows)) <= sum(map(len, lines)) or len(lines) < LEAST_SIDE:
        return False
    if 2 * max(Counter(map(len, rows)).values()) < len(rows):  # such as outlines in JSON
        return False
    try:
        if rows[0] is not lines[0]:
            read_grid(path)
    except InputError as error:
        return not isinstance(error, grid_layout.NamedTableError)
    return True


def _is_row_of_numbers(words: list[str]) -> bool:
    count = sum(number(word) is not None for word in words)
    share = 1 / 2 if count >= _LONG_ROW else 2 / 3
    return len(words) >= LEAST_SIDE and count >= share * len(words)


def _without_esri_header(lines: list[Line]) -> tuple[list[Line], float | None]:
    """Return the other lines, and the value that the header gives to missing pixels."""
    end = next((n for n, (_, text) in enumerate(lines) if _STARTS_WITH_NUMBER.match(text)), 0)
    found = {line: _ESRI_FIELD.fullmatch(line.text[:_SAMPLE_LENGTH]) for line in lines[:end]}
    fields = {match[1].lower(): match[2] for match in found.values() if match}
    no_data = fields.get("nodata_value", _ESRI_NO_DATA if "cellsize" in fields else None)
    titles = [line for line, match in found.items() if not match]
    return titles + lines[end:], number(no_data) if no_data else None


def _pixels(table: Block, header: list[str]) -> Floats:
    """Return the numbers under the titles, less empty columns at the sides and any labels."""
    lines, first = table.lines, table.cells(table.lines[0])
    check_size((max(len(lines) - 1, 1), max(len(first) - 1, 1)), "YX")  # less any labels
    _check_rectangular(table)
    left, right = _used_columns(table)
    table = Block(lines, table.delimiter, slice(left, right))
    grid = _numbers(table)
    grid_layout.check_not_a_list(grid)
    _check_blocks(lines)

    rows, columns = grid_layout.labels(grid, first[left], header[left:right], lines[0].number)
    if not rows and number(first[left]) is None:
        raise _not_a_number(lines[0], first[left])
    body = Block(lines[rows:], table.delimiter, slice(left + columns, right))
    thousands = thousands_mark(body)
    pixels = _numbers(body, thousands) if thousands else grid[rows:, columns:]
    grid_layout.check_no_totals(pixels, lines[-1].number)
    return pixels


def _delimiter(text: str) -> str | None:
    """Return what separates the cells of a line of numbers."""
    if ";" in text or "\t" in text:
        return ";" if ";" in text else "\t"
    if "," in text and _QUOTED_CELLS.search(text):
        return ","
    # Where spaces alone part two numbers, a comma is a decimal mark.
    return "," if "," in text and not _SPACED_NUMBERS.search(text) else None


def _is_title(cells: list[str], width: int) -> bool:
    """A full row of numbers with a slip in it is no title: it must be reported, not dropped."""
    filled = [cell for cell in cells if cell.strip()]
    words = [cell for cell in filled if number(cell) is None]
    if not words:
        return not filled
    if len(cells) != width or 2 * len(filled) <= width:
        return words[0] == filled[0] or 2 * len(words) >= len(filled)
    slips = (_STARTS_WITH_NUMBER.match(word) or _FAILED_FORMULA.match(word) for word in words)
    return words == filled and not any(slips)


def _check_rectangular(table: Block) -> None:
    first = table.lines[0]
    width = len(table.cells(first))
    for line in table.lines:
        cells = table.cells(line)
        if len(cells) != width:
            raise InputError(
                f"line {line.number} has {len(cells)} cells, but line {first.number} has {width}"
            )
        if not any(map(str.strip, cells)):
            raise InputError(
                f"line {line.number} has only empty cells: delete it, or fill it with NaN"
            )


def _used_columns(table: Block) -> tuple[int, int]:
    """Return the start and the stop of the columns between the empty ones at the sides."""
    width = len(table.cells(table.lines[0]))
    left, right = width, 0
    for line in table.lines:
        used = [n for n, cell in enumerate(table.cells(line)) if cell.strip()]
        left, right = min(left, used[0]), max(right, used[-1] + 1)
        if (left, right) == (0, width):
            break
    return left, right


def _numbers(table: Block, thousands: str | None = None) -> Floats:
    """Return every cell's number. The corner may be text such as "y/x", which gives NaN."""
    first = table.lines[0]
    grid = np.empty((len(table.lines), len(table.cells(first))))
    for row, line in zip(grid, table.lines, strict=True):
        cells = table.cells(line)
        if not thousands and (plain := _plain_numbers(cells)):
            row[:] = plain
            continue
        values = [number(cell, thousands) for cell in cells]
        if line is first and values[0] is None and None not in values[1:]:
            values[0] = np.nan
        if None in values:
            raise _not_a_number(line, cells[values.index(None)])
        row[:] = values
    return grid


def _plain_numbers(cells: list[str]) -> list[float] | None:
    """The quick way, for a line as programs write it."""
    try:
        return list(map(float, cells))
    except ValueError:
        return None


def _not_a_number(line: Line, cell: str) -> InputError:
    return InputError(f"line {line.number}: {shown(cell)} is not a number")


def _check_blocks(lines: list[Line]) -> None:
    """Blank lines that part the rows into equal blocks most likely part the planes of a stack."""
    numbers = [line.number for line in lines]
    blocks = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    if len(blocks) > 1 and len(blocks[0]) > 1 and len(set(map(len, blocks))) == 1:
        raise InputError(
            f"gaps such as line {blocks[0][-1] + 1} part the rows into {len(blocks)} equal blocks: "
            "delete the gaps if this is one image, or else save each block in a file of its own"
        )
