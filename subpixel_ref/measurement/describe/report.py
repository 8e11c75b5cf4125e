"""Turn a fit into what the caller sees: objects, a model in grey levels, and notes."""

from dataclasses import asdict, replace

import numpy as np
import shapely

from subpixel_ref.measurement.describe import uncertainty
from subpixel_ref.measurement.describe.sizes import sizes
from subpixel_ref.measurement.find import starting
from subpixel_ref.measurement.find.survey import Survey
from subpixel_ref.measurement.fit import topology
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.scene import Given, GreyScale
from subpixel_ref.measurement.result import FittedModel, MeasuredObject

NOTHING = "No objects were found: nothing stands clear of the noise."
NOT_TWO_LEVEL = (
    "This is not a two-level scene: objects of even brightness on a smooth background fit it "
    "poorly. Take any sizes as rough."
)
MOST_CONTRAST_SD = 0.05  # relative, before widths are in doubt


def objects(
    fit: Fit, scale: GreyScale, pixel_size: tuple[float, float]
) -> tuple[MeasuredObject, ...]:
    """Return the objects in view, in reading order."""
    scene = fit.scene
    polygons, sources = starting.significant_polygons(scene)
    polygons, cuts, pieces = topology.cut_to(topology.region(fit.readings.view), polygons)
    left, top = shapely.bounds(polygons)[:, :2].T
    order = np.lexsort([left, top])
    polygons, cuts, sources = polygons[order], cuts[order], sources[pieces][order]
    columns = sizes(polygons, cuts, pixel_size) | {
        "number": np.arange(1, len(polygons) + 1),
        "polygon": polygons,
        "area_sd": uncertainty.area_errors(fit)[sources] * np.prod(pixel_size),
        "brightness": scale.to_grey(scene.levels())[sources],
        "misfit": uncertainty.misfits(fit)[sources],
    }
    values = {name: column.tolist() for name, column in columns.items()}
    values["centroid"] = map(tuple, values["centroid"])
    rows = zip(*values.values(), strict=True)
    return tuple(MeasuredObject(**dict(zip(values, row, strict=True))) for row in rows)


def model(fit: Fit | None, first: Survey, given: Given) -> FittedModel:
    """Return the model in grey levels. Without objects, the foreground is the background."""
    scale = first.scale
    if fit is None:
        estimated = FittedModel(scale.zero, scale.zero, first.noise_sd * abs(scale.one), 0.0)
    else:
        scene = fit.scene
        estimated = FittedModel(
            foreground=float(scale.to_grey(np.median(scene.levels()))),
            background=scale.to_grey(float(scene.background.mean())),
            noise_sd=scene.noise_sd * abs(scale.one),
            blur_sd=scene.blur,
        )
    return replace(estimated, **{name: v for name, v in asdict(given).items() if v is not None})


def notes(fit: Fit | None, first: Survey) -> tuple[str, ...]:
    if fit is None:
        return (NOTHING, NOT_TWO_LEVEL) if first.textured else (NOTHING,)
    found = []
    if not uncertainty.is_two_level(fit):
        found.append(NOT_TWO_LEVEL)
    if fit.levels.solution.contrast_sd > MOST_CONTRAST_SD:
        found.append(
            "The objects are too thin for the record to tell their width from their brightness. "
            "Give the foreground level or the blur for firmer sizes."
        )
    return tuple(found)
