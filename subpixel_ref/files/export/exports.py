"""Save a result of `measure` or `restore` in the form that another program opens."""

import os
from pathlib import Path

from subpixel_ref import arguments
from subpixel_ref.errors import InputError
from subpixel_ref.files import arrays
from subpixel_ref.files.export import geojson, overlay, svg
from subpixel_ref.files.export.geometry import Outlined, as_shapes, shapes_in_whole
from subpixel_ref.files.read.crop import Place
from subpixel_ref.files.writing import csv_text, write_whole
from subpixel_ref.measurement.result import Measurement

#: Each kind of export, and how a batch ends its name. No ending is the end of another.
ENDINGS = {
    "geojson": ".geojson",
    "overlay": ".overlay.png",
    "rois": ".rois.zip",
    "svg": ".svg",
    "labels": ".labels.tif",
    "napari": ".napari.csv",
}
_BY_SUFFIX = {"." + ending.rpartition(".")[2]: kind for kind, ending in ENDINGS.items()} | {
    ".tiff": "labels",
    ".csv": "table",
}


def export(result: Outlined, path: str | os.PathLike[str], kind: str | None = None) -> Path:
    """Write one file, whole or not at all. By default its suffix chooses the kind.

    `.geojson` is for QuPath, `.zip` is an ImageJ ROI set, `.svg` is a drawing, `.png` is the
    overlay, `.tif` is a label image and `.csv` is the table of measurements.
    """
    path = Path(path)
    kind = kind or _BY_SUFFIX.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path}: the name must end in one of {' '.join(_BY_SUFFIX)}")
    return write_whole(path, rendered(result, kind, title=path.stem))


def rendered(
    result: Outlined, kind: str, title: str = "", place: Place | None = None
) -> bytes | str:
    """Return the content of one export. If the record is a crop, `place` says of what."""
    arguments.one_of("kind", kind, [*ENDINGS, "table"])
    if not isinstance(result, Outlined):
        raise InputError(
            f"result must come from measure, restore or reroute, not {type(result).__name__}"
        )
    in_crop = result if isinstance(result, Measurement) else as_shapes(result)
    shapes = shapes_in_whole(in_crop, place)
    table = shapes.table() if isinstance(shapes, Measurement) else None
    match kind:
        case "geojson":
            return geojson.geojson_text(shapes, table)
        case "overlay":
            return overlay.overlay_png(result.record, in_crop)
        case "rois":
            from subpixel_ref.files.export.imagej_rois import roi_set

            return roi_set(shapes)
        case "svg":
            return svg.svg_text(result.record, shapes, title, place.crop[:2] if place else (0, 0))
        case "labels":
            return arrays.label_tiff(shapes, place.whole_shape if place else result.record.shape)
        case "napari":
            return arrays.napari_csv(shapes)
    if table is None:
        raise InputError("only a result of measure has a table of measurements")
    return csv_text(table)
