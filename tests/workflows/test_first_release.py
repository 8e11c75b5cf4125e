"""Folders that version 0.1.0 wrote. The archive holds its outputs: never make it again.

measure inputs/dropped.png -o measure
measure inputs/{a.png,=b.png,stack.npy,empty.png} -o measure, with every --export
restore inputs/a.png -o restore
superresolve inputs/frames -o superresolve
demo -o demo
conform --json conform/r.json --junit conform/r.xml, and one file of conform --export kit
"""

import tarfile
from pathlib import Path

import numpy as np
import pandas
import pytest
from PIL import Image

import subpixel_ref as sr
from tests.workflows.folders import ONE, contents, images, objects, run, save

ARCHIVE = Path(__file__).with_name("version_0_1_0.tar.xz")


@pytest.fixture(autouse=True)
def unpacked(in_empty_folder):
    with tarfile.open(ARCHIVE) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            Path(member.name).parent.mkdir(parents=True, exist_ok=True)
            Path(member.name).write_bytes(archive.extractfile(member).read())


def test_its_rows_stay_and_are_marked():
    before, files = objects("measure"), contents("measure")
    save("new.png", ONE)
    assert run("measure new.png -o measure") == 0
    pandas.testing.assert_frame_equal(
        objects("measure")[before.columns][: len(before)], before, check_dtype=False
    )
    table = images("measure")
    assert table.file.tolist() == [
        "a.png",
        "'=b.png",
        "stack.npy",
        "stack.npy",
        "empty.png",
        "new.png",
    ]
    assert table.version.tolist() == ["0.1.0"] * 5 + [sr.__version__]
    assert table.error[4] == "inputs/empty.png: the file is empty"
    changed = {name for name in files if contents("measure")[name] != files[name]}
    assert changed == {"objects.csv", "images.csv"}


def test_its_results_are_redone_when_their_inputs_are_named(capsys):
    save("inputs/empty.png")
    assert run("measure inputs -o measure") == run("measure inputs -o fresh") == 0
    assert "replaced the results of version 0.1.0 for 5 images" in capsys.readouterr().out
    assert contents("measure").keys() == contents("fresh").keys()
    assert sorted(images("measure").values.tolist()) == sorted(images("fresh").values.tolist())


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("restore inputs/a.png -o restore --sweeps 1", "restore"),
        ("superresolve inputs/frames -o superresolve --scale 3", "superresolve"),
        ("demo -o demo", "demo"),
        ("conform --json conform/r.json --junit conform/r.xml -- ./no-such-adapter", "conform"),
    ],
)
def test_the_other_commands_files_are_ours(line, folder):
    before = contents(folder)
    run(line)
    assert contents(folder).keys() - {"annealing.gif"} == before.keys()
    assert contents(folder) != before


def test_so_are_the_exported_vectors():
    assert run("conform --export kit") == 0


@pytest.mark.parametrize("name", ["images.csv", "a.geojson", "a.overlay.png", "stack/i0.geojson"])
def test_a_users_file_among_them_is_not(name):
    Path("measure", name).write_text("mine")
    before = contents("measure")
    assert run("measure inputs/a.png inputs/stack.npy -o measure") == 2
    assert contents("measure") == before


def test_they_are_not_replaced_by_another_commands_or_inputs():
    before = contents(".")
    assert run("superresolve inputs/a.png inputs/dropped.png -o superresolve") == 2
    assert run("restore inputs/a.png -o measure --sweeps 1") == 0
    assert run("measure inputs/a.png -o restore") == 0
    save("other/a.png", ONE)
    assert run("restore other/a.png -o restore --sweeps 1") == 0
    assert before.items() < contents(".").items()


@pytest.mark.parametrize("lost", ["", "shifts.csv", "before-after.png"])
def test_nor_by_another_burst_with_the_same_names(lost):
    rng = np.random.default_rng(0)
    for path in Path("inputs/frames").iterdir():
        pixels = np.asarray(Image.open(path))
        retaken = (pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255)
        save(f"other/{path.name}", retaken.astype(np.uint8))
    if lost:
        Path("superresolve", lost).unlink()
    before = contents("superresolve")
    assert run("superresolve other -o superresolve") == 2
    assert contents("superresolve") == before
    assert run("superresolve other -o superresolve --overwrite") == 0
