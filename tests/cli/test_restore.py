import argparse
import inspect
import json
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
import shapely
from PIL import Image

import subpixel_ref as sr
from subpixel_ref.cli.main import COMMANDS, main
from subpixel_ref.files.own_outputs import is_own_output
from subpixel_ref.reference.examples import Example, Stroke

OPTIONS = {"foreground": 40, "background": 200, "noise_sd": 3, "kernel": [[1]]}
DISC = Example((20, 28), [Stroke([(16.3, 9.4)], 5)], OPTIONS).record().round().astype(np.uint8)


@pytest.mark.parametrize("ending", [".png", ".tif", ".jpg"])
def test_restore_writes_a_result_its_outline_and_a_picture(tmp_path, ending, capsys):
    Image.fromarray(DISC).save(
        tmp_path / f"disc{ending}", **{"quality": 95} if "j" in ending else {}
    )
    assert main(["restore", str(tmp_path / f"disc{ending}"), "-o", str(tmp_path / "out")]) == 0
    assert "(estimated)" in capsys.readouterr().out
    result = sr.load_result(tmp_path / "out/disc.json")
    assert result.image == sr.restore(result.record).image
    [outline] = shapely.from_geojson((tmp_path / "out/disc.geojson").read_text()).geoms
    assert outline.area == pytest.approx(25 * np.pi, rel=0.02)
    assert outline.centroid.coords[0] == pytest.approx((16.3, 9.4), abs=0.05)
    assert Image.open(tmp_path / "out/disc.overlay.png").width >= 1024


def test_options_reach_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("disc.npy", DISC[4:9, 9:15])
    np.savetxt("kernel.csv", [[1, 2, 1]], delimiter=",")
    line = "restore disc.npy -o . --kernel kernel.csv --beta 7 --sweeps 2 --seed 5 --engine plain"
    assert main([*line.split(), "--foreground", "40", "--start-temperature", "9"]) == 0
    saved = json.loads((tmp_path / "disc.json").read_text())
    assert (saved["model"]["kernel"], saved["model"]["beta"]) == ([[0.25, 0.5, 0.25]], 7)
    assert (saved["schedule"], saved["seed"]) == ({"sweeps": 2, "start": 9, "end": 0.1}, "5")
    assert set(saved["estimated"]) == {"background", "noise_sd"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.png", "missing.png"),
        ("empty.png", "empty.png"),
        ("flat.png", "flat.png: record is 9 everywhere"),
        ("disc.png --noise-sd -1", "noise_sd"),
        ("disc.png --foreground 3 --background 3", "must differ"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, line, message):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(DISC).save("disc.png")
    Image.new("L", (4, 4), 9).save("flat.png")
    (tmp_path / "empty.png").touch()
    assert main(["restore", *line.split(), "-o", "out"]) == 2
    [error] = capsys.readouterr().err.splitlines()
    assert message in error
    assert not (tmp_path / "out").exists()


def test_no_output_replaces_the_input(tmp_path, capsys):
    Image.fromarray(DISC).save(tmp_path / "disc.overlay.png")
    (tmp_path / "disc.png").symlink_to("disc.overlay.png")
    assert main(["restore", str(tmp_path / "disc.png"), "-o", str(tmp_path)]) == 2
    assert "would replace" in capsys.readouterr().err
    assert np.array_equal(Image.open(tmp_path / "disc.png"), DISC)


def test_demo_draws_the_stages(tmp_path):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    assert Image.open(tmp_path / "stages.png").size == (1000, 740)
    with Image.open(tmp_path / "annealing.gif") as animation:
        assert animation.n_frames == 3 * 50 + 4  # each sweep, and each stage's end
    assert is_own_output(tmp_path / "annealing.gif")
    assert len(sr.load_result(tmp_path / "example_3.json").image.boundaries()) == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_every_commands_help_has_an_example(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"subpixel-ref {command}" in capsys.readouterr().out.split("example:")[1]


def test_help_does_not_import_numpy():
    line = [sys.executable, "-X", "importtime", "-m", "subpixel_ref", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "restore" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("command", "function"), [("restore", sr.restore), ("superresolve", sr.mean_field)]
)
def test_help_shows_the_librarys_defaults(command, function):
    parser = argparse.ArgumentParser()
    import_module(f"subpixel_ref.cli.{command}").add_arguments(parser)
    helps = {action.dest: action.help for action in parser._actions}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in helps and parameter.default not in (None, parameter.empty):
            assert f"{parameter.default}".removesuffix(".0") + ")" in helps[name]
