import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pytest
from PIL import Image

from subpixel_ref.cli.main import main
from tests.files.samples import SCENE


@pytest.fixture(autouse=True)
def with_one_image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(SCENE).save("a.png")


def test_measure_writes_a_table_outlines_and_an_overlay(capsys):
    assert main(["measure", "a.png", "-o", "out"]) == 0
    written = {path.name for path in Path("out").glob("[!.]*")}
    assert written == {"objects.csv", "branches.csv", "images.csv", "summary.png"} | {
        "a.geojson",
        "a.overlay.png",
    }
    table = pandas.read_csv("out/objects.csv")
    assert {"file", "area", "area_sd", "perimeter", "unit"} < set(table)
    assert table.area.tolist() == pytest.approx([50.27, 28.27], 0.06)
    summary = capsys.readouterr().out
    assert "a.png: 2 bright objects" in summary
    assert "noise sd" in summary


def test_options_reach_the_measurement():
    Image.fromarray(np.indices(SCENE.shape)[1] < 15).save("left.png")
    options = "--pixel-size 2x0.25 --unit mm --mask left.png --blur-sd 0 --export rois"
    assert main(["measure", ".", "-o", "out", *options.split()]) == 0
    [row] = pandas.read_csv("out/objects.csv").itertuples()
    assert (row.centroid_x, row.centroid_y) == pytest.approx((8.3 * 0.25, 7.6 * 2), 0.01)
    assert row.unit == "mm"
    assert Path("out/a.rois.zip").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.png", "missing.png: there is no such file"),
        ("a.png --unit mm", "unit needs pixel_size"),
        ("a.png --jobs 0", "--jobs must be"),
        ("a.png --plane 1", "a.png: there is no plane 1"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(arguments, cause, capsys):
    assert main(["measure", *arguments.split(), "-o", "out"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("out").exists()


def test_several_jobs_give_the_same_table_and_report_the_bad_file():
    Image.fromarray(SCENE.T).save("=b.png")
    Path("c.tif").write_bytes(b"II*\0\x08\0\0\0")
    assert main(["measure", ".", "-o", "one"]) == 2
    command = [sys.executable, "-m", "subpixel_ref", "measure", ".", "-o", "two", "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert "c.tif: the TIFF file is damaged" in line
    one, two = (pandas.read_csv(f"{folder}/objects.csv") for folder in ("one", "two"))
    pandas.testing.assert_frame_equal(one, two)
    assert two.file.unique().tolist() == ["'=b.png", "a.png"]
