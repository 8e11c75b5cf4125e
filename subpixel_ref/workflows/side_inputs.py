"""Options of `measure` that a batch may read from a file, or a folder of one for each image."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.folders import list_images
from subpixel_ref.files.read.masks import read_labels, read_mask
from subpixel_ref.workflows.sources import file_digest, stored_options

#: The reader for each such option. The file's content is part of the image's fingerprint.
READERS: dict[str, Callable[[Path], Any]] = {"mask": read_mask, "labels": read_labels}
#: What we, Cellpose, ilastik and people add to an image's name for its mask or labels.
_ENDING = re.compile(r"[._-](cp_masks|masks?|labels?|Object Identities)$")


class BatchOptions:
    """The options of a batch, which give each image its own."""

    def __init__(self, options: Mapping[str, Any], reading: Mapping[str, Any]) -> None:
        self._paths = {
            name: Path(value)
            for name, value in options.items()
            if name in READERS and isinstance(value, str | os.PathLike)
        }
        self._values = {name: options[name] for name in options if name not in self._paths}
        self._reading = reading
        self._digest = cache(file_digest)
        self._read = lru_cache(len(READERS))(lambda name, path: READERS[name](path))
        self._by_stem: dict[str, dict[str, list[Path]]] = {}
        self.files: dict[Path, str] = {}  # every side input, and its option
        for name, path in self._paths.items():
            if path.is_dir():
                self._by_stem[name] = defaultdict(list)
                for file in list_images(path, own_outputs=True).files:
                    for stem in {file.stem, _ENDING.sub("", file.stem)}:
                        self._by_stem[name][stem].append(file)
                # Where images and their side inputs share a folder, the names tell them apart.
                every = {file for files in self._by_stem[name].values() for file in files}
                marked = {file for file in every if _ENDING.search(file.stem)}
                self.files |= dict.fromkeys(marked or every, name)
            else:
                self._read(name, path)  # so that a bad file is refused once
                self.files[path] = name

    @property
    def shared(self) -> dict[str, Any]:
        """The options that do not depend on an image's shape."""
        shaped = (*READERS, "intensity")
        return {name: value for name, value in self._values.items() if name not in shaped}

    def values(self, image: Path) -> dict[str, Any]:
        """Return the keywords for `measure`."""
        sides = {name: self._read(name, self._file(name, image)) for name in self._paths}
        return self._values | sides

    def stored(self, image: Path) -> dict[str, Any]:
        """Return all that the image's results depend on, besides its own content."""
        sides = {name: {"sha256": self._digest(self._file(name, image))} for name in self._paths}
        return self._stored_values | sides

    @cached_property
    def _stored_values(self) -> dict[str, Any]:
        return stored_options({**self._values, **self._reading})

    def _file(self, name: str, image: Path) -> Path:
        if name not in self._by_stem:
            return self._paths[name]
        files = [file for file in self._by_stem[name][image.stem] if not _is_same(file, image)]
        files = [file for file in files if file.name == image.name] or files
        if len(files) != 1:
            raise InputError(
                f"{image}: {self._paths[name]} must hold one file named {image.stem}.* "
                f"as its {name}, but holds {len(files)}"
            )
        return files[0]


def _is_same(first: Path, second: Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)
