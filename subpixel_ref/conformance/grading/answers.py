"""Read the rings in an answer: GeoJSON, or a table with the columns ring, x and y."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.conformance.divergence import is_number, shown
from subpixel_ref.conformance.grading.outlines import Rings
from subpixel_ref.errors import InputError
from subpixel_ref.files.json_text import parse_json
from subpixel_ref.files.read import cells

SUFFIXES = (".geojson", ".csv")
COLUMNS = ("ring", "x", "y")
MAX_BYTES = 2**20  # a hundred times the longest honest answer

_MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}
_DEPTHS = {"Polygon": 1, "MultiPolygon": 2, "LineString": 0, "MultiLineString": 1}  # of the rings


def read_answer(folder: Path, name: str) -> Rings | None:
    """Return the rings in NAME.geojson or NAME.csv, or None if there is neither."""
    paths = [path for path in folder.glob(f"{name}.*") if path.stem == name]
    match sorted(path for path in paths if path.suffix.lower() in SUFFIXES):
        case []:
            return None
        case [first, second, *_]:
            raise InputError(f"{first}: {second.name} answers the same case: remove one of them")
        case found:
            return _read(found[0])


def _read(path: Path) -> Rings:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: an answer must be a file of at most {MAX_BYTES:,} bytes")
    is_table = path.suffix.lower() == ".csv"
    document = None if is_table else parse_json(path.read_bytes(), str(path))
    try:
        return _table(cells.read_lines(path, MAX_BYTES)) if is_table else _geojson(document)
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None


def _geojson(document: Any) -> Rings:
    """Lines count only where there is no polygon, since repairing one leaves lines for slivers."""
    shapes = list(_shapes(document))
    polygons = [shape for shape in shapes if shape["type"].endswith("Polygon")]
    return [
        ring
        for shape in polygons or shapes
        for ring in _rings(shape.get("coordinates"), _DEPTHS[shape["type"]])
    ]


def _shapes(entry: Any) -> Iterator[dict[str, Any]]:
    match entry:
        case list():  # as QuPath exports features
            for member in entry:
                yield from _shapes(member)
        case {"type": "Feature", "geometry": geometry}:
            yield from _shapes(geometry or [])
        case {"type": str(kind)} if kind in _MEMBERS and _MEMBERS[kind] in entry:
            yield from _shapes(entry[_MEMBERS[kind]])
        case {"type": str(kind)} if kind in _DEPTHS:
            yield entry
        case {"type": "Point" | "MultiPoint"}:
            pass  # a speck that has shrunk to nothing
        case _:
            raise InputError(f"{shown(entry, 40)} is not a GeoJSON geometry, feature or collection")


def _rings(coordinates: Any, depth: int) -> Iterator[Floats]:
    if not isinstance(coordinates, list):
        raise InputError(f"the coordinates {shown(coordinates, 40)} are not a list")
    if depth:
        for part in coordinates:
            yield from _rings(part, depth - 1)
        return
    for point in coordinates:
        if not (isinstance(point, list) and len(point) > 1 and all(map(is_number, point[:2]))):
            raise InputError(f"{shown(point, 40)} stands where a point [x, y] should")
    yield np.reshape([point[:2] for point in coordinates], (-1, 2)).astype(float)


def _table(lines: Sequence[cells.Line]) -> Rings:
    heading, delimiter, names = _heading(lines)
    rings: dict[str, list[list[float]]] = defaultdict(list)
    for line in lines:
        row = [cell.strip() for cell in cells.split(line.text, delimiter)]
        if line.number <= heading.number or line.is_comment or not any(row):
            continue
        if any(row[len(names) :]):  # as when commas mark both cells and decimals
            raise InputError(f"line {line.number} has more cells than the heading")
        ring, *point = (dict(zip(names, row, strict=False)).get(name, "") for name in COLUMNS)
        if not ring:
            raise InputError(f"line {line.number} does not name its ring")
        rings[ring].append([_coordinate(cell, line) for cell in point])
    return list(map(np.array, rings.values()))


def _heading(lines: Sequence[cells.Line]) -> tuple[cells.Line, str | None, list[str]]:
    for line, delimiter in product(lines, cells.DELIMITERS):
        names = [cell.strip().lower() for cell in cells.split(line.text.lstrip("# "), delimiter)]
        if all(names.count(name) == 1 for name in COLUMNS):
            return line, delimiter, names
    raise InputError("no line names the columns ring, x and y; write it even if there is no ring")


def _coordinate(cell: str, line: cells.Line) -> float:
    value = cells.number(cell)
    if value is None or not math.isfinite(value):
        raise InputError(f"line {line.number}: {cells.shown(cell)} is not a coordinate")
    return value
