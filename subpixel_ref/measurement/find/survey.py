"""A first look at a record: its background, its noise, and which way its objects stand out."""

from dataclasses import dataclass

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.imaging.robust import ROUNDING_SD
from subpixel_ref.measurement.find.detection import SCALES, detect, noise_gain, smooth
from subpixel_ref.measurement.fit import noise
from subpixel_ref.measurement.fit.background import Surfaces
from subpixel_ref.measurement.fit.scene import Given, GreyScale


@dataclass(frozen=True, eq=False)
class Survey:
    """First estimates, on a scale that takes the background to 0 and a typical object to 1."""

    scale: GreyScale
    background: Floats
    noise_sd: float
    anything: bool  # whether anything stands out from the rest
    textured: bool  # whether most of the record varies far more than its pixels' noise explains


def survey(record: Floats, given: Given, objects: str | None) -> Survey:
    """Return the first estimates for a record that is NaN where unused."""
    used = ~np.isnan(record)
    greys = record[used]
    # Work on a range of 1, so that no size of number can overflow or fall under a tolerance.
    scale = GreyScale(float(greys.min()), float(np.ptp(greys)) or 1.0)
    values, given = scale.to_fit(record), given.on(scale)
    noise_sd = noise.before_fitting(values) if given.noise_sd is None else given.noise_sd
    if (greys == np.rint(greys)).all() and given.noise_sd is None:  # rounding is noise too
        noise_sd = max(noise_sd, min(ROUNDING_SD / scale.one, 0.02))
    if given.background is None:
        surface = _majority(values, used)
    else:
        surface = np.full(record.shape, given.background)
    excess = np.where(used, values - surface, 0)
    least = max(noise_sd, noise.LEAST / 10)
    lift, contrast = _levels(excess, used, surface, least, given, objects)

    level, unit = float(surface[used].mean()) + lift, contrast or 1.0
    return Survey(
        scale=GreyScale(scale.zero + scale.one * level, scale.one * unit),
        background=(surface + lift - level) / unit,
        noise_sd=max(noise_sd / abs(unit), noise.LEAST if contrast else 0),
        anything=contrast != 0,
        textured=noise.robust_sd(noise.whitened(excess, SCALES[1])[used]) > 30 * least,
    )


def _levels(
    excess: Floats, used: Bools, surface: Floats, noise_sd: float, given: Given, objects: str | None
) -> tuple[float, float]:
    """Return how far the background is above the surface, and a typical object above that.

    The surface is the background, unless it turns out to be the objects' level.
    """
    if given.foreground is not None and given.background is not None:
        return 0, given.foreground - given.background
    sign = _natural_sign(excess, noise_sd)
    found = detect(sign * excess, used, noise_sd)
    natural = sign * found.typical
    if given.foreground is not None:
        gap = given.foreground - float(surface[used].mean())
        return (0, gap) if abs(gap) > abs(natural) / 2 else (natural, -natural)
    if objects is None:
        covers_most = found.typical and np.mean(found.smoothed[used] > found.typical / 2) > 0.5
        return (natural, -natural) if covers_most and given.background is None else (0, natural)
    if objects == ("bright" if sign > 0 else "dark"):
        return 0, natural
    opposite = -sign * detect(-sign * excess, used, noise_sd).typical
    if abs(opposite) >= abs(natural) / 4 or given.background is not None:
        return 0, opposite
    return natural, -natural


def _majority(values: Floats, used: Bools) -> Floats:
    """Return the surface on which most of the record lies."""
    filled = np.where(used, values, 0)
    if min(values.shape) >= 24:  # in a smaller record, smoothing would leave no background
        filled = smooth(filled, SCALES[0]) / np.maximum(smooth(used.astype(float), SCALES[0]), 1e-3)
    return Surfaces(values.shape).under_most(filled, used)


def _natural_sign(excess: Floats, noise_sd: float) -> int:
    """Return the side of the surface on which more of the record stands clear of the noise."""
    smoothed = smooth(excess, SCALES[1])
    clear = np.maximum(np.abs(smoothed) - 3 * noise_sd * noise_gain(SCALES[1]), 0)
    return -1 if np.sum(np.sign(smoothed) * clear**2) < 0 else 1
