"""List the images in folders, in the order that a person expects."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from subpixel_ref.errors import InputError
from subpixel_ref.files.own_outputs import is_own_output
from subpixel_ref.files.read.formats import BY_SUFFIX

PathLike = str | os.PathLike[str]


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sort frame2 before frame10, whatever the case."""
    parts = re.split(r"([0-9]+)", os.path.splitext(path)[0].casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def images_in(folder: Path) -> list[Path]:
    """Return a folder's images in natural order, without hidden files or our own outputs."""
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in BY_SUFFIX
        and not (path.name.startswith(".") or path.is_dir() or is_own_output(path))
    ]
    return sorted(files, key=natural_key)


def image_files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the files, with each folder replaced by its images.

    Our own outputs are left out of a list, as a shell's `*` finds them on a second run.
    """
    given = as_paths(paths)
    files = []
    for path in given:
        if path.is_dir():
            files += images_in(path)
        elif len(given) == 1 or not is_own_output(path):
            files.append(path)
    if not given:
        raise InputError("paths is empty: give at least one file or folder")
    if not files:
        raise InputError(f"{given[0]}: there are no images here ({' '.join(BY_SUFFIX)})")
    return files


def output_stems(files: Iterable[Path]) -> dict[Path, str]:
    """Return a stem for each distinct file, which no other shares even on a disk that ignores case.

    >>> list(output_stems(map(Path, ["a.png", "a.tif", "x/b.png", "y/b.png", "c.png"])).values())
    ['a_png', 'a_tif', 'x_b_png', 'y_b_png', 'c']
    """
    first_names: dict[Path, Path] = {}
    for path in files:
        first_names.setdefault(Path(os.path.realpath(path)), path)
    distinct = first_names.values()
    stem_uses = Counter(_folded(path.stem) for path in distinct)
    name_uses = Counter(_folded(path.name) for path in distinct)
    stems, taken = {}, set()
    for path in distinct:
        stem = path.stem
        if stem_uses[_folded(stem)] > 1:
            stem += "_" + path.suffix[1:]
        if name_uses[_folded(path.name)] > 1:
            stem = f"{Path(os.path.abspath(path)).parent.name}_{stem}"
        # Most disks allow 255 bytes, and the endings need some.
        stem = stem.encode(errors="replace")[:220].decode(errors="ignore").strip(".") or "image"
        choices = chain([stem], (f"{stem}_{n}" for n in count(2)))
        stems[path] = next(choice for choice in choices if _folded(choice) not in taken)
        taken.add(_folded(stems[path]))
    return stems


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
