"""Save a result of `measure` or `restore` in the form that another program opens."""

import os
from pathlib import Path

from subpixel_ref import arguments
from subpixel_ref.errors import InputError
from subpixel_ref.files import arrays
from subpixel_ref.files.export import geojson, overlay, svg
from subpixel_ref.files.export.geometry import Outlined, Shapes, as_shapes, moved, shapes_in_whole
from subpixel_ref.files.read.layout import Layout, Turn
from subpixel_ref.files.read.planes import Plane
from subpixel_ref.files.read.stack import check_size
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


def export(
    result: Outlined,
    path: str | os.PathLike[str],
    kind: str | None = None,
    *,
    plane: Plane | None = None,
) -> Path:
    """Write one file, whole or not at all. By default its suffix chooses the kind.

    `.geojson` is for QuPath, `.zip` is an ImageJ ROI set, `.svg` is a drawing, `.png` is the
    overlay, `.tif` is a label image and `.csv` is the table of measurements. Given the `plane` that
    the record came from, the export lands on that plane and place of its file.
    """
    path = Path(path)
    kind = kind or _BY_SUFFIX.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path}: the name must end in one of {' '.join(_BY_SUFFIX)}")
    return write_whole(path, rendered(result, kind, path.stem, plane))


def rendered(
    result: Outlined, kind: str, title: str = "", plane: Plane | None = None
) -> bytes | str:
    return Exports(result, plane).content(kind, title)


class Exports:
    """The exports of one result, which share the work that they have in common."""

    def __init__(self, result: Outlined, plane: Plane | None = None) -> None:
        if not isinstance(result, Outlined):
            kind = type(result).__name__
            raise InputError(f"result must come from measure, restore or reroute, not {kind}")
        self._record, place = result.record, plane.place if plane else None
        self._in_crop = result if isinstance(result, Measurement) else as_shapes(result)
        self._corner = place.crop[:2] if place else (0, 0)
        self._shape = place.whole_shape if place else result.record.shape
        self._layout = plane.layout if plane else Layout()
        self._whole = shapes_in_whole(self._in_crop, place)
        #: The columns of a measurement's two tables, in the whole image's coordinates.
        self.table = self._whole.table() if isinstance(self._whole, Measurement) else {}
        self.branches = self._whole.branches if isinstance(self._whole, Measurement) else {}

    def content(self, kind: str, title: str = "") -> bytes | str:
        match arguments.one_of("kind", kind, [*ENDINGS, "table"]):
            case "geojson":
                return geojson.geojson_text(self._shown_in("QuPath"), self.table, self._layout)
            case "overlay":
                return overlay.overlay_png(self._record, self._in_crop)
            case "rois":
                from subpixel_ref.files.export.imagej_rois import roi_set

                return roi_set(self._shown_in("ImageJ"), self._layout)
            case "svg":
                return svg.svg_text(self._record, self._whole, title, self._corner)
            case "labels":
                check_size(self._shape, "YX", ", so the whole image can have no label image")
                return arrays.label_tiff(self._whole, self._shape, self._layout.orientation)
            case "napari":
                return arrays.napari_csv(self._shown_in("napari"), self._layout)
        if not self.table:
            raise InputError("only a result of measure has a table of measurements")
        return csv_text(self.table)

    def _shown_in(self, program: str) -> Shapes:
        """None of them heeds an orientation tag, and some show a format from the bottom up."""
        is_upside_down = program in self._layout.viewing.upside_down_in
        turn = Turn(down=-1) if is_upside_down else Turn.of(self._layout.orientation)
        if turn == Turn():
            return self._whole
        return moved(self._whole, lambda points: turn.stored_points(points, self._shape))
