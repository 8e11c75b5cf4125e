"""Annealing over all of Ω, which GJ97 §3.1.1 suggests. It is ours, and beyond Algorithm 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from subpixel_ref import defaults
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.problem import Model
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.reference.chains import make_chains
from subpixel_ref.reference.restoration import make_engine
from subpixel_ref.reference.results import Restoration, Snapshot
from subpixel_ref.stages.annealing import best_of
from subpixel_ref.stages.engine import in_omega
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.vectorised.blur import ArrayProblem


@dataclass(frozen=True, eq=False, repr=False)
class Rerouting:
    """The image that `reroute` found, with the record and the model."""

    record: Floats
    model: Model
    start: Snapshot
    end: Snapshot

    @property
    def image(self) -> OmegaImage:
        return in_omega(self.end.image)

    @property
    def energy(self) -> float:
        return self.end.energy

    @cached_property
    def __geo_interface__(self) -> dict[str, Any]:
        """The foreground, margin included, as a GeoJSON MultiPolygon."""
        return self.image.__geo_interface__

    def summary(self) -> str:
        """Return the energy, and how far it fell."""
        return (
            f"{'rerouted':<12}energy {self.energy:.6f} ({self.start.energy - self.energy:.6f} less)"
        )

    def __repr__(self) -> str:
        rows, cols = self.record.shape
        return f"<Rerouting of a {rows}x{cols} record>\n{self.summary()}"


def last_image(result: Restoration | Rerouting) -> Snapshot:
    if isinstance(result, Restoration):
        return result.stages[-1]
    if isinstance(result, Rerouting):
        return result.end
    raise InputError(f"result must come from restore or reroute, not {type(result).__name__}")


def reroute(
    result: Restoration | Rerouting,
    *,
    sweeps: int = defaults.REROUTE_SWEEPS,
    start_temperature: float = defaults.REROUTE_START_TEMPERATURE,
    end_temperature: float = defaults.REROUTE_END_TEMPERATURE,
    seed: int = defaults.SEED,
    engine: str = defaults.ENGINE,
    progress: Progress = no_progress,
) -> Rerouting:
    """Return an image of Ω of no more energy than a restoration's, with boundaries free to move.

    This goes beyond Algorithm 1. It anneals with flips and slides, and ends with Stage 4's finish.

    Parameters
    ----------
    result : Restoration or Rerouting
        Gives the record, the model and the image to start from.
    sweeps, start_temperature, end_temperature : int, float, float
        The geometric schedule.
    seed, engine, progress
        As for `restore`.

    Examples
    --------
    >>> from subpixel_ref import examples, restore
    >>> first = restore(examples.EXAMPLE_3.record(), **examples.EXAMPLE_3.options)
    >>> reroute(first, sweeps=100).energy < first.energy
    True
    """
    start = last_image(result)
    temperatures = Schedule(sweeps, start_temperature, end_temperature).temperatures
    steps = make_engine(engine, result.record, result.model, seed)
    chains = make_chains(
        engine, [start.arrays], ArrayProblem(result.record, result.model), int(seed)
    )
    for t, temperature in enumerate(temperatures, start=1):
        chains.sweep(t, temperature)
        progress(t / (len(temperatures) + 1))
    finished = steps.finish(4, chains.image(0))
    best = best_of((start.held, start.energy), [(finished, steps.energy(finished))])
    progress(1.0)
    return Rerouting(result.record, result.model, start, Snapshot(*best))
