"""What a fit says of each object and of the record, in pixels and grey levels."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.describe import partition, uncertainty
from subpixel_ref.measurement.describe.partition import Pieces
from subpixel_ref.measurement.find.starts import Start
from subpixel_ref.measurement.fit import noise, topology
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.scene import GreyScale
from subpixel_ref.measurement.result import FittedModel
from subpixel_ref.pieces import release_memory

Columns = dict[str, NDArray[Any]]


def columns(
    start: Start, fit: Fit | None, scale: GreyScale, split: bool, fill_holes: bool
) -> Columns:
    """Return each object's polygon and what the fit knows of it, in pixels and grey levels."""
    view = topology.region(start.fitter.readings.view)
    pieces = Pieces(np.empty(0, object), np.empty(0, np.intp))
    if fit is not None:
        pieces = partition.fitted_pieces(fit, split or start.phases is not None)
    if start.labelled is not None:
        pieces = partition.completed(pieces, start.labelled.polygons, view)
    pieces = partition.in_view(pieces, view)
    if fill_holes:
        pieces = partition.without_holes(pieces, view, keep_islands=start.labelled is not None)
    if start.labelled is not None:
        pieces, numbers = partition.by_label(pieces, start.labelled.numbers)
        return _fitted(fit, pieces, scale) | {"number": numbers}
    if start.phases is not None:
        level = scale.to_grey(float(fit.scene.background.mean()) if fit else 0.0)
        known = _fitted(fit, pieces, scale) | {"phase": start.phases.of_objects[pieces.sources]}
        return _with_matrix(known, view, level, start.phases.matrix)
    return _fitted(fit, pieces, scale)


def _fitted(fit: Fit | None, pieces: Pieces, scale: GreyScale) -> Columns:
    if fit is None:
        return {"polygon": pieces.polygons} | dict.fromkeys(
            ("area_sd", "brightness", "misfit"), np.empty(0)
        )
    release_memory(fit.residuals.size)
    return {
        "polygon": pieces.polygons,
        "area_sd": uncertainty.area_errors(fit)[pieces.sources],
        "brightness": scale.to_grey(fit.scene.levels())[pieces.sources],
        "misfit": uncertainty.misfits(fit)[pieces.sources],
    }


def _with_matrix(columns: Columns, view: shapely.Geometry, level: float, phase: int) -> Columns:
    """Add the pieces of the view that no object covers. Their outlines are their neighbours'."""
    others = columns["polygon"]
    polygons, _ = topology.parts(np.array([view - shapely.union_all(others)]))
    own, other = shapely.STRtree(others).query(polygons, "intersects")
    # Each neighbour counts by the share of its outline that is this piece's too.
    points, of_point = shapely.get_coordinates(others[other], return_index=True)
    shapely.prepare(polygons)
    shared = shapely.intersects_xy(polygons[own[of_point]], *points.T)
    shares = np.bincount(of_point, shared, len(own)) / shapely.get_num_coordinates(others[other])

    def total(values: Floats) -> Floats:
        return np.bincount(own, shares * values[other], len(polygons)).astype(float)

    weights = total(np.ones(len(others)))
    matrix = {
        "polygon": polygons,
        "area_sd": np.sqrt(total(columns["area_sd"] ** 2)),
        "brightness": np.full(len(polygons), level),
        "misfit": np.where(weights > 0, total(columns["misfit"]) / (weights + 1e-12), 1),
        "phase": np.full(len(polygons), phase),
    }
    return {name: np.append(columns[name], matrix[name]) for name in matrix}


def model(start: Start, fit: Fit | None, scale: GreyScale) -> FittedModel:
    """Return the model in grey levels. Without objects, the foreground is the background."""
    first = start.survey
    if fit is None:
        noise_sd = first.noise_sd * abs(scale.one) * (first.noise_sd > noise.LEAST)
        return FittedModel(scale.zero, scale.zero, noise_sd, 0.0)
    scene = fit.scene
    return FittedModel(
        foreground=float(scale.to_grey(np.median(scene.levels()))),
        background=scale.to_grey(float(np.mean(scene.background - start.fitter.given.ground))),
        noise_sd=scene.noise_sd * abs(scale.one),
        blur_sd=scene.blur.sd,
    )
