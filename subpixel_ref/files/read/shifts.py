"""Read a table of known shifts, and give each of its rows to the right frame."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.cells import DELIMITERS, Line, number, read_lines, shown, split
from subpixel_ref.files.read.folders import PathLike
from subpixel_ref.files.read.formats import named_format
from subpixel_ref.files.read.reading import Frames

_MAX_TABLE_BYTES = 2**20

_COLUMN_NAME = re.compile(r"\s*+(?P<name>.*?)(?:[(\[](?P<unit>[^()\[\]]*+)[)\]]\s*+)?")
_PIXEL_UNITS = (None, "px", "pix", "pixel", "pixels")
_SYNONYMS = {"filename": "file", "file name": "file", "file_name": "file", "δy": "dy", "δx": "dx"}
_FRAME_COLUMN = re.compile(r"(frame|plane|slice|image|img)[ _.-]*(no|nr|num|number|index|id|#)?\.?")
_ROW_COLUMNS = ("index", "")  # the last is pandas's and ImageJ's
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|median|sd|std|min|max):?", re.IGNORECASE
)

_Key = tuple[str, ...]  # what a frame has under `file` and `plane`


@dataclass(frozen=True)
class _Row:
    line: int
    cells: dict[str, str]  # by the name of their column

    def shift(self) -> list[float]:
        shift = []
        for cell in self.cells["dy"], self.cells["dx"]:
            value = number(cell)
            if value is None or not math.isfinite(value):
                raise InputError(f"line {self.line}: {shown(cell)} is not a shift")
            shift.append(value)
        return shift


def read_shifts(path: PathLike, frames: Frames) -> Floats:
    """Return the (P, 2) columns `dy` and `dx` of a table such as `shifts_csv` writes."""
    try:
        rows = _rows(read_lines(Path(path), _MAX_TABLE_BYTES))
        return np.array([row.shift() for row in _in_frame_order(rows, frames)])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def file_labels(frames: Frames) -> list[str]:
    """Return each frame's file name, with as many folders as tell it from its namesakes."""
    namesakes = defaultdict(list)
    for path in frames.paths:
        namesakes[path.name].append(path.absolute().parts)
    labels = {name: _distinct_endings(paths) for name, paths in namesakes.items()}
    seen: Counter[tuple[str, str]] = Counter()
    files = []
    for name, plane in frames.sources:
        files.append(labels[name][seen[name, plane]] if len(namesakes[name]) > 1 else name)
        seen[name, plane] += 1
    return files


def _distinct_endings(paths: list[tuple[str, ...]]) -> list[str]:
    length = 1
    while len({parts[-length:] for parts in paths}) < len(set(paths)):
        length += 1
    return ["/".join(parts[-length:]) for parts in paths]


def _rows(lines: list[Line]) -> list[_Row]:
    """Return the rows under the header, less blank ones and those labelled as totals or means."""
    start, delimiter, names = _header(lines)
    places: dict[str, int] = {}
    for n, name in enumerate(names):
        places[f"{name} (column {n + 1})" if name in places else name] = n
    rows: list[_Row] = []
    for line in lines[start + 1 :]:
        cells = [cell.strip() for cell in split(line.text, delimiter)]
        if line.is_comment or not any(cells) or any(map(_SUMMARY.fullmatch, cells)):
            continue
        if not rows and _is_row_of_units(cells):
            continue
        if len(rows) * len(names) > _MAX_TABLE_BYTES:
            raise InputError(f"the table is past the limit of {_MAX_TABLE_BYTES:,} cells")
        if any(cells[len(names) :]):
            raise InputError(
                f"line {line.number} has more cells than line {lines[start].number} has names"
            )
        cells += [""] * (len(names) - len(cells))
        rows.append(_Row(line.number, {name: cells[n] for name, n in places.items()}))
    return rows


def _is_row_of_units(cells: list[str]) -> bool:
    return all(cell.lower().strip("()[]") in (*_PIXEL_UNITS, "", "-") for cell in cells)


def _header(lines: list[Line]) -> tuple[int, str | None, list[str]]:
    """Return the index of the line that names the columns, its delimiter and the names."""
    # Spaces come last, and count only right above numbers: a title may well mention dy and dx.
    for delimiter in DELIMITERS:
        for index, line in enumerate(lines):
            if not re.search("[dδ]y", line.text, re.IGNORECASE):
                continue
            columns = [_name_and_unit(cell) for cell in split(line.text.lstrip("# "), delimiter)]
            names = [name for name, _ in columns]
            if {"dy", "dx"} <= set(names) and (delimiter or _is_over_numbers(lines, index)):
                _check_shift_columns(columns, line.number)
                return index, delimiter, names
    raise InputError("a line above the shifts must name the columns dy and dx")


def _is_over_numbers(lines: list[Line], index: int) -> bool:
    below = [cell for line in lines[index + 1 : index + 2] for cell in split(line.text, None)]
    return sum(number(cell) is not None for cell in below) >= 2


def _name_and_unit(cell: str) -> tuple[str, str | None]:
    found = _COLUMN_NAME.fullmatch(cell.lower())
    name, unit = (found["name"].strip(), found["unit"]) if found else (cell, None)
    return _SYNONYMS.get(name, name), unit


def _check_shift_columns(columns: list[tuple[str, str | None]], line: int) -> None:
    shifts = [(name, unit) for name, unit in columns if name in ("dy", "dx")]
    if len(shifts) > 2:
        raise InputError(f"line {line} names dy or dx twice: keep one pair of columns")
    for name, unit in shifts:
        if unit not in _PIXEL_UNITS:
            raise InputError(
                f"line {line}: {name} must be in frame pixels, not {shown(unit or '')}"
            )


def _in_frame_order(rows: list[_Row], frames: Frames) -> list[_Row]:
    files, planes = file_labels(frames), [plane for _, plane in frames.sources]
    filled = [row for row in rows if row.cells["dy"] or row.cells["dx"]]
    known = {}  # what each frame has under the columns that name it
    if _names_frames(rows, "file"):
        known["file"] = files
    else:
        stems = [file.removesuffix(Path(file).suffix) for file in files]
        known |= _naming_column(filled, [files, stems, frames.names])
    if _names_frames(rows, "plane") and "plane" not in known:
        known["plane"] = planes
    else:
        known |= _naming_column(filled, [planes])
    if known:
        return _matched(rows, known)
    for row in filled:
        row.shift()  # a row that is no shift says more than a wrong count would
    _check_count(filled, len(files))
    if ordered := _by_number(filled):
        return ordered
    # Names that fit no frame are refused, since the rows may be in any order.
    strange = next((name for name in _labels(filled) if _holds_names(filled, name)), None)
    return filled if strange is None else _matched(filled, {strange: files})


def _labels(rows: list[_Row]) -> list[str]:
    """Return the columns that could tell the rows apart."""
    names = [name for row in rows[:1] for name in row.cells if name not in ("dy", "dx")]
    return [name for name in names if len({row.cells[name] for row in rows}) > 1]


def _names_frames(rows: list[_Row], column: str) -> bool:
    cells = [row.cells.get(column, "") for row in rows]
    return any(cell and number(cell) is None for cell in cells)


def _holds_names(rows: list[_Row], column: str) -> bool:
    if _FRAME_COLUMN.fullmatch(column):
        return _names_frames(rows, column)
    return all(named_format(Path(row.cells[column])) for row in rows)


def _naming_column(rows: list[_Row], namings: list[list[str]]) -> dict[str, list[str]]:
    """Return the column that names the most frames, if any does, with each frame's name in it."""
    found = []
    for names in namings:
        spellings = {_spelling((name,)) for name in names if name}
        for column in _labels(rows):
            forms = (_shorter_forms(_spelling((row.cells[column],))) for row in rows)
            named = [next((form for form in own if form in spellings), None) for own in forms]
            if any(named) and _names_frames(rows, column):
                found.append((len(set(named) - {None}), column, names, named))
    if not found:
        return {}
    count, column, names, named = max(found, key=lambda match: match[0])
    for other_count, other, other_names, other_named in found:
        if (other_count, other_names) == (count, names) and other_named != named:
            raise _disagreement(column, other)
    return {column: names}


def _disagreement(column: str, other: str) -> InputError:
    return InputError(
        f"the columns {shown(column)} and {shown(other)} give the rows to different frames: "
        "delete one of them"
    )


def _matched(rows: list[_Row], known: dict[str, list[str]]) -> list[_Row]:
    """Return each frame's own row. Rows for other frames are not needed."""
    columns, frame_keys = list(known), list(zip(*known.values(), strict=True))
    uses = Counter(frame_keys)
    by_spelling = {_spelling(key): key for key in uses}
    found: dict[_Key, list[_Row]] = defaultdict(list)
    for row in rows:
        written = tuple(row.cells[name] for name in columns)
        loose = (by_spelling.get(form) for form in _shorter_forms(_spelling(written)))
        if key := written if written in uses else next(filter(None, loose), None):
            found[key].append(row)
    for key, count in uses.items():
        _check_rows_of(" ".join(key).strip(), found[key], count, columns)
    ordered = {key: iter(_by_number(found[key]) or found[key]) for key in uses}
    return [next(ordered[key]) for key in frame_keys]


def _spelling(key: _Key) -> _Key:
    """Undo what other systems do to a name, and the quote that guards it in a spreadsheet."""
    return tuple(unicodedata.normalize("NFKC", cell).casefold().lstrip("'").strip() for cell in key)


def _shorter_forms(key: _Key) -> list[_Key]:
    """Return the key with fewer and fewer folders before the file's name."""
    parts = PureWindowsPath(key[0]).parts  # which takes either kind of slash
    return [key, *(("/".join(parts[n:]), *key[1:]) for n in range(len(parts)))]


def _check_rows_of(frame: str, rows: list[_Row], count: int, columns: list[str]) -> None:
    if not rows:
        raise InputError(
            f"no row is for the frame {frame!r}: add one, "
            f"or delete the column {' and '.join(map(shown, columns))} to take the rows in order"
        )
    if len(rows) > count:
        raise InputError(f"lines {rows[0].line} and {rows[count].line} are both for {frame!r}")
    if len(rows) < count:
        raise InputError(f"{count} frames are from {frame!r}, but it has only {len(rows)} rows")


def _check_count(rows: list[_Row], frames: int) -> None:
    wanted = f"there must be one shift for each of {frames} frames, not {len(rows)}"
    if len(rows) > frames:
        raise InputError(f"{wanted}: delete line {rows[frames].line} if it holds totals or a note")
    if len(rows) < frames:
        raise InputError(wanted)


def _by_number(rows: list[_Row]) -> list[_Row] | None:
    """Return the rows in the order of the column that numbers the frames, if there is one."""
    orders, repeating = {}, []
    for name in _labels(rows):
        values = {row.line: number(row.cells[name]) for row in rows}
        numbers = {line: n for line, n in values.items() if n is not None and n.is_integer()}
        distinct = set(numbers.values())
        is_named = name in _ROW_COLUMNS or _FRAME_COLUMN.fullmatch(name)
        counts = any(distinct == set(range(first, first + len(rows))) for first in (0, 1))
        if not (counts or (is_named and 2 * len(numbers) > len(rows))):
            continue
        if unnumbered := [row.line for row in rows if row.line not in numbers]:
            raise InputError(
                f"line {unnumbered[0]} has no frame's number: delete it if it holds totals"
            )
        if len(distinct) == len(rows):
            orders[name] = sorted(rows, key=lambda row: numbers[row.line])
        elif name not in _ROW_COLUMNS:
            repeating.append(name)
    # A column named for frames outranks the rest, and a mere count of the rows says nothing.
    telling = [name for name in orders if _FRAME_COLUMN.fullmatch(name)] or [
        name for name in orders if name not in _ROW_COLUMNS or orders[name] != rows
    ]
    if repeating and not telling:
        raise InputError(f"the column {shown(repeating[0])} gives two rows the same number")
    for other in telling[1:]:
        if orders[other] != orders[telling[0]]:
            raise _disagreement(telling[0], other)
    return orders[telling[0]] if telling else None
