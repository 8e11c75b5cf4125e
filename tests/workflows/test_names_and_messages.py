"""Outputs keep out of each other's way, and a command says what became of them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import subpixel_ref as sr
from subpixel_ref.files.read.folders import OWN_OUTPUT
from tests.workflows.folders import ONE, TWO, contents, images, run, save


@pytest.mark.parametrize("stem", ["objects.csv", "Images.CSV", "c.geojson", "c.overlay.png"])
def test_a_stacks_folder_takes_no_files_name(stem):
    save(f"{stem}.npy", np.stack([ONE, TWO]))
    save("c.png")
    assert run(f"measure {stem}.npy -o out") == run(f"measure c.png {stem}.npy -o out") == 0
    assert f"{stem}_npy/i0.geojson" in contents()
    assert len(images()) == 3


def test_removed_exports_are_named(capsys):
    save("a.png")
    assert run("measure a.png -o out --export svg") == 0
    assert run("measure a.png -o out --export rois") == 0
    assert "removed" not in capsys.readouterr().out
    save("a.png", ONE)
    assert run("measure a.png -o out --export rois") == 0
    assert f"removed {Path('out/a.svg')}:" in capsys.readouterr().out


def test_every_export_is_skipped_as_ours():
    save("in/a.png")
    assert run("measure in -o in --export svg --export rois --export labels --export napari") == 0
    Path("in/mine.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    skipped = sr.measure_files("in", "out").skipped
    assert [path.name for path in skipped if skipped[path] != OWN_OUTPUT] == ["mine.svg"]


def test_a_refusal_names_the_command_that_wrote_the_file(capsys):
    save("a.png")
    assert run("measure a.png -o out") == 0
    assert run("conform --json out/objects.csv -- ./no-such-adapter") == 2
    assert "this is an output of measure" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="a closed pipe gives another error there")
def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "subpixel_ref", "conform", "--list"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
