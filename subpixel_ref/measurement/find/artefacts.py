"""Pixels that show the camera or the page, and not the scene: hot pixels and margins."""

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.smoothing import noise_gain, smooth

CLEAR = 8.0  # noise sds, which no step between neighbours reaches by chance
STEEPER = 1.5  # a hot pixel's rise, over that of the scene's steep edges
STEEP = 0.9  # the quantile of the clear steps that stands for those
AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], bool)


def without_artefacts(record: Floats, margins: bool) -> Floats:
    """Return the record with NaN in their place."""
    inner = np.full(record.shape, np.nan)
    box = _within_margins(record) if margins else np.s_[:, :]
    inner[box] = record[box]
    inner[_hot(inner)] = np.nan
    return inner


def _within_margins(record: Floats) -> tuple[slice, slice]:
    """A margin is whole rows or columns of one value, which end abruptly at a noisy picture."""
    flat = [np.fmax.reduce(record, axis) == np.fmin.reduce(record, axis) for axis in (1, 0)]
    ends = [(int(each.argmin()), len(each) - int(each[::-1].argmin())) for each in flat]
    inner = record[slice(*ends[0]), slice(*ends[1])]
    if inner.size == record.size or np.isnan(inner).all() or not (noise := pixel_noise(inner)):
        return np.s_[:, :]

    def bounds(lines: Floats, start: int, stop: int) -> slice:
        first = start if start and _abrupt(lines[start - 1], lines[start], noise) else 0
        ended = stop < len(lines) and _abrupt(lines[stop], lines[stop - 1], noise)
        return slice(first, stop if ended else None)

    return (
        bounds(record[:, slice(*ends[1])], *ends[0]),
        bounds(record[slice(*ends[0])].T, *ends[1]),
    )


def _abrupt(outside: Floats, inside: Floats, noise: float) -> bool:
    """A background clipped to black is flat too, but objects rise from it here and there."""
    return bool(np.mean(np.abs(inside - outside) > CLEAR / 2 * noise) > STEEP)


def _hot(record: Floats) -> Bools:
    """A hot or dead pixel stands out from its neighbours more steeply than the optics allow."""
    used = ~np.isnan(record)
    values, least = np.where(used, record, np.nanmedian(record)), CLEAR * pixel_noise(record)
    # The second highest neighbour and the second lowest, since hot pixels may come in pairs.
    high, low = (ndimage.rank_filter(values, k, footprint=AROUND, mode="mirror") for k in (-2, 1))
    rises = np.maximum(values - high, low - values) * used
    lone: Bools = rises > np.maximum(least, STEEPER * (high - low))
    if not lone.any():
        return lone
    rest = np.where(lone, (high + low) / 2, values)
    steps = np.concatenate([np.abs(np.diff(rest, axis=axis)).ravel() for axis in (0, 1)])
    if (steps > least).any():
        return np.asarray(lone & (rises > STEEPER * np.quantile(steps[steps > least], STEEP)))
    # With nothing else in view, the specks are the scene.
    return lone & bool(np.abs(smooth(rest - np.median(rest), 2)).max() > least * noise_gain(2))
