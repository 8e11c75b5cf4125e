"""Time every stage of both engines of `restore`, with and without blur."""

import pytest

import subpixel_ref as sr
from benchmarks.restore import SETTINGS
from tests.measurement import scenes


@pytest.mark.parametrize(
    ("engine", "side"), [("plain", 16), ("vectorised", 16), ("vectorised", 512)]
)
@pytest.mark.parametrize("condition", SETTINGS)
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_stage(benchmark, number, condition, engine, side):
    whole = scenes.large(512, condition, seed=7).record
    record = whole if side == 512 else whole[24 : 24 + side, 24 : 24 + side]
    run = sr.restore(record, **SETTINGS[condition])
    start = run.stages[number - 2].image if number > 1 else None
    benchmark.group = f"stage {number}, {condition}"
    arguments = (number, start, record, run.model)
    stage = benchmark.pedantic(sr.run_stage, arguments, {"engine": engine}, rounds=2)
    assert stage.energy == pytest.approx(run.stages[number - 1].energy, abs=0.1)
