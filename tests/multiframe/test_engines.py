import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subpixel_ref import mean_field
from subpixel_ref.multiframe.annealing import PlainField, Schedule, anneal, pixel_order
from subpixel_ref.multiframe.energy import Problem, energy
from subpixel_ref.multiframe.means import pixel_mean, shift_candidates
from subpixel_ref.multiframe.sensor import Sensor
from subpixel_ref.vectorised.mean_field import ArrayField
from subpixel_ref.vectorised.mean_field import pixels as mean_field_pixels
from subpixel_ref.vectorised.mean_field import shifts as mean_field_shifts
from tests.multiframe.problems import rational_state, seeds

wider_sensors = st.builds(
    Sensor, st.integers(1, 7), st.integers(1, 6), st.integers(1, 5), st.integers(1, 7)
)


def float_field(engine, sensor, seed, lambda_):
    problem, f, shifts = rational_state(sensor, seed, frames=1 + seed % 3)
    frames, f, shifts = (np.array(x, dtype=float).tolist() for x in (problem.frames, f, shifts))
    reach = sensor.pad / sensor.scale
    problem = Problem(frames, sensor, 0.001, lambda_)
    return engine(problem, f, shifts, shift_candidates(reach, reach / 8))


def assert_same_sweep(sensor, seed, lambda_, temperature):
    plain, array = (float_field(e, sensor, seed, lambda_) for e in (PlainField, ArrayField))
    for sweep in "sweep_shifts", "sweep_pixels":
        wanted, got = (getattr(field, sweep)(temperature) for field in (plain, array))
        assert got == pytest.approx(wanted, abs=1e-7)
        np.testing.assert_allclose(array.shifts, plain.shifts, rtol=0, atol=1e-10)
        np.testing.assert_allclose(array.image, plain.image, rtol=0, atol=1e-7)


@given(wider_sensors, seeds, st.sampled_from([1e-3, 0.3]), st.sampled_from([150.0, 2.0, 0.05]))
def test_the_engines_agree_on_one_sweep(sensor, seed, lambda_, temperature):
    assert_same_sweep(sensor, seed, lambda_, temperature)


@pytest.mark.parametrize(("lambda_", "temperature"), [(0.0, 1.0), (1e-4, 1e-7), (1e-9, 1e9)])
def test_the_engines_agree_at_extremes(lambda_, temperature):
    assert_same_sweep(Sensor(3, 2, scale=2, pad=2), 4, lambda_, temperature)


def test_the_engines_agree_when_rows_come_in_batches(monkeypatch):
    monkeypatch.setattr(mean_field_pixels, "_BATCH", 40)
    monkeypatch.setattr(mean_field_shifts, "_BAND", 40)
    assert_same_sweep(Sensor(11, 3, scale=3, pad=2), 5, 0.01, 1.0)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": 1, "shift_step": 1 / 8},
        {"scale": 2, "cooling": 0.6},
        {"scale": 3, "cooling": 0.1, "sweeps": 3, "shifts": [(0.2, 0), (0, 0.4), (-0.3, 0.1)]},
    ],
)
def test_the_engines_agree_on_a_whole_run(options):
    frames = np.random.default_rng(1).integers(0, 256, (3, 4, 3))
    plain, array = (mean_field(frames, engine=e, **options) for e in ("plain", "vectorised"))
    np.testing.assert_allclose(array.image, plain.image, rtol=0, atol=1e-6)
    np.testing.assert_allclose(array.shifts, plain.shifts, rtol=0, atol=1e-9)
    assert (array.sweeps, array.at_edge.tolist()) == (plain.sweeps, plain.at_edge.tolist())


def test_a_sweep_is_the_single_updates_in_order():
    field = float_field(PlainField, Sensor(2, 3, scale=2, pad=1), 1, 0.01)
    f = [list(row) for row in field.image]
    for row, col in pixel_order(field.problem.sensor):
        f[row][col] = pixel_mean(field.problem, f, field.shifts, (row, col), 0.7)
    field.sweep_pixels(0.7)
    np.testing.assert_allclose(field.image, f, rtol=0, atol=1e-9)


def test_cold_sweeps_never_raise_the_energy():
    field = float_field(ArrayField, Sensor(4, 3, scale=2, pad=2), 2, 0.01)
    field.sweep_shifts(1e-12)  # puts the shifts among their candidates
    energies = []
    for sweep in [field.sweep_pixels, field.sweep_shifts] * 5:
        sweep(1e-12)
        energies.append(energy(field.problem, field.image, field.shifts))
    assert np.diff(energies).max() <= 1e-9 < energies[0] - energies[-1]


def test_a_temperature_ends_at_a_steady_state_or_at_the_cap():
    class Scripted:
        def __init__(self):
            self.calls = []
            self.pixels, self.shifts = iter([9, 9, 9, 0.2, 0.2]), iter([0, 0, 0, 0.002, 0.0005])

        def sweep_pixels(self, temperature):
            self.calls.append(("pixels", temperature))
            return next(self.pixels)

        def sweep_shifts(self, temperature):
            self.calls.append(("shifts", temperature))
            return next(self.shifts)

    field, shares = Scripted(), []
    schedule = Schedule(t_initial=8, cooling=0.5, t_min=2, sweeps=3, tolerance=0.001)
    assert anneal(field, schedule, shares.append) == 5
    assert field.calls == [(kind, t) for t in (8, 8, 8, 4, 4) for kind in ("pixels", "shifts")]
    assert shares == [0.5, 1]


@pytest.mark.parametrize("engine", [PlainField, ArrayField])
def test_the_result_is_referred_to_frame_0(engine):
    problem = Problem(np.zeros((2, 1, 1)), Sensor(1, 1, scale=2, pad=1), 1, 1)
    ramp = [[10.0 * row + col for col in range(4)] for row in range(4)]
    image, shifts = engine(problem, ramp, [(0.25, -0.5), (0, 0.5)], []).on_first_frame()
    np.testing.assert_allclose(image, [[15, 16], [25, 26]])
    np.testing.assert_allclose(shifts, [(0, 0), (-0.25, 1)])
