"""Everything that is fitted: record = background + lighting × blurred objects + noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.measurement.fit import optics
from subpixel_ref.measurement.fit.outlines import Outlines
from subpixel_ref.measurement.fit.territory import Territory

Level = TypeVar("Level", float, Floats)


@dataclass(frozen=True)
class GreyScale:
    """The units of the fit: 0 is the grey level `zero`, and 1 is `zero + one`."""

    zero: float
    one: float  # negative for dark objects, so that the fit's objects are always bright

    def to_fit(self, grey: Level) -> Level:
        return (grey - self.zero) / self.one

    def to_grey(self, level: Level) -> Level:
        return self.zero + self.one * level


@dataclass(frozen=True)
class Given:
    """What the caller has fixed. None is to be estimated."""

    foreground: float | None = None
    background: float | None = None
    noise_sd: float | None = None
    blur_sd: float | None = None

    def on(self, scale: GreyScale) -> "Given":
        return Given(
            None if self.foreground is None else scale.to_fit(self.foreground),
            None if self.background is None else scale.to_fit(self.background),
            None if self.noise_sd is None else self.noise_sd / abs(scale.one),
            self.blur_sd,
        )


@dataclass(frozen=True, eq=False)
class Scene:
    outlines: Outlines
    contrasts: Floats  # of each object over the background
    territory: Territory
    background: Singles  # for each pixel
    shading: float  # the relative change in every contrast per unit change in the background
    blur: float
    noise_sd: float  # of one pixel
    white_sd: float  # of the part of that which is new at every pixel
    low_frequency_sd: float  # of the white noise that would be as strong over a few pixels
    variances: Floats  # for each object, the noise and misfit that the fit allows near it

    @property
    def is_empty(self) -> bool:
        return not len(self.outlines.points)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.background.shape

    @cached_property
    def unevenness(self) -> Singles:
        return np.asarray(self.background - self.background.mean())

    @cached_property
    def lighting(self) -> Singles:
        """Uneven illumination scales the contrasts too; stray light only adds to the background."""
        if not self.shading:
            return np.broadcast_to(np.float32(1), self.shape)
        return np.maximum(1 + self.shading * self.unevenness, 0.05)

    @cached_property
    def light(self) -> Singles:
        """What the objects add to the record."""
        return self.light_with(self.blur)

    @cached_property
    def bare(self) -> Bools:
        """The pixels that the objects leave all but alone."""
        return self.light < self.territory.paint(0.05 * self.contrasts)

    def light_with(self, blur: float) -> Singles:
        return self.lighting * optics.render(self.outlines, self.contrasts, blur, self.shape)

    def object_noise(self) -> float:
        """Return the noise on the objects, where photons may make it stronger than elsewhere.

        Residuals that come near the contrast itself are the model's failings, and not noise.
        """
        return float(max(min(np.sqrt(self.variances.min()), 0.2), self.white_sd))

    def beneath(self) -> Floats:
        """Return the mean background along each object's outline."""
        rings, pixels = self.outlines.rings, self.outlines.pixels(self.shape)
        return rings.object_sum(self.background[pixels].astype(float)) / np.bincount(rings.owner)

    def levels(self) -> Floats:
        """Return each object's own level."""
        beneath = self.beneath()
        lighting = 1 + self.shading * (beneath - self.background.mean())
        return np.asarray(beneath + self.contrasts * lighting)

    def territory_sum(self, image: NDArray[Any]) -> Floats:
        """Return each object's total of a value per pixel."""
        return self.territory.sum(image, len(self.contrasts))


def vertex_spacing(blur: float) -> float:
    """Return a spacing fine enough for any detail that survives the blur."""
    return max(0.7, 0.62 * optics.spread(blur))
