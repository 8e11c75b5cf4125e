from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings

from subpixel_ref.multiframe.energy import DX, WHITE, Problem, energy, shift_energy
from subpixel_ref.multiframe.means import pixel_mean, shift_candidates, shift_mean, truncated_mean
from subpixel_ref.multiframe.sensor import Sensor
from subpixel_ref.vectorised.mean_field.means import truncated_means
from tests.multiframe.problems import any_pixel, rational_state, seeds, sensors, with_pixel

COLD = Fraction(1, 10**30)


def by_quadrature(centre, sd):
    """(9) and (11) as integrals, in units of the density's width and from its peak."""
    centre, sd = mpmath.mpf(centre), mpmath.mpf(sd)
    peak = min(max(centre, 0), WHITE)
    width = min(sd**2 / max(abs(centre - peak), sd), WHITE)
    cuts = [max(-peak / width, -90), min((WHITE - peak) / width, 90)]
    cuts[1:1] = [u for u in (-12, 0, 12) if cuts[0] < u < cuts[-1]]

    def density(u):
        return mpmath.exp(-u * width * (u * width + 2 * (peak - centre)) / (2 * sd**2))

    mass, moment = (
        mpmath.quad(f, cuts, method="gauss-legendre") for f in (density, lambda u: u * density(u))
    )
    return peak + width * moment / mass


@pytest.mark.parametrize(
    ("centre", "sd"),
    [
        *product([-1e12, -3000.0, -36.0, 0.0, 100.0, 250.0, 290.0, 1e5], [1e-3, 1.0, 90.0, 1e7]),
        *product([-6e5, 17.0, 7e5], [1.7e4, 1.9e4]),  # either side of both limits on doubles
    ],
)
def test_closed_form_means_match_quadrature_far_into_the_tails(centre, sd):
    with mpmath.workdps(30):
        wanted = by_quadrature(centre, sd)
        precise = truncated_mean(mpmath.mpf(centre), mpmath.mpf(sd) ** 2)
        assert abs(precise - wanted) <= 1e-22 * wanted
    assert truncated_mean(centre, sd**2) == pytest.approx(
        float(wanted), abs=1e-6 if sd > 90 else 1e-9
    )


def test_the_array_means_match_the_precise_ones():
    rng = np.random.default_rng(0)
    sd = 10 ** rng.uniform(-3, 7, 600)
    centre = rng.choice([0, 128, WHITE], 600) + sd * rng.normal(0, rng.choice([1, 3, 40], 600))
    level, curvature = rng.uniform(0, WHITE, 600), 1 / (2 * sd**2)
    got = truncated_means(level, curvature, curvature * (centre - level))
    wanted = [float(truncated_mean(m, mpmath.mpf(s) ** 2)) for m, s in zip(centre, sd, strict=True)]
    np.testing.assert_allclose(got, wanted, rtol=0, atol=2e-8)


@pytest.mark.parametrize("temperature", [150, Fraction(1, 2)])
def test_a_pixel_mean_is_the_mean_of_the_gibbs_distribution(temperature):
    problem, f, shifts = rational_state(Sensor(1, 2, scale=2, pad=1), seed=3)
    nodes, weights = np.polynomial.legendre.leggauss(50)
    levels = WHITE * (nodes + 1) / 2
    u = np.array([energy(problem, with_pixel(f, (1, 2), x), shifts) for x in levels.tolist()])
    weights *= np.exp((u.min() - u) / float(temperature))
    got = pixel_mean(problem, f, shifts, (1, 2), temperature)
    assert float(got) == pytest.approx(levels @ weights / weights.sum(), abs=1e-9)


def test_a_shift_mean_is_the_mean_of_the_gibbs_distribution():
    problem, f, (other, shift) = rational_state(Sensor(2, 3, scale=2, pad=1), seed=4)
    candidates = shift_candidates(Fraction(1, 2), Fraction(1, 6))
    u = np.array([float(energy(problem, f, [other, (shift[0], d)])) for d in candidates])
    wanted = np.average(np.array(candidates, dtype=float), weights=np.exp(-u / 5))
    assert float(shift_mean(problem, f, 1, shift, DX, candidates, 5)) == pytest.approx(wanted)


@settings(max_examples=15)
@given(sensors, seeds)
def test_a_cold_pixel_update_is_the_minimiser_over_its_range(sensor, seed):
    problem, f, shifts = rational_state(sensor, seed)
    problem = Problem(problem.frames, sensor, problem.c, Fraction(1, 10**4))  # reaches the bounds
    pixel = any_pixel(sensor, seed)
    below, at, above = (energy(problem, with_pixel(f, pixel, x), shifts) for x in (-1, 0, 1))
    vertex = (below - above) / (2 * (below - 2 * at + above))
    got = pixel_mean(problem, f, shifts, pixel, COLD)
    assert float(got) == pytest.approx(float(min(max(vertex, 0), WHITE)), abs=1e-9)


@settings(max_examples=15)
@given(sensors, seeds)
def test_a_cold_shift_update_is_the_minimiser_over_its_range(sensor, seed):
    problem, f, (shift,) = rational_state(sensor, seed, frames=1)
    candidates = shift_candidates(Fraction(sensor.pad, sensor.scale), Fraction(1, 5))
    u = [shift_energy(problem, f, 0, (shift[0], d)) for d in candidates]
    best = [d for d, value in zip(candidates, u, strict=True) if value == min(u)]
    got = shift_mean(problem, f, 0, shift, DX, candidates, COLD)
    assert float(got) == pytest.approx(float(sum(best) / len(best)))


def test_a_pixel_that_nothing_constrains_takes_the_middle_level():
    problem = Problem([[[9.0]]], Sensor(1, 1, scale=1, pad=1), 0.001, 0.0)
    assert pixel_mean(problem, [[3.0] * 3] * 3, [(0.0, 0.0)], (0, 0), 1.0) == 127.5


def test_the_default_range_has_193_candidates():
    candidates = shift_candidates(1.5, 1 / 64)
    assert (len(candidates), candidates[0], candidates[-1]) == (193, -1.5, 1.5)
    assert len(shift_candidates(0.3, 0.1)) == 7
