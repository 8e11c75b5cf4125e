"""What a result was made from, and how to know the same input when it is named again."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    """Return the digest of a file's content, or "" if it is not a file that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


@dataclass(frozen=True)
class Source:
    """An input file. Of those that version 0.1.0 read, at most the name is known."""

    name: str = ""
    given: str = ""  # the path as the user wrote it
    path: str = ""  # absolute, with links followed
    digest: str = ""
    folder: str = ""  # where the output folder was
    plane: str = ""  # the place in a stack, if the rest of the file played no part

    @classmethod
    def of(cls, path: Path, folder: Path) -> Self:
        real, real_folder = os.path.realpath(path), os.path.realpath(folder)
        return cls(path.name, str(path), real, file_digest(path), real_folder)

    @property
    def relative(self) -> str:
        """The path from the output folder, which stays the same if the two move together."""
        with suppress(ValueError):  # there is no path, or on Windows it is on another drive
            return Path(os.path.relpath(self.path, self.folder)).as_posix()
        return self.path

    def continues(self, earlier: "Source") -> bool:
        """Whether this is the earlier input, perhaps edited or moved."""
        if not earlier.path:
            parts = Path(earlier.given).parts
            tails = Path(self.given).parts[-len(parts) :], Path(self.path).parts[-len(parts) :]
            return parts in tails
        if self.plane != earlier.plane:
            return False
        if self.path == earlier.path:
            return True
        same_content = bool(self.digest) and (self.name, self.digest) == (
            earlier.name,
            earlier.digest,
        )
        is_gone = not os.path.exists(earlier.path)
        if self.relative == earlier.relative:
            # An output folder that moved alone may now lie beside another file of the same name.
            return same_content or is_gone or os.path.exists(earlier.folder)
        return same_content and is_gone


def same_inputs(sources: Sequence[Source], earlier: Sequence[Source]) -> bool:
    """Whether these are the earlier inputs, perhaps with some added or with some left out."""
    by_name = defaultdict(list)
    for source in earlier:
        by_name[source.name].append(source)
    shared = sum(any(map(source.continues, by_name[source.name])) for source in sources)
    return shared >= min(len(sources), len(earlier))


def stored_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, as JSON values. An array stands as its digest.

    >>> stored_options({"unit": None, "pixel_size": (np.float32(2), 0.5)})
    {'pixel_size': [2.0, 0.5]}
    """
    given = {name: value for name, value in options.items() if value is not None}
    stored: dict[str, Any] = json.loads(json.dumps(given, default=_stored))
    return stored


def _stored(value: Any) -> Any:
    if isinstance(value, Real):
        return float(value)
    array = np.ma.filled(np.asanyarray(value, np.float64), np.nan)
    return {"shape": array.shape, "sha256": digest_of(array.tobytes())}
