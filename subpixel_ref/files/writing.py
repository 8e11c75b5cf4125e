"""Write files whole or not at all, and tables in which text stays text."""

import csv
import math
import os
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_LINE_END = csv.excel.lineterminator


def write_whole(path: str | os.PathLike[str], content: bytes | str) -> Path:
    """Write a file so that an interruption or a full disk leaves what was there before."""
    path = Path(path)
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            file.write(as_bytes(content))
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    return path


def as_bytes(content: bytes | str) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def change_together(contents: Mapping[Path, bytes], removed: Iterable[Path], scratch: Path) -> None:
    """Write some files and remove others, or after an error leave all as they were.

    Every old file goes before a new one comes, so even a killed process leaves no mixture.
    `scratch` is an empty folder on the same disk, and is left holding the old files.
    """
    old = [path for path in (*contents, *removed) if os.path.lexists(path)]
    moved: list[tuple[Path, Path]] = []
    try:
        for n, (path, content) in enumerate(contents.items()):
            path.parent.mkdir(exist_ok=True)
            (scratch / f"new{n}").write_bytes(content)
        for n, path in enumerate(old):
            moved.append((path.replace(scratch / f"old{n}"), path))
        for n, path in enumerate(contents):
            moved.append(((scratch / f"new{n}").replace(path), scratch / f"new{n}"))
    except OSError as error:
        for place, origin in reversed(moved):
            place.replace(origin)
        raise OSError(error.errno, error.strerror, str(path)) from None


def csv_text(columns: Mapping[str, Iterable[Any]]) -> str:
    """Return a table as CSV in which a spreadsheet finds no formula and garbles no letter.

    >>> csv_text({"file": ["=1+1.png"], "area": [-0.5], "width": [math.nan]}).split()
    ['file,area,width', "'=1+1.png,-0.5,"]
    """
    return joined_csv(csv_lines(columns))


def csv_lines(columns: Mapping[str, Iterable[Any]]) -> list[str]:
    """Return the header and rows of `csv_text`, without their line ends."""
    rows = zip(*(map(_cell, column) for column in columns.values()), strict=True)
    return csv_lines_of(chain([map(_cell, columns)], rows))


def csv_lines_of(rows: Iterable[Iterable[Any]]) -> list[str]:
    """Return a line for each row of cells that are safe already."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return [line.removesuffix(_LINE_END) for line in lines]


def joined_csv(lines: Iterable[str]) -> str:
    table = _LINE_END.join(lines) + _LINE_END
    # Excel reads UTF-8 only after a byte-order mark, which plain ASCII is better without.
    return table if table.isascii() else "\ufeff" + table


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return value
