import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
import roifile
import shapely
import tifffile
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageColor

import subpixel_ref as sr
from subpixel_ref.files.arrays import contours, label_image
from subpixel_ref.files.export import colours, overlay
from subpixel_ref.files.export.exports import ENDINGS, export, rendered
from subpixel_ref.files.export.geojson import geojson_text
from subpixel_ref.files.own_outputs import is_own_output
from tests.files.samples import SCENE

RING = shapely.Point(20.3, 11.6).buffer(7) - shapely.Point(20.8, 11.1).buffer(4)
ISLAND = shapely.Point(21.1, 11.2).buffer(1.7)
IN_MARGIN = shapely.Polygon([(-1.25, -0.5), (6.1, 2.2), (2.4, 9.7)])
SHAPES = [RING, ISLAND, IN_MARGIN]


def outlined(record, shapes):
    """Return a measurement whose objects have exactly these polygons."""
    measured = sr.measure(SCENE)
    objects = [replace(measured.objects[0], number=n, polygon=s) for n, s in enumerate(shapes, 1)]
    return replace(measured, record=record, objects=tuple(objects))


RESULT = outlined(SCENE, SHAPES)


@pytest.fixture(scope="module")
def measurement():
    return sr.measure(SCENE, pixel_size=0.5, unit="µm")


def assert_same(found, tolerance):
    assert len(found) == len(SHAPES)
    for a, b in zip(found, SHAPES, strict=True):
        assert a.normalize().equals_exact(b.normalize(), tolerance)


def test_geojson_reads_back_exactly(tmp_path):
    text = export(RESULT, tmp_path / "a.geojson").read_text()
    assert_same(shapely.get_parts(shapely.from_geojson(text)), 0)


def test_geojson_is_in_pixels_with_the_measurements_where_qupath_looks(measurement):
    features = json.loads(rendered(measurement, "geojson"))["features"]
    assert len(features) == 2
    for feature, found in zip(features, measurement.objects, strict=True):
        assert shapely.geometry.shape(feature["geometry"]).equals(found.polygon)
        properties = feature["properties"]
        assert (properties["name"], properties["unit"]) == (str(found.number), "µm")
        assert properties["area"] == properties["measurements"]["area"] == found.area
        assert {type(value) for value in properties["measurements"].values()} == {float}


@pytest.mark.parametrize(
    "shape",
    [
        shapely.Polygon([(0, 0), (4, 0), (4, 2), (2, 0.002), (0, 2)]),
        shapely.box(1, 1, 1.003, 1.003),
    ],
)
def test_geojson_stays_valid_when_qupath_rounds_it(shape):
    text = geojson_text([shape], {"width": [np.nan]})
    assert "NaN" not in text
    [found] = shapely.get_parts(shapely.from_geojson(text))
    assert shapely.transform(found, lambda points: points.round(2)).is_valid
    assert found.hausdorff_distance(shape) < 0.02


def test_a_roi_set_keeps_subpixel_vertices_and_holes(tmp_path):
    rois = roifile.roiread(export(RESULT, tmp_path / "a.zip"))
    assert [roi.name for roi in rois] == ["1", "2", "3"]
    assert rois[0].composite
    assert rois[1].roitype == roifile.ROI_TYPE.POLYGON
    rings = [roi.coordinates(multi=True) for roi in rois]
    assert_same([shapely.Polygon(outer, holes) for outer, *holes in rings], 1e-5)


def test_svg_reads_back_and_its_title_stays_text():
    svg = ElementTree.fromstring(rendered(RESULT, "svg", title="<script>&\x01.png"))
    assert svg.get("viewBox") == "0 0 31 24"
    assert svg.findtext("{*}title") == "<script>&\ufffd.png"
    found = []
    for path in svg.iterfind(".//{*}path"):
        assert path.get("fill-rule") == "evenodd"
        outer, *holes = (
            np.reshape(re.findall(r"-?[\d.]+", ring), (-1, 2)).astype(float)
            for ring in path.get("d").split("Z")[:-1]
        )
        found.append(shapely.Polygon(outer, holes))
    assert_same(found, 1e-6)


def test_a_label_is_where_the_pixel_centre_is_inside(tmp_path):
    y, x = np.indices(SCENE.shape) + 0.5
    expected = sum(n * shapely.contains_xy(shape, x, y) for n, shape in enumerate(SHAPES, 1))
    assert_array_equal(tifffile.imread(export(RESULT, tmp_path / "a.tif")), expected)


def test_an_object_between_pixel_centres_still_has_a_label():
    assert label_image([shapely.box(2.1, 1.1, 2.4, 1.4)], (2, 3)).tolist() == [[0, 0, 0], [0, 0, 1]]


def test_contours_put_pixel_centres_at_whole_numbers():
    [pixel] = contours([shapely.box(5, 2, 6, 3)])  # row 2, column 5
    assert_allclose(pixel[:-1].mean(axis=0), (2, 5))
    table = pandas.read_csv(io.StringIO(rendered(RESULT, "napari")))
    rings = [ring[["axis-1", "axis-0"]].to_numpy() + 0.5 for _, ring in table.groupby("index")]
    assert_same([shapely.Polygon(rings[0], rings[1:2]), *map(shapely.Polygon, rings[2:])], 1e-7)


@pytest.mark.parametrize("kind", ENDINGS)
def test_a_result_with_no_objects_exports(kind):
    assert rendered(outlined(np.full((3, 4), np.nan), []), kind)


@pytest.mark.parametrize("kind", ENDINGS)
def test_each_export_is_known_as_ours(kind, tmp_path):
    assert is_own_output(export(RESULT, tmp_path / "a", kind))


def where(png, colour):
    picture = np.array(Image.open(io.BytesIO(png)).convert("RGB"))
    return np.argwhere(np.all(picture == ImageColor.getrgb(colour), axis=-1))[:, ::-1] + 0.5


def test_the_overlay_draws_outlines_and_pixels_in_the_same_place():
    record = np.zeros((24, 31))
    record[20, 5], record[22, 9] = 1, np.nan
    zoom = overlay.zoom_for(record.shape)
    png = overlay.overlay_png(record, [RING])
    drawn = shapely.multipoints(where(png, colours.COLOURS[0]) / zoom)
    assert drawn.hausdorff_distance(RING.boundary) < 2.5 / zoom
    assert_allclose(where(png, "white").mean(axis=0) / zoom, (5.5, 20.5))
    assert_allclose(where(png, colours.MISSING).mean(axis=0) / zoom, (9.5, 22.5))
    picture = np.array(Image.open(io.BytesIO(png)).convert("RGB"))[
        zoom // 2 :: zoom, zoom // 2 :: zoom
    ]
    tinted, (y, x) = np.ptp(picture, axis=-1) > 0, np.indices(record.shape) + 0.5
    clear = ~shapely.dwithin(RING.boundary, shapely.points(x, y), 0.1) & ~np.isnan(record)
    assert_array_equal(tinted[clear], shapely.contains_xy(RING, x, y)[clear])


def test_plot_draws_numbered_outlines_over_the_record(measurement):
    ax = sr.plot(measurement)
    pyplot.close(ax.figure)
    assert tuple(ax.images[0].get_extent()) == (0, 31, 24, 0)
    assert [text.get_text() for text in ax.texts] == ["1", "2"]
    ax = sr.plot(RESULT, Figure().subplots())
    outer, hole = ax.collections[0].get_paths()[0].to_polygons()
    assert shapely.Polygon(outer, [hole]).symmetric_difference(RING).area < 1e-9


def test_the_wrong_thing_or_name_is_refused(tmp_path):
    with pytest.raises(sr.InputError, match="result must come from"):
        sr.plot(SCENE)
    with pytest.raises(sr.InputError, match=r"must end in one of \.geojson"):
        export(RESULT, tmp_path / "a.pdf")
