from fractions import Fraction

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subpixel_ref import InputError, Model, Omega2Image, OmegaImage, Problem, energy
from subpixel_ref.exact.precision import intervals, multiprecision
from subpixel_ref.exact.values import (
    enclose_energy,
    enclose_length,
    exact_area,
    exact_data_term,
    precise_energy,
    precise_length,
    rounding_bound,
)
from subpixel_ref.testing.strategies import images, images_with_problems

MODEL = Model(foreground=1, background=0, noise_sd=Fraction(1, 10), beta=2)
CORNER = Omega2Image([[1]])


def test_areas_and_data_terms_are_fractions():
    assert exact_area(CORNER) == Fraction(1, 8)
    assert exact_data_term(CORNER, Problem([[Fraction(1, 3)]], MODEL)) == Fraction(625, 288)


@pytest.mark.parametrize("digits", [3, 15, 1000])
def test_an_enclosure_holds_the_root_of_a_half_at_any_precision(digits):
    length = enclose_length(CORNER, digits)
    assert length.low**2 < Fraction(1, 2) < length.high**2
    assert length.width < Fraction(1, 10**digits)
    assert precise_length(CORNER, digits + 20) in length
    assert length.high + length.width not in length


@given(images_with_problems(max_side=2, rational=True), st.integers(1, 40))
def test_the_enclosure_holds_the_energy_and_narrows_with_more_digits(case, digits):
    true = precise_energy(*case, digits=120)
    assert true in enclose_energy(*case, digits).widened(Fraction(1, 10**100))
    assert enclose_energy(*case, 60).width < 1e-50


@given(images_with_problems(max_side=3) | images_with_problems(max_side=2, rational=True))
def test_a_float_energy_is_within_the_stated_bound(case):
    x, problem = case
    bound, found = rounding_bound(x, problem), energy(x, Problem(problem.record, problem.model))
    assert found in enclose_energy(x, problem).widened(bound)
    assert bound < 1e-8


def test_the_bound_allows_for_levels_that_cancel():
    model = Model(foreground=1e9 + 1, background=1e9, noise_sd=0.1, beta=2)
    case = OmegaImage([[1]], [0.3, 0.7]), Problem([[1e9 + 0.7]], model)
    assert energy(*case) not in enclose_energy(*case).widened(1e-9)
    assert energy(*case) in enclose_energy(*case).widened(rounding_bound(*case))


@given(images())
def test_float_areas_and_lengths_are_within_rounding_of_the_exact_ones(x):
    assert abs(Fraction(x.area()) - exact_area(x)) <= 2**-50 * len(x.sites)
    assert x.edge_length() in enclose_length(x).widened(2**-50 * len(x.sites))


def test_a_vertex_nearer_a_corner_than_the_precision_is_still_enclosed():
    gap = Fraction(1, 10**40)
    assert 5 * gap in enclose_length(OmegaImage([[4]], [1 - 3 * gap, 1 - 4 * gap]), digits=10)


def test_mpmaths_global_precision_is_neither_read_nor_changed():
    case = CORNER, Problem([[0.2]], MODEL)
    with mpmath.workdps(5):
        before = mpmath.mp.prec, mpmath.iv.prec
        value, enclosure = precise_energy(*case, 77), enclose_energy(*case, 71)
        assert (mpmath.mp.prec, mpmath.iv.prec) == before
    assert value in enclosure
    assert enclosure.width < 1e-68


@pytest.mark.parametrize("arithmetic", [multiprecision, intervals])
def test_a_precision_must_be_a_positive_whole_number(arithmetic):
    with pytest.raises(InputError, match="digits"):
        arithmetic(0)
