"""Export outlines as a ROI set for ImageJ's ROI Manager."""

import io
import zipfile

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export.geometry import (
    Shapes,
    as_shapes,
    centrelines_of,
    numbers_of,
    rings_of,
)
from subpixel_ref.files.read.layout import Layout

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a Java path
_SHORT = 2**15 - 1  # a ROI's header holds its bounds and its vertex count in 16 bits


def roi_set(shapes: Shapes, layout: Layout) -> bytes:
    """Return a zip file with one subpixel ROI for each object, named by its number.

    After them comes a line for each branch of a long object, named as in "7-centreline-2".
    """
    outlines = zip(numbers_of(shapes), rings_of(as_shapes(shapes)), strict=True)
    rois = {str(number): _roi([ring[:-1] for ring in rings]) for number, rings in outlines}
    for number, branches in centrelines_of(shapes).items():
        for n, branch in enumerate(branches, 1):
            rois[f"{number}-centreline-{n}"] = _roi([branch], ROI_TYPE.POLYLINE)
    file, position = io.BytesIO(), _position(layout)
    with zipfile.ZipFile(file, "w") as archive:
        for name, roi in rois.items():
            roi.name = name
            roi.position, roi.c_position, roi.z_position, roi.t_position = position
            archive.writestr(zipfile.ZipInfo(f"{name}.roi"), roi.tobytes())
    return file.getvalue()


def _position(layout: Layout) -> list[int]:
    """Return the place in a stack, and c, z and t in a hyperstack. They count from 1, or are 0."""
    place = layout.hyperstack_place
    # The place in a stack serves a hyperstack too, if the pages are in ImageJ's own order.
    is_in_order = list(place) == [axis for axis in "tzc" if axis in place]
    is_enough = len(place) < 2 or (is_in_order and layout.viewing.needs_plugin)
    czt = [0 if is_enough else place.get(axis, 0) + 1 for axis in "czt"]
    return [0 if layout.number is None else layout.number + 1, *czt]


def _roi(rings: list[Floats], kind: ROI_TYPE = ROI_TYPE.POLYGON) -> ImagejRoi:
    points = np.concatenate(rings)
    low, high = np.floor(points.min(axis=0)), np.ceil(points.max(axis=0))
    roi = ImagejRoi(options=ROI_OPTIONS.SUB_PIXEL_RESOLUTION)
    roi.left, roi.top, roi.right, roi.bottom = (min(int(edge), _SHORT) for edge in (*low, *high))
    if kind == ROI_TYPE.POLYLINE or (len(rings) == 1 and max(len(points), *high) <= _SHORT):
        roi.roitype = kind  # ImageJ would smooth the perimeter of a freehand ROI
        roi.n_coordinates = len(points)
        roi.integer_coordinates = (points - low).round().astype(np.int32)
        roi.subpixel_coordinates = points.astype(np.float32)
    else:
        roi.roitype = ROI_TYPE.RECT  # with a path, this is a composite ROI, which can have holes
        roi.multi_coordinates = np.concatenate([_path(ring) for ring in rings], dtype=np.float32)
        roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def _path(ring: Floats) -> Floats:
    steps = np.column_stack([np.full(len(ring), _LINE), ring])
    steps[0, 0] = _MOVE
    return np.append(steps, _CLOSE)
