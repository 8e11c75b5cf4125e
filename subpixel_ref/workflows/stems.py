"""Choose how the names of an input's outputs start, so that no two inputs share a file."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from subpixel_ref.workflows.record import Entry, Record, folded
from subpixel_ref.workflows.sources import Source

_MOST_STEM_BYTES = 220  # most disks allow 255 in a name, and the endings need some
# A stack's stem is a folder, which must not stand where any command may put a file.
_OUTPUT_SUFFIXES = (".csv", ".geojson", ".json", ".png", ".svg", ".tif", ".xml", ".zip")


def preferred_stems(files: Sequence[Path]) -> list[str]:
    """Return the shortest stem for each file that tells it from the others.

    >>> preferred_stems([*map(Path, ["a.png", "a.tif", "x/b.png", "y/b.png", "y/B.png", "c.png"])])
    ['a_png', 'a_tif', 'x_b_png', 'y_b_png', 'y_B_png_2', 'c']
    """
    stem_uses = Counter(folded(path.stem) for path in files)
    name_uses = Counter(folded(path.name) for path in files)
    stems, uses = [], Counter[str]()
    for path in files:
        stem = _forms(path)[(stem_uses[folded(path.stem)] > 1) + (name_uses[folded(path.name)] > 1)]
        uses[folded(stem)] += 1
        stems.append(stem if uses[folded(stem)] == 1 else f"{stem}_{uses[folded(stem)]}")
    return stems


def plane_stem(stem: str, plane: str, joint: str = "/") -> str:
    """Return the stem for one plane's outputs.

    >>> plane_stem("a", "z=3,c=1"), plane_stem("a", "")
    ('a/z3_c1', 'a')
    """
    return stem + joint + plane.replace("=", "").replace(",", "_") if plane else stem


def _forms(path: Path) -> list[str]:
    """Return the bare stem, then with the ending, then with the folder too."""
    with_ending = f"{path.stem}_{path.suffix[1:]}"
    forms = path.stem, with_ending, f"{Path(os.path.abspath(path)).parent.name}_{with_ending}"
    cut = (form.encode(errors="replace")[:_MOST_STEM_BYTES] for form in forms)
    return [form.decode(errors="ignore").strip(".") or "image" for form in cut]


class Stems:
    """The stems that one run of a command hands out. They last once the entries are recorded.

    `may_claim` says whether a stem's files are this input's, if version 0.1.0 did not name theirs.
    """

    def __init__(self, command: str, may_claim: Callable[[str], bool] = lambda stem: True) -> None:
        self.command, self._may_claim = command, may_claim
        self._promised: dict[str, str] = {}  # the input's path, by the folded stem
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(2))

    def entry_for(self, wanted: Entry, record: Record) -> Entry:
        """Return the input's entry: with the stem that it had, or `wanted.stem`, or a free one."""
        source = wanted.source
        known = [
            entry
            for entry in record.entries_like(source)
            if entry.command == self.command and source.continues(entry.source)
            if self._is_open(entry.stem, source)
        ]
        # Version 0.1.0 recorded as much of a path as told its inputs apart.
        known.sort(key=lambda entry: (entry.source.path != source.path, -len(entry.source.given)))
        entry = next(iter(known), None)
        if entry is None or not entry.stem:
            entry = self._with_free_stem(entry or replace(wanted, id=None), wanted, record)
        self._promised[folded(entry.stem)] = source.path
        is_missing = entry.source.digest and not source.digest
        return entry if is_missing else replace(entry, source=source)

    def _with_free_stem(self, entry: Entry, wanted: Entry, record: Record) -> Entry:
        source = wanted.source
        forms = [plane_stem(form, source.plane, "_") for form in _forms(Path(source.given))]
        rivals = record.entries_with_stem(wanted.stem)
        if any(rival.command != self.command for rival in rivals):
            forms.insert(0, f"{forms[0]}_{self.command}")
        elif any(rival.source.name == source.name for rival in rivals):
            del forms[1]  # the ending would not tell them apart
        numbered = (f"{forms[-1]}_{n}" for n in self._numbers[folded(forms[-1])])
        for stem in chain([wanted.stem], forms, numbered):
            holders = record.entries_with_stem(stem)
            if self._is_open(stem, source):
                if not (holders or folded(stem).endswith(_OUTPUT_SUFFIXES)):
                    break
                for holder in holders:
                    is_unnamed = holder.command == self.command and not holder.source.name
                    if is_unnamed and self._may_claim(holder.stem):
                        return holder
        return replace(entry, stem=stem)

    def _is_open(self, stem: str, source: Source) -> bool:
        return self._promised.get(folded(stem), source.path) == source.path
