"""Tiny problems for the tests of the second paper."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from subpixel_ref.multiframe.energy import Problem
from subpixel_ref.multiframe.sensor import Sensor

sensors = st.builds(
    Sensor, st.integers(1, 3), st.integers(1, 2), st.integers(1, 3), st.integers(1, 2)
)
seeds = st.integers(0, 2**32)


def rational_shift(sensor, rng):
    """Twelfths of a fine pixel, so that knots and the ends of the range come up."""
    twelfths = rng.integers(-12 * sensor.pad, 12 * sensor.pad + 1, 2)
    twelfths = np.where(rng.random(2) < 0.3, np.round(twelfths / 12).astype(int) * 12, twelfths)
    return [Fraction(int(n), 12 * sensor.scale) for n in twelfths]


def rational_grid(shape, rng):
    return [[Fraction(n, 2) for n in row] for row in rng.integers(0, 511, shape).tolist()]


def rational_state(sensor, seed, frames=2):
    """Return (problem, f, shifts), all in Fractions."""
    rng = np.random.default_rng(seed)
    g = [rational_grid((sensor.rows, sensor.cols), rng) for _ in range(frames)]
    problem = Problem(g, sensor, Fraction(1, 1000), Fraction(3, 70))
    f = rational_grid(sensor.fine_shape, rng)
    return problem, f, [rational_shift(sensor, rng) for _ in g]


def with_pixel(f, pixel, value):
    changed = [list(row) for row in f]
    changed[pixel[0]][pixel[1]] = value
    return changed


def any_pixel(sensor, seed):
    return divmod(seed % (sensor.fine_shape[0] * sensor.fine_shape[1]), sensor.fine_shape[1])
