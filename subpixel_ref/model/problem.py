"""What is taken as known: the model's parameters (GJ97 §2.2 to §2.4) and the record y."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from subpixel_ref import arguments, limits
from subpixel_ref.errors import InputError
from subpixel_ref.model.arithmetic import FLOAT, Arithmetic, Real
from subpixel_ref.model.blur import NO_BLUR, Blur, Kernel


def _grid(name: str, rows: Sequence[Sequence[Real]]) -> tuple[tuple[Real, ...], ...]:
    grid = tuple(tuple(row) for row in rows)
    if not grid or not grid[0] or any(len(row) != len(grid[0]) for row in grid):
        raise InputError(f"{name} must be a rectangle of at least one number")
    for row in grid:
        for value in row:
            arguments.finite(f"every value of {name}", value)
    return grid


@dataclass(frozen=True, kw_only=True)
class Model:
    """The two colours, the noise, the prior's strength and the blur. Numbers may be `Fraction`s.

    The kernel is used as it is given; `restore` scales a user's kernel to sum to 1 first (D8).
    """

    foreground: Real  # c¹
    background: Real  # c²
    noise_sd: Real  # σ
    beta: Real  # β
    kernel: Kernel = NO_BLUR

    def __post_init__(self) -> None:
        arguments.finite("foreground", self.foreground)
        arguments.finite("background", self.background)
        arguments.positive("noise_sd", self.noise_sd)
        arguments.non_negative("beta", self.beta)
        arguments.two_levels(self.foreground, self.background, objects=None)
        object.__setattr__(self, "kernel", _grid("kernel", self.kernel))
        sides = len(self.kernel), len(self.kernel[0])
        if any(side % 2 == 0 or side > limits.MAX_KERNEL_SIDE for side in sides):
            raise InputError(
                f"kernel must have odd sides of at most {limits.MAX_KERNEL_SIDE}, not {sides}"
            )
        self.check_range(max(abs(self.foreground), abs(self.background)))

    def check_range(self, level: Real) -> None:
        """Refuse grey levels so many times σ, or a β so large, that energies would overflow."""
        gain = sum(abs(weight) for row in self.kernel for weight in row)
        if not max(level / self.noise_sd * gain, self.beta) < 1e30:
            raise InputError(
                f"the energy would overflow: noise_sd is {self.noise_sd}, beta is {self.beta}, "
                f"and grey levels reach {level}"
            )

    @property
    def energy_scale(self) -> float:
        """The size of the largest terms in one update's energy, which sets its rounding error."""
        c1, c2, sd = float(self.foreground), float(self.background), float(self.noise_sd)
        return float(self.beta) + (abs(c1 - c2) / sd) * (max(abs(c1), abs(c2)) / sd)


@dataclass(frozen=True)
class Problem:
    """A record and a model, with the arithmetic that energies are to be evaluated in."""

    record: Sequence[Sequence[Real]]
    model: Model
    arithmetic: Arithmetic = FLOAT

    def __post_init__(self) -> None:
        object.__setattr__(self, "record", _grid("record", self.record))

    def _numbers(self, rows: Sequence[Sequence[Real]]) -> list[list[Real]]:
        return [[self.arithmetic.number(value) for value in row] for row in rows]

    @cached_property
    def y(self) -> list[list[Real]]:
        return self._numbers(self.record)

    @cached_property
    def blur(self) -> Blur:
        return Blur(self._numbers(self.model.kernel), (len(self.record), len(self.record[0])))

    @cached_property
    def beta(self) -> Real:
        return self.arithmetic.number(self.model.beta)

    @cached_property
    def noise_sd(self) -> Real:
        return self.arithmetic.number(self.model.noise_sd)

    @cached_property
    def background(self) -> Real:
        return self.arithmetic.number(self.model.background)

    @cached_property
    def contrast(self) -> Real:
        """c¹ - c²."""
        return self.arithmetic.number(self.model.foreground) - self.background
