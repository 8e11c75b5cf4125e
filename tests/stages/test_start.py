from dataclasses import replace

from hypothesis import given

from subpixel_ref import Model, Problem
from subpixel_ref.stages.start import nearer_foreground, threshold
from subpixel_ref.testing.strategies import problems

MODEL = Model(foreground=1, background=0, noise_sd=1, beta=1)


@given(problems(max_radius=0, rational=True))
def test_the_start_gives_each_pixel_the_nearer_level(problem):
    c1, c2 = problem.model.foreground, problem.model.background
    wanted = [tuple(15 * (abs(y - c1) < abs(y - c2)) for y in row) for row in problem.record]
    assert threshold(problem).states == tuple(wanted)


def test_the_margin_starts_from_its_own_element():
    x = threshold(Problem([[0.9, 0.2]], replace(MODEL, kernel=[[0.25, 0.5, 0.25]])))
    assert (x.states, x.margin) == (((15, 15, 0, 0),), (0, 1))


def test_half_way_is_background_and_is_decided_without_rounding():
    assert not nearer_foreground([0.25, 0.75], MODEL)
    assert not nearer_foreground([0.25, 0.75], replace(MODEL, foreground=0, background=1))
    assert (0.1 + 0.9) / 2 == 0.5
    assert nearer_foreground([0.1, 0.9], MODEL)
