"""The vectorised engine of mean field annealing: the plain engine's updates in the same order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref.arguments import Floats
from subpixel_ref.multiframe.energy import DX, DY, Problem
from subpixel_ref.vectorised.mean_field_pixels import PixelSweep
from subpixel_ref.vectorised.mean_field_shifts import ShiftMeans, box_means
from subpixel_ref.vectorised.sensor import observe


class ArrayField:
    """The array form of `multiframe.annealing.PlainField`. The sensor's pad must be at least 1."""

    def __init__(
        self, problem: Problem, image: ArrayLike, shifts: ArrayLike, candidates: Sequence[float]
    ) -> None:
        self.problem = problem
        self.frames = np.asarray(problem.frames, dtype=float)
        self.image = np.array(image, dtype=float)
        self.shifts = np.array(shifts, dtype=float)
        self.held = not candidates
        if not self.held:
            # (13) is expanded into inner products, which cancel less about the mean level.
            self.level = self.frames.mean()
            centred, choices = self.frames - self.level, np.array(candidates, dtype=float)
            self.mean_dy = ShiftMeans(problem, centred, choices)
            self.mean_dx = ShiftMeans(problem, centred.swapaxes(1, 2), choices)

    def sweep_pixels(self, temperature: float) -> float:
        return PixelSweep(self.problem, self.frames, self.image, self.shifts, temperature).run()

    def sweep_shifts(self, temperature: float) -> float:
        if self.held:
            return 0.0
        before = self.shifts.copy()
        boxes = box_means(self.image - self.level, self.problem.sensor.scale)
        self.shifts[:, DX] = self.mean_dx(boxes.T, self.shifts[:, DY], temperature)
        self.shifts[:, DY] = self.mean_dy(boxes, self.shifts[:, DX], temperature)
        return float(abs(self.shifts - before).max())

    def on_first_frame(self) -> tuple[Floats, Floats]:
        """Return what `PlainField.on_first_frame` does."""
        sensor = self.problem.sensor
        image = observe(self.image, self.shifts[:1] * sensor.scale, 1, sensor.pad)[0]
        return image, self.shifts - self.shifts[0]
