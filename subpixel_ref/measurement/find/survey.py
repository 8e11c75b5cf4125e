"""A first look at a record: its objects as the network sees them, its background and its noise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from subpixel_ref.array_types import Bools, Ints, Reals, Singles
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.robust import ROUNDING_SD
from subpixel_ref.imaging.smoothing import NEIGHBOURS, smooth
from subpixel_ref.measurement.find import instances, network
from subpixel_ref.measurement.find.detection import detect
from subpixel_ref.measurement.find.significance import FAINTEST
from subpixel_ref.measurement.find.views import View, best_view
from subpixel_ref.measurement.fit import noise
from subpixel_ref.measurement.fit.background import Surfaces
from subpixel_ref.measurement.fit.scene import Given, GreyScale
from subpixel_ref.pieces import release_memory

MOST_ROUNDING = 0.02  # of the range; whole numbers that are further apart were drawn, not rounded
SMOOTHABLE = 24  # px: in a smaller record, smoothing would leave no background
SKIRT = 1  # px beyond an object, over which the background is not looked for
OWN_OBJECTS = 0.25  # the contrast, beside that of the other side's, of objects and not of halos
# In a narrow, blank view the network may take all but the brightest few pixels for an object.
SCANT, TAIL = 0.1, 3  # their share of the view at most, and their height in noise sds
LEAST_UNIT = 0.1  # of the noise, for a record in which nothing stands out


@dataclass(frozen=True, eq=False)
class Regions:
    """Objects before any fit, numbered from 1 on a grid whose cells are `step` px wide."""

    labels: Ints
    inside: Reals  # passes a half at their edges
    step: float = 1.0
    doubt: float = 0.0  # about the share of the objects that the network expects to have wrong

    def on_pixels(self, cells: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        """Return the value of the cell at the centre of each of the record's pixels."""
        rows, cols = (((np.arange(n) + 0.5) / self.step).astype(np.intp) for n in shape)
        return cells[rows].take(cols, axis=1)


@dataclass(frozen=True, eq=False)
class Survey:
    """First estimates, on a scale that takes the background to 0 and a typical object to 1."""

    scale: GreyScale
    background: Singles
    noise_sd: float


def survey(record: Reals, regions: Regions, given: Given, sign: int | None = None) -> Survey:
    """Return the levels of a record, NaN where unused, whose objects are about these regions.

    They are bright if `sign` is 1 and dark if it is -1.
    """
    used = ~np.isnan(record)
    labels = regions.on_pixels(regions.labels, record.shape) * used
    noise_sd = first_noise(record, given)
    if given.background is None:
        covered = regions.on_pixels(regions.inside, record.shape) > 0.5
        covered &= not _is_noise(record, used & ~covered, noise_sd)
        surface = _background(record - given.ground, covered)
        level, surface = float(surface.mean(where=used)), surface + given.ground
    else:
        level, surface = given.background, np.full(record.shape, given.background)
    excess = np.where(used, record - surface, 0)
    heights = instances.means(excess, labels)[1:][np.bincount(labels.ravel())[1:] > 0]
    sign = sign or (-1 if len(heights) and np.median(heights) < 0 else 1)
    if given.foreground is not None:
        contrast = given.foreground - level
    elif len(heights):
        contrast = sign * float(np.median(np.abs(heights)))
    else:
        contrast = sign * _standing_out(sign * excess, used, noise_sd)
    unit = sign * max(abs(contrast), LEAST_UNIT * noise_sd) or float(sign)
    noise_sd = max(noise_sd / abs(unit), noise.LEAST)
    return Survey(GreyScale(level, unit), ((surface - level) / unit).astype(np.float32), noise_sd)


def first_noise(record: Reals, given: Given) -> float:
    """Return the noise as it is known before any fit."""
    if given.noise_sd is not None:
        return given.noise_sd
    return max(pixel_noise(record), min(ROUNDING_SD * given.quantum, MOST_ROUNDING))


def found(
    record: Reals, given: Given, objects: str | None, split: bool
) -> tuple[Regions, int, float]:
    """Return the objects that the network sees on the side that the caller asks, and that side.

    The third value is the log odds that the objects would be taken for bright, if none were asked.
    """
    view = best_view(record - given.ground)
    regions, sign = _regions(view, view.sign, split), view.sign
    if is_asked(given, objects):
        natural = survey(
            record, regions, replace(given, foreground=None, background=None, quantum=0), sign
        )
        sign = _asked_sign(natural.scale, given, objects)
        if sign != view.sign:
            regions = _other_side(record, natural, regions, _regions(view, sign, split))
    return regions, sign, view.brightness_odds


def is_asked(given: Given, objects: str | None) -> bool:
    """Return whether the caller has said which way the objects stand out."""
    return any(each is not None for each in (objects, given.foreground, given.background))


def _regions(view: View, sign: int, split: bool) -> Regions:
    release_memory(view.record.size)
    maps = view.blended(sign)
    labels, doubt = instances.instances(maps, sign * view.whole, split)
    return Regions(labels, maps.inside, view.factor / network.FINE, doubt)


def _asked_sign(natural: GreyScale, given: Given, objects: str | None) -> int:
    if given.foreground is not None and given.background is not None:
        return 1 if given.foreground > given.background else -1
    if objects is not None:
        return 1 if objects == "bright" else -1
    if given.foreground is not None:
        agrees = natural.to_fit(given.foreground) > 0.5
    else:
        agrees = natural.to_fit(given.background or 0.0) < 0.5
    return 1 if agrees == (natural.one > 0) else -1


def _other_side(record: Reals, natural: Survey, first: Regions, seen: Regions) -> Regions:
    """Return the objects of the other polarity than the `first`. The network has `seen` some.

    If anything sinks well below the ground, they are such things. Otherwise they are the ground.
    """
    used = ~np.isnan(record)
    depths = np.where(used, natural.background - natural.scale.to_fit(record), 0)
    deepest = _standing_out(depths, used, natural.noise_sd)
    if deepest <= OWN_OBJECTS and first.labels.any():
        return _ground(first, seen)
    # What lies level with the ground is part of it, or a hole in an object of the first polarity.
    own = instances.means(depths, seen.on_pixels(seen.labels, record.shape), seen.labels.max())
    return replace(seen, labels=seen.labels * (own > FAINTEST * deepest)[seen.labels])


def _ground(first: Regions, seen: Regions) -> Regions:
    """Return what lies between some objects: as the network parts it, if it sees most of it."""
    ground = first.labels == 0
    if np.count_nonzero(ground & (seen.labels > 0)) > np.count_nonzero(ground) / 2:
        return seen
    return Regions(ndimage.label(ground)[0], 1 - first.inside, seen.step)


def _standing_out(excess: Reals, used: Bools, noise_sd: float) -> float:
    return detect(excess, used, max(noise_sd, LEAST_UNIT * noise.LEAST)).typical


def _is_noise(record: Reals, ground: Bools, noise_sd: float) -> bool:
    """Return whether a supposed ground is only the tail of the noise on one even level."""
    if not 0 < np.count_nonzero(ground) < SCANT * np.count_nonzero(~np.isnan(record)):
        return False
    return bool(abs(np.median(record[ground]) - np.nanmedian(record)) < TAIL * noise_sd)


def _background(record: Reals, objects: Bools) -> Reals:
    """Return the surface on which most of the pixels outside the objects lie."""
    used = ~np.isnan(record)
    choices = (~ndimage.binary_dilation(objects, iterations=SKIRT) & used, ~objects & used, used)
    bare = next(choice for choice in choices if choice.any())
    values = np.where(bare, record, 0)
    if min(record.shape) >= SMOOTHABLE:
        values = smooth(values, NEIGHBOURS) / np.maximum(smooth(1.0 * bare, NEIGHBOURS), 1e-3)
    return Surfaces(record.shape).under_most(values, bare)
