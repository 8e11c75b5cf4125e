import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from subpixel_ref import InputError, Model, Omega1Image, OmegaImage, Problem, energy
from subpixel_ref.exact.values import precise_energy
from subpixel_ref.model.arithmetic import RATIONAL, rational
from subpixel_ref.model.energy import data_term, predictions, prior_term
from subpixel_ref.testing.strategies import images_with_problems
from tests.model.symmetries import mirrored, swapped, transposed

MODEL = Model(foreground=10, background=2, noise_sd=2, beta=3)
cases = images_with_problems(max_side=3, rational=True)


def assert_same_energy(first, second):
    assert data_term(*first) == data_term(*second)
    assert abs(precise_energy(*first) - precise_energy(*second)) < 1e-40


def test_an_energy_worked_by_hand():
    # A triangle with sides 3/5 and 4/5: its edge is 1 long, p = 6/25, and h = 2 + 8p = 3.92.
    x = OmegaImage([[1]], [Fraction(3, 5), Fraction(4, 5)])
    problem = Problem([[Fraction("7.92")]], MODEL, RATIONAL)
    assert (prior_term(x, problem), data_term(x, problem), energy(x, problem)) == (3, 2, 5)


@given(images_with_problems(max_side=3))
def test_the_data_term_is_the_gaussian_log_likelihood(case):
    x, problem = case
    means = list(predictions(x, np.ndindex(problem.blur.record_shape), problem).values())
    noise = norm(0, problem.model.noise_sd)
    wanted = (noise.logpdf(0) - noise.logpdf(np.ravel(problem.record) - means)).sum()
    assert data_term(x, problem) == pytest.approx(wanted, rel=1e-12, abs=1e-12)


@given(cases)
def test_energy_is_unchanged_by_swapping_the_colours(case):
    assert_same_energy(case, swapped(*case))


@given(cases)
def test_energy_is_unchanged_by_transposition(case):
    assert_same_energy(case, transposed(*case))


@given(cases)
def test_energy_is_unchanged_by_mirroring(case):
    assert_same_energy(case, mirrored(*case))


@given(cases, st.sampled_from([-3, Fraction(1, 7), 255]), st.integers(-1000, 1000))
def test_energy_is_unchanged_by_an_affine_change_of_grey_levels(case, gain, offset):
    x, problem = case
    model = replace(
        problem.model,
        foreground=gain * problem.model.foreground + offset,
        background=gain * problem.model.background + offset,
        noise_sd=abs(gain) * problem.model.noise_sd,
    )
    record = [[gain * value + offset for value in row] for row in problem.record]
    assert_same_energy(case, (x, Problem(record, model, RATIONAL)))


def test_an_image_must_cover_the_record_and_its_margin():
    problem = Problem([[0]], replace(MODEL, kernel=[[1, 1, 1]]))
    with pytest.raises(InputError, match=r"\(1, 1\).*\(1, 3\)"):
        energy(Omega1Image([[0]]), problem)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"foreground": 2}, "must differ"),
        ({"background": math.nan}, "background must be a finite"),
        ({"noise_sd": 0}, "noise_sd must be positive"),
        ({"noise_sd": 1e-200}, "overflow"),
        ({"beta": -1}, "beta must not be negative"),
        ({"kernel": [[1, 1]]}, "odd sides"),
        ({"kernel": [[1], []]}, "rectangle"),
        ({"kernel": [[math.inf]]}, "kernel must be a finite"),
    ],
)
def test_a_bad_model_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        replace(MODEL, **change)


@pytest.mark.parametrize(
    ("value", "exact"),
    [
        (np.uint8(200), 200),
        (np.float32(0.75), Fraction(3, 4)),
        (mpmath.mpf(-0.375), Fraction(-3, 8)),
        (0.1, Fraction(3602879701896397, 2**55)),
    ],
)
def test_every_kind_of_number_has_its_exact_value(value, exact):
    assert rational(value) ** 2 == exact**2
    assert rational(value) == exact


def test_rational_arithmetic_refuses_to_round():
    assert (RATIONAL.sqrt(Fraction(9, 4)), RATIONAL.exp(0)) == (Fraction(3, 2), 1)
    for function in (RATIONAL.sqrt, RATIONAL.exp):
        with pytest.raises(ArithmeticError, match="not rational"):
            function(Fraction(1, 2))
