import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import subpixel_ref as sr
from subpixel_ref.cli.main import main
from subpixel_ref.files.own_outputs import is_own_output
from tests.cli.test_restore import DISC


def run(line):
    return main(line.split())


@pytest.fixture(autouse=True)
def disc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(DISC).save("disc.png")


def test_sample_writes_the_librarys_traces_and_a_picture_and_keeps_them(tmp_path, capsys):
    line = "sample disc.png -o out --draws 12 --warmup 3 --chains 2 --seed 9 --beta 20"
    assert run(line) == 0
    assert "R-hat" in capsys.readouterr().out
    table = pd.read_csv("out/disc.traces.csv").set_index(["chain", "draw"])
    first = sr.restore(DISC, beta=20, seed=9)
    posterior = sr.sample(first, draws=12, warmup=3, chains=2, seed=9)
    for name, trace in posterior.traces.items():
        assert table[name].to_numpy().reshape(2, 12) == pytest.approx(trace)

    picture = np.asarray(Image.open("out/disc.draws.png"), int)
    drawn = np.argwhere(picture[..., 0] > picture[..., 2] + 50) * len(DISC) / len(picture)
    assert np.quantile(np.hypot(*(drawn - (9.4, 16.3)).T), [0.01, 0.99]) == pytest.approx(
        5, abs=0.5
    )
    assert all(map(is_own_output, (tmp_path / "out").glob("disc.*")))
    assert len(sr.plot(posterior).collections[0].get_segments()) >= len(posterior.images)

    assert run(line) == 0
    assert "nothing has changed" in capsys.readouterr().out


def test_an_oversized_request_is_one_line_and_writes_nothing(tmp_path, capsys):
    assert run("sample disc.png -o out --draws 1000000000") == 2
    [error] = capsys.readouterr().err.splitlines()
    assert "draws" in error
    assert not (tmp_path / "out").exists()


def test_reroute_changes_the_outline_but_not_the_result_file(tmp_path):
    assert run("restore disc.png -o out") == 0
    result_file = (tmp_path / "out/disc.json").read_text()
    assert run("restore disc.png -o out --reroute") == 0
    assert (tmp_path / "out/disc.json").read_text() == result_file
    first = sr.load_result("out/disc.json")
    best = sr.reroute(first)
    assert best.energy < first.energy
    sr.export(best, "best.geojson")
    assert (tmp_path / "best.geojson").read_text() == (tmp_path / "out/disc.geojson").read_text()
    assert shapely.from_geojson((tmp_path / "best.geojson").read_text()).area == pytest.approx(
        best.image.area(), abs=1e-3
    )
