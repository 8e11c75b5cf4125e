import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subpixel_ref import InputError, Model, Omega1Image, Omega2Image, OmegaImage, Problem
from subpixel_ref.exact.enumeration import (
    Surd,
    all_images,
    distribution,
    energies,
    midpoint_energy,
    optima,
)
from subpixel_ref.exact.precision import multiprecision
from subpixel_ref.exact.values import precise_energy
from subpixel_ref.testing.strategies import images_with_problems, problems

MODEL = Model(foreground=1, background=0, noise_sd=0.5, beta=1)
PRECISE = multiprecision()
surds = st.builds(Surd, *[st.integers(-99, 99).map(Fraction)] * 2)


def value(surd):
    return PRECISE.number(surd.a) + PRECISE.number(surd.b) * PRECISE.sqrt(2)


@pytest.mark.parametrize(
    ("space", "count"), [(Omega1Image, 4), (Omega2Image, 196), (OmegaImage, 50)]
)
def test_each_image_of_a_space_comes_once(space, count):
    found = list(all_images(space, (1, 2)))
    assert len(found) == len(set(found)) == count
    assert {type(x) for x in found} == {space}


@pytest.mark.parametrize(
    ("space", "shape"), [(Omega1Image, (1, 17)), (Omega2Image, (5, 1)), (OmegaImage, (9999, 9999))]
)
def test_a_large_space_is_refused_at_once(space, shape):
    with pytest.raises(InputError, match="past the limit"):
        all_images(space, shape)


@given(surds, surds)
def test_surds_compare_as_their_values_do(first, second):
    assert (first < second) == (value(first) < value(second))
    assert float(first) == pytest.approx(float(value(first)))


@given(images_with_problems(Omega2Image, max_side=2))
def test_an_energy_in_omega2_is_a_rational_plus_a_rational_times_root_two(case):
    assert abs(value(midpoint_energy(*case)) - precise_energy(*case)) < 1e-40


@given(problems(max_side=2, max_radius=0, rational=True))
def test_the_optima_are_all_the_images_of_least_exact_energy(problem):
    exact = energies(Omega1Image, problem)
    assert optima(Omega1Image, problem) == [x for x in exact if exact[x] == min(exact.values())]


def test_optima_tell_a_tie_from_a_gap_too_small_for_doubles():
    half, gap = Fraction(1, 2), Fraction(1, 10**30)
    assert len(optima(Omega1Image, Problem([[half]], MODEL))) == 2
    assert optima(Omega1Image, Problem([[half + gap]], MODEL)) == [Omega1Image([[15]])]


def test_the_posterior_is_prior_times_likelihood_over_their_total():
    record, weights = [0.8, 0.3], {}
    for left, right in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        prior = math.exp(-MODEL.beta * (left != right))
        likelihood = math.exp(-((record[0] - left) ** 2 + (record[1] - right) ** 2) / (2 * 0.25))
        weights[Omega1Image([[15 * left, 15 * right]])] = prior * likelihood
    for temperature in (1, 0.4):
        total = sum(weight ** (1 / temperature) for weight in weights.values())
        wanted = {x: weight ** (1 / temperature) / total for x, weight in weights.items()}
        found = distribution(Omega1Image, Problem([record], MODEL), temperature)
        assert found == pytest.approx(wanted, abs=1e-15)


def test_a_distribution_takes_the_problems_precision():
    law = distribution(Omega2Image, Problem([[0.3]], MODEL, PRECISE), Fraction(1, 3))
    assert abs(PRECISE.total(law.values()) - 1) < 1e-45
