"""Write files whole or not at all, and never over an input."""

import csv
import io
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from subpixel_ref.errors import InputError


def write_whole(path: str | os.PathLike[str], content: bytes | str) -> Path:
    """Write a file so that an interruption or a full disk leaves what was there before."""
    path = Path(path)
    if isinstance(content, str):
        content = content.encode("utf-8", errors="backslashreplace")
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
    return path


class OutputFolder:
    """A folder for a command's outputs, which refuses to replace any of the command's inputs.

    Pass the `names` to be written, so that a clash is found before the work starts. The folder is
    made at the first write.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        inputs: Iterable[str | os.PathLike[str]] = (),
        names: Iterable[str] = (),
    ) -> None:
        self.folder = Path(folder)
        self._inputs = {_identity(Path(path)) for path in inputs} - {None}
        nearest = next(p for p in (self.folder, *self.folder.absolute().parents) if p.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest}: this is a file, but the output must be a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest}: there is no permission to write in this folder")
        for name in names:
            self.path(name)

    def path(self, name: str) -> Path:
        """Return where the output `name` goes."""
        path = self.folder / name
        if _identity(path) in self._inputs:
            raise InputError(f"{path}: an output would replace this input: choose another folder")
        return path

    def write(self, name: str, content: bytes | str) -> Path:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return write_whole(path, content)


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file, through links and on disks that ignore case."""
    path = Path(os.path.realpath(path))  # `new/..` is a folder before `new` is made
    if not path.exists():
        return None
    status = path.stat()
    return status.st_dev, status.st_ino


def csv_text(columns: Mapping[str, Iterable[Any]]) -> str:
    """Return a table as CSV in which a spreadsheet finds no formula and garbles no letter.

    >>> csv_text({"file": ["=1+1.png"], "area": [-0.5], "width": [math.nan]}).split()
    ['file,area,width', "'=1+1.png,-0.5,"]
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(zip(*(map(_cell, column) for column in columns.values()), strict=True))
    table = text.getvalue()
    # Excel reads UTF-8 only after a byte-order mark, which plain ASCII is better without.
    return table if table.isascii() else "\ufeff" + table


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    return value
