"""Everything that is fitted: record = background + lighting × blurred objects + noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.measurement import optics
from subpixel_ref.measurement.outlines import Outlines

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
    territory: Ints  # for each pixel, the nearest object
    background: Floats  # for each pixel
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
    def unevenness(self) -> Floats:
        return np.asarray(self.background - self.background.mean())

    @property
    def lighting(self) -> Floats:
        """Uneven illumination scales the contrasts too; stray light only adds to the background."""
        if not self.shading:
            return np.broadcast_to(1.0, self.background.shape)
        return np.maximum(1 + self.shading * self.unevenness, 0.05)

    @cached_property
    def light(self) -> Floats:
        """What the objects add to the record."""
        return self.light_with(self.blur)

    @cached_property
    def bare(self) -> Bools:
        """The pixels that the objects leave all but alone."""
        return self.light < 0.05 * self.contrasts[self.territory]

    def light_with(self, blur: float) -> Floats:
        shape = self.background.shape
        return self.lighting * optics.render(self.outlines, self.contrasts, blur, shape)

    def object_noise(self) -> float:
        """Return the noise on the objects, where photons may make it stronger than elsewhere.

        Residuals that come near the contrast itself are the model's failings, and not noise.
        """
        return float(max(min(np.sqrt(self.variances.min()), 0.2), self.white_sd))

    def beneath(self) -> Floats:
        """Return the mean background along each object's outline."""
        rings, pixels = self.outlines.rings, self.outlines.pixels(self.background.shape)
        return rings.object_sum(self.background[pixels]) / np.bincount(rings.owner)

    def levels(self) -> Floats:
        """Return each object's own level."""
        beneath = self.beneath()
        lighting = 1 + self.shading * (beneath - self.background.mean())
        return np.asarray(beneath + self.contrasts * lighting)

    def territory_sum(self, image: NDArray[Any]) -> Floats:
        """Return each object's total of a value per pixel."""
        sums = np.add.reduceat(image.ravel(), self._runs)
        return np.bincount(self.territory.flat[self._runs], sums, len(self.contrasts)).astype(float)

    @cached_property
    def _runs(self) -> Ints:
        """Where each run of pixels in one territory starts: whole runs add up far faster."""
        territory = self.territory.ravel()
        return np.append(0, np.flatnonzero(territory[1:] != territory[:-1]) + 1)


def vertex_spacing(blur: float) -> float:
    """Return a spacing fine enough for any detail that survives the blur."""
    return max(0.7, 0.62 * optics.spread(blur))


def nearest_label(labels: Ints) -> Ints:
    """Return the labels with every negative one replaced by the nearest that is not."""
    rows, cols = ndimage.distance_transform_edt(
        labels < 0, return_distances=False, return_indices=True
    )
    return np.asarray(labels[rows, cols])


def owners(outlines: Outlines, shape: tuple[int, ...]) -> Ints:
    """Return the object whose outline runs through each pixel, or -1.

    An outline that runs outside the frame is put on the nearest pixels, which its object covers.
    """
    labels = np.full(shape, -1)
    labels[outlines.pixels(shape)] = outlines.rings.owner
    return labels
