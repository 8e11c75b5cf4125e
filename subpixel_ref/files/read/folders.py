"""List the images in folders, in the order that a person expects, and say what is passed over."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from subpixel_ref.errors import InputError
from subpixel_ref.files.own_outputs import RECORD_FOLDER, is_own_output
from subpixel_ref.files.read.formats import TEXT, USUAL_ENDINGS, named_format, opened
from subpixel_ref.files.read.grid import LEAST_SIDE, is_meant_as_grid

PathLike = str | os.PathLike[str]

OWN_OUTPUT = "written by subpixel-ref"

_SUB_FOLDER = "a sub-folder, which is read only if named"


@dataclass(frozen=True)
class Listing:
    files: list[Path]
    skipped: dict[Path, str]  # with the reason for each

    def without(self, reasons: Mapping[Path, str]) -> "Listing":
        files = [path for path in self.files if path not in reasons]
        return Listing(files, {**self.skipped, **reasons})


def natural_key(path: Path) -> tuple[list[str | int], str]:
    """Sort frame2 before frame10, whatever the case."""
    parts = re.split(r"([0-9]+)", os.path.splitext(path)[0].casefold())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the paths with * and ? expanded, which the shells of Windows leave to a program."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise InputError("paths is empty: give at least one file or folder")
    return [match for path in given for match in _matches(path) or [path]]


def _matches(pattern: Path) -> list[Path]:
    if os.path.lexists(pattern):
        return []
    return sorted(map(Path, glob.glob(str(pattern).replace("[", "[[]"))), key=natural_key)


def list_images(
    paths: PathLike | Iterable[PathLike],
    *,
    own_outputs: bool = False,
    is_wanted: Callable[[Path], bool] = lambda path: False,
) -> Listing:
    """Return each distinct file that is named, with each folder replaced by its images.

    A folder's file for which `is_wanted` holds is listed even if it is no image.
    """
    listing = _listed(as_paths(paths), own_outputs, is_wanted)
    first_names: dict[str, Path] = {}
    for path in listing.files:
        first_names.setdefault(os.path.realpath(path), path)
    distinct = set(first_names.values())
    aliases = {path: "another name for an input" for path in listing.files if path not in distinct}
    return Listing([*first_names.values()], listing.skipped | aliases)


def list_frames(paths: PathLike | Iterable[PathLike]) -> Listing:
    """Return the files of a burst, in the order given unless that is a shell's (1, 10, 2)."""
    given = as_paths(paths)
    if _in_shell_order(given):
        given.sort(key=natural_key)
    listing = _listed(given, own_outputs=False, is_wanted=lambda path: False)
    # Whatever lies in a folder beside pictures is notes on them, even if it could be read.
    others = [path for path in listing.files if not _is_named_as_picture(path)]
    named = set(given)
    pictures = listing.without({path: "not a picture" for path in others if path not in named})
    return pictures if pictures.files else listing


def _in_shell_order(paths: list[Path]) -> bool:
    names = [str(path) for path in paths]
    # Most locales sort without regard to case or punctuation.
    letters = ["".join(filter(str.isalnum, name.casefold())) for name in names]
    return names == sorted(names) or letters == sorted(letters)


def _listed(given: list[Path], own_outputs: bool, is_wanted: Callable[[Path], bool]) -> Listing:
    files, skipped = [], {}
    for path in given:
        if not path.is_dir():
            files.append(path)
            continue
        members = sorted((p for p in path.iterdir() if p.name != RECORD_FOLDER), key=natural_key)
        if not members:
            skipped[path] = "an empty folder"
        for member in members:
            if (reason := _reason_to_skip(member, own_outputs)) and not is_wanted(member):
                skipped[member] = reason
            else:
                files.append(member)
    if not files:
        example = next((f"; skipped {path} ({why})" for path, why in skipped.items()), "")
        raise InputError(f"{given[0]}: there are no images here ({USUAL_ENDINGS}){example}")
    for path in (*files, *(path for path in given if skipped.get(path) == _SUB_FOLDER)):
        skipped.pop(path, None)  # it is named as well
    return Listing(files, skipped)


def _reason_to_skip(path: Path, own_outputs: bool) -> str:
    """Return "" for an image. A damaged one counts, so that it fails and is not overlooked."""
    if path.name.startswith("."):
        return "hidden"
    if path.is_dir():
        return _SUB_FOLDER
    if not own_outputs and is_own_output(path):
        return OWN_OUTPUT
    if _is_named_as_picture(path):
        return ""
    is_text = named_format(path) is TEXT
    try:
        if path.is_file() and is_meant_as_grid(path):
            return ""
        with opened(path) as stacks:
            shape = stacks[0].samples.shape
    except InputError as error:
        return f"not a grid of numbers: {error}" if is_text else str(error)
    except OSError as error:
        return str(error.strerror)
    return "too few numbers for an image" if is_text and min(shape) < LEAST_SIDE else ""


def _is_named_as_picture(path: Path) -> bool:
    return named_format(path) not in (None, TEXT)
