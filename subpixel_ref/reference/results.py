"""What `restore` returns. `Image` objects are built only when they are asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from subpixel_ref.array_types import Floats
from subpixel_ref.model.image import Image, OmegaImage
from subpixel_ref.model.problem import Model
from subpixel_ref.stages.engine import in_omega
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.vectorised.image import ArrayImage

HeldImage: TypeAlias = Image | ArrayImage  # as the engine left it


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An image with its energy, -log φ."""

    held: HeldImage = field(repr=False)
    energy: float

    @cached_property
    def image(self) -> Image:
        return self.held if isinstance(self.held, Image) else self.held.objects()

    @cached_property
    def arrays(self) -> ArrayImage:
        """The same image as arrays of `states` and `thetas`."""
        return ArrayImage.of(self.held) if isinstance(self.held, Image) else self.held


@dataclass(frozen=True, eq=False)
class Sweep(Snapshot):
    """The end of one sweep of annealing. Sweeps count from 1."""

    stage: int
    number: int
    temperature: float


@dataclass(frozen=True, eq=False)
class Stage(Snapshot):
    """The end of one stage of Algorithm 1."""

    number: int
    sweep_energies: Sequence[float] = field(default=(), repr=False)
    #: The best image before the finish. Stage 3 has none, and nor has a loaded result.
    annealed: Snapshot | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Restoration:
    """A run of Algorithm 1, with all that is needed to repeat it or check it."""

    record: Floats
    model: Model
    schedule: Schedule
    seed: int | None  # None if another program drew its own random numbers
    stages: Sequence[Stage]
    #: The parameters that were estimated from the record, with their values.
    estimated: Mapping[str, float] = field(default_factory=dict)

    @property
    def image(self) -> OmegaImage:
        return in_omega(self.stages[-1].image)

    @property
    def energy(self) -> float:
        return self.stages[-1].energy

    @cached_property
    def __geo_interface__(self) -> dict[str, Any]:
        """The foreground, margin included, as a GeoJSON MultiPolygon."""
        return self.image.__geo_interface__

    def summary(self) -> str:
        """Return the model, with its estimates marked, and each stage's energy."""
        model = self.model
        values = {n: getattr(model, n) for n in ("foreground", "background", "noise_sd", "beta")}
        lines = [
            f"{name:<12}{float(value):.6g}" + " (estimated)" * (name in self.estimated)
            for name, value in (values | dict(self.estimated)).items()
        ]
        lines.append(f"{'kernel':<12}{len(model.kernel)}x{len(model.kernel[0])}")
        lines += [f"stage {stage.number:<6}energy {stage.energy:.6f}" for stage in self.stages]
        return "\n".join(lines)

    def __repr__(self) -> str:
        rows, cols = self.record.shape
        return f"<Restoration of a {rows}x{cols} record>\n{self.summary()}"
