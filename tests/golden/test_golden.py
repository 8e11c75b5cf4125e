"""After a deliberate change of behaviour, run `python -m tests.golden.runs`."""

import json

import numpy as np
import pytest

from tests.golden.runs import RUNS, outcome, path_of


@pytest.mark.parametrize(
    ("name", "engine"), [*((name, "vectorised") for name in RUNS), ("example-3-beta-25", "plain")]
)
def test_a_run_gives_its_golden_images(name, engine):
    wanted, found = json.loads(path_of(name).read_text()), outcome(name, engine)
    for exact in ("record", "states", "annealed thetas"):
        assert found[exact] == wanted[exact], exact
    for close in ("energies", "mean sweep energies"):
        assert found[close] == pytest.approx(wanted[close], rel=0, abs=1e-5), close
    thetas = [np.array(run["thetas"].split(), float) for run in (found, wanted)]
    assert thetas[0] == pytest.approx(thetas[1], abs=1e-3)
