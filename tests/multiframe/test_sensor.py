from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given

from subpixel_ref.errors import InvariantError
from subpixel_ref.multiframe.energy import inner
from subpixel_ref.multiframe.sensor import Sensor
from subpixel_ref.vectorised.mean_field import sensor as array_sensor
from tests.multiframe.problems import rational_state, seeds, sensors


def pixels(shape):
    return list(product(*map(range, shape)))


def test_weights_are_the_shared_areas():
    sensor, shift = Sensor(1, 1, scale=2, pad=1), (Fraction(1, 8), Fraction(-1, 4))
    sixty_fourths = [
        [64 * sensor.weight((0, 0), (k, n), shift) for n in range(4)] for k in range(4)
    ]
    assert sixty_fourths == [[0, 0, 0, 0], [6, 12, 6, 0], [8, 16, 8, 0], [2, 4, 2, 0]]


def test_a_positive_shift_looks_down_and_to_the_right():
    f = [[10 * k + n for n in range(4)] for k in range(3)]
    assert Sensor(1, 2, scale=1, pad=1).observe(f, (1, Fraction(1, 2))) == [[21.5, 22.5]]


@given(sensors, seeds)
def test_weights_sum_to_one(sensor, seed):
    _, _, (shift,) = rational_state(sensor, seed, frames=1)
    for frame_pixel in pixels((sensor.rows, sensor.cols)):
        total = sum(sensor.weight(frame_pixel, p, shift) for p in pixels(sensor.fine_shape))
        assert total == 1 and isinstance(total, Fraction)


@given(sensors, seeds)
def test_observe_is_the_sum_over_every_fine_pixel(sensor, seed):
    _, f, (shift,) = rational_state(sensor, seed, frames=1)
    m, n = divmod(seed % (sensor.rows * sensor.cols), sensor.cols)
    terms = (f[u][v] * sensor.weight((m, n), (u, v), shift) for u, v in pixels(sensor.fine_shape))
    assert sensor.observe(f, shift)[m][n] == sum(terms)


@given(sensors, seeds)
def test_the_sensor_and_its_adjoint_agree(sensor, seed):
    problem, f, (shift,) = rational_state(sensor, seed, frames=1)
    (g,) = problem.frames
    assert inner(sensor.observe(f, shift), g) == inner(f, sensor.spread(g, shift))


@given(sensors, seeds)
def test_the_array_sensor_agrees(sensor, seed):
    _, f, shifts = rational_state(sensor, seed)
    wanted = np.array([sensor.observe(f, shift) for shift in shifts], dtype=float)
    got = array_sensor.observe(
        np.array(f, dtype=float), np.array(shifts, dtype=float), sensor.scale, sensor.pad
    )
    np.testing.assert_allclose(got, wanted, atol=1e-11)


def test_a_shift_past_the_padding_is_refused():
    with pytest.raises(InvariantError, match="shift-within-padding"):
        Sensor(1, 1, 2, 1).observe(np.zeros((4, 4)), (0, -0.51))
    with pytest.raises(InvariantError, match="shift-within-padding"):
        array_sensor.taps(np.array([0.51]), 2, 1)


def test_the_last_knot_is_within_the_padding_despite_rounding():
    sensor, f = Sensor(1, 1, scale=7, pad=29), np.ones((65, 65))
    shift = (29 / 7, -29 / 7)
    assert sensor.observe(f, shift) == [[pytest.approx(1)]]
    assert array_sensor.observe(f, np.array([shift]), 7, 29) == pytest.approx(1)
