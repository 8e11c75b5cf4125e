"""The reference's own answers to the operations on Numnonda & Andrews.

An operation that gathers `**burst` takes frames, scale, pad, c and lambda_ there. Single updates
have no array form, so both engines answer them from `multiframe`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from subpixel_ref import defaults
from subpixel_ref.conformance.forms import Json, Rows
from subpixel_ref.multiframe import means
from subpixel_ref.multiframe.annealing import Schedule
from subpixel_ref.multiframe.energy import WHITE, Problem, energy
from subpixel_ref.multiframe.sensor import Sensor
from subpixel_ref.reference.mean_field import field_class, mean_field


def read_burst(burst: Json) -> Problem:
    frames = burst["frames"]
    sensor = Sensor(len(frames[0]), len(frames[0][0]), burst["scale"], burst["pad"])
    return Problem(frames, sensor, burst["c"], burst["lambda_"])


@dataclass(frozen=True)
class NaPort:
    engine: str = defaults.ENGINE

    def observe(self, scale: int, pad: int, image: Rows, shift: Sequence[float]) -> Json:
        rows, cols = ((side - 2 * pad) // scale for side in (len(image), len(image[0])))
        return {"frame": Sensor(rows, cols, scale, pad).observe(image, shift)}

    def burst_energy(self, image: Rows, shifts: Rows, **burst: Any) -> Json:
        return {"energy": energy(read_burst(burst), image, shifts)}

    def cooling(self, t_initial: float, cooling: float, t_min: float) -> Json:
        return {"temperatures": Schedule(t_initial, cooling, t_min).temperatures()}

    def pixel_mean(
        self, image: Rows, shifts: Rows, pixel: Sequence[int], temperature: float, **burst: Any
    ) -> Json:
        at = pixel[0], pixel[1]
        return {"mean": means.pixel_mean(read_burst(burst), image, shifts, at, temperature)}

    def shift_mean(
        self,
        image: Rows,
        shifts: Rows,
        frame: int,
        axis: int,
        candidates: Sequence[float],
        temperature: float,
        **burst: Any,
    ) -> Json:
        problem, shift = read_burst(burst), shifts[frame]
        return {
            "mean": means.shift_mean(problem, image, frame, shift, axis, candidates, temperature)
        }

    def mean_field_sweeps(
        self,
        image: Rows,
        shifts: Rows,
        candidates: Sequence[float],
        temperatures: Sequence[float],
        **burst: Any,
    ) -> Json:
        field, sweeps = field_class(self.engine)(read_burst(burst), image, shifts, candidates), []
        for temperature in temperatures:
            field.sweep_pixels(temperature)
            field.sweep_shifts(temperature)
            sweeps.append({"image": _copy(field.image), "shifts": _copy(field.shifts)})
        return {"sweeps": sweeps}

    def mean_field(self, **options: Any) -> Json:
        result = mean_field(**options, grey_range=(0, WHITE), engine=self.engine)
        return {"shifts": result.shifts, "image": result.image}

    def settle(self, temperature: float, sweeps: int, **given: Any) -> Json:
        trace = self.mean_field_sweeps(temperatures=[temperature] * sweeps, **given)
        last: Json = trace["sweeps"][-1]
        return last


def _copy(grid: Rows) -> Rows:
    return [list(map(float, row)) for row in grid]
