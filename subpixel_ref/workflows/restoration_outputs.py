"""The files that the `restore` command writes."""

from pathlib import Path

from subpixel_ref.files.export.exports import ENDINGS
from subpixel_ref.files.export.geojson import geojson_text
from subpixel_ref.files.export.geometry import as_shapes
from subpixel_ref.files.export.overlay import overlay_png
from subpixel_ref.files.results import result_text
from subpixel_ref.files.writing import OutputFolder
from subpixel_ref.reference.results import Restoration


def output_names(stem: str) -> list[str]:
    return [stem + ending for ending in (".json", ENDINGS["geojson"], ENDINGS["overlay"])]


def write_outputs(result: Restoration, folder: OutputFolder, stem: str) -> list[Path]:
    """Write the result file, the GeoJSON and the overlay, and return their paths."""
    saved, outlines, picture = output_names(stem)
    first = folder.write(saved, result_text(result))  # first, since the others can be made from it
    shapes = as_shapes(result)
    return [
        first,
        folder.write(outlines, geojson_text(shapes)),
        folder.write(picture, overlay_png(result.record, shapes)),
    ]
