from fractions import Fraction
from itertools import groupby

from hypothesis import given

from subpixel_ref.multiframe.annealing import pixel_order
from subpixel_ref.multiframe.energy import (
    Problem,
    energy,
    pixel_energy,
    residuals,
    shift_energies,
    shift_energy,
)
from subpixel_ref.multiframe.sensor import Sensor
from tests.multiframe.problems import any_pixel, rational_state, seeds, sensors, with_pixel


def test_energy_counts_each_pair_of_neighbours_twice():
    problem = Problem([[[5, 1]]], Sensor(1, 2, scale=1, pad=0), Fraction(1, 10), Fraction(1, 3))
    misfit, pair = (5 - 4) ** 2 + (1 - 7) ** 2, (4 - 7) ** 2
    assert energy(problem, [[4, 7]], [(Fraction(0), Fraction(0))]) == Fraction(
        misfit + 2 * pair // 3, 10
    )


@given(sensors, seeds)
def test_a_local_pixel_change_equals_the_change_in_the_energy(sensor, seed):
    problem, f, shifts = rational_state(sensor, seed)
    pixel, x = any_pixel(sensor, seed), Fraction(seed % 101 - 50, 7) + Fraction(1, 3)
    curvature, pull = pixel_energy(problem, f, shifts, residuals(problem, f, shifts), pixel)
    moved = with_pixel(f, pixel, f[pixel[0]][pixel[1]] + x)
    change = energy(problem, moved, shifts) - energy(problem, f, shifts)
    assert change == curvature * x**2 - 2 * pull * x


@given(sensors, seeds)
def test_a_local_shift_change_equals_the_change_in_the_energy(sensor, seed):
    problem, f, (held, before) = rational_state(sensor, seed)
    after = rational_state(sensor, seed + 1)[2][0]
    change = energy(problem, f, [held, after]) - energy(problem, f, [held, before])
    assert change == shift_energy(problem, f, 1, after) - shift_energy(problem, f, 1, before)


@given(sensors, seeds)
def test_the_knots_give_every_shift_energy_exactly(sensor, seed):
    problem, f, (shift,) = rational_state(sensor, seed, frames=1)
    axis = seed % 2
    candidates = [Fraction(sensor.pad * n, 7 * sensor.scale) for n in (-7, -3, 0, 1, 6, 7)]
    trials = [(shift[0], d) if axis else (d, shift[1]) for d in candidates]
    wanted = [shift_energy(problem, f, 0, trial) for trial in trials]
    assert shift_energies(problem, f, 0, shift, axis, candidates) == wanted


@given(sensors, seeds)
def test_pixels_of_one_class_share_no_frame_pixel(sensor, seed):
    _, _, (shift,) = rational_state(sensor, seed, frames=1)
    order, period = pixel_order(sensor), sensor.scale + 1
    assert len(set(order)) == len(order) == sensor.fine_shape[0] * sensor.fine_shape[1]
    classes = [list(c) for _, c in groupby(order, lambda p: (p[0] % period, p[1] % period))]
    assert len(classes) == period**2
    for members in classes:
        seen = [place for pixel in members for place, _ in sensor.influence(pixel, shift)]
        assert len(seen) == len(set(seen))
