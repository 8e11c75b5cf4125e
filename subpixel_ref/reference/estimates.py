"""Estimate the parameters that a caller leaves out, as GJ97 §4.1 describes.

The levels come from the histogram, the noise from parts of one colour, and the blur from how
steeply cross-sections pass between the levels. The paper sets β by eye; we give a rule of thumb.
"""

import math

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.errors import InputError
from subpixel_ref.imaging import robust
from subpixel_ref.imaging.edges import edge_blur, smoothed
from subpixel_ref.model.blur import PIXEL_VARIANCE

LEAST_NOISE = 0.005  # as a share of the contrast: below it the model's own errors dominate
SMOOTHING_GAIN = 3 / 8  # what `smoothed` leaves of the sd of independent noise
# The rest are rules of thumb. Changing one changes what `restore` gives.
CLEAR_STEP = 6  # median steps, past which a step is no noise
STEEPEST = 32  # steps that count in full; the others count as the cube of their share of those
MOST_EROSIONS = 5
LEVEL_CORE, NOISE_CORE = 0.03, 0.2  # the least shares of a region that give a level and the noise
STRAY_PIXELS = 8  # at each end of the range, which may be hot or dead
MOST_ROUNDING = 50  # the noise floor for whole numbers is at most the contrast over this
FEWEST_PATCHES = 100  # from which patchiness is told


def _edge_level(record: Floats) -> float:
    """Return the grey level half way up the steepest edges, which lies between the two colours.

    The histogram's best split does not, when objects are rare or the background is uneven.
    """
    steps = np.concatenate([abs(np.diff(y)).ravel() for y in (record, record.T)])
    middles = np.concatenate([(y[:, 1:] + y[:, :-1]).ravel() / 2 for y in (record, record.T)])
    clear = steps > min(CLEAR_STEP * np.median(steps), steps.max() / 2)  # of the noise
    steps, middles = steps[clear], middles[clear]
    cap = np.sort(steps)[-min(STEEPEST, len(steps))]  # so that no few steps outweigh the rest
    return robust.weighted_median(middles, np.minimum(steps / cap, 1) ** 3)


def _eroded(region: Bools) -> Bools:
    padded = np.pad(region, 1, "edge")
    return region & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]


def _core(region: Bools, share: float) -> Bools:
    """Return the pixels deepest inside a region, keeping at least a share of it."""
    least = share * region.sum()
    for _ in range(MOST_EROSIONS):
        inner = _eroded(region)
        if inner.sum() < least:
            break
        region = inner
    return region


def _two_levels(record: Floats, quiet: Floats, middle: float) -> tuple[float, float]:
    """Return the typical value on each side of `middle`, away from where the two sides meet."""
    above = record > middle if record.max() > middle else record >= middle
    # Smoothing removes specks of noise, but spreads a thin object over pixels outside it.
    sure = (quiet > middle) == above
    high, low = (
        float(np.median(record[_core(side & sure if (side & sure).any() else side, LEVEL_CORE)]))
        for side in (above, ~above)
    )
    return high, low


def levels(
    record: Floats, foreground: float | None, background: float | None, objects: str | None
) -> tuple[float, float]:
    """Return (foreground, background): each class's typical value, away from its boundary."""
    if foreground is not None and background is not None:
        return foreground, background
    if np.ptp(record) == 0:
        raise InputError(
            f"record is {record.flat[0]:g} everywhere, so its two levels cannot be estimated: "
            "give foreground and background"
        )
    record = record.clip(*robust.inner_range(record, most=STRAY_PIXELS))
    quiet = smoothed(record)
    high, low = _two_levels(record, quiet, _edge_level(quiet if np.ptp(quiet) > 0 else record))
    known = background if foreground is None else foreground
    if objects is not None:
        is_bright = objects == "bright"
    elif known is not None:
        is_bright = (abs(known - high) < abs(known - low)) == (foreground is not None)
    else:
        is_bright = (record > (high + low) / 2).mean() <= 0.5
    first, second = (high, low) if is_bright else (low, high)
    return first if foreground is None else foreground, second if background is None else background


def noise(record: Floats, foreground: float, background: float) -> tuple[float, float]:
    """Return the spread of the record where it has one colour, and its patchiness.

    That is how many times more 3x3 patches vary than independent noise would make them. It is above
    1 where neighbours vary together, as under uneven light.
    """
    quiet, contrast = smoothed(record), abs(foreground - background)
    above = quiet > (foreground + background) / 2
    larger = above if above.mean() > 0.5 else ~above
    flat = _core(larger, NOISE_CORE)
    rounding = (
        min(robust.ROUNDING_SD, contrast / MOST_ROUNDING) if (record == record.round()).all() else 0
    )
    floor = max(rounding, LEAST_NOISE * contrast)
    single = _spread(record[flat], floor)
    patches = quiet[flat & _eroded(_eroded(larger))]  # whose smoothing reaches no boundary
    if len(patches) < FEWEST_PATCHES:
        return single, 1.0
    return single, max(_spread(patches, floor * SMOOTHING_GAIN) / SMOOTHING_GAIN / single, 1.0)


def _spread(samples: Floats, floor: float) -> float:
    return max(robust.trimmed_sd(abs(samples - np.median(samples)), floor), floor)


def blur_sd(record: Floats, foreground: float, background: float) -> float:
    """Return the blur under which an ideal edge is as steep as the record's, half way up."""
    return edge_blur((record - background) / (foreground - background))


def beta(contrast: float, noise_sd: float, kernel: Floats) -> float:
    """Return 0.7 contrast / σ, with the factor falling to 0.3 at a blur of 1.5 pixels."""
    weights = abs(kernel) / abs(kernel).sum()
    places = np.indices(kernel.shape)
    offsets = places - (places * weights).sum(axis=(1, 2), keepdims=True)
    blur = math.sqrt(max((offsets**2 * weights).sum() / 2 - PIXEL_VARIANCE, 0))
    return float(np.interp(blur, (0, 1.5), (0.7, 0.3))) * abs(contrast) / noise_sd
