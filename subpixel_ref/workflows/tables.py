"""The tables of `measure` and their picture, which are made afresh from the rows in the record."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from subpixel_ref.files.read.folders import natural_key
from subpixel_ref.files.writing import as_bytes, csv_lines, csv_lines_of, joined_csv
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Entry, Key, Record
from subpixel_ref.workflows.sources import digest_of, file_digest
from subpixel_ref.workflows.stems import plane_stem
from subpixel_ref.workflows.summary_picture import summary_png

OBJECTS, BRANCHES, IMAGES, SUMMARY = "objects.csv", "branches.csv", "images.csv", "summary.png"
TABLES = Task(Key("tables"), (OBJECTS, BRANCHES, IMAGES, SUMMARY))

_PLACE = ("file", "plane")
_LAST_COLUMNS = {
    OBJECTS: ("version",),
    BRANCHES: ("version",),
    IMAGES: ("error", "version", "outputs"),
}


@dataclass(frozen=True)
class _Image:
    cells: Mapping[str, str]  # those that are the same in all its rows
    rows: Mapping[str, list[str]]  # for each table, a header and lines of CSV


def write_tables(folder: OutputFolder, without: Collection[str] = ()) -> None:
    """Write the rows of every image in the folder, except those whose stems are in `without`."""
    with folder.record(writing=True) as record:
        images = list(_images(record, without))
        tables = {name: _table(name, images) for name in _LAST_COLUMNS}
        # Drawing takes most of a second, so the picture stays while its tables do.
        is_same = folder.is_done(TABLES) and all(
            file_digest(folder.path / name) == digest_of(as_bytes(tables[name]))
            for name in (OBJECTS, BRANCHES)
        )
        picture = {} if is_same else {SUMMARY: summary_png(tables[OBJECTS], tables[BRANCHES])}
        folder.save(TABLES, {**tables, **picture})


def _images(record: Record, without: Collection[str]) -> Iterator[_Image]:
    entries = record.entries("measure")
    for entry, file in zip(entries, _file_cells(entries), strict=True):
        if entry.stem in without:
            continue
        results = {r.key.part: r for r in record.results("measure", entry.stem) if r.rows}
        for plane in sorted({*results, *entry.errors}, key=lambda part: natural_key(Path(part))):
            cells = {"file": file, "plane": plane, **entry.errors.get(plane, {})}
            if result := results.get(plane):
                cells |= {"version": result.version, "outputs": plane_stem(entry.stem, plane)}
            yield _Image(cells, result.rows if result else {IMAGES: []})


def _file_cells(entries: Sequence[Entry]) -> list[str]:
    """Return each input's bare name, or as much of its path as tells it from the others."""
    sources = [entry.source for entry in entries]
    names, paths = Counter(s.name for s in sources), Counter(s.given for s in sources)
    return [
        s.name if names[s.name] == 1 else s.given if paths[s.given] == 1 else s.path or s.given
        for s in sources
    ]


def _table(name: str, images: Sequence[_Image]) -> str:
    """Return a table with every column that any image has."""
    images = [image for image in images if name in image.rows]
    headers = dict.fromkeys(header for image in images for header in image.rows[name][:1])
    columns = list(dict.fromkeys(column for header in csv.reader(headers) for column in header))
    [header] = csv_lines_of([columns])
    lines = csv_lines_of([[*_PLACE, *columns, *_LAST_COLUMNS[name]]])
    for image in images:
        own_header, *rows = image.rows[name] or [header, "," * (len(columns) - 1)]
        if own_header != header:  # otherwise the lines are used unparsed, which is much quicker
            cells = csv.DictReader([own_header, *rows])
            rows = csv_lines_of([row.get(column, "") for column in columns] for row in cells)
        first, last = (
            csv_lines({column: [image.cells.get(column, "")] for column in group})[1]
            for group in (_PLACE, _LAST_COLUMNS[name])
        )
        lines += [f"{first},{row},{last}" if columns else f"{first},{last}" for row in rows]
    return joined_csv(lines)
