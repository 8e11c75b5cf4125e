"""The geometric cooling schedule of GJ97 §3.6.1."""

import math
from dataclasses import dataclass

from subpixel_ref import arguments, defaults, limits
from subpixel_ref.errors import InputError


@dataclass(frozen=True)
class Schedule:
    """N `sweeps`, from the temperature a = `start` to b = `end`. The defaults are the paper's."""

    sweeps: int = defaults.SWEEPS
    start: float = defaults.START_TEMPERATURE
    end: float = defaults.END_TEMPERATURE

    def __post_init__(self) -> None:
        vars(self).update(
            sweeps=arguments.whole("sweeps", self.sweeps, 0, limits.MAX_SWEEPS),
            start=arguments.positive("start_temperature", self.start),
            end=arguments.positive("end_temperature", self.end),
        )
        if not 0 < self.end / self.start < math.inf:
            raise InputError(f"the temperatures {self.start:g} and {self.end:g} are too far apart")

    @property
    def temperatures(self) -> list[float]:
        """T(t) = a (b/a)^((t-1)/(N-1)) for t = 1..N. A single sweep runs at a (D17).

        >>> Schedule(sweeps=3, start=4, end=1).temperatures
        [4.0, 2.0, 1.0]
        """
        a, b, n = self.start, self.end, self.sweeps
        return [a * (b / a) ** ((t - 1) / max(n - 1, 1)) for t in range(1, n + 1)]
