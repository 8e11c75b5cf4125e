"""Regions of several grey levels: the clusters of the histogram, less the slopes between them."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_multiotsu
from skimage.measure import label

from subpixel_ref.array_types import Floats, Ints, Reals
from subpixel_ref.imaging.edges import edge_blur
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.smoothing import noise_gain
from subpixel_ref.measurement.find.detection import SCALES, sigmas
from subpixel_ref.measurement.fit import noise, optics
from subpixel_ref.measurement.fit.background import GENTLE, Surfaces

BINS = 96  # of the histogram, over which the search for thresholds is exhaustive
APART = 8.0  # the least gap between two levels, in sds of the smoothed noise
ROUNDS = 3  # of classifying the pixels, and fitting the levels and the uneven light to them
FLAT = (4, 0.02)  # noise sds and shares of the range: a pixel on such a slope has half the weight
SLOPE = (1.3, 0.2)  # spreads and px, to either side of an edge, over which its slope runs


def classified(record: Reals, count: int) -> tuple[Ints, Floats]:
    """Return each pixel's phase, from 0 for the darkest, and the level of each."""
    used = ~np.isnan(record)
    nearest = ndimage.distance_transform_edt(~used, return_distances=False, return_indices=True)
    image, noise_sd = record[tuple(nearest)].astype(float), max(pixel_noise(record), noise.LEAST)
    for scale in (0, *SCALES):
        quiet = ndimage.gaussian_filter(image, scale, mode="nearest")
        quiet_sd = noise_sd * (noise_gain(scale) if scale else 1)
        # Pixels on slopes have every grey, so they say little of the levels.
        slopes = ndimage.morphological_gradient(quiet, 3)
        flat = FLAT[0] * quiet_sd + FLAT[1] * np.ptp(quiet) + 1e-12
        weights = used / (1 + (slopes / flat) ** 2)
        levels = _levels(quiet, weights, count)
        if np.diff(levels).min(initial=np.inf) > APART * quiet_sd:
            break
    if len(levels) == 1:
        return np.zeros(record.shape, np.intp), levels
    surfaces = Surfaces(record.shape)
    light: Reals = np.zeros(record.shape)
    for _ in range(ROUNDS):
        phases = _nearest(quiet - light, levels)
        light = surfaces.fitted(quiet - levels[phases], weights + 1e-6, noise_sd, GENTLE)
        light -= light.mean()
        levels = _levels(quiet - light, weights, count)
    blur = edge_blur((image - light - levels[0]) / (np.ptp(levels) + 1e-9))
    phases = _without_slopes(quiet - light, levels, np.hypot(optics.spread(blur), scale))
    return _without_specks(phases, levels, noise_sd), levels


def _nearest(image: Reals, levels: Floats) -> Ints:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, image)


def _levels(image: Reals, weights: Floats, count: int) -> Floats:
    """Return the means of the classes of Otsu's method."""
    counts, edges = np.histogram(image, BINS, weights=weights)
    count = min(count, int(np.count_nonzero(counts)))
    if count == 1:
        return np.array([np.average(image, weights=weights)])
    cuts = threshold_multiotsu(classes=count, hist=(counts / counts.sum(), edges[1:]))
    classes = np.searchsorted(cuts, image, "right").ravel()
    sums = (np.bincount(classes, (weights * each).ravel(), count) for each in (image, 1))
    return np.asarray(np.maximum.accumulate(next(sums) / np.maximum(next(sums), 1e-30)))


def _without_slopes(image: Reals, levels: Floats, spread: float) -> Ints:
    """Return the phases. Where a slope runs right through a middle level, that phase is absent."""
    phases, window = _nearest(image, levels), 2 * int(np.ceil(SLOPE[0] * spread + SLOPE[1])) + 1
    low, high = ndimage.minimum_filter(phases, window), ndimage.maximum_filter(phases, window)
    passing = (low < phases) & (phases < high)
    for middle in range(1, len(levels) - 1):  # but where three meet, it runs on into the corner
        own = phases == middle
        passing &= ~ndimage.binary_dilation(own & ~passing, np.ones((3, 3)), window // 2, mask=own)
    return np.where(passing, np.where(image > (levels[low] + levels[high]) / 2, high, low), phases)


def _without_specks(phases: Ints, levels: Floats, noise_sd: float) -> Ints:
    """Give each piece that noise could explain to the phase around it."""
    pieces = label(phases + 1, connectivity=1)
    least = (sigmas(phases.size) * noise_sd / (np.diff(levels).min(initial=1) + 1e-9)) ** 2
    specks = (np.bincount(pieces.ravel()) < least)[pieces]
    if specks.all():
        return phases
    nearest = ndimage.distance_transform_edt(specks, return_distances=False, return_indices=True)
    return np.asarray(phases[tuple(nearest)])
