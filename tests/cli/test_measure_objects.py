"""The options of `measure` that say which objects there are."""

from pathlib import Path

import numpy as np
import pandas
import pytest
import tifffile

from subpixel_ref.cli.main import main
from tests.measurement.records import cover, disc, label_image, noisy

SHAPE = (50, 70)
SHAPES = [disc(14, 14, 7.3), disc(28, 15, 7.3), disc(52, 30, 12) - disc(52, 30, 6), disc(15, 40, 2)]


@pytest.fixture(autouse=True)
def with_one_image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    tifffile.imwrite("images/a.tif", noisy(20 + 150 * cover(SHAPES, SHAPE), 2))


def measured(options):
    assert main(["measure", "images", "-o", "out", *options.split()]) == 0
    return pandas.read_csv("out/objects.csv")


def save_labels(path, numbers):
    Path(path).parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, label_image(SHAPES[2:], numbers, SHAPE).astype(np.uint16))


def test_each_option_reaches_the_measurement():
    assert measured("").holes.tolist() == [0, 0, 1, 0]
    assert len(measured("--no-split")) == 3
    assert measured("--fill-holes --min-area 20").holes.tolist() == [0, 0, 0]
    assert measured("--phases 2").area.sum() == pytest.approx(50 * 70)


@pytest.mark.parametrize(
    "path, option",
    [
        ("mine.tif", "mine.tif"),
        ("labels/a.tif", "labels"),
        ("labels/a_cp_masks.tif", "labels"),
        ("images/a.labels.tif", "images"),
    ],
)
def test_labels_come_from_a_file_or_a_folder_and_count_as_input(path, option):
    for numbers in [4, 9], [5, 6]:
        save_labels(path, numbers)
        assert measured(f"--labels {option}").number.tolist() == numbers


def test_an_image_is_never_its_own_mask(capsys):
    assert main(["measure", "images/a.tif", "--mask", "images", "-o", "out"]) == 2
    assert "as its mask, but holds 0" in capsys.readouterr().err


@pytest.mark.parametrize("line", ["labels.tif", "images --mask labels.tif"])
def test_a_label_image_in_another_role_names_the_option(line, capsys):
    save_labels("labels.tif", [1, 2])
    assert main(["measure", *line.split(), "-o", "out"]) == 2
    assert "--labels" in capsys.readouterr().err
