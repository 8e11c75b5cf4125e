"""From polygons in pixels to the objects and branches that the caller sees, in `unit`."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import shapely

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.describe.centrelines import centrelines
from subpixel_ref.measurement.describe.intensities import Cover
from subpixel_ref.measurement.describe.report import Columns
from subpixel_ref.measurement.describe.sizes import sizes
from subpixel_ref.measurement.fit import topology
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.result import Intensity, MeasuredObject

WIDE_ERROR = 0.15  # of the area: the 95% interval is then over 30% either way
POOR_FIT = 5  # times the usual misfit, as where a caption or another object lies across the edge
BATCH = 2**15  # points of outline that are described together


class Described(NamedTuple):
    objects: tuple[MeasuredObject, ...]
    branches: Columns
    stretches: Floats  # their widths, and their lengths


def described(
    columns: Columns,
    view: shapely.Geometry,
    pixel_size: tuple[float, float],
    min_area: float,
    image: Floats,
    channels: Mapping[str, Floats],
) -> Described:
    """Return the objects that are large enough: in reading order, unless they have numbers."""
    polygons, pixel_area = columns["polygon"], pixel_size[0] * pixel_size[1]
    left, top = shapely.bounds(polygons)[:, :2].T
    order = np.lexsort([left, top])
    order = order[shapely.area(polygons[order]) * pixel_area >= min_area]
    columns = {name: column[order] for name, column in columns.items()}
    columns.setdefault("number", np.arange(1, len(order) + 1))
    polygons, misfits = columns["polygon"], columns["misfit"]
    usual_misfit = np.quantile(np.append(misfits, 1), 0.5, method="higher")
    wide = columns["area_sd"] > WIDE_ERROR * shapely.area(polygons)
    columns["doubtful"] = wide | (misfits > POOR_FIT * usual_misfit)
    columns["area_sd"] = columns["area_sd"] * pixel_area
    cuts = topology.cut_edges(view, polygons)

    def batch(rows: Ints) -> Described:
        some = {name: column[rows] for name, column in columns.items()}
        return _batch(some, cuts[rows], pixel_size, image, channels)

    points = shapely.get_num_coordinates(polygons).cumsum()
    batches = np.split(np.arange(len(order)), np.flatnonzero(np.diff(points // BATCH)) + 1)
    objects, branches, stretches = zip(*in_threads(batch, batches), strict=True)
    table = {name: np.concatenate([each[name] for each in branches]) for name in branches[0]}
    by_number = np.argsort(table["number"], kind="stable")
    return Described(
        tuple(sorted(chain(*objects), key=lambda each: each.number)),
        {name: column[by_number] for name, column in table.items()},
        np.concatenate(stretches, axis=1),
    )


def _batch(
    columns: Columns,
    cuts: Polygons,
    pixel_size: tuple[float, float],
    image: Floats,
    channels: Mapping[str, Floats],
) -> Described:
    polygons = columns["polygon"]
    columns |= sizes(*_scaled([polygons, cuts], pixel_size[::-1]))
    along, branches, stretches = _along_centrelines(columns, cuts, pixel_size)
    cover = Cover(polygons, image.shape)
    columns["mean_intensity"], columns["total_intensity"] = cover.intensities(image)
    light = {
        name: np.transpose(cover.intensities(each)).tolist() for name, each in channels.items()
    }

    values = {name: column.tolist() for name, column in (columns | along).items()}
    values["centroid"] = map(tuple, values["centroid"])
    values["channels"] = ({c: Intensity(*light[c][n]) for c in light} for n in range(len(cuts)))
    rows = zip(*values.values(), strict=True)
    objects = tuple(MeasuredObject(**dict(zip(values, row, strict=True))) for row in rows)
    branches["is_long"] = np.repeat(
        np.array([o.is_long for o in objects], bool),
        shapely.get_num_geometries(along["centreline"]),
    )
    return Described(objects, branches, stretches)


def _scaled(geometries: Any, factors: Any) -> Polygons:
    return np.asarray(shapely.transform(geometries, lambda xy: xy * factors))


def _along_centrelines(
    columns: Columns, cuts: Polygons, pixel_size: tuple[float, float]
) -> tuple[Columns, Columns, Floats]:
    """Return columns for the objects and for their branches, and the stretches."""
    # A centreline's tolerances are in px, so it is found among square pixels of the same area.
    side, count = np.sqrt(pixel_size[0] * pixel_size[1]), len(cuts)
    to_square = np.divide(pixel_size[::-1], side)
    parts, whole = shapely.get_parts(columns["polygon"], return_index=True)
    long_axes = columns.pop("long_axis")
    found = centrelines(
        _scaled(parts, to_square), _scaled(cuts[whole], to_square), long_axes[whole]
    )

    def total(owner: Ints, values: Any = None, length: int = count) -> Any:
        return np.bincount(owner, values, length)

    order = np.argsort(whole[found.owner], kind="stable")
    owner, lengths = whole[found.owner], side * shapely.length(found.lines)
    weights = found.lengths + 1e-9  # a disc has one stretch, of no length
    spans, areas = (total(found.branch, weights * w, len(owner)) for w in (1, side * found.widths))
    lines = np.empty(count, object)
    shapely.multilinestrings(
        _scaled(found.lines[order], 1 / to_square), indices=owner[order], out=lines
    )
    along = {
        "centreline": lines,
        "length": total(owner, lengths),
        "mean_width": total(owner, areas) / total(owner, spans),
        "tips": total(owner, found.tips).astype(int),
        "forks": total(whole[found.fork_owner]),
    }
    starts, ends = (
        side * shapely.get_coordinates(shapely.get_point(found.lines[order], k)) for k in (0, -1)
    )
    branches = {
        "number": columns["number"][owner[order]],
        "branch": np.arange(len(order)) + 1 - np.searchsorted(owner[order], owner[order]),
        "length": lengths[order],
        "mean_width": (areas / spans)[order],
        "tips": found.tips[order],
        "start_x": starts[:, 0],
        "start_y": starts[:, 1],
        "end_x": ends[:, 0],
        "end_y": ends[:, 1],
    }
    return along, branches, side * np.array([found.widths, found.lengths])
