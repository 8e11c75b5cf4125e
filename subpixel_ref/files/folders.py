"""List the images in folders, in the order that a person expects."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from subpixel_ref.errors import InputError
from subpixel_ref.files.formats import BY_SUFFIX

PathLike = str | os.PathLike[str]


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sort frame2 before frame10, whatever the case."""
    parts = re.split(r"([0-9]+)", str(path.with_suffix("")).casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def image_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the files, with each folder replaced by its images in natural order."""
    files = []
    for path in as_paths(paths):
        files += _images_in(path) if path.is_dir() else [path]
    return files


def _images_in(folder: Path) -> list[Path]:
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in BY_SUFFIX and not path.name.startswith(".") and not path.is_dir()
    ]
    if not files:
        raise InputError(f"{folder}: the folder holds no images ({' '.join(BY_SUFFIX)})")
    return sorted(files, key=natural_key)
