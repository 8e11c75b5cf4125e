"""Export outlines as GeoJSON in the form that QuPath imports."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.files.export.geometry import Shapes, as_shapes, centrelines_of, numbers_of
from subpixel_ref.files.read.layout import Layout


def geojson_text(
    shapes: Shapes, table: Mapping[str, Any] | None = None, layout: Layout | None = None
) -> str:
    """Return a FeatureCollection in pixel coordinates, with one Feature for each object.

    `table` has a row for each object, which becomes its properties. QuPath shows the numbers among
    them, which are repeated under `measurements`. Objects are named by their numbers.
    After them comes a Feature for the centreline of each long one.
    """
    polygons = shapely.orient_polygons(_valid_in_qupath(as_shapes(shapes)))
    arrays = {name: np.asarray(column) for name, column in (table or {}).items()}
    columns = {name: array.tolist() for name, array in arrays.items()}
    numeric = {name for name, array in arrays.items() if array.dtype.kind in "biuf"}
    plane = _plane_member(layout or Layout())
    features, names = [], numbers_of(shapes)
    for n, geometry in enumerate(shapely.to_geojson(polygons)):
        row = {
            name: column[n]
            for name, column in columns.items()
            if name not in numeric or math.isfinite(column[n])  # JSON has no NaN
        }
        numbers = {name: float(value) for name, value in row.items() if name in numeric}
        properties = {
            "objectType": "annotation",
            "name": str(names[n]),
            **row,
            "measurements": numbers,
        }
        features.append(_feature(geometry, plane, properties))
    for number, branches in centrelines_of(shapes).items():
        properties = {
            "objectType": "annotation",
            "name": f"{number} centreline",
            "classification": {"name": "Centreline"},
            "centreline_of": number,
        }
        features.append(
            _feature(shapely.to_geojson(shapely.MultiLineString(branches)), plane, properties)
        )
    body = ",\n".join(features)
    return f'{{"type":"FeatureCollection","features":[\n{body}\n]}}\n'


def _plane_member(layout: Layout) -> str:
    """Return what QuPath reads in a geometry. It takes a plain run of pages for times."""
    if layout.number is None:
        return ""
    place = layout.hyperstack_place or {"t": layout.number}
    return ',"plane":' + json.dumps({"c": -1, "z": 0, "t": 0} | place)


def _feature(geometry: str, plane: str, properties: Mapping[str, Any]) -> str:
    geometry = geometry.removesuffix("}") + plane + "}"
    return f'{{"type":"Feature","geometry":{geometry},"properties":{json.dumps(properties)}}}'


def _valid_in_qupath(shapes: list[shapely.Geometry]) -> NDArray[np.object_]:
    """QuPath rounds to 0.01 px and refuses what then crosses itself: snap those outlines for it."""
    polygons = np.array(shapes, dtype=object)
    rounded = shapely.transform(polygons, lambda points: np.floor(points * 100 + 0.5) / 100)
    for n in np.flatnonzero(~shapely.is_valid(rounded)):
        snapped = shapely.set_precision(shapely.make_valid(polygons[n], method="structure"), 0.01)
        if snapped.is_empty:
            snapped = shapely.set_precision(polygons[n].buffer(0.01), 0.01)
        polygons[n] = snapped
    return polygons
