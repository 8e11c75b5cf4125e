"""Time both engines of `mean_field`, and check the annealer that it is compared with."""

import numpy as np
import pytest

from benchmarks.simulated_annealing import Annealer
from subpixel_ref import mean_field
from subpixel_ref.multiframe.energy import Problem, energy
from subpixel_ref.multiframe.sensor import Sensor
from subpixel_ref.vectorised.mean_field import ArrayField
from tests import bursts


@pytest.mark.parametrize("engine", ["plain", "vectorised"])
def test_tiny_burst(benchmark, engine):
    frames = bursts.make("text", 4, 2, 2, seed=0, shape=(8, 6)).frames
    result = benchmark.pedantic(mean_field, (frames, 2), {"engine": engine}, rounds=1)
    assert result.sweeps == 188


@pytest.mark.parametrize("scale", [2, 4])
def test_the_papers_experiment(benchmark, scale):
    burst = bursts.make("text", 16, scale, 2, seed=0)
    result = benchmark.pedantic(mean_field, (burst.frames, scale), rounds=2)
    assert bursts.shift_error(result.shifts, burst) < 0.04


def test_the_annealer_samples_the_same_energy():
    """Away from the bounds, each pixel of a sample holds T/2 of energy above the minimum."""
    frames = np.random.default_rng(0).normal(128, 5, (3, 4, 3))
    problem, temperature = Problem(frames, Sensor(4, 3, scale=2, pad=1), 0.001, 0.05), 0.001
    annealer = Annealer(problem, seed=0)
    annealer.shifts[:] = (0.1, -0.3), (0.4, 0.2), (-0.25, 0)
    best = ArrayField(problem, annealer.image, annealer.shifts, [])
    for _ in range(300):
        best.sweep_pixels(1e-12)
    energies = []
    for _ in range(1500):
        annealer.sweep_pixels(temperature)
        energies.append(energy(problem, annealer.image, annealer.shifts))
    excess = np.mean(energies[300:]) - energy(problem, best.image, best.shifts)
    assert excess == pytest.approx(annealer.image.size * temperature / 2, rel=0.08)
