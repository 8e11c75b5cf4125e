"""The vectorised engine runs the plain engine's chain, whichever way it orders the work."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import subpixel_ref as sr
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5
from subpixel_ref.stages import metropolis
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.slide import slide
from subpixel_ref.testing import strategies
from subpixel_ref.vectorised import finish, gibbs, gibbs_scan, wavefront
from subpixel_ref.vectorised import metropolis as array_metropolis
from subpixel_ref.vectorised.image import ArrayImage

ENGINES = ("plain", "vectorised")


def run_watched(record, engine, **options):
    sweeps = []
    return sr.restore(record, engine=engine, watch=sweeps.append, **options), sweeps


def assert_same_chain(plain, fast):
    (plain, plain_sweeps), (fast, fast_sweeps) = plain, fast
    for a, b in zip(plain_sweeps, fast_sweeps, strict=True):
        assert (a.stage, a.number, a.temperature) == (b.stage, b.number, b.temperature)
        assert a.image == b.image, f"stage {a.stage}, sweep {a.number}"
        assert a.energy == pytest.approx(b.energy, rel=1e-9, abs=1e-9)
    for a, b in zip(plain.stages[:3], fast.stages[:3], strict=True):
        assert a.image == b.image
        assert type(a.image) is type(b.image)
    assert plain.stages[3].annealed.image == fast.stages[3].annealed.image


def assert_finished(result):
    x, problem = result.image, sr.Problem(result.record.tolist(), result.model)
    assert result.energy == pytest.approx(sr.energy(x, problem), rel=1e-9, abs=1e-9)
    assert result.energy <= result.stages[3].annealed.energy + 1e-9 * max(1, result.energy)
    for i in range(len(x.thetas)):
        path = slide(x, i, problem)
        assert -path.rise(metropolis.best_theta(path)) < 100 * tie_tolerance(result.model)


@given(strategies.problems(max_side=4), strategies.seeds(), st.integers(0, 4))
def test_engines_give_the_same_images_and_both_finish_at_a_local_optimum(problem, seed, sweeps):
    options = {**asdict(problem.model), "seed": seed, "sweeps": sweeps}
    plain, fast = (run_watched(problem.record, engine, **options) for engine in ENGINES)
    assert_same_chain(plain, fast)
    assert_finished(plain[0])
    assert_finished(fast[0])


@pytest.mark.parametrize("kernel_shape", [(1, 1), (3, 3), (1, 5), (5, 3)])
def test_guessing_strips_and_the_wavefront_all_give_the_plain_chain(kernel_shape, monkeypatch):
    rng = np.random.default_rng(kernel_shape)
    record, kernel = rng.random((7, 9)), rng.random(kernel_shape) - 0.05
    options = {"foreground": 0, "background": 1, "noise_sd": 0.15, "beta": 1.5, "kernel": kernel}
    options |= {"sweeps": 5, "start_temperature": 3, "end_temperature": 0.5}
    plain = run_watched(record, "plain", **options)

    waves, sweeps = [], wavefront.sweeps
    monkeypatch.setattr(wavefront, "sweeps", lambda *a: waves.append(a) or sweeps(*a))
    monkeypatch.setattr(wavefront, "WAVE", 3)
    monkeypatch.setattr(wavefront, "BLOCK", 50)
    monkeypatch.setattr(gibbs_scan, "BLOCK", 50)
    monkeypatch.setattr(array_metropolis, "FEW_ENTRIES", 0)
    monkeypatch.setattr(gibbs, "RUN", 30)
    monkeypatch.setattr(gibbs_scan, "STRIP", 1000)
    monkeypatch.setattr(array_metropolis, "RUN", 5)
    monkeypatch.setattr(finish, "PATCH_SIZE", 20)
    for impatient in (False, True):
        waves.clear()
        monkeypatch.setattr(gibbs_scan, "FIRST_PATIENCE", -1e9 if impatient else 1e9)
        fast = run_watched(record, "vectorised", **options)
        assert bool(waves) == impatient
        assert_same_chain(plain, fast)
        assert_finished(fast[0])


def test_switching_to_the_wavefront_part_way_changes_nothing(monkeypatch):
    record = np.random.default_rng(1).random((24, 30))
    options = {"foreground": 1, "background": 0, "noise_sd": 0.1, "beta": 2, "blur_sd": 0.5}
    whole, guessed = (
        run_watched(record, "vectorised", sweeps=12, **options),
        gibbs_scan._guessed_sweep,
    )

    def giving_up_in_the_fourth(chain, t, temperature, *_):
        return guessed(chain, t, temperature, 2 if t == 4 else 1e9, 0)

    monkeypatch.setattr(gibbs_scan, "_guessed_sweep", giving_up_in_the_fourth)
    assert_same_chain(whole, run_watched(record, "vectorised", sweeps=12, **options))


def test_a_uniform_that_single_precision_cannot_place_is_drawn_rightly():
    powers = np.random.default_rng(0).normal(0, 3, (14, 500))
    powers -= powers.max(axis=0)
    steps = np.exp(powers).cumsum(axis=0) / np.exp(powers).sum(axis=0)
    for nudge, index in (-1e-12, 6), (1e-12, 7):
        assert (gibbs._draw(powers, steps[6] + nudge) == index).all()


@pytest.mark.parametrize(
    ("example", "part", "sweeps"),
    [(EXAMPLE_3, np.s_[:, :], 50), (EXAMPLE_5, np.s_[18:32, 2:22], 8)],
    ids=["example 3", "part of example 5"],
)
def test_finishes_agree_on_the_papers_examples(example, part, sweeps):
    options = example.options | {"sweeps": sweeps}
    plain, fast = (run_watched(example.record()[part], engine, **options) for engine in ENGINES)
    assert_same_chain(plain, fast)
    assert plain[0].energy == pytest.approx(fast[0].energy, abs=1e-6, rel=0)


@given(strategies.images_with_problems(sr.Omega2Image, max_side=6))
def test_conversion_agrees_on_any_image_of_omega_2(case):
    x, problem = case
    plain, fast = (sr.run_stage(3, x, problem.record, problem.model, engine=e) for e in ENGINES)
    assert plain.image == fast.image
    assert plain.energy == pytest.approx(fast.energy, rel=1e-9, abs=1e-9)


@given(strategies.images_with_problems(sr.OmegaImage), strategies.seeds())
def test_stage_4_agrees_from_vertices_very_near_corners(case, seed):
    x, problem = case
    options = {"schedule": sr.Schedule(2), "seed": seed}
    plain, fast = (
        sr.run_stage(4, x, problem.record, problem.model, engine=e, **options) for e in ENGINES
    )
    assert plain.annealed.image == fast.annealed.image
    assert fast.energy <= fast.annealed.energy + 1e-9 * max(1, fast.energy)


def test_exact_ties_with_the_half_way_level_fall_the_same_way():
    record = np.random.default_rng(3).choice([0.1, 0.3, 0.4, 0.5, 0.7], (6, 7))
    options = {"foreground": 0.1, "background": 0.7, "noise_sd": 0.1, "beta": 0, "blur_sd": 0}
    assert_same_chain(*(run_watched(record, engine, sweeps=0, **options) for engine in ENGINES))


def test_the_finish_does_not_creep_along_a_narrow_valley(monkeypatch):
    """With σ tiny beside β, each area is all but fixed, and single moves gain almost nothing."""
    rounds, restless = [], finish._Descent.restless

    def counted(self):
        rounds.append(None)
        assert len(rounds) < 100
        return restless(self)

    monkeypatch.setattr(finish._Descent, "restless", counted)
    for seed in range(12):
        record = np.random.default_rng(seed).random((9, 8))
        options = {"noise_sd": 3e-4, "beta": 0.1, "blur_sd": 0.3 * (seed % 2), "sweeps": 0}
        rounds.clear()
        assert_finished(sr.restore(record, foreground=1, background=0, **options))


@given(strategies.images(sr.OmegaImage), st.integers(1, 4), st.data())
def test_arrays_are_refused_exactly_when_objects_are(x, stage, data):
    arrays = ArrayImage.of(x)._replace(stage=stage)
    if data.draw(st.booleans()):
        arrays.states[data.draw(st.sampled_from(x.sites))] = data.draw(st.integers(0, 15))
    thetas = arrays.thetas
    arrays = arrays._replace(
        thetas=data.draw(st.sampled_from([thetas, None, thetas[1:], 0 * thetas]))
    )
    verdicts = []
    for look in (arrays.check, arrays.objects):
        try:
            look()
            verdicts.append("sound")
        except sr.InvariantError as error:
            verdicts.append(error.rule)
    assert verdicts[0] == verdicts[1]
