"""Which pixels and frames do not belong, judged by their residuals beside the other frames'."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.fusion.register.consensus import middle_values
from subpixel_ref.fusion.stack import Alignment, Stack, moved

# Each of these is a multiple of the usual mean square residual.
REGION = 10  # over 3×3 pixels, it marks a region
RIM = 3.3  # over 3×3 pixels, it extends a region
SPECK = 40  # at one pixel, it marks that pixel
DISPUTE = 30  # in most frames at once, it marks a region on which they cannot agree
NOISY_FRAME = 3  # over a whole frame, it sets the frame aside

LEAST_KEPT = 0.2  # the share of a frame's detail below which the rest is no use


def screen(
    alignment: Alignment,
    stack: Stack,
    residuals: Floats,
    foreign: Bools,
    *,
    noise_sd: float,
    aliasing: float,
) -> Alignment:
    """Return the alignment with its ignored pixels and set-aside frames chosen afresh.

    `foreign` frames stay out whatever their residuals. `aliasing` is the share of the frames'
    finest detail that the residuals may hold through no fault of a frame.
    """
    voters = stack.seen & ~foreign[:, None, None]
    first = np.arange(len(foreign)) == np.argmin(alignment.set_aside)
    squares, detail = np.where(stack.seen, residuals**2, 0), _finest_detail(stack)
    local = ndimage.uniform_filter(squares, 3, axes=(1, 2))
    typical = middle_values(local, voters)[0]
    floor = max(float(np.median(typical)), noise_sd**2)
    usual = np.maximum(typical, floor) + aliasing * detail
    usual *= 1 + (150 / usual.size) ** 2  # in a tiny frame even a sound shift is rough

    stray = _regions(local > REGION * usual, local > RIM * usual) | (squares > SPECK * usual)
    stray &= voters.sum(axis=0) > 1
    # Where most frames disagree, as on something that moves, only the first is believed.
    stray = np.where(_disputed(typical, floor, detail), ~first[:, None, None], stray)

    kept = stack.seen & ~stray
    misfit = np.average(squares, axis=(1, 2), weights=kept + 1e-12)
    noisy = misfit > NOISY_FRAME * max(np.median(misfit[~foreign]), np.mean(usual))
    # A blurred frame is wrong at every edge, and what is left of it cannot even tell its shift.
    detail_kept, detail_seen = ((detail * where).sum(axis=(1, 2)) for where in (kept, stack.seen))
    useless = foreign | (detail_kept < LEAST_KEPT * detail_seen)
    if (useless | noisy).all():
        useless, noisy, stray[first] = ~first, ~first, False
    ignored = moved(stray & stack.seen, -alignment.whole_shifts, extend=True)
    return replace(alignment, ignored=ignored | useless[:, None, None], set_aside=useless | noisy)


def confidence(stack: Stack, residuals: Floats, noise_sd: float) -> Floats:
    """Return a weight of at most 1 for each pixel, which falls where a draft fits it badly.

    Real cameras depart from the model most on fine detail. At full weight, the solver would answer
    with ripples there.
    """
    local = ndimage.uniform_filter(residuals**2 * stack.usable, 5, axes=(1, 2))
    local = np.maximum(local, middle_values(local, stack.weights > 0)[1])
    allowed = 1.5 * noise_sd**2 + 0.02 * _finest_detail(stack)
    weights: Floats = (allowed / np.maximum(local, allowed)) ** 2
    return weights


def _disputed(typical: Floats, floor: float, detail: Floats) -> Bools:
    """Return where the typical frame is off by more than enlarging one frame would be."""
    certain = ndimage.uniform_filter(typical, 5) > DISPUTE * floor + detail / 2
    return _regions(certain[None], typical[None] > RIM * floor + detail / 5)


def _finest_detail(stack: Stack) -> Floats:
    """Return the local mean square of what aliasing or a slightly wrong shift could disturb."""
    smooth = ndimage.gaussian_filter(stack.frames, 1, axes=(1, 2))
    squares = middle_values((stack.frames - smooth) ** 2, stack.weights > 0)[1]
    down, across = np.gradient(ndimage.gaussian_filter(stack.mean(), 1))
    detail: Floats = ndimage.uniform_filter(1.5 * squares + (down**2 + across**2) / 3, 5)
    return detail


def _regions(certain: Bools, likely: Bools) -> Bools:
    """Return the likely regions that hold a certain pixel, with gaps closed and a rim added."""
    regions = np.zeros_like(certain)
    for i in np.flatnonzero(certain.any(axis=(1, 2))):
        grown = ndimage.binary_propagation(certain[i], mask=likely[i])
        regions[i] = ndimage.minimum_filter(ndimage.maximum_filter(grown, 7), 5)
    return regions
