"""The draws have the right distribution, and would not without the proposal ratio."""

from collections import Counter
from dataclasses import asdict

import numpy as np
import pytest
from scipy import stats

import subpixel_ref as sr
from subpixel_ref.exact.enumeration import all_images
from subpixel_ref.exact.posterior import posterior
from subpixel_ref.model.energy import predictions
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.chains import ArrayChains
from subpixel_ref.vectorised.image import ArrayImage

LEVELS = {"foreground": 1, "background": 0}
TINY = [
    sr.Problem([[0.3]], sr.Model(**LEVELS, noise_sd=0.1, beta=1)),
    sr.Problem([[90, 35, 60]], sr.Model(foreground=30, background=100, noise_sd=15, beta=3)),
    sr.Problem([[0.2, 0.7], [0.5, 0.9]], sr.Model(**LEVELS, noise_sd=0.25, beta=2)),
]


@pytest.fixture
def no_proposal_ratio(monkeypatch):
    monkeypatch.setattr(Proposal, "density", lambda self, distance: 1 + 0 * distance)


def worst_error(problem):
    """The largest relative error among the means of the draws."""
    start = sr.restore(problem.record, **asdict(problem.model))
    traces = sr.sample(start, draws=150, warmup=100, chains=1000).traces
    return max(
        abs(traces[name].mean() / mean - 1) for name, mean in posterior(problem).means.items()
    )


@pytest.mark.parametrize("problem", TINY)
def test_the_means_of_the_draws_are_the_exact_ones(problem):
    assert worst_error(problem) < 0.01


def test_the_means_are_wrong_without_the_proposal_ratio(no_proposal_ratio):
    assert worst_error(TINY[0]) > 0.02


def test_each_route_is_drawn_as_often_as_it_should_be():
    problem, count = sr.Problem([[0.8, 0.3]], sr.Model(**LEVELS, noise_sd=0.5, beta=0.5)), 4000
    blank = ArrayImage.of(sr.OmegaImage([[0, 0]]))
    chains = ArrayChains([blank] * count, ArrayProblem(np.array(problem.record), problem.model), 0)
    for t in range(1, 41):
        chains.sweep(t, 1.0)
    seen = Counter(sr.OmegaImage(chains.image(k).states.tolist()) for k in range(count))
    routes = posterior(problem).routes
    expected = [count * chance for chance in routes.values()]
    assert stats.chisquare([seen[route] for route in routes], expected).pvalue > 1e-3


def test_the_exact_posterior_is_the_mean_over_random_images_weighted_by_phi():
    problem, rng = TINY[0], np.random.default_rng(0)
    routes = list(all_images(sr.OmegaImage, (1, 1)))
    images = [
        sr.OmegaImage(route.states, thetas[: len(route.sides)])
        for route in routes
        for thetas in stats.qmc.Sobol(2, seed=rng).random(512)
    ]
    energies = np.array([sr.energy(x, problem) for x in images])
    values = [(x.area(), x.edge_length(), len(x.sides)) for x in images]
    means = np.average(np.column_stack([values, energies]), axis=0, weights=np.exp(-energies))
    exact = posterior(problem).means
    assert [exact[n] for n in ("area", "edge_length", "vertices", "energy")] == pytest.approx(
        means, rel=1e-3
    )
    assert posterior(problem, nodes=64).means == pytest.approx(exact, rel=1e-7)


def test_the_exact_posterior_refuses_a_blur_and_a_large_record():
    blurred = sr.Problem([[0]], sr.Model(**LEVELS, noise_sd=1, beta=1, kernel=[[0.2, 0.5, 0.3]]))
    for problem in blurred, sr.Problem([[0] * 4] * 4, TINY[0].model):
        with pytest.raises(sr.InputError):
            posterior(problem)


@pytest.fixture(scope="module")
def simulated():
    """Scenes from the prior, by rejection, and a blurred record of each."""
    model = sr.Model(**LEVELS, noise_sd=0.05, beta=0.5, kernel=[[0.15, 0.55, 0.3]])
    problem, rng, scenes = sr.Problem([[0, 0]], model), np.random.default_rng(1), []
    routes = list(all_images(sr.OmegaImage, problem.blur.scene_shape, problem.blur.margin))
    while len(scenes) < 500:
        route = routes[rng.integers(len(routes))]
        x = sr.OmegaImage(route.states, rng.random(len(route.sides)), margin=route.margin)
        if rng.random() < np.exp(-model.beta * x.edge_length()):
            scenes.append(x)
    clean = [[*predictions(x, [(0, 0), (0, 1)], problem).values()] for x in scenes]
    return model, scenes, rng.normal(clean, model.noise_sd)[:, None]


def calibration(model, scenes, records):
    """The p-values that each true area and length has a uniform rank among its record's draws."""
    problems = [ArrayProblem(record, model) for record in records]
    blank = ArrayImage.of(sr.OmegaImage([[0] * 4], margin=scenes[0].margin))
    chains = ArrayChains([blank] * len(scenes), problems[0], 0)
    # The chains see their record only through the slope, so each can be given its own.
    chains.slope = np.concatenate([p.to_grid(p.slope(np.zeros((1, 4))), 0) for p in problems])
    draws = []
    for t in range(1, 601):
        chains.sweep(t, 1.0)
        if t > 150 and t % 50 == 0:
            draws.append(chains.statistics()[:2])
    truth = np.array([(x.area(), x.edge_length()) for x in scenes]).T
    jitter = np.random.default_rng(2).normal(0, 1e-9, np.shape([truth, *draws]))  # breaks ties
    ranks = (draws + jitter[1:] < truth + jitter[0]).sum(axis=0)
    return [stats.chisquare(np.bincount(rank, minlength=len(draws) + 1)).pvalue for rank in ranks]


def test_with_a_blur_simulation_based_calibration_passes(simulated):
    assert min(calibration(*simulated)) > 1e-3


def test_calibration_fails_without_the_proposal_ratio(simulated, no_proposal_ratio):
    assert min(calibration(*simulated)) < 1e-3
