"""Export outlines as arrays in scikit-image's and napari's convention."""

import io
from itertools import dropwhile
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.files.export.geometry import Shapes, as_shapes, numbers_of, ring_points, rings_of
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.files.read.layout import Layout, Turn
from subpixel_ref.files.writing import csv_text

Labels = NDArray[np.unsignedinteger[Any]]

#: napari fails on a table without rows, so that gets a path of no length at the image's corner.
_NO_SHAPE = np.full((2, 2), -0.5)
_ORIENTATION_TAG = 274


def contours(shapes: Shapes) -> list[Floats]:
    """Return every ring as a closed (n, 2) array of (row, col), with pixel centres at integers.

    >>> contours([shapely.box(0, 0, 2, 1)])[0].tolist()
    [[-0.5, 1.5], [0.5, 1.5], [0.5, -0.5], [-0.5, -0.5], [-0.5, 1.5]]
    """
    return [ring[:, ::-1] - 0.5 for rings in rings_of(as_shapes(shapes)) for ring in rings]


def napari_csv(shapes: Shapes, layout: Layout) -> str:
    """Return `contours` as the table that napari opens as a Shapes layer, on the plane's axes."""
    rings = contours(shapes) or [_NO_SHAPE]
    rows, columns = np.concatenate(rings).T.tolist()
    places = zip(layout.axes, layout.shape, layout.place, strict=True)
    # napari matches the axes of its layers from the last.
    needed = dropwhile(lambda place: place[0] not in "YX" and place[1] == 1, places)
    axes = ({"Y": rows, "X": columns}.get(axis, [i] * len(rows)) for axis, _, i in needed)
    return csv_text(
        {
            "index": [n for n, ring in enumerate(rings) for _ in range(len(ring))],
            "shape-type": ["path"] * len(rows),  # napari would fill a polygon's holes
            "vertex-index": [n for ring in rings for n in range(len(ring))],
            **{f"axis-{n}": values for n, values in enumerate(axes)},
        }
    )


def label_image(shapes: Shapes, shape: tuple[int, ...]) -> Labels:
    """Return an image that holds an object's number where a pixel's centre is in it, and else 0.

    An object that covers no centre takes the pixel that it lies in, if that is free.
    """
    polygons, numbers = as_shapes(shapes), np.array(numbers_of(shapes), np.uint64)
    labels = np.zeros(shape, np.result_type(np.uint16, np.min_scalar_type(numbers.max(initial=0))))
    owner, row, column = _crossings(polygons, shape)
    # Along a row, an object's crossings alternate between entering it and leaving it.
    starts, lengths = (row * shape[1] + column)[::2], column[1::2] - column[::2]
    labels.put(_ranges(starts, lengths), np.repeat(numbers[owner[::2]], lengths))
    for n in np.flatnonzero(np.bincount(owner[::2], lengths, len(polygons)) == 0):
        x, y = polygons[n].representative_point().coords[0]
        if 0 <= y < shape[0] and 0 <= x < shape[1] and not labels[int(y), int(x)]:
            labels[int(y), int(x)] = numbers[n]
    return labels


def label_tiff(shapes: Shapes, shape: tuple[int, ...], orientation: int) -> bytes:
    """Return `label_image` as a TIFF that is stored and tagged as its image is."""
    import tifffile

    labels = Turn.of(orientation).stored(label_image(shapes, shape))
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        labels.astype(np.promote_types(labels.dtype, np.uint32)),  # or napari takes it for an image
        compression="zlib",
        compressionargs={"level": 1},
        description=MARK,
        metadata=None,
        extratags=[(_ORIENTATION_TAG, "H", 1, orientation, True)]
        if Turn.of(orientation) != Turn()
        else None,
    )
    return file.getvalue()


def _crossings(polygons: list[shapely.Geometry], shape: tuple[int, ...]) -> tuple[Ints, Ints, Ints]:
    """Return, sorted, each crossing of an outline with a row of pixel centres.

    A crossing is its object, its row, and the first column whose centre is not left of it.
    """
    points, ring, owner_of_ring = ring_points(polygons)
    x, y = (points - 0.5).T
    next_row = np.ceil(y).clip(0, shape[0]).astype(np.intp)
    counts = np.abs(np.diff(next_row)) * (np.diff(ring) == 0)
    a = np.repeat(np.arange(len(counts)), counts)  # the start of the side that crosses
    b = a + 1
    row = _ranges(np.minimum(next_row[:-1], next_row[1:]), counts)
    at = x[a] + (row - y[a]) / (y[b] - y[a]) * (x[b] - x[a])
    column = np.ceil(at).clip(0, shape[1]).astype(np.intp)
    owner = owner_of_ring[ring[a]]
    order = np.argsort((owner * shape[0] + row) * (shape[1] + 1) + column, kind="stable")
    return owner[order], row[order], column[order]


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return `range(start, start + length)` for each pair, one after another."""
    ranges: Ints = np.repeat(starts + lengths - lengths.cumsum(), lengths)
    return ranges + np.arange(len(ranges))
