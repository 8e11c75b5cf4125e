"""The algorithm that ends NA's section on mean field annealing, and its plain engine."""

# ruff: noqa: E741  (l is the paper's column index)

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from subpixel_ref import defaults
from subpixel_ref.model.arithmetic import Real
from subpixel_ref.multiframe.energy import DX, DY, WHITE, Problem, residuals
from subpixel_ref.multiframe.means import pixel_mean, shift_mean
from subpixel_ref.multiframe.sensor import Grid, Index, Sensor, Shift
from subpixel_ref.progress import Progress, no_progress

START_LEVEL = WHITE / 2  # of the constant first image (decision M8)


@dataclass(frozen=True, slots=True)
class Schedule:
    """The paper's temperatures, and our test for a steady state (decision M9)."""

    t_initial: Real = defaults.T_INITIAL
    cooling: Real = defaults.COOLING
    t_min: Real = defaults.T_MIN
    sweeps: int = defaults.SWEEPS_PER_TEMPERATURE  # the most at one temperature
    tolerance: Real = defaults.TOLERANCE

    def temperatures(self) -> list[Real]:
        """Return T_0 and each T_n = cooling × T_(n-1) above T_min.

        >>> len(Schedule().temperatures())
        188
        """
        result, t = [], self.t_initial
        while t > self.t_min:
            result.append(t)
            t *= self.cooling
        return result


class Field(Protocol):
    """The means ⟨f⟩ and ⟨d⟩ as an engine holds them. A sweep returns its largest change."""

    def sweep_pixels(self, temperature: Real) -> Real: ...

    def sweep_shifts(self, temperature: Real) -> Real: ...


def anneal(field: Field, schedule: Schedule, progress: Progress = no_progress) -> int:
    """Run the paper's algorithm on the field, and return the number of sweeps made."""
    temperatures = schedule.temperatures()
    sweeps = 0
    for n, temperature in enumerate(temperatures, start=1):
        for _ in range(schedule.sweeps):
            pixel_change = field.sweep_pixels(temperature)
            shift_change = field.sweep_shifts(temperature)
            sweeps += 1
            if max(pixel_change / WHITE, shift_change) <= schedule.tolerance:
                break
        progress(n / len(temperatures))
    return sweeps


def pixel_order(sensor: Sensor) -> list[Index]:
    """Return the fine pixels by classes whose members share no frame pixel (decision M7)."""
    height, width = sensor.fine_shape
    period = sensor.scale + 1
    return [
        (k, l)
        for first_row in range(period)
        for first_col in range(period)
        for k in range(first_row, height, period)
        for l in range(first_col, width, period)
    ]


class PlainField:
    """The plain engine: one mean at a time, each from the latest values of the others.

    `candidates` is the range R_D of a shift. If it is empty, the shifts are known and are held.
    """

    def __init__(
        self, problem: Problem, image: Grid, shifts: Sequence[Shift], candidates: Sequence[Real]
    ) -> None:
        self.problem = problem
        self.image = [list(row) for row in image]
        self.shifts = [list(shift) for shift in shifts]
        self.candidates = candidates

    def sweep_pixels(self, temperature: Real) -> Real:
        problem, f, shifts = self.problem, self.image, self.shifts
        errors = residuals(problem, f, shifts)
        largest = 0
        for k, l in pixel_order(problem.sensor):
            mean = pixel_mean(problem, f, shifts, (k, l), temperature, errors)
            change, f[k][l] = mean - f[k][l], mean
            for error, shift in zip(errors, shifts, strict=True):
                for (m, n), h in problem.sensor.influence((k, l), shift):
                    error[m][n] -= h * change
            largest = max(largest, abs(change))
        return largest

    def sweep_shifts(self, temperature: Real) -> Real:
        largest = 0
        for i, shift in enumerate(self.shifts if self.candidates else []):
            for axis in DX, DY:
                mean = shift_mean(
                    self.problem, self.image, i, shift, axis, self.candidates, temperature
                )
                largest = max(largest, abs(mean - shift[axis]))
                shift[axis] = mean
        return largest

    def on_first_frame(self) -> tuple[Grid, Sequence[Shift]]:
        """Return the unpadded image on frame 0's grid, and shifts from frame 0 (decision M10)."""
        sensor, (dy, dx) = self.problem.sensor, self.shifts[0]
        fine_sensor = Sensor(sensor.rows * sensor.scale, sensor.cols * sensor.scale, 1, sensor.pad)
        image = fine_sensor.observe(self.image, (dy * sensor.scale, dx * sensor.scale))
        return image, [(y - dy, x - dx) for y, x in self.shifts]
