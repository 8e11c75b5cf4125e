"""Several runs of `measure` on one folder."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import subpixel_ref as sr
from subpixel_ref import measure_files
from subpixel_ref.workflows import batch_image, output_folder
from subpixel_ref.workflows.record import Record
from subpixel_ref.workflows.tables import TABLES
from tests.workflows.folders import (
    ONE,
    TWO,
    contents,
    counts_in_files,
    images,
    objects,
    run,
    save,
    started,
)

LEFT = np.indices(TWO.shape)[1] < 15  # holds one of the two objects


def test_tables_add_up():
    for name, pixels in {"x/a.png": TWO, "b.png": ONE, "y/a.png": ONE}.items():
        save(name, pixels)
        measure_files(name, "out")
    measure_files("x/a.png", "out", blur_sd=0)
    assert objects().file.tolist() == ["x/a.png", "x/a.png", "b.png", "y/a.png"]
    assert images().outputs.tolist() == ["a", "b", "y_a_png"]
    assert counts_in_files("y_a_png") == {1}


def test_one_name_in_two_working_folders_is_two_inputs(monkeypatch, tmp_path):
    for folder in "x", "y":
        save(f"{tmp_path}/{folder}/a.png")
        monkeypatch.chdir(tmp_path / folder)
        measure_files("a.png", "../out")
    assert images("../out").file.nunique() == 2


def test_planes_add_up_and_go_when_the_stack_loses_them():
    save("s.npy", [TWO, ONE, ONE])
    for plane in 2, 0:
        measure_files("s.npy", "out", plane=plane)
    assert images().plane.tolist() == ["i=0", "i=2"]
    measure_files("s.npy", "out", plane=1, axes="ZYX")
    assert images().plane.tolist() == ["z=1"]
    save("s.npy", ONE)
    measure_files("s.npy", "out", exports=["geojson"])
    assert contents().keys() == {"s.geojson", *TABLES.names}


def test_columns_that_differ_between_runs_are_joined(monkeypatch):
    def measured(*arguments):
        report, files = real(*arguments)
        table = {"remark": ['=x,"y"\r\n'], **report.table}
        del table["area"]
        return replace(report, table=table, model={**report.model, "extra": -1.5}), files

    save("a.png")
    save("b.png", ONE)
    measure_files("a.png", "out")
    before, real = objects(), batch_image._measured
    monkeypatch.setattr(batch_image, "_measured", measured)
    measure_files("b.png", "out")
    assert objects().remark.fillna("").tolist() == ["", "", '\'=x,"y"\r\n']
    np.testing.assert_array_equal(objects().area, [*before.area, np.nan])
    assert images().extra.tolist() == ["", "-1.5"]


def test_a_rerun_measures_nothing_and_reports_the_same(measured):
    save("in/a.png")
    save("in/s.npy", [TWO, ONE])
    first = measure_files("in", "out", mask=LEFT)
    os.utime("in/a.png", (0, 0))
    measured.clear()
    second = measure_files(Path("in").absolute(), "out", mask=LEFT.copy())
    assert (measured, [report.kept for report in second]) == ([], [True] * 3)
    np.testing.assert_equal(*([(r.summary, r.table) for r in runs] for runs in (first, second)))


@pytest.mark.parametrize("changed", ["a.png", "mask.png", "option"])
def test_a_change_leaves_no_stale_file(changed):
    save("a.png")
    save("mask.png", np.ones_like(LEFT))
    measure_files("a.png", "out", exports=["geojson", "labels"], mask="mask.png")
    if changed != "option":
        save(changed, ONE if changed == "a.png" else LEFT)
    measure_files("a.png", "out", mask=LEFT if changed == "option" else "mask.png")
    assert counts_in_files("a") == {1}
    assert "a.labels.tif" not in contents()


def test_exports_add_up_while_nothing_changes_and_an_edited_one_is_never_removed():
    save("a.png")
    for kind in "labels", "svg", "geojson":
        measure_files("a.png", "out", exports=[kind])
    assert {"a.labels.tif", "a.svg", "a.geojson"} < contents().keys()
    Path("out/a.svg").write_text("mine")
    measure_files("a.png", "out", mask=LEFT, overwrite=True)
    assert contents()["a.svg"] == b"mine"


def test_each_image_may_have_a_mask_of_its_own(measured):
    for name in "abc":
        save(f"in/{name}.png")
    for name in "ab":
        save(f"masks/{name}.tif", np.ones_like(TWO))
    measure_files("in", "out", mask="masks")
    save("masks/b.tif", LEFT)
    a, b, c = measure_files("in", "out", mask="masks")
    assert (a.kept, b.kept, counts_in_files("b")) == (True, False, {1})
    assert "one file named c.*" in c.error


def test_another_versions_rows_stay_until_their_input_is_named(monkeypatch):
    save("a.png")
    save("b.png", ONE)
    with monkeypatch.context() as patch:
        patch.setattr(sr, "__version__", "0.1.9")
        measure_files(".", "out")
    [report] = measure_files("b.png", "out")
    assert (report.kept, report.replaced_version) == (False, "0.1.9")
    assert objects().version.tolist() == ["0.1.9", "0.1.9", sr.__version__]


def test_a_failure_loses_no_result_unless_the_input_has_changed():
    for name in "abc":
        save(f"{name}.png")
    measure_files(".", "out")
    before = contents()
    assert run("measure a.png -o out --plane 7") == 2
    assert contents() == before
    Path("a.png").unlink()
    Path("b.png").write_text("damaged")
    measure_files(["a.png", "b.png", "c.png"], "out")
    assert objects().file.unique().tolist() == ["a.png", "c.png"]
    assert [bool(error) for error in images().error] == [True, True, False]
    assert "b.geojson" not in contents()


def test_a_mistyped_name_leaves_no_trace_after_the_next_run():
    save("a.png")
    save("b.png")
    measure_files(["b.pgn", "a.png"], "out")
    assert images().file.tolist() == ["b.pgn", "a.png"]
    measure_files("b.png", "out")
    assert images().outputs.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("moved", "inputs", "output"),
    [("p/in", "new", "p/out"), ("p/out", "p/in", "new"), ("p", "new/in", "new/out")],
)
def test_folders_may_move(moved, inputs, output):
    save("p/in/a.png")
    measure_files("p/in", "p/out")
    Path(moved).rename("new")
    assert measure_files(inputs, output)[0].kept
    save(f"{inputs}/a.png", ONE)
    measure_files(inputs, output)
    assert objects(output).file.tolist() == ["a.png"]


def test_a_copied_project_has_the_same_inputs_but_a_new_neighbour_is_another():
    save("p/a.png")
    measure_files("p/a.png", "p/out")
    shutil.copytree("p", "copy")
    save("copy/a.png", ONE)
    measure_files("copy/a.png", "copy/out")
    save("q/a.png", ONE)
    Path("p/out").rename("q/out")
    measure_files("q/a.png", "q/out")
    assert (len(images("copy/out")), len(images("q/out"))) == (1, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode():
    save(name := os.fsdecode(b"caf\xe9.png"))
    measure_files(name, "out")
    assert measure_files(name, "out")[0].kept


def test_a_run_that_starts_and_ends_within_another_loses_nothing():
    def meanwhile(share):
        if not Path("out").exists():
            measure_files("y/a.png", "out")

    save("x/a.png")
    save("y/a.png", ONE)
    measure_files("x/a.png", "out", progress=meanwhile)
    assert objects().file.tolist() == ["y/a.png", "x/a.png", "x/a.png"]
    assert (counts_in_files("a"), counts_in_files("x_a_png")) == ({1}, {2})


def test_nor_is_its_copy_of_an_input_taken_for_that_input():
    def meanwhile(share):
        if not Path("out").exists():
            measure_files("y/b.png", "out")

    for name in "x/a.png", "x/b.png", "y/b.png":
        save(name)
    measure_files("x", "out", progress=meanwhile)
    assert images().file.tolist() == ["y/b.png", "a.png", "x/b.png"]


def test_two_commands_at_once_lose_nothing():
    for n in range(12):
        save(f"{'xy'[n % 2]}/{n // 2}.png")
    program = [sys.executable, "-m", "subpixel_ref", "measure", "-o", "out"]
    for process in [started([*program, folder]) for folder in "xy"]:
        assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert images().file.nunique() == len(list(Path("out").glob("*.geojson"))) == 12


def test_the_work_for_each_image_does_not_grow_with_the_folder(monkeypatch):
    def counted(function):
        def call(*arguments):
            value = function(*arguments)
            steps.append(1 + (len(value) if isinstance(value, list) else 0))
            return value

        return call

    steps, totals = [], []
    monkeypatch.setattr(Record, "_run", counted(Record._run))
    monkeypatch.setattr(output_folder, "file_digest", counted(output_folder.file_digest))
    for count in 10, 40:
        for n in range(count):
            save(f"{count}/{n}/x/a.png", np.full((8, 8), n, np.uint8))
        steps.clear()
        measure_files(sorted(Path(str(count)).glob("*/x")), f"out{count}", exports=["geojson"])
        totals.append(sum(steps) / count)
    assert totals[1] <= totals[0] * 1.1
