"""Exports land on the plane and the place at which ImageJ, QuPath and napari show the object."""

import json
from pathlib import Path

import numpy as np
import pandas
import pytest
import roifile
import shapely
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import subpixel_ref as sr
from subpixel_ref.files.read.masks import read_labels
from tests.files import instruments
from tests.files.samples import discs

X, Y = 8.3, 7.6
DISC = discs(circles=[(X, Y, 4)])
KINDS = ["geojson", "rois", "labels", "napari"]


def exported(name, **options):
    """Return the object's geometry, its ROI, its napari vertices and its label image's path."""
    sr.measure_files(name, "out", exports=KINDS, **options)
    geojson, rois, labels, napari = (next(Path("out").rglob(f"*.{kind}*")) for kind in KINDS)
    geometry = json.loads(geojson.read_text())["features"][0]["geometry"]
    vertices = pandas.read_csv(napari).filter(like="axis-").to_numpy()
    return geometry, roifile.roiread(rois)[0], vertices, labels


def middle(points):
    return shapely.Polygon(points).centroid.coords[0]


IMAGEJ = {"imagej": True}
#: The axes, how the stack is saved, and for its last plane: c, z and t in QuPath, then ImageJ's
#: place in the stack with its c, z and t.
STACKS = [
    ("TZCYX", (2, 3, 2), IMAGEJ, [1, 2, 1], [12, 2, 3, 2]),
    ("ZYX", (5,), IMAGEJ, [-1, 4, 0], [5, 0, 0, 0]),
    ("TYX", (5,), IMAGEJ, [-1, 0, 4], [5, 0, 0, 0]),
    ("TZYX", (2, 5), {"ome": True}, [-1, 4, 1], [10, 0, 0, 0]),
    ("CZYX", (2, 5), {"ome": True}, [1, 4, 0], [10, 2, 5, 1]),
    ("QQYX", (2, 5), {}, [-1, 0, 9], [10, 0, 0, 0]),
]


@pytest.mark.parametrize(("axes", "counts", "options", "qupath", "imagej"), STACKS)
def test_each_export_has_its_plane(axes, counts, options, qupath, imagej):
    tifffile.imwrite("a.tif", np.tile(DISC, (*counts, 1, 1)), metadata={"axes": axes}, **options)
    geometry, roi, vertices, _ = exported("a.tif", plane=np.prod(counts) - 1)
    assert geometry["plane"] == dict(zip("czt", qupath, strict=True))
    assert [roi.position, roi.c_position, roi.z_position, roi.t_position] == imagej
    assert (vertices[:, :-2] == np.subtract(counts, 1)).all()
    assert_allclose(middle(vertices[:, -2:]), (Y - 0.5, X - 0.5), atol=0.1)


@pytest.mark.parametrize("orientation", [1, 2, 5, 6, 8])
def test_exports_of_a_turned_picture_fit_its_stored_pixels(orientation):
    tifffile.imwrite("a.tif", DISC, extratags=[(274, "H", 1, orientation)])
    upright = sr.read_plane("a.tif").record
    top, left = np.argwhere(upright > 120).min(axis=0) - 2
    geometry, roi, vertices, labels = exported("a.tif", crop=(left, top, 12, 12))
    assert "plane" not in geometry and roi.position == 0
    for points in geometry["coordinates"][0], roi.coordinates(), vertices[:, ::-1] + 0.5:
        assert_allclose(middle(points), (X, Y), atol=0.1)
    assert np.mean((tifffile.imread(labels) == 1) != (DISC > 120)) < 0.005
    assert np.mean((read_labels(labels) == 1) != (upright > 120)) < 0.005


@pytest.mark.parametrize(
    ("name", "save", "in_qupath"),
    [("a.fits", instruments.fits_file, Y), ("a.mrc", instruments.mrc, len(DISC) - Y)],
)
def test_exports_are_upside_down_for_programs_that_show_the_file_so(name, save, in_qupath):
    save(name, DISC.astype(np.uint16))
    geometry, roi, vertices, _ = exported(name)
    heights = [middle(points)[1] for points in (geometry["coordinates"][0], roi.coordinates())]
    assert_allclose([*heights, middle(vertices)[0] + 0.5], [in_qupath, len(DISC) - Y, Y], atol=0.1)


def test_napari_gets_labels_in_a_type_that_it_knows_and_never_an_empty_table():
    nothing = sr.measure(np.zeros((9, 9)))
    assert tifffile.imread(sr.export(nothing, "a.tif")).dtype == np.uint32
    table = pandas.read_csv(sr.export(nothing, "a.csv", "napari"))
    assert_array_equal(table[["axis-0", "axis-1"]], np.full((2, 2), -0.5))
