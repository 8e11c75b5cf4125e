"""Cut a text table into lines and cells, and read its numbers as people write them."""

import csv
import math
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from subpixel_ref.errors import InputError

MAX_SIDE = 2**20  # in lines, or in cells on a line
DELIMITERS = (";", "\t", ",", None)  # None stands for any run of spaces

_MISSING = {"", "na", "n/a", "#n/a", "null"}
_FENCE = "```"  # around a table copied from Markdown
_SHOWN_LENGTH = 40
# Typeset and full-width signs, and the marks that never do anything but group digits.
_AS_PLAIN = str.maketrans("−–‒﹣－＋．，", "-----+.,", "'’\u00a0\u202f\u2009")
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[., ])\d{3}(?P<more>(?P=mark)\d{3})*"
    r"(?P<decimals>(?!(?P=mark))[.,]\d+)?"
)
_OTHER_MARK = {".": ",", ",": "."}


class Line(NamedTuple):
    number: int  # from 1
    text: str

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("# ")


def read_lines(path: Path, max_bytes: int) -> list[Line]:
    """Return the lines that are not blank, up to the last that holds more than delimiters."""
    if path.stat().st_size > max_bytes:
        raise InputError(f"the text is past the limit of {max_bytes:,} bytes")
    with path.open("rb") as start:
        is_wide = start.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE)  # a spreadsheet's "Unicode text"
    lines = []
    with path.open(encoding="utf-16" if is_wide else "utf-8-sig", errors="replace") as file:
        for number, text in enumerate(file, start=1):
            if "\0" in text:
                raise InputError("this is not UTF-8 text (it may be UTF-16): save it in UTF-8")
            if number > MAX_SIDE:
                raise InputError(f"the text is past the limit of {MAX_SIDE:,} lines")
            if not (text.isspace() or text.startswith(_FENCE)):
                lines.append(Line(number, text.removesuffix("\n")))
    while lines and not lines[-1].text.strip(',;\t "'):
        lines.pop()
    return lines


def split(text: str, delimiter: str | None) -> list[str]:
    """Return a line's cells, without their quotes."""
    cells = text.split(delimiter, MAX_SIDE)
    if len(cells) > MAX_SIDE:
        raise InputError(f"the text is past the limit of {MAX_SIDE:,} cells on a line")
    if '"' not in text:
        return cells
    text = text if delimiter else " ".join(cells)
    try:
        return next(csv.reader([text], delimiter=delimiter or " ", skipinitialspace=True))
    except csv.Error:  # a quote that never closes, on a very long line
        return cells


def number(cell: str, thousands: str | None = None) -> float | None:
    """Return a cell's number, NaN if it is missing, or None if it is text.

    A lone point or comma marks decimals, unless it is the mark given for `thousands`.

    >>> [number(cell) for cell in ("−0,5", "1.023,5", "1,234,567", "1.023", "NA", "one")]
    [-0.5, 1023.5, 1234567.0, 1.023, nan, None]
    >>> number("1.023", thousands=".")
    1023.0
    """
    text = _plain(cell)
    if text.lower() in _MISSING:
        return math.nan
    grouped = _GROUPED.fullmatch(text)
    if grouped and (grouped["mark"] in (" ", thousands) or not _is_doubtful(text)):
        text = text.replace(grouped["mark"], "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def shown(cell: str) -> str:
    """Return a cell as a message quotes it."""
    return repr(cell.strip()[:_SHOWN_LENGTH])


@dataclass(frozen=True)
class Block:
    """Some columns of some lines. They are cut into cells only when asked, to save memory."""

    lines: list[Line]
    delimiter: str | None
    columns: slice = field(default_factory=lambda: slice(None))

    def cells(self, line: Line) -> list[str]:
        return split(line.text, self.delimiter)[self.columns]

    def cells_with(self, mark: str) -> Iterator[tuple[int, str]]:
        """Yield each cell that holds the mark, after its line's number."""
        for line in self.lines:
            if mark in line.text and (mark != self.delimiter or '"' in line.text):
                yield from ((line.number, _plain(c)) for c in self.cells(line) if mark in c)


def thousands_mark(block: Block) -> str | None:
    """Return the mark that groups thousands in cells such as 1.023, as the other cells show it."""
    decimal = {m for m in ".," if any(_shows_decimals(c, m) for _, c in block.cells_with(m))}
    for mark, other in _OTHER_MARK.items():
        if decimal == {mark}:
            continue
        doubtful = next(((n, c) for n, c in block.cells_with(mark) if _is_doubtful(c)), None)
        if doubtful is None:
            continue
        if decimal == {other} or any(c.count(mark) > 1 for _, c in block.cells_with(mark)):
            return mark
        # Commas between cells, or three decimals in every cell, are how programs write.
        if mark == "." and (block.delimiter == "," or _all_have_points(block)):
            continue
        raise InputError(
            f"line {doubtful[0]}: the {mark!r} in {doubtful[1]} may mark decimals or thousands: "
            "save the grid without thousands separators, or with more decimals"
        )
    return None


def _plain(cell: str) -> str:
    return cell.translate(_AS_PLAIN).strip()


def _is_doubtful(text: str) -> bool:
    grouped = _GROUPED.fullmatch(text)
    return grouped is not None and not (
        grouped["more"] or grouped["decimals"] or grouped["mark"] == " "
    )


def _shows_decimals(text: str, mark: str) -> bool:
    grouped = _GROUPED.fullmatch(text)
    return grouped is None or grouped["mark"] != mark


def _all_have_points(block: Block) -> bool:
    cells = (cell for line in block.lines for cell in block.cells(line))
    return all("." in cell or not any(map(str.isdigit, cell)) for cell in cells)
