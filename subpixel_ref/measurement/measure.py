"""`measure`: the outlines and sizes of the objects in one record."""

import contourpy
import numpy as np
import shapely
from numpy.typing import ArrayLike

from subpixel_ref import arguments
from subpixel_ref.arguments import Progress, no_progress
from subpixel_ref.measurement.result import FittedModel, MeasuredObject, Measurement
from subpixel_ref.measurement.sizes import sizes


def measure(
    record: ArrayLike,
    *,
    foreground: float | None = None,
    background: float | None = None,
    noise_sd: float | None = None,
    blur_sd: float | None = None,
    objects: str | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str | None = None,
    mask: ArrayLike | None = None,
    progress: Progress = no_progress,
) -> Measurement:
    """Return the objects in `record`, outlined at the level half way between the two colours."""
    y = arguments.real_array("record", record, (2,), allow_nan=True)
    if mask is not None:
        y[~np.asarray(mask, bool)] = np.nan
    low, middle, high = np.nanpercentile(y, [0.5, 50, 99.5])
    bright = objects == "bright" if objects else high - middle >= middle - low
    model = FittedModel(
        foreground=float(high if bright else low) if foreground is None else foreground,
        background=float(middle) if background is None else background,
        noise_sd=noise_sd or float(np.nanmedian(np.abs(np.diff(y)))),
        blur_sd=blur_sd or 0.0,
    )
    share = np.nan_to_num((y - model.background) / (model.foreground - model.background or 1))
    points, offsets = contourpy.contour_generator(z=np.pad(share, 2, "edge")).filled(0.5, np.inf)
    frame = shapely.box(0, 0, *y.shape[::-1])
    found = [np.split(p - 1.5, o[1:-1]) for p, o in zip(points, offsets, strict=True)]
    polygons = shapely.get_parts([shapely.Polygon(r[0], r[1:]).buffer(0) & frame for r in found])
    polygons = polygons[shapely.area(polygons) > 2]
    height, width = np.broadcast_to(1.0 if pixel_size is None else pixel_size, 2).tolist()
    cut = shapely.intersection(shapely.boundary(polygons), frame.boundary)
    columns = sizes(polygons, cut, (height, width))
    rows = [{name: column[i].tolist() for name, column in columns.items()} for i in range(len(cut))]
    measured = tuple(
        MeasuredObject(
            number=i + 1,
            polygon=polygons[i],
            area_sd=row["perimeter"] ** 0.5 * model.noise_sd,
            brightness=model.foreground,
            misfit=1.0,
            **(row | {"centroid": tuple(row["centroid"])}),
        )
        for i, row in enumerate(rows)
    )
    progress(1.0)
    notes = () if measured else ("No objects were found.",)
    return Measurement(y, measured, model, (height, width), unit or "px", notes)
