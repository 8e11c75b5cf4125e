"""Everything that is fitted: record = background + lighting × blurred objects + relief + noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Floats, Ints, Reals, Singles
from subpixel_ref.measurement.fit.blur import Blur
from subpixel_ref.measurement.fit.contacts import NO_CONTACTS, Contacts, between
from subpixel_ref.measurement.fit.outlines import Outlines, Polygons
from subpixel_ref.measurement.fit.territory import Territory

BARE = 0.05  # the share of an object's contrast, under which its light is as good as none
FIRST_ERROR = 0.02  # the misfit allowed for before any is measured, as a share of the contrast
DIMMEST = 0.05  # the least share of a contrast that the lighting may leave
MOST_NOISE = 0.2  # in contrasts: residuals past this are the model's failings, and not noise
CLOSE, FEW = 1.5, 0.1  # a neighbour within twice this many px, along this share of the outline
_PER_OBJECT = ("contrasts", "nominal", "tethers", "variances")

Level = TypeVar("Level", float, Reals)


@dataclass(frozen=True)
class GreyScale:
    """The units of the fit: 0 is the grey level `zero`, and 1 is `zero + one`."""

    zero: float
    one: float  # negative for dark objects, so that the fit's objects are always bright

    @classmethod
    def of(cls, record: Floats) -> "GreyScale":
        """Return the scale with a record's median as 0 and its range as 1."""
        greys = record[~np.isnan(record)]
        greys.partition(len(greys) // 2)
        return cls(float(greys[len(greys) // 2]), float(np.ptp(greys)) or 1.0)

    def to_fit(self, grey: Level) -> Level:
        return (grey - self.zero) / self.one

    def to_grey(self, level: Level) -> Level:
        return self.zero + self.one * level

    def within(self, outer: "GreyScale") -> "GreyScale":
        """Return this scale, whose grey levels are the units of `outer`, in those of the record."""
        return GreyScale(outer.to_grey(self.zero), outer.one * self.one)


@dataclass(frozen=True)
class Given:
    """What the caller has fixed. None is to be estimated."""

    foreground: float | None = None
    background: float | None = None
    noise_sd: float | None = None
    blur_sd: float | None = None
    quantum: float = 0.0  # the step between the record's grey levels, if they were rounded
    # Of a record that was packed from a larger one:
    ground: Reals | float = 0.0  # a part of the background that is known
    left_out: int = 0  # the pixels in which nothing was found

    def on(self, scale: GreyScale) -> "Given":
        return Given(
            None if self.foreground is None else scale.to_fit(self.foreground),
            None if self.background is None else scale.to_fit(self.background),
            None if self.noise_sd is None else self.noise_sd / abs(scale.one),
            self.blur_sd,
            self.quantum / abs(scale.one),
            self.ground / scale.one,
            self.left_out,
        )


@dataclass(frozen=True, eq=False)
class Relief:
    """How the level near each pixel departs from flat, on either side of the outlines."""

    inner: Reals  # shading, texture, foci and rims
    outer: Reals  # halos, and whatever else is no object
    hidden: Reals  # what `inner` takes away of the background under opaque objects
    inliers: Reals | float = 1.0  # each pixel's weight: low where neither field can follow it

    def under(self, cover: Reals) -> Reals:
        """Return what the relief adds to the record."""
        return self.outer + cover * (self.inner - self.outer)


@dataclass(frozen=True, eq=False)
class Scene:
    outlines: Outlines
    territory: Territory
    # For each object:
    contrasts: Floats  # over the background; negative for one that is on the other side of it
    nominal: Floats  # the contrast of its kind, about which those of alike objects scatter
    tethers: Floats  # how firmly it holds to where it was traced: a precision, per px of outline
    variances: Floats  # the noise and misfit that the fit allows near it
    blur: Blur
    # For the whole record:
    background: Singles  # for each pixel
    noise_sd: float  # of one pixel's residual
    white_sd: float  # of the noise that is new at every pixel, found before any fit
    low_frequency_sd: float  # of the white noise that would be as strong over a few pixels
    searched: int  # the pixels in which noise could have passed for an object
    shading: float = 0.0  # the relative change in every contrast per unit change in the background
    alike: bool = True  # whether the objects may be of one material, and so share their contrast
    relief: Relief | None = None
    contacts: Contacts = NO_CONTACTS

    @classmethod
    def plain(
        cls,
        territory: Territory,
        contrasts: Floats,
        blur: float,
        background: Singles,
        noise: float,
        given: Given,
    ) -> "Scene":
        """Return a scene of flat objects that have no outlines yet."""
        none = np.zeros(len(contrasts))
        return cls(
            outlines=Outlines.of(np.empty(0, object)),
            territory=territory,
            contrasts=contrasts,
            nominal=none + 1,
            tethers=none,
            variances=noise**2 + (FIRST_ERROR * contrasts) ** 2,
            blur=Blur(blur, none),
            background=background,
            noise_sd=noise,
            white_sd=noise,
            low_frequency_sd=noise,
            searched=background.size + given.left_out,
        )

    def with_objects_like(self, sources: Ints) -> "Scene":
        """Return the scene with new objects, each like one of the old, to be `outlined` next."""
        columns = {name: getattr(self, name)[sources] for name in _PER_OBJECT}
        return replace(self, blur=Blur(self.blur.sd, self.blur.departures[sources]), **columns)

    def beside(self, other: "Scene") -> "Scene":
        """Return the scene with another's objects after its own, to be `outlined` next."""
        columns: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(other, name)) for name in _PER_OBJECT
        }
        departures = np.append(self.blur.departures, other.blur.departures)
        return replace(self, blur=Blur(self.blur.sd, departures), **columns)

    def outlined(self, polygons: Polygons) -> "Scene":
        outlines = Outlines.of(polygons)
        if not len(polygons):
            return replace(self, outlines=outlines)
        return replace(self, outlines=outlines.resampled(self.blur.spacings)[0]).mapped()

    def uncached(self) -> "Scene":
        """Return the scene with nothing cached. What the copy then works out is freed with it."""
        return replace(self, outlines=replace(self.outlines, rings=replace(self.outlines.rings)))

    def joined(self) -> "Scene":
        """Return the scene with its `contacts`. Drawn objects have none: they merge instead."""
        traced = self.tethers > 0
        if not traced.any():
            return self
        vertices = np.flatnonzero(traced[self.outlines.rings.owner])
        (own, other), _ = between(self.outlines.only(traced), self.heights[vertices])
        return replace(self, contacts=Contacts(vertices[own], vertices[other]))

    def mapped(self) -> "Scene":
        """Return the scene with its pixels shared out among the objects as they now lie."""
        return replace(self, territory=Territory.around(self.outlines, self.shape)).uncached()

    @property
    def is_empty(self) -> bool:
        return not len(self.outlines.points)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.background.shape

    @property
    def unevenness(self) -> Singles:
        return np.asarray(self.background - self.background.mean())

    @property
    def lighting(self) -> Singles:
        """Uneven illumination scales the contrasts too; stray light only adds to the background."""
        if not self.shading:
            return np.broadcast_to(np.float32(1), self.shape)
        return np.maximum(1 + self.shading * self.unevenness, DIMMEST)

    @cached_property
    def light(self) -> Singles:
        """What the objects add to the record."""
        return self._light_under(self.blur)

    def _light_under(self, blur: Blur) -> Singles:
        light = blur.render(self.outlines, self.contrasts, self.shape)
        if self.shading:
            light *= self.lighting
        return light

    def change_under(self, blur: Blur) -> Reals:
        """Return what another blur would add to the record."""
        change = self._light_under(blur)
        change -= self.light
        if self.relief:
            cover = blur.render(self.outlines, np.ones(len(self.contrasts)), self.shape).clip(0, 1)
            change += (cover - self.cover) * (self.relief.inner - self.relief.outer)
        return change

    @cached_property
    def cover(self) -> Singles:
        """The share of each pixel's light that comes from objects."""
        return self.blur.render(self.outlines, np.ones(len(self.contrasts)), self.shape).clip(0, 1)

    @property
    def expected(self) -> Reals:
        """The record without its noise."""
        flat = self.background + self.light
        return flat + self.relief.under(self.cover) if self.relief else flat

    @cached_property
    def bare(self) -> Bools:
        """The pixels that the objects leave all but alone."""
        return np.abs(self.light) < self.territory.paint(BARE * np.abs(self.contrasts))

    @cached_property
    def heights(self) -> Floats:
        """The level of its object at each vertex, less that of the background there."""
        outlines, pixels = self.outlines, self.outlines.pixels(self.shape)
        flat = self.contrasts[outlines.rings.owner] * self.lighting[pixels]
        if self.relief is None:
            return np.asarray(flat)
        inner = self.relief.inner[pixels] + self.relief.hidden[pixels]
        hidden = self.relief.hidden[outlines.inset.pixels(self.shape)]
        return np.asarray(flat + inner - hidden - self.relief.outer[pixels])

    @cached_property
    def steps(self) -> Floats:
        """The level just inside each vertex, less that just outside it."""
        steps, (own, other) = self.heights.copy(), self.contacts
        steps[own] -= self.heights[other]
        return steps

    def object_noise(self) -> float:
        """Return the noise on the objects, where photons may make it stronger than elsewhere."""
        return float(max(min(np.sqrt(self.variances.min()), MOST_NOISE), self.white_sd))

    def along_outlines(self, image: NDArray[Any]) -> Floats:
        """Return the mean of a value per pixel along each object's outline."""
        return self.outlines.rings.object_mean(image[self.outlines.pixels(self.shape)])

    def isolated(self) -> Bools:
        """Return the objects with few close neighbours, whose blur could pass for their own."""
        rings = self.outlines.rings
        beside = self.outlines.shifted(np.full(len(rings.ring), CLOSE)).pixels(self.shape)
        return rings.object_mean(self.territory.at(beside) != rings.owner) < FEW

    def levels(self) -> Floats:
        """Return each object's own mean level."""
        flat = self.along_outlines(self.background) + self.contrasts * self.along_outlines(
            self.lighting
        )
        if self.relief is None:
            return flat
        relief = self.territory_sum(self.cover * self.relief.inner)
        return flat + relief / (self.territory_sum(self.cover) + 1e-9)

    def territory_sum(self, image: NDArray[Any]) -> Floats:
        """Return each object's total of a value per pixel."""
        return self.territory.sum(image, len(self.contrasts))
