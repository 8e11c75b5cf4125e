"""`mean_field`: Numnonda & Andrews from the caller's frames to a result."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subpixel_ref import arguments, defaults, limits
from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.errors import InputError
from subpixel_ref.imaging.burst import Reconstruction, check_frames, check_scale
from subpixel_ref.multiframe.annealing import START_LEVEL, PlainField, Schedule, anneal
from subpixel_ref.multiframe.energy import WHITE, Problem
from subpixel_ref.multiframe.means import shift_candidates
from subpixel_ref.multiframe.sensor import ROUNDING, Sensor
from subpixel_ref.progress import Progress, no_progress

MAX_SHIFT_RANGE = 64  # frame pixels
MAX_SHIFT_STEPS = 8192  # each way
_EXTREME = 1e30  # constants beyond this, or its reciprocal, could overflow an exponent

_PAPER = Schedule()


@dataclass(frozen=True, kw_only=True, eq=False)
class MeanFieldResult(Reconstruction):
    """What `mean_field` returns: `image` and `shifts`, and how the run went.

    Attributes
    ----------
    at_edge : (P,) array of bool
        Whether a frame's shift ended at the edge of its range, and so may really lie beyond it.
    grey_range : (low, high)
        The levels that stood for the paper's 0 and 255. The image lies between them.
    sweeps : int
        The number of sweeps made, over all temperatures.
    """

    at_edge: Bools = field(repr=False)
    grey_range: tuple[float, float]
    sweeps: int

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences about anything that makes the result doubtful."""
        if not self.at_edge.any():
            return ()
        frames = ", ".join(map(str, np.flatnonzero(self.at_edge)))
        return (f"These frames' shifts ended at the edge of the shift range; widen it: {frames}.",)

    def table(self) -> dict[str, NDArray[Any]]:
        return super().table() | {"at_edge": self.at_edge}

    def summary(self) -> str:
        rows, cols = self.image.shape
        frames = f"{len(self.shifts)} frame{'s' * (len(self.shifts) != 1)}"
        line = f"{frames} gave {rows} x {cols} pixels in {self.sweeps} mean field sweeps."
        return "\n".join([line, *self.notes])


def mean_field(
    frames: ArrayLike,
    scale: int = defaults.SCALE,
    *,
    c: float = defaults.C,
    lambda_: float = defaults.LAMBDA,
    t_initial: float = _PAPER.t_initial,
    cooling: float = _PAPER.cooling,
    t_min: float = _PAPER.t_min,
    sweeps: int = _PAPER.sweeps,
    tolerance: float = _PAPER.tolerance,
    shift_range: float = defaults.SHIFT_RANGE,
    shift_step: float = defaults.SHIFT_STEP,
    shifts: ArrayLike | None = None,
    grey_range: tuple[float, float] | None = None,
    engine: str = defaults.ENGINE,
    progress: Progress = no_progress,
) -> MeanFieldResult:
    """Return a finer image and the frames' shifts, by Numnonda & Andrews's mean field annealing.

    The defaults are the paper's constants. For real data, `superresolve` needs none.

    Parameters
    ----------
    frames : (P, rows, cols) array, or a list of P arrays
        Grey frames of one scene, each shifted a little.
    scale : int
        Fine pixels to a frame pixel, along each axis.
    c, lambda_ : float
        The constants of the energy (6). A larger `lambda_` gives a smoother image.
    t_initial, cooling, t_min : float
        The temperature starts at `t_initial` and is multiplied by `cooling` while above `t_min`.
    sweeps, tolerance : int, float
        Each temperature has at most `sweeps` sweeps. It ends sooner once no shift moves by more
        than `tolerance` frame pixels, and no pixel by more than that share of the grey range.
    shift_range, shift_step : float
        A shift is the mean over the multiples of `shift_step` within ±`shift_range` frame pixels.
    shifts : (P, 2) array, optional
        Known shifts (dy, dx), which are then held: frame_i(y, x) = scene(y + dy, x + dx).
    grey_range : (low, high), optional
        The levels that map to the paper's 0 and 255. The default is (0, 255) for whole numbers in
        that range, and otherwise the frames' least and greatest values.
    engine : "vectorised" or "plain"
        They agree to rounding. The plain engine is for reading, and for tiny frames.
    progress : function
        Called after each temperature with the share of the work done.

    Examples
    --------
    >>> scene = np.kron(np.random.default_rng(0).integers(30, 220, (9, 9)), np.ones((4, 4)))
    >>> moved = [scene[y : y + 32, x : x + 32] for y in (0, 1) for x in (0, 1)]
    >>> frames = [m.reshape(16, 2, 16, 2).mean(axis=(1, 3)) for m in moved]
    >>> result = mean_field(frames, scale=2, lambda_=0.01)
    >>> result.image.shape, result.shifts.shape
    ((32, 32), (4, 2))
    """
    burst = check_frames(frames)
    scale = check_scale(scale, burst)
    c = _constant("c", c)
    lambda_ = arguments.non_negative("lambda_", lambda_) and _constant("lambda_", lambda_)
    schedule = _schedule(t_initial, cooling, t_min, sweeps, tolerance)
    candidates = _candidates(shift_range, shift_step)
    low, high = _grey_range(grey_range, burst)
    make_field = field_class(engine)

    if shifts is None:
        start, reach = np.zeros((len(burst), 2)), candidates[-1]
    else:
        start, candidates = _known_shifts(shifts, len(burst)), []
        reach = abs(start).max()
    sensor = _sensor(burst, scale, reach)
    levels = (burst - low) / (high - low or 1) * WHITE
    problem = Problem(levels.tolist() if engine == "plain" else levels, sensor, c, lambda_)
    height, width = sensor.fine_shape
    means = make_field(problem, [[START_LEVEL] * width] * height, start.tolist(), candidates)

    sweeps_made = anneal(means, schedule, progress)

    image, found = means.on_first_frame()
    edge = reach - shift_step / 2 if candidates else math.inf  # decision M12
    return MeanFieldResult(
        image=np.clip(low + np.array(image) / WHITE * (high - low), low, high),
        shifts=np.array(found),
        first_frame=burst[0].copy(),
        at_edge=(np.abs(means.shifts) > edge).any(axis=1),
        grey_range=(low, high),
        sweeps=sweeps_made,
    )


def field_class(engine: str) -> Callable[..., Any]:
    if arguments.is_plain(engine):
        return PlainField
    from subpixel_ref.vectorised.mean_field import ArrayField  # the plain engine needs no scipy

    return ArrayField


def _constant(name: str, value: float) -> float:
    number = arguments.positive(name, value)
    if not 1 / _EXTREME <= number <= _EXTREME:
        raise InputError(f"{name} must be from {1 / _EXTREME:g} to {_EXTREME:g}, not {value}")
    return number


def _schedule(
    t_initial: float, cooling: float, t_min: float, sweeps: int, tolerance: float
) -> Schedule:
    schedule = Schedule(
        _constant("t_initial", t_initial),
        arguments.positive("cooling", cooling),
        _constant("t_min", t_min),
        arguments.whole("sweeps", sweeps, 1, limits.MAX_SWEEPS),
        arguments.non_negative("tolerance", tolerance),
    )
    if cooling >= 1:
        raise InputError(f"cooling must be below 1, not {cooling}")
    if t_min >= t_initial:
        raise InputError(f"t_min must be below t_initial ({t_initial}), not {t_min}")
    total = sweeps * math.ceil(math.log(t_min / t_initial, cooling))
    if total > limits.MAX_SWEEPS:
        raise InputError(
            f"cooling and sweeps allow {total:,} sweeps, past the limit of {limits.MAX_SWEEPS:,}"
        )
    return schedule


def _candidates(shift_range: float, shift_step: float) -> list[float]:
    reach = arguments.positive("shift_range", shift_range)
    step = arguments.positive("shift_step", shift_step)
    if reach > MAX_SHIFT_RANGE:
        raise InputError(f"shift_range must be at most {MAX_SHIFT_RANGE}, not {shift_range}")
    if not 1 <= reach / step <= MAX_SHIFT_STEPS:
        raise InputError(
            f"shift_range must be from 1 to {MAX_SHIFT_STEPS} times shift_step, "
            f"but they are {shift_range} and {shift_step}"
        )
    return shift_candidates(reach, step)


def _known_shifts(shifts: ArrayLike, count: int) -> Floats:
    known = arguments.real_array("shifts", shifts, (2,))
    if known.shape != (count, 2):
        raise InputError(
            f"shifts must be one (dy, dx) for each of {count} frames, not {known.shape}"
        )
    if abs(known).max() > _EXTREME or abs(known - known[0]).max() > MAX_SHIFT_RANGE:
        raise InputError(f"shifts must lie within {MAX_SHIFT_RANGE} pixels of frame 0's")
    relative: Floats = known - known[0]
    return relative


def _sensor(burst: Floats, scale: int, reach: float) -> Sensor:
    """Return the sensor whose padding holds shifts up to `reach` (decision M2)."""
    pad = max(math.ceil(reach * scale - ROUNDING / 2), 1)  # in doubles, 6 * 0.1 * 5 exceeds 3
    return Sensor(burst.shape[1], burst.shape[2], scale, pad)


def _grey_range(given: tuple[float, float] | None, burst: Floats) -> tuple[float, float]:
    """Return the levels that map to 0 and WHITE (decision M11)."""
    least, greatest = float(burst.min()), float(burst.max())
    if not math.isfinite(greatest - least):
        raise InputError(f"frames span too wide a range: {least} to {greatest}")
    if given is None:
        eight_bit = least >= 0 and greatest <= WHITE and (burst == np.rint(burst)).all()
        return (0.0, float(WHITE)) if eight_bit else (least, greatest)
    levels = arguments.real_array("grey_range", given, (1,)).tolist()
    if len(levels) != 2 or not 0 < levels[1] - levels[0] < math.inf:
        raise InputError(f"grey_range must be (low, high) with low below high, not {tuple(levels)}")
    low, high = levels
    if max(low - least, greatest - high) > 1000 * (high - low):
        raise InputError(f"grey_range {low, high} is far from the frames' {least} to {greatest}")
    return low, high
