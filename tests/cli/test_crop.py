"""`--crop` on every command that reads images, and `--frames`."""

import csv
import json

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from scipy import ndimage

from subpixel_ref.cli.main import main
from tests.fusion.scoring import filmed, small

CENTRE = (43.5, 30.5)


def run(*words):
    return main([str(word) for word in words])


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def only_centroid(path):
    features = json.loads(path.read_text())["features"]
    (feature,) = (each for each in features if each["geometry"]["type"] == "Polygon")
    return shapely.geometry.shape(feature["geometry"]).centroid.coords[0]


@pytest.fixture
def discs(tmp_path):
    y, x = np.indices((50, 60)) + 0.5
    inside = (np.hypot(x - CENTRE[0], y - CENTRE[1]) < 7) | (np.hypot(x - 12, y - 12) < 6)
    record = np.random.default_rng(0).normal(
        40 + 150 * ndimage.gaussian_filter(1.0 * inside, 0.8), 2
    )
    Image.fromarray(record.round().astype(np.uint8)).save(tmp_path / "discs.png")
    tifffile.imwrite(tmp_path / "labels.tif", 5 * ndimage.label(inside)[0].astype(np.uint16))
    return tmp_path / "discs.png"


def test_measure_keeps_the_whole_images_coordinates(discs, tmp_path):
    out, exports = tmp_path / "out", ("--export", "labels", "--export", "svg")
    given = ("--labels", tmp_path / "labels.tif", "--pixel-size", "2x0.5")
    assert run("measure", discs, "-o", out, "--crop", "30,16,28,30", *exports, *given) == 0
    assert only_centroid(out / "discs.geojson") == pytest.approx(CENTRE, abs=0.1)
    (row,), (branch,) = rows_of(out / "objects.csv"), rows_of(out / "branches.csv")
    assert row["number"] == "10"
    assert (float(row["centroid_x"]) / 0.5, float(row["centroid_y"]) / 2) == pytest.approx(
        CENTRE, abs=0.1
    )
    assert float(branch["start_y"]) + float(branch["end_y"]) == pytest.approx(4 * CENTRE[1], abs=2)
    labels = tifffile.imread(out / "discs.labels.tif")
    assert labels.shape == (50, 60) and labels[30, 43] == 10 and not labels[:, :30].any()
    assert 'viewBox="30 16 28 30"' in (out / "discs.svg").read_text()

    assert run("measure", discs, "-o", out, "--crop", "0,0,25,25", *exports, *given) == 0
    assert only_centroid(out / "discs.geojson") == pytest.approx((12, 12), abs=0.1)


def test_restore_keeps_them_in_its_outlines(discs, tmp_path):
    assert run("restore", discs, "-o", tmp_path / "out", "--crop", "30,16,28,30") == 0
    assert only_centroid(tmp_path / "out/discs.geojson") == pytest.approx(CENTRE, abs=0.2)


def test_superresolve_takes_some_frames_and_a_rectangle(tmp_path):
    burst, out = filmed("affine", 6), tmp_path / "out"
    stack = np.concatenate([np.zeros((2, 40, 36)), burst.frames[::-1], np.zeros((1, 40, 36))])
    tifffile.imwrite(tmp_path / "burst.tif", stack.astype(np.uint8))
    chosen = ("--frames", "2:8", "--reference", 5, "--crop", "6,10,28,30", "--motion", "affine")
    assert run("superresolve", tmp_path / "burst.tif", "-o", out, *chosen) == 0
    error = tifffile.imread(out / "image.tif") - burst.truth[20:, 12:68]
    assert np.sqrt(np.mean(error[4:-4, 4:-4] ** 2)) < 6
    rows = rows_of(out / "shifts.csv")
    assert [row["plane"][-1] for row in rows] == list("234567")
    for row, shift in zip(rows, burst.shifts[::-1], strict=True):
        matrix = np.array([[float(row[f"h{r}{c}"]) for c in "123"] for r in "12"])
        assert matrix @ [18, 20, 1] - [18, 20] == pytest.approx(shift[::-1], abs=0.03)


def test_transparent_pixels_of_a_frame_are_left_out(tmp_path):
    burst = small(frames=4, shape=(16, 18))
    for i, frame in enumerate(burst.frames):
        pixels = np.dstack([frame, np.full_like(frame, 255)]).astype(np.uint8)
        pixels[4:12, 4:12] *= i == 0
        Image.fromarray(pixels).save(tmp_path / f"{i}.png")
    assert run("superresolve", tmp_path, "-o", tmp_path / "out") == 0
    error = (tifffile.imread(tmp_path / "out/image.tif") - burst.truth)[10:22, 10:22]
    assert abs(error.mean()) < 2


@pytest.mark.parametrize(
    ("command", "option", "value", "message"),
    [
        ("measure", "--crop", "1,2,3", "must be X,Y,WIDTH,HEIGHT"),
        ("restore", "--crop", "0,0,0,9", "must be X,Y,WIDTH,HEIGHT"),
        ("measure", "--crop", "40,0,21,9", "60 wide and 50 high"),
        ("superresolve", "--crop", "0,45,9,9", "60 wide and 50 high"),
        ("superresolve", "--frames", "3:3", "must be A:B"),
        ("superresolve", "--frames", "1:", "chooses none of the 1 frames"),
        ("superresolve", "--reference", "1", "reference must be a whole number from 0 to 0"),
    ],
)
def test_a_bad_choice_gets_one_line(discs, tmp_path, capsys, command, option, value, message):
    assert run(command, discs, "-o", tmp_path / "out", option, value) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
