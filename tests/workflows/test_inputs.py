"""Every input is read, or named as skipped or failed."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import subpixel_ref as sr
from tests.workflows.folders import TWO, contents, images, run, save, save_burst

QUICKLY = "--method mean-field --cooling 0.1"
CLUTTER = {
    "notes.txt": "exposure 10 ms\n",
    "dose.txt": "dose\n10\n",
    "empty.csv": "",
    "samples.csv": "name,dose\nleft,1\nright,2\n",
    "Results.csv": " ,Area,Mean,Max\n1,425,195,248\n2,181,180,232\n3,656,205,248\n",
    "scan.xyz": "\0\1\2",
    "README": "BMP files are elsewhere",
    ".hidden.png": "",
}


@pytest.mark.parametrize("command", ["measure", f"superresolve {QUICKLY}"])
def test_what_is_no_image_is_named_as_skipped(command, capsys):
    save_burst("in")
    save("in/deeper/a.png")
    for name, text in CLUTTER.items():
        Path("in", name).write_text(text)
    assert run(f"{command} in -o out") == 0
    lines = capsys.readouterr().out.splitlines()
    skipped = "".join(line for line in lines if line.startswith("skipped"))
    assert all(name in skipped for name in [*CLUTTER, "deeper"])
    assert "f0.png" not in skipped


@pytest.mark.parametrize(
    ("name", "text"), [("b.png", "damaged"), ("b.csv", "1,5,3\n4,1,6\n7,8,2\n9,1\n")]
)
def test_a_damaged_image_in_a_folder_is_a_failure(name, text, capsys):
    save("in/a.png")
    Path("in", name).write_text(text)
    assert run("measure in -o out") == 2
    assert name in capsys.readouterr().err


@pytest.mark.parametrize("command", ["measure", f"superresolve {QUICKLY}"])
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("f2.csv", lambda text: ("#VALUE!" + text[text.index(",") :]).encode()),
        ("f2.csv", lambda text: text.encode("utf-16-le")),
        ("f2.csv", lambda text: f"32 32\n{text}".replace(",", " ").encode()),
        ("f2.csv", lambda text: f"A title\n{text[:-9]}".encode()),
        ("f2.dat", str.encode),
    ],
)
def test_so_is_a_flawed_grid(command, name, spoil, capsys):
    Path("in").mkdir()
    for n in range(2):
        np.savetxt(f"in/f{n}.csv", TWO, "%d", ",")
    Path("in", name).write_bytes(spoil(Path("in/f0.csv").read_text()))
    assert run(f"{command} in -o out") == 2
    assert name in capsys.readouterr().err


@pytest.mark.parametrize("others", [[], ["in/a.png"]])
def test_so_is_a_measured_file_that_is_no_image_any_more(others):
    Path("in").mkdir()
    for name in others:
        save(name)
    np.savetxt("in/b.txt", TWO)
    assert run("measure in -o out") == 0
    Path("in/b.txt").write_text("see the other disk")
    assert run("measure in -o out") == run("measure in -o out") == 2
    assert images().error.iloc[-1] and "b.geojson" not in contents()
    assert b"b.txt" not in contents()["objects.csv"]


def test_an_image_in_a_folder_is_known_by_its_content_too():
    save("in/a.png")
    shutil.copy("in/a.png", "in/b.001")
    np.savetxt("in/c.txt", TWO, header="a title", comments="")
    Path("in/notes.txt").write_text("exposure 10 ms")
    reports = sr.measure_files("in", "out")
    assert images().file.tolist() == ["a.png", "b.001", "c.txt"]
    assert [*reports.skipped] == [Path("in/notes.txt")]


@pytest.mark.parametrize("output", ["out", "s"])
def test_a_named_file_is_read_even_if_we_wrote_it(output):
    save_burst("in")
    assert run(f"superresolve in -o s {QUICKLY}") == 0
    assert run(f"measure s/image.tif in/f0.png -o {output}") == 0
    assert images(output).file.tolist() == ["image.tif", "f0.png"]
    assert len(sr.read_frames(["s/image.tif", "s/image.png"]).names) == 2


def test_a_named_file_that_is_no_image_is_a_failure():
    save("a.png")
    Path("notes.txt").write_text("exposure 10 ms")
    assert run("measure a.png notes.txt -o out") == 2


def test_patterns_that_the_shell_left_are_expanded(capsys):
    for n in 1, 2, 10:
        save(f"[x]/frame{n}.png", np.roll(TWO, n % 3, axis=0))
    assert run("measure [x]/frame*.png -o out") == 0
    assert images().file.tolist() == ["frame1.png", "frame2.png", "frame10.png"]
    assert run(f"superresolve [x]/frame?.png -o out {QUICKLY}") == 0
    assert contents()["shifts.csv"].count(b".png") == 2
    assert run("restore [x]/*10.png -o out --sweeps 1") == 0
    assert run("restore [x]/*.png -o out") == run("measure none*.png -o out") == 2
    several, none = capsys.readouterr().err.splitlines()
    assert "matches 3 files" in several and "none*.png" in none
