"""Whole stages and Algorithm 1, on the plain engine."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subpixel_ref import (
    Model,
    Omega1Image,
    Omega2Image,
    OmegaImage,
    Problem,
    Schedule,
    energy,
    restore,
    run_stage,
)
from subpixel_ref.exact.enumeration import optima
from subpixel_ref.stages.annealing import best_of
from subpixel_ref.stages.start import threshold
from subpixel_ref.testing.strategies import images_with_problems, seeds

SPACES = {1: Omega1Image, 2: Omega2Image, 4: OmegaImage}


def hard(record, **options):
    return Problem(record, Model(foreground=1, background=0, beta=3, **options))


def run(stage, start, problem, schedule, seed=0):
    options = {"schedule": schedule, "seed": seed, "engine": "plain"}
    return run_stage(stage, start, problem.record, problem.model, **options)


@pytest.mark.parametrize("stage", SPACES)
@settings(max_examples=25)
@given(data=st.data(), seed=seeds())
def test_a_stage_never_returns_more_energy_than_it_was_given(stage, data, seed):
    x, problem = data.draw(images_with_problems(SPACES[stage], 2, max_radius=int(stage < 4)))
    # Start at a local optimum and stay hot, so that the chain itself ends far uphill.
    start = run(stage, x, problem, Schedule(0))
    end = run(stage, start.image, problem, Schedule(2, 1e4, 1e4), seed)
    assert type(end.image) is SPACES[stage]
    assert end.energy == energy(end.image, problem)
    assert end.energy - 1e-11 <= start.energy <= energy(x, problem) + 1e-11
    assert end.energy - 1e-11 <= end.annealed.energy <= min(end.sweep_energies) * (1 + 1e-9) + 1e-9


def test_the_best_image_is_kept_and_a_tie_keeps_the_earlier():
    assert best_of(("start", 1.0), [("worse", 2.0), ("tied", 1 - 1e-10)])[0] == "start"
    assert best_of(("start", 1e6), [("tied", 1e6 - 1e-4)])[0] == "start"
    assert best_of(("start", 1.0), [("better", 1 - 1e-8), ("worse", 3.0)])[0] == "better"


@pytest.mark.parametrize(
    ("stage", "problem"),
    [
        (1, hard([[0.12, 0.16, 0.15], [0.51, 0.26, 0.9], [0.44, 0.37, 0.82]], noise_sd=0.3)),
        (1, hard([[0.7, 0.52, 0.74]], noise_sd=0.1, kernel=[[0.5, 0.3, 0.2]])),
        (2, hard([[0.61, 0.69, 0.39]], noise_sd=0.2)),
        (2, hard([[0.09]], noise_sd=0.03, kernel=[[0.2], [0.5], [0.3]])),
    ],
)
def test_slow_annealing_finds_the_enumerated_optimum_where_descent_does_not(stage, problem):
    best = optima(SPACES[stage], problem)
    assert run(stage, None, problem, Schedule(0)).image not in best
    for seed in range(2):
        assert run(stage, None, problem, Schedule(300, 20, 0.2), seed).image in best


def test_algorithm_1_runs_each_stage_from_the_end_of_the_last():
    record = [[0.1, 0.8, 1, 0.9], [0, 0.6, 0.9, 0.3], [0.2, 0, 0.3, 0]]
    options = {"foreground": 1, "background": 0, "noise_sd": 0.2, "beta": 3, "blur_sd": 0}
    result = restore(record, sweeps=4, seed=9, engine="plain", **options)
    problem = Problem(record, result.model)
    x = threshold(problem)
    for stage in result.stages:
        x = run(stage.number, x, problem, result.schedule, seed=9).image
        assert (x, energy(x, problem)) == (stage.image, stage.energy)
    spaces = [Omega1Image, Omega2Image, OmegaImage, OmegaImage]
    assert [type(stage.image) for stage in result.stages] == spaces
    assert result.image.states == result.stages[2].image.states
    assert result.image.vertices
