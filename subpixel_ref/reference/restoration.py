"""Algorithm 1 of Gavin & Jennison (GJ97 §3.1.1), on either engine."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from subpixel_ref import arguments, defaults
from subpixel_ref.array_types import Floats
from subpixel_ref.model.blur import Blur
from subpixel_ref.model.energy import check_fits
from subpixel_ref.model.image import Image
from subpixel_ref.model.problem import Model, Problem
from subpixel_ref.progress import Progress, no_progress, part_of
from subpixel_ref.reference.parameters import choose_model
from subpixel_ref.reference.results import Restoration, Snapshot, Stage, Sweep
from subpixel_ref.stages.annealing import best_of
from subpixel_ref.stages.engine import PlainEngine, in_omega, in_space
from subpixel_ref.stages.names import CONVERSION, SPLIT_PIXELS, VERTICES, WHOLE_PIXELS
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.stages.stream import MAX_SEED
from subpixel_ref.vectorised.engine import VectorisedEngine

Watch: TypeAlias = Callable[[Sweep], object]


class Engine(Protocol):
    """The steps of Algorithm 1. Each engine holds images in a form of its own."""

    def threshold(self) -> Any: ...
    def adopt(self, x: Image) -> Any: ...
    def energy(self, x: Any) -> float: ...
    def sweeps(
        self, stage: int, x: Any, temperatures: Sequence[float], progress: Progress = no_progress
    ) -> Iterator[tuple[Any, float]]: ...
    def finish(self, stage: int, x: Any) -> Any: ...
    def convert(self, x: Any) -> Any: ...


def restore(
    record: ArrayLike,
    *,
    foreground: float | None = None,
    background: float | None = None,
    objects: str | None = None,
    noise_sd: float | None = None,
    blur_sd: float | None = None,
    kernel: ArrayLike | None = None,
    beta: float | None = None,
    sweeps: int = Schedule.sweeps,
    start_temperature: float = Schedule.start,
    end_temperature: float = Schedule.end,
    seed: int = defaults.SEED,
    engine: str = defaults.ENGINE,
    watch: Watch | None = None,
    progress: Progress = no_progress,
) -> Restoration:
    """Return the two-colour scene that Algorithm 1 finds in a 2-D `record`.

    A model parameter that is left out is estimated, and listed in the result's `estimated`.

    Parameters
    ----------
    foreground, background : float, optional
        The two colours, c¹ and c², in the record's grey levels.
    objects : "bright" or "dark", optional
        Which estimated level is the foreground. By default it is the one that covers less.
    noise_sd : float, optional
        σ, in grey levels.
    blur_sd : float, optional
        The optical Gaussian blur in pixels; 0 is none.
    kernel : 2-D array, optional
        In place of `blur_sd`, any odd-sided point spread function. It is scaled to sum to 1.
    beta : float, optional
        The energy of one pixel's length of boundary.
    sweeps, start_temperature, end_temperature : int, float, float
        The geometric schedule of Stages 1, 2 and 4.
    seed : int
        A whole number below 2⁶⁴, which fixes every random choice.
    engine : "vectorised" or "plain"
        Both run the same chain. The plain engine is for reading, and for small records.
    watch : function, optional
        Called after each sweep with a `Sweep`, which has the image and its energy.
    progress : function
        Called now and then with the share of the work done.

    Examples
    --------
    >>> record = [[0, .1, .2, 0, 0], [.2, .9, 1, .6, 0], [.3, 1, 1, .7, 0], [0, .4, .5, .1, 0]]
    >>> result = restore(record, foreground=1, background=0, noise_sd=0.1, beta=5, blur_sd=0)
    >>> print(result.image)
    ·▗▖··
    ▗▟▙▖·
    ▝▜█▌·
    ·▝▀▘·
    """
    y = arguments.real_array("record", record, (2,))
    schedule = Schedule(sweeps, start_temperature, end_temperature)
    model, estimated = choose_model(
        y,
        foreground=foreground,
        background=background,
        objects=objects,
        noise_sd=noise_sd,
        blur_sd=blur_sd,
        kernel=kernel,
        beta=beta,
    )
    stages = algorithm_1(make_engine(engine, y, model, seed), schedule, watch, progress)
    return Restoration(y, model, schedule, int(seed), stages, estimated)


def algorithm_1(
    engine: Engine, schedule: Schedule, watch: Watch | None = None, progress: Progress = no_progress
) -> tuple[Stage, ...]:
    """Return the ends of the four stages. Each starts where the one before it ended."""
    first = _run(
        WHOLE_PIXELS, engine.threshold(), engine, schedule, watch, part_of(progress, 0, 0.2)
    )
    second = _run(SPLIT_PIXELS, first.held, engine, schedule, watch, part_of(progress, 0.2, 0.65))
    third = _run(CONVERSION, second.held, engine, schedule, watch)
    fourth = _run(VERTICES, third.held, engine, schedule, watch, part_of(progress, 0.65, 0.9))
    progress(1.0)
    return first, second, third, fourth


def run_stage(
    number: int,
    start: Image | None,
    record: ArrayLike,
    model: Model,
    *,
    schedule: Schedule = Schedule(),  # noqa: B008 (it is immutable)
    seed: int = defaults.SEED,
    engine: str = defaults.ENGINE,
    watch: Watch | None = None,
) -> Stage:
    """Return the end of one stage, run alone from `start` just as `restore` would run it.

    `start` must lie in Ω1 for Stage 1, in Ω2 for Stages 2 and 3, and in Ω for Stage 4. `None`
    stands for the thresholded record.
    """
    number = arguments.whole("number", number, 1, 4)
    y = arguments.real_array("record", record, (2,))
    steps = make_engine(engine, y, model, seed)
    if start is None:
        start = Snapshot(steps.threshold(), 0).image
    check_fits(start.shape, Blur(model.kernel, (y.shape[0], y.shape[1])))
    x = steps.adopt(in_omega(start) if number == VERTICES else in_space(number, start))
    return _run(number, x, steps, schedule, watch)


def make_engine(name: str, record: Floats, model: Model, seed: int) -> Engine:
    seed = arguments.whole("seed", seed, 0, MAX_SEED)
    model.check_range(float(abs(record).max()))
    if arguments.is_plain(name):
        return PlainEngine(Problem(record.tolist(), model), seed)
    return VectorisedEngine(record, model, seed)


def _run(
    number: int,
    x: Any,
    engine: Engine,
    schedule: Schedule,
    watch: Watch | None,
    progress: Progress = no_progress,
) -> Stage:
    if number == CONVERSION:
        x = engine.convert(x)
        return Stage(x, engine.energy(x), number)
    energies: list[float] = []

    def watched_sweeps() -> Iterator[tuple[Any, float]]:
        temperatures = schedule.temperatures
        sweeps = engine.sweeps(number, x, temperatures, progress)
        for t, (image, energy) in enumerate(sweeps, start=1):
            energies.append(energy)
            if watch:
                watch(Sweep(image, energy, number, t, temperatures[t - 1]))
            yield image, energy

    annealed = Snapshot(*best_of((x, engine.energy(x)), watched_sweeps()))
    finished = engine.finish(number, annealed.held)
    return Stage(finished, engine.energy(finished), number, tuple(energies), annealed)
