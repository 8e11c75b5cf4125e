"""What every command that writes must do."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import subpixel_ref as sr
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Key
from tests.workflows.folders import ONE, TWO, contents, run, save, save_burst, stamps

MEASURE = "measure a.png stack.npy -o out --export labels"
RESTORE = "restore a.png -o out --sweeps 1"
SUPERRESOLVE = "superresolve frames -o out --method mean-field --cooling 0.1"


@pytest.fixture(autouse=True)
def with_inputs(in_empty_folder):
    save("a.png")
    save("stack.npy", [TWO, ONE])
    save_burst("frames")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *((MEASURE, name) for name in ("images.csv", "a.geojson", "a.labels.tif")),
        (MEASURE, "stack/i1.geojson"),
        (RESTORE, "a.json"),
        (SUPERRESOLVE, "shifts.csv"),
        ("demo -o out", "stages.png"),
        ("conform --export out", "na.json"),
        ("conform --junit out/r.xml -- ./no-such-adapter", "r.xml"),
    ],
)
def test_a_users_file_is_replaced_only_on_request(line, name, capsys, measured):
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    path.write_text("file,plane,mine\n")
    before = stamps()
    assert run(line) == 2
    [message] = capsys.readouterr().err.splitlines()
    assert str(path) in message and "--overwrite" in message
    assert (stamps(), measured) == (before, [])
    run(line.replace(" ", " --overwrite ", 1))
    assert path.read_bytes() != b"file,plane,mine\n"


def test_a_name_that_is_not_needed_is_no_obstacle():
    Path("out/a").mkdir(parents=True)
    for name in "out/stack.geojson", "out/a/z0.geojson":
        Path(name).write_text("mine")
    assert run(MEASURE) == 0
    assert contents()["stack.geojson"] == contents()["a/z0.geojson"] == b"mine"


@pytest.mark.parametrize(
    ("line", "name"),
    [(MEASURE, "objects.csv"), (MEASURE, "a.geojson"), (RESTORE, "a.json")],
)
def test_a_file_of_ours_that_was_edited_is_the_users(line, name):
    assert run(line) == 0
    with Path("out", name).open("a") as file:
        file.write("\n")
    before = contents()
    assert run(f"{line} --blur-sd 0") == 2
    assert contents() == before


def test_what_the_user_saved_from_python_is_the_users():
    result = sr.restore(TWO, sweeps=1)
    sr.save_result(result, "a.json")
    sr.export(result, "a.geojson")
    sr.export(result, "a.overlay.png")
    assert run("restore a.png -o .") == run("measure a.png -o .") == 2


@pytest.mark.parametrize("line", [MEASURE, RESTORE, SUPERRESOLVE, "demo -o out"])
def test_a_rerun_writes_nothing_but_replaces_a_file_that_has_gone(line, capsys):
    assert run(line) == 0
    before, whole, said = stamps(), contents(), capsys.readouterr().out
    assert run(line) == 0
    assert stamps() == before
    assert capsys.readouterr().out.splitlines()[:-1] == said.splitlines()[:-1]
    next(Path("out").glob("*.png")).unlink()
    assert run(line) == 0
    assert contents() == whole


@pytest.mark.parametrize(
    ("line", "name", "first", "second"),
    [
        (f"{RESTORE} --kernel side.csv", "a.json", "1,2,1\n", "1,6,1\n"),
        (
            f"{SUPERRESOLVE} --shifts side.csv",
            "image.tif",
            "dy,dx\n0,0\n0,0\n0,0\n",
            "dy,dx\n0,0\n0,1\n1,0\n",
        ),
    ],
)
def test_the_content_of_an_options_file_counts(line, name, first, second):
    results = set()
    for text in first, second:
        Path("side.csv").write_text(text)
        assert run(line) == 0
        results.add(contents()[name])
    assert len(results) == 2


@pytest.mark.parametrize("lines", [(MEASURE, RESTORE), (RESTORE, MEASURE)])
def test_measure_and_restore_share_a_folder(lines):
    assert run(lines[0]) == 0
    first = contents()
    assert run(lines[1]) == 0
    assert first.items() < contents().items()
    assert f"a_{lines[1].split()[0]}.geojson" in contents()


def test_restore_keeps_the_results_of_each_file_and_plane():
    save("y/a.png", ONE)
    for words in "a.png", "y/a.png", "stack.npy --plane 0", "stack.npy --plane 1", "y/a.png":
        assert run(f"restore {words} -o out --sweeps 1") == 0
    records = {path.stem: sr.load_result(path).record for path in Path("out").glob("*.json")}
    np.testing.assert_equal(records, {"a": TWO, "y_a_png": ONE, "stack": TWO, "stack_i1": ONE})


def test_one_burst_does_not_replace_another(capsys):
    save_burst("others", ONE)
    other = SUPERRESOLVE.replace("frames", "others")
    assert run(SUPERRESOLVE) == 0
    before = contents()
    assert run(other) == run(other.replace("others", "frames/f0.png others/f1.png")) == 2
    assert "another input" in capsys.readouterr().err
    assert contents() == before
    assert run(f"{other} --overwrite") == 0
    assert contents() != before


def test_a_burst_may_move_and_gain_a_frame():
    assert run(SUPERRESOLVE) == 0
    Path("frames").rename("moved")
    assert run(SUPERRESOLVE.replace("frames", "moved")) == 0
    save("moved/f0.png", TWO // 2)
    save("moved/f3.png")
    assert run(SUPERRESOLVE.replace("frames", "moved")) == 0
    assert b"f3.png" in contents()["shifts.csv"]


def test_no_output_replaces_an_input_under_any_name():
    os.link("a.png", "b.png")
    for path in ".", "new/..":
        with OutputFolder(path, overwrite=True) as folder:
            folder.protect(["b.png"])
            with pytest.raises(sr.InputError, match="would replace this input"):
                folder.save(Task(Key("test"), ["a.png"]), {"a.png": "other"})
    with pytest.raises(sr.InputError, match="must be a folder"):
        OutputFolder("a.png/results")
    np.testing.assert_array_equal(sr.read_plane("a.png").record, TWO)


def test_a_drive_that_numbers_every_file_0(monkeypatch):
    def stat(*arguments, **keywords):
        status = real_stat(*arguments, **keywords)
        return os.stat_result((status.st_mode, 0, *status[2:]))

    real_stat = os.stat
    monkeypatch.setattr(os, "stat", stat)
    assert run("measure a.png -o .") == run("measure a.png -o . --blur-sd 0") == 0
    save("a.overlay.png")
    assert run("measure a.png a.overlay.png -o . --overwrite") == 2


def test_a_record_that_cannot_be_used_gets_one_line(capsys):
    assert run(RESTORE) == 0
    before, path = contents(), Path("out/.subpixel-ref/record.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    assert run(RESTORE) == 2
    path.write_text("not a database")
    assert run(RESTORE) == 2
    later, damaged = capsys.readouterr().err.splitlines()
    assert "a later release" in later and "record is damaged" in damaged
    assert contents() == before
