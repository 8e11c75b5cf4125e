"""The vectorised engine of mean field annealing: the plain engine's updates in the same order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref.array_types import Floats
from subpixel_ref.multiframe.energy import Problem
from subpixel_ref.vectorised.mean_field.pixels import PixelSweep
from subpixel_ref.vectorised.mean_field.sensor import observe
from subpixel_ref.vectorised.mean_field.shifts import ShiftSweep


class ArrayField:
    """The array form of `multiframe.annealing.PlainField`. The sensor's pad must be at least 1."""

    def __init__(
        self, problem: Problem, image: ArrayLike, shifts: ArrayLike, candidates: Sequence[float]
    ) -> None:
        self.problem = problem
        self.frames = np.asarray(problem.frames, dtype=float)
        self.image = np.array(image, dtype=float)
        self.shifts = np.array(shifts, dtype=float)
        self.shift_sweep = ShiftSweep(problem, self.frames, candidates) if candidates else None

    def sweep_pixels(self, temperature: float) -> float:
        return PixelSweep(self.problem, self.frames, self.image, self.shifts, temperature).run()

    def sweep_shifts(self, temperature: float) -> float:
        before = self.shifts.copy()
        if self.shift_sweep:
            self.shift_sweep.run(self.image, self.shifts, temperature)
        return float(abs(self.shifts - before).max())

    def on_first_frame(self) -> tuple[Floats, Floats]:
        """Return what `PlainField.on_first_frame` does."""
        sensor = self.problem.sensor
        image = observe(self.image, self.shifts[:1] * sensor.scale, 1, sensor.pad)[0]
        return image, self.shifts - self.shifts[0]
