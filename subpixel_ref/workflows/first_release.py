"""Know the outputs of version 0.1.0, which kept no record, by their content."""

import csv
import io
import os
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.files.writing import csv_lines_of
from subpixel_ref.workflows.record import Entry, Key, Record, Result
from subpixel_ref.workflows.sources import Source, file_digest
from subpixel_ref.workflows.stems import plane_stem, preferred_stems

VERSION = "0.1.0"

# These forms are those of 0.1.0, and must not follow later changes to the outputs.
_START_BYTES = 2048
_MARKED = b"(?s).*" + MARK.encode()
_RESTORATION = (
    rb'{\n"format": "subpixel-ref/restoration",\n"version": 1,\n"program": "subpixel_ref 0\.1\.0"'
)
_EXPORTS = {
    ".geojson": rb'{"type":"FeatureCollection","features":\[\n'
    rb'(\n\]}|{"type":"Feature","geometry":{)',
    ".overlay.png": _MARKED,
    ".rois.zip": rb"(?s)PK\x05\x06|PK\x03\x04.{6}\0\0!\0.{16}1\.roi",  # dated 1980
    ".svg": rb'<svg xmlns="[^"]*" xmlns:xlink="[^"]*" viewBox=[^\n]*\n<title>',
    ".labels.tif": _MARKED,
    ".napari.csv": rb"index,shape-type,vertex-index,axis-0,axis-1\r\n",
}
_RESTORE = {".json": _RESTORATION} | {end: _EXPORTS[end] for end in (".geojson", ".overlay.png")}
_TABLES = {
    "objects.csv": b"file,plane,number,area,area_sd,perimeter,centroid_x,centroid_y,"
    b"equivalent_diameter,major_diameter,minor_diameter,angle,circularity,length,mean_width,holes,"
    b"touches_frame,brightness,misfit,unit\r\n",
    "images.csv": b"file,plane,objects,foreground,background,noise_sd,blur_sd,pixel_height,"
    b"pixel_width,unit,notes,error\r\n",
}
_SUPERRESOLVE = {
    "image.tif": _MARKED,
    "image.png": _MARKED,
    "before-after.png": _MARKED,
    "shifts.csv": rb"file,plane,dy,dx,(set_aside,gain|at_edge)\r\n",
}
_DEMO = {"stages.png": _MARKED, "example_3.json": _RESTORATION}
_REPORT = (
    rb'{\n "format": "subpixel-ref/conformance-report",\n'
    rb'|<testsuites>\n  <testsuite name="(gj97|na)\.\w+" tests=|<testsuites />\n'
)
_VECTORS = {
    "gj97.json": "2827205bb419a18668905e80c03b70b1256340edfb4131dba023fe137131696b",
    "na.json": "f58e20b7d28f594f17ae4e74e05692c74e94c17817394acfc3c3f01bddb7e027",
    "protocol.schema.json": "7da79d2a7dee316d78785592e24bee120f476937a8462f05e4f1269271f6e29b",
    "vectors.schema.json": "47fb138d2b53d90f2e45859f807e572486aefd4ccf05a873ce26a4e905b3c119",
}
_PLANE = re.compile(r"([a-z]+)(\d+)")


def owner_by_content(path: Path) -> Key | None:
    """Return the result that a file of `conform` belongs to. Each of them stands alone."""
    if path.name in _VECTORS and file_digest(path) == _VECTORS[path.name]:
        return Key("conform")
    return Key("conform", part=path.name) if _starts_with(path, _REPORT) else None


def adopt(folder: Path, record: Record) -> None:
    """Enter the other commands' results in a new record.

    A file counts only beside others that its command wrote, since a lone one may be the user's
    own call of `export` or `save_result`.
    """
    if len(demo := _found(folder, "", _DEMO)) > 1:
        record.set_files(Key("demo"), demo)
    if len(burst := _found(folder, "", _SUPERRESOLVE)) > 1:
        frames = _rows(folder / "shifts.csv")[1:] if "shifts.csv" in burst else []
        record.put_result(Result(Key("superresolve"), VERSION, [_source(row[0]) for row in frames]))
        record.set_files(Key("superresolve"), burst)

    stems = _stems_in(folder.glob("*"), folder)
    restored = set()
    for stem in stems:
        files = _found(folder, stem, _RESTORE)
        if f"{stem}.json" in files and len(files) > 1:
            record.put_entry(Entry("restore", Source(), stem))
            record.set_files(Key("restore", stem), files)
            restored.add(stem)
    tables = _found(folder, "", _TABLES)
    if tables := {name: tables[name] for name in tables if _rows(folder / name)}:
        record.set_files(Key("tables"), tables)
        _adopt_rows(folder, tables, record)
        for name in stems + _stems_in(folder.glob("*/*[0-9].*"), folder):
            stem, _, place = name.partition("/")
            key = Key("measure", stem, ",".join(map("=".join, _PLANE.findall(place))))
            is_measured = stem not in restored or record.result(key) is not None
            if is_measured and plane_stem(stem, key.part) == name:
                _adopt_files(key, _found(folder, name, _EXPORTS), record)


def _adopt_rows(folder: Path, tables: Iterable[str], record: Record) -> None:
    rows: dict[str, dict[str, dict[str, list[list[str]]]]] = defaultdict(lambda: defaultdict(dict))
    errors: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for table in sorted(tables):
        header, *lines = _rows(folder / table)
        end = header.index("error") if "error" in header else None
        for line in lines:
            file, plane = line[:2]
            planes = rows[file]
            if end and line[-1]:
                errors[file][plane] = {"error": _unescaped(line[-1]), "version": VERSION}
            else:
                planes[plane].setdefault(table, [header[2:end]]).append(line[2:end])

    sources = {file: _source(file) for file in rows}
    stems = preferred_stems([Path(source.given) for source in sources.values()])
    for position, (file, stem) in enumerate(zip(sources, stems, strict=True)):
        stem = stem if rows[file] else ""
        record.put_entry(Entry("measure", sources[file], stem, position, errors[file]))
        for plane, cells in rows[file].items():
            texts = {table: csv_lines_of(cells[table]) for table in cells}
            record.put_result(Result(Key("measure", stem, plane), VERSION, rows=texts))


def _adopt_files(key: Key, files: dict[str, str], record: Record) -> None:
    if record.result(key) is None:  # a later run dropped the image's rows
        if len(files) < 2:
            return
        record.put_result(Result(key, VERSION))
        if not record.entries_with_stem(key.stem):
            record.put_entry(Entry("measure", Source(), key.stem, record.next_position()))
    record.set_files(key, files)


def _stems_in(paths: Iterable[Path], folder: Path) -> list[str]:
    names = [path.relative_to(folder).as_posix() for path in paths]
    return sorted({n.removesuffix(end) for n in names for end in _EXPORTS if n.endswith(end)})


def _found(folder: Path, stem: str, starts: dict[str, bytes]) -> dict[str, str]:
    """Return the digest of each file that starts as it should."""
    names = [stem + end for end in starts if _starts_with(folder / (stem + end), starts[end])]
    return {name: file_digest(folder / name) for name in names}


def _starts_with(path: Path, pattern: bytes) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):
            with path.open("rb") as file:
                return bool(re.match(pattern, file.read(_START_BYTES).removeprefix(BOM_UTF8)))
    return False


def _rows(path: Path) -> list[list[str]]:
    """Return a table's header and rows, or nothing if an edit has left them uneven."""
    text = path.read_bytes().decode("utf-8-sig", errors="replace")
    with suppress(csv.Error):
        rows = [row for row in csv.reader(io.StringIO(text, newline="")) if row]
        if len(set(map(len, rows))) == 1:
            return rows
    return []


def _source(cell: str) -> Source:
    return Source(Path(_unescaped(cell)).name, _unescaped(cell))


def _unescaped(cell: str) -> str:
    return re.sub(r"^'(?=\s*[-=+@])", "", cell)
