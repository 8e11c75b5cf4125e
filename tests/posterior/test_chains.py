"""The two engines run one chain, and `reroute` and `sample` report it rightly."""

import itertools

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import subpixel_ref as sr
from subpixel_ref.posterior import flip
from subpixel_ref.posterior.diagnostics import estimate
from subpixel_ref.posterior.sweep import phase
from subpixel_ref.reference.chains import make_chains
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5, Example, Stroke
from subpixel_ref.reference.results import Snapshot
from subpixel_ref.testing import strategies
from subpixel_ref.vectorised import chains as array_chains
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import ArrayImage

KNOWN = {"foreground": 1, "background": 0, "noise_sd": 0.1, "beta": 5}
SMALL = sr.restore(
    [[0, 0.1, 0.3, 0], [0.2, 0.9, 1, 0.3], [0, 0.6, 0.7, 0.1]], **KNOWN, kernel=[[1, 4, 2]]
)


def assert_same_chains(x, problem, seed, temperatures):
    arrays = ArrayProblem(np.array(problem.record), problem.model)
    plain, fast = (
        make_chains(engine, [ArrayImage.of(x)] * 2, arrays, seed)
        for engine in ("plain", "vectorised")
    )
    for t, temperature in enumerate(temperatures, start=1):
        plain.sweep(t, temperature)
        fast.sweep(t, temperature)
        assert [Snapshot(fast.image(k), 0).image for k in (0, 1)] == plain.images
    assert fast.statistics() == pytest.approx(plain.statistics(), rel=1e-9, abs=1e-9)
    assert fast.proportions() == pytest.approx(plain.proportions(), abs=1e-12)


@given(
    strategies.images_with_problems(sr.OmegaImage, max_side=3),
    strategies.seeds(),
    st.lists(st.sampled_from([1.0, 20.0, 0.05]), min_size=1, max_size=3),
)
def test_both_engines_give_the_same_chains(case, seed, temperatures):
    assert_same_chains(*case, seed, temperatures)


def test_they_do_under_a_wide_blur_and_in_short_runs(monkeypatch):
    monkeypatch.setattr(array_chains, "RUN", 12)
    rng = np.random.default_rng(0)
    r = sr.restore(rng.random((5, 7)), **KNOWN | {"beta": 1}, kernel=rng.random((3, 5)))
    assert_same_chains(r.image, sr.Problem(r.record.tolist(), r.model), 1, [1.0, 3.0])


def test_no_record_element_sees_two_points_of_one_phase():
    problem = sr.Problem(np.zeros((7, 9)), sr.Model(**KNOWN, kernel=np.ones((3, 5))))
    x, seen = sr.OmegaImage(np.zeros(problem.blur.scene_shape, int).tolist()), set()
    for point in itertools.product(*(range(side + 1) for side in x.shape)):
        elements = {i for j in flip.pixels_around(x, point) for i, _ in problem.blur.column(j)}
        own = {(phase(*point, problem.blur.margin), i) for i in elements}
        assert not own & seen
        seen |= own


def test_sample_gives_the_same_draws_on_both_engines_and_reports_them():
    plain, fast = (
        sr.sample(SMALL, draws=6, warmup=2, chains=3, seed=4, engine=engine)
        for engine in ("plain", "vectorised")
    )
    assert plain.images == fast.images
    assert list(fast.traces) == ["area", "edge_length", "vertices", "energy"]
    for name, trace in fast.traces.items():
        assert trace.shape == (3, 6)
        assert trace == pytest.approx(plain.traces[name])
    assert fast.coverage.shape == SMALL.image.shape
    assert fast.coverage.sum() == pytest.approx(fast.traces["area"].mean())
    problem = sr.Problem(SMALL.record.tolist(), SMALL.model)
    for kept in fast.snapshots:
        assert kept.energy == pytest.approx(sr.energy(kept.image, problem))
        assert np.isclose(fast.traces["area"], kept.image.area()).any()


def test_a_chain_depends_on_the_seed_and_not_on_the_other_chains():
    one, three, other = (
        sr.sample(SMALL, draws=5, warmup=0, chains=chains, seed=seed).traces["area"]
        for chains, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert one[0] == pytest.approx(three[0])
    assert len({tuple(trace) for trace in (*three, *other)}) == 4


@pytest.mark.parametrize("example", [EXAMPLE_3, EXAMPLE_5])
def test_on_the_papers_examples_chains_start_far_apart_and_then_agree_on_the_area(example):
    result = sr.restore(example.record(), **example.options)
    posterior = sr.sample(result)
    assert posterior.estimates["area"].r_hat < 1.05
    first_energies = sr.sample(result, draws=1, warmup=0).traces["energy"][1:]
    assert (first_energies > posterior.estimates["energy"].high).all()


def test_chains_in_different_modes_say_so():
    grey = sr.restore(np.full((4, 4), 0.5), **KNOWN | {"beta": 50}, blur_sd=0)
    assert "the chains disagree on area" in sr.sample(grey, draws=20, warmup=20).summary()
    assert "too few draws" in sr.sample(grey, draws=3).summary()
    assert sr.sample(SMALL, draws=1500).notes == []


def test_the_diagnostics_of_an_autoregression():
    noise = np.random.default_rng(0).normal(size=(4, 20_000))
    found = estimate(lfilter([0.6], [1, -0.8], noise))  # of variance 1, and 9 draws to a good one
    assert (found.low, found.high) == pytest.approx((-1.96, 1.96), abs=0.05)
    assert found.r_hat == pytest.approx(1, abs=0.002)
    assert found.effective_draws == pytest.approx(noise.size / 9, rel=0.1)
    assert estimate(noise[:1] + np.linspace(0, 3, 20_000)).r_hat > 1.3  # a lone chain that drifts
    assert estimate(np.ones((2, 9))).r_hat == 1
    assert estimate(np.repeat([[1.0], [2.0]], 9, axis=1)).r_hat == np.inf


def test_rerouting_lowers_the_energy_and_the_error_of_a_thin_curve():
    options = EXAMPLE_5.options | {"beta": 100, "sweeps": 50}
    stroke = Stroke([(3.2, 3.4), (10.5, 5.1), (16.3, 11.2)], 1.2)
    first = sr.restore(Example((15, 20), [stroke], options).record(), **options)
    best = sr.reroute(first)
    assert best.energy < first.energy - 10
    assert best.energy == pytest.approx(
        sr.energy(best.image, sr.Problem(first.record.tolist(), first.model))
    )
    truth = shapely.LineString(stroke.path).buffer(stroke.radius)
    before, after = ((shapely.geometry.shape(x) ^ truth).area for x in (first, best))
    assert after < 0.9 * before
    assert sr.sample(best, draws=1, warmup=0).images[0].margin == first.image.margin


def test_rerouting_keeps_the_start_if_it_finds_nothing_better():
    best = sr.reroute(SMALL)
    again = sr.reroute(best, sweeps=3, start_temperature=1e4, end_temperature=1e4)
    assert (again.image, again.energy) == (best.image, best.energy)


def test_both_engines_reroute_alike():
    plain, fast = (sr.reroute(SMALL, sweeps=8, engine=e) for e in ("plain", "vectorised"))
    assert plain.image.states == fast.image.states
    assert plain.energy == pytest.approx(fast.energy, abs=1e-5)


def test_a_saved_result_serves_as_well(tmp_path):
    sr.save_result(SMALL, tmp_path / "small.json")
    assert sr.reroute(sr.load_result(tmp_path / "small.json")).image == sr.reroute(SMALL).image


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (sr.sample, {"draws": 0}, "draws"),
        (sr.sample, {"draws": 2.5}, "draws"),
        (sr.sample, {"warmup": -1}, "warmup"),
        (sr.sample, {"chains": 0}, "chains"),
        (sr.sample, {"draws": 10**6}, r"warmup \+ draws"),
        (sr.sample, {"draws": 10**5, "chains": 1000}, "chains x draws"),
        (sr.sample, {"seed": -1}, "seed"),
        (sr.sample, {"engine": "fast"}, "engine"),
        (sr.reroute, {"sweeps": 10**9}, "sweeps"),
        (sr.reroute, {"end_temperature": 0}, "end_temperature"),
        (sr.reroute, {"seed": 0.5}, "seed"),
    ],
)
def test_a_bad_argument_is_named(function, options, message):
    with pytest.raises(sr.InputError, match=message):
        function(SMALL, **options)
    with pytest.raises(sr.InputError, match="must come from restore"):
        function(SMALL.record)
