"""Centrelines, channels and totals in the files that `measure` writes."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
import roifile
import shapely
import tifffile
from PIL import Image
from pytest import approx

import subpixel_ref as sr
from subpixel_ref.cli.main import main
from subpixel_ref.files.export import colours
from subpixel_ref.workflows import summary_picture
from tests.measurement.records import cover, disc, noisy

FORK = shapely.MultiLineString([[(6, 30), (30, 30), (54, 18)], [(30, 30), (50, 46)]]).buffer(2)
SCENE = noisy(30 + 150 * cover([FORK, disc(12, 12, 5)], (54, 62)), 1).astype(np.float32)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_centrelines_are_in_every_export_and_have_a_table():
    tifffile.imwrite("a.tif", SCENE)
    assert (
        main(
            [
                "measure",
                "a.tif",
                "-o",
                "out",
                "--export",
                "rois",
                "--export",
                "svg",
                "--pixel-size",
                "2",
            ]
        )
        == 0
    )
    objects, branches, images = (
        pandas.read_csv(f"out/{name}.csv") for name in ("objects", "branches", "images")
    )
    assert branches[["number", "branch"]].to_numpy().tolist() == [[1, 1], [2, 1], [2, 2], [2, 3]]
    assert branches.groupby("number").length.sum().tolist() == approx(objects.length.tolist())
    assert images.total_length[0] == approx(objects.length.sum())
    assert images.area_fraction[0] == approx(objects.area.sum() / 4 / SCENE.size)

    in_pixels = (branches.length[1:] / 2).tolist()
    *outlines, feature = json.loads(Path("out/a.geojson").read_text())["features"]
    assert (len(outlines), feature["properties"]["centreline_of"]) == (2, 2)
    assert shapely.length(shapely.geometry.shape(feature).geoms) == approx(in_pixels)
    rois = roifile.roiread("out/a.rois.zip")[2:]
    assert [roi.name for roi in rois] == [f"2-centreline-{n}" for n in (1, 2, 3)]
    assert {roi.roitype for roi in rois} == {roifile.ROI_TYPE.POLYLINE}
    assert [shapely.LineString(r.coordinates()).length for r in rois] == approx(in_pixels, rel=1e-5)
    drawn = [
        each.get("points") for each in ElementTree.parse("out/a.svg").iterfind(".//{*}polyline")
    ]
    lines = [np.array([pair.split(",") for pair in each.split()], float) for each in drawn]
    assert [shapely.LineString(each).length for each in lines] == approx(in_pixels, rel=1e-5)


@pytest.mark.parametrize(
    "axes, names", [("CYX", ["c0", "c1", "c2"]), ("YXS", ["red", "green", "blue"])]
)
def test_every_channel_gets_its_intensities(axes, names):
    stack = np.array([0 * SCENE + 7, SCENE, 0 * SCENE + 90], np.uint8)
    data = stack if axes == "CYX" else np.moveaxis(stack, 0, -1)
    tifffile.imwrite("a.tif", data, imagej=True, metadata={"axes": axes})
    assert main(["measure", "a.tif", "-o", "out", "--channel", "1"]) == 0
    table = pandas.read_csv("out/objects.csv")
    first, own, last = (table[f"mean_intensity_{name}"].tolist() for name in names)
    assert (first, own, last) == (approx([7, 7]), table.mean_intensity.tolist(), approx([90, 90]))


def test_each_phase_has_its_totals():
    shape = (48, 64)
    record = 120 + 100 * cover([disc(18, 22, 10)], shape) - 90 * cover([disc(46, 26, 8)], shape)
    tifffile.imwrite("a.tif", noisy(record, 1))
    assert main(["measure", "a.tif", "-o", "out", "--phases", "3"]) == 0
    (row,) = pandas.read_csv("out/images.csv").to_dict("records")
    shares = [row[f"phase_{n}_area_fraction"] * record.size for n in range(3)]
    assert shares == approx([64 * np.pi, record.size - 164 * np.pi, 100 * np.pi], rel=0.01)


def test_the_summary_shows_the_whole_folder_and_keeps_units_apart(monkeypatch):
    drawn, draw = [], summary_picture.distributions_png
    monkeypatch.setattr(summary_picture, "distributions_png", lambda s: drawn.append(s) or draw(s))
    tifffile.imwrite("a.tif", SCENE)
    tifffile.imwrite("b.tif", SCENE[:22, :24])
    sr.measure_files("a.tif", "out")
    for _ in range(2):
        sr.measure_files("b.tif", "out", pixel_size=3, unit=r"$\wrong$")
    (pixels, other), _ = drawn[-1].values(), Image.open("out/summary.png").verify()
    assert len(drawn) == 2
    assert (len(pixels.diameters), len(other.widths)) == (2, 0)
    assert (*pixels.widths, *other.diameters) == approx([4, 4, 4, 30], rel=0.02)


def test_a_stack_prints_a_repeated_note_once(capsys):
    tifffile.imwrite("s.tif", noisy(np.zeros((5, 20, 20))), metadata={"axes": "ZYX"})
    assert main(["measure", "s.tif", "-o", "out"]) == 0
    assert capsys.readouterr().out.count("No objects were found") == 1


def test_neighbours_differ_in_colour_and_doubtful_objects_are_marked():
    cells = [shapely.box(x, y, x + 9, y + 9) for y in range(0, 54, 9) for x in range(0, 54, 9)]
    own, other = shapely.STRtree(cells).query(cells, "touches")
    assert (colours.colours_of(cells)[own] != colours.colours_of(cells)[other]).all()

    record = noisy(
        cover([disc(14, 15, 8)], (30, 60)) + 0.2 * cover([disc(44, 15, 2)], (30, 60)), 0.08
    )
    result = sr.measure(
        record, labels=1 * (cover([disc(14, 15, 8), disc(44, 15, 2)], (30, 60)) > 0.5)
    )
    assert colours.names_of(result) == ["1", "2?"]
    assert (colours.colours_of(result) == colours.DOUBTFUL).tolist() == [False, True]
