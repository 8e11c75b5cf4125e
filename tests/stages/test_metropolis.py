import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from subpixel_ref import Model, OmegaImage, Problem, energy
from subpixel_ref.exact.precision import multiprecision
from subpixel_ref.stages import metropolis
from subpixel_ref.stages.slide import slide
from subpixel_ref.testing.strategies import images_with_problems, thetas

PRECISE = multiprecision(60)
MODEL = Model(foreground=1, background=0, noise_sd=0.1, beta=2)


@st.composite
def moves(draw, arithmetic=PRECISE):
    """An image, its problem, one of its vertices, and a new place for that vertex."""
    cases = images_with_problems(OmegaImage, max_side=2).filter(lambda case: case[0].thetas)
    x, problem = draw(cases)
    i = draw(st.integers(0, len(x.thetas) - 1))
    return x, replace(problem, arithmetic=arithmetic), i, draw(thetas())


@given(moves())
def test_stage_4_changes_equal_a_full_recompute(move):
    x, problem, i, theta = move
    wanted = energy(x.with_theta(i, theta), problem) - energy(x, problem)
    assert abs(slide(x, i, problem).rise(PRECISE.number(theta)) - wanted) < 1e-50


@given(moves())
def test_the_slope_is_the_derivative_and_never_falls(move):
    x, problem, i, theta = move
    path, theta, step = slide(x, i, problem), PRECISE.number(theta), PRECISE.number(1e-30)
    difference = (path.rise(theta + step) - path.rise(theta - step)) / (2 * step)
    assert abs(path.slope(theta) - difference) < 1e-20
    assert (path.slope(theta) - path.slope(path.theta)) * (theta - path.theta) >= 0


@given(moves(), st.sampled_from([1, 0.1, 5]))
def test_metropolis_satisfies_detailed_balance(move, temperature):
    x, problem, i, theta = move

    def flow(start, theta):  # proposals are uniform, so their densities cancel
        rise = slide(start, i, problem).rise(PRECISE.number(theta))
        alpha = metropolis.acceptance(rise, temperature, PRECISE)
        return PRECISE.exp(-energy(start, problem) / temperature) * alpha

    assert abs(flow(x, theta) / flow(x.with_theta(i, theta), x.thetas[i]) - 1) < 1e-45


@pytest.mark.parametrize("temperature", [1, 2.5])
def test_a_move_is_accepted_just_when_u_is_below_alpha(temperature):
    x, problem = OmegaImage([[9]], [0.25, 0.25]), Problem([[0.25]], MODEL)
    moved = x.with_theta(1, 0.5)
    alpha = math.exp(energy(x, problem) - energy(moved, problem)) ** (1 / temperature)
    assert metropolis.update(x, 1, temperature, 0.5, alpha - 1e-9, problem) == moved
    assert metropolis.update(x, 1, temperature, 0.5, alpha + 1e-9, problem) == x
    assert metropolis.update(moved, 1, temperature, 0.25, 1 - 2**-53, problem) == x


@given(images_with_problems(OmegaImage))
def test_a_hot_sweep_moves_every_vertex_to_its_own_proposal(case):
    x, problem = case
    proposals = tuple(1 / (i + 2) for i in range(len(x.thetas)))
    assert metropolis.sweep(x, 1e12, [(p, 0.5) for p in proposals], problem).thetas == proposals


@given(images_with_problems(OmegaImage, max_side=2, max_radius=0))
def test_the_finish_ends_where_no_vertex_can_lower_the_energy(case):
    start, problem = case
    x = metropolis.finish(start, problem)
    assert x.states == start.states
    assert energy(x, problem) <= energy(start, problem) + 1e-11
    for i in range(len(x.thetas)):
        path = slide(x, i, problem)
        best = minimize_scalar(path.rise, bounds=(1e-9, 1 - 1e-9), options={"xatol": 1e-10})
        assert best.fun > -1e-7


def test_the_finish_finds_a_known_optimum():
    x = metropolis.finish(OmegaImage([[9]], [0.9, 0.1]), Problem([[0.3]], MODEL))
    assert x.thetas == pytest.approx([0.3, 0.3], abs=1e-4)


def test_the_finish_stops_short_of_a_corner():
    x = metropolis.finish(OmegaImage([[1]]), Problem([[0]], MODEL))
    assert x.thetas == (1e-9, 1e-9)


def test_the_finish_lets_an_edge_grow_back_out_of_a_corner():
    # The first passes gain less than a tie each, yet the optimum is far from the corner.
    problem = Problem([[0.2, 0.8], [0.7, 0.1]], replace(MODEL, noise_sd=0.5, beta=0.25))
    collapsed = OmegaImage([[15, 11], [11, 1]], [0.5, 1e-9, 1e-9, 0.5])
    assert min(metropolis.finish(collapsed, problem).thetas) > 0.2
