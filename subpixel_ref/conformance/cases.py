"""The conformance vectors, which `spec/conformance.md` defines and `spec.vectors` writes."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from subpixel_ref import arguments
from subpixel_ref.errors import InputError
from subpixel_ref.files.json_text import read_json
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Key

FORMAT = "subpixel-ref/vectors"
VERSION = "1.1"  # the major part rises when a case changes its meaning, the minor when one is added
FOLDER = Path(__file__).with_name("vectors")

PAPERS = ("gj97", "na")
LEVELS = ("model", "step", "replay", "distribution", "outcome")
#: These ask more than vectors 1.0 did, so they run only when named. A file lists them under EXTRA.
OPT_IN = ("extra", "posterior")
EXTRA = "extra"
BASES = ("paper", "convention")


@dataclass(frozen=True, kw_only=True)
class Case:
    """One request and the way to judge its reply. The id is PAPER/LEVEL/NAME, and never changes."""

    id: str
    equation: str
    slip: str  # the mistake that the case is there to catch
    basis: str  # whether the paper settles that point, or one of our conventions does
    op: str
    input: Mapping[str, Any] = field(repr=False)
    expected: Mapping[str, Any] = field(repr=False)
    tolerance: Mapping[str, float] = field(repr=False)

    @property
    def paper(self) -> str:
        return self.id.split("/")[0]

    @property
    def level(self) -> str:
        return self.id.split("/")[1]


def load_cases(
    *,
    paper: str | Collection[str] = (),
    level: str | Collection[str] = (),
    basis: str | Collection[str] = (),
    id: str | Collection[str] = (),
) -> list[Case]:
    """Return the cases that pass every filter given. An `id` may hold the wildcards * and ?.

    >>> [case.op for case in load_cases(id="gj97/model/length-frame")]
    ['length']
    """
    papers = [arguments.one_of("paper", name, PAPERS) for name in _several(paper)] or PAPERS
    known = (*LEVELS, *OPT_IN)
    unasked = (*LEVELS, *(name for name in OPT_IN if any(f"/{name}/" in p for p in _several(id))))
    levels = [arguments.one_of("level", name, known) for name in _several(level)] or unasked
    bases = [arguments.one_of("basis", name, BASES) for name in _several(basis)] or BASES
    files = [read_json(FOLDER / f"{name}.json") for name in PAPERS]
    every = [Case(**entry) for file in files for entry in file["cases"] + file[EXTRA]]
    for pattern in _several(id):
        if not any(fnmatchcase(case.id, pattern) for case in every):
            raise InputError(f"no case has the id {pattern!r}")
    return [
        case
        for case in every
        if case.paper in papers and case.level in levels and case.basis in bases
        if any(fnmatchcase(case.id, pattern) for pattern in _several(id) or ["*"])
    ]


def _several(names: str | Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def export_vectors(folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Copy the vectors and their JSON Schemas to a folder, and return the new files."""
    sources = sorted(FOLDER.glob("*.json"))
    contents = {source.name: source.read_bytes() for source in sources}
    task = Task(Key("conform"), [*contents])
    with OutputFolder(folder, overwrite=overwrite) as output:
        output.protect(sources)
        output.check(task)
        output.save(task, contents)
    return [Path(folder, name) for name in contents]
