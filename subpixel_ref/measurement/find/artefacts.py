"""Pixels that show the camera or the page, and not the scene: hot pixels and margins."""

import cv2
import numpy as np

from subpixel_ref.array_types import Reals
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.smoothing import noise_gain, smooth

CLEAR = 8.0  # noise sds, which no step between neighbours reaches by chance
STEEPER = 1.5  # a hot pixel's rise, over that of the scene's steep edges
STEEP = 0.9  # the quantile of the clear steps that stands for those
AROUND = np.array([(i, j) for i, j in np.ndindex(3, 3) if (i, j) != (1, 1)]).T
SCENE_SCALE = 2.0  # px, of the smoothing under which anything but specks shows


def mask_margins(record: Reals) -> None:
    """Put NaN in the margins."""
    for lines, kept in zip((record, record.T), _within_margins(record), strict=True):
        lines[: kept.start or 0] = lines[kept.stop or len(lines) :] = np.nan


def _within_margins(record: Reals) -> tuple[slice, slice]:
    """A margin is whole rows or columns of one value, which end abruptly at a noisy picture."""
    flat = [np.fmax.reduce(record, axis) == np.fmin.reduce(record, axis) for axis in (1, 0)]
    ends = [(int(each.argmin()), len(each) - int(each[::-1].argmin())) for each in flat]
    inner = record[slice(*ends[0]), slice(*ends[1])]
    if inner.size == record.size or np.isnan(inner).all() or not (noise := pixel_noise(inner)):
        return np.s_[:, :]

    def bounds(lines: Reals, start: int, stop: int) -> slice:
        first = start if start and _abrupt(lines[start - 1], lines[start], noise) else 0
        ended = stop < len(lines) and _abrupt(lines[stop], lines[stop - 1], noise)
        return slice(first, stop if ended else None)

    return (
        bounds(record[:, slice(*ends[1])], *ends[0]),
        bounds(record[slice(*ends[0])].T, *ends[1]),
    )


def _abrupt(outside: Reals, inside: Reals, noise: float) -> bool:
    """A background clipped to black is flat too, but objects rise from it here and there."""
    return bool(np.mean(np.abs(inside - outside) > CLEAR / 2 * noise) > STEEP)


def mask_hot_pixels(record: Reals) -> None:
    """Put NaN in each pixel that stands out from its neighbours more steeply than optics allow."""
    used, least = ~np.isnan(record), CLEAR * pixel_noise(record)
    values = record.copy() if used.all() else np.where(used, record, np.nanmedian(record))
    padded = np.pad(values.astype(np.float32), 1, "reflect")
    departures = np.abs(padded - cv2.medianBlur(padded, 3))[1:-1, 1:-1]
    rows, cols = np.nonzero((departures > least) & used)
    # The second highest neighbour and the second lowest, since hot pixels may come in pairs.
    around = np.sort(padded[rows[:, None] + AROUND[0], cols[:, None] + AROUND[1]])
    own, high, low = padded[rows + 1, cols + 1], around[:, -2], around[:, 1]
    rises = np.maximum(own - high, low - own)
    lone = rises > np.maximum(least, STEEPER * (high - low))
    if not lone.any():
        return
    values[rows[lone], cols[lone]] = (high + low)[lone] / 2
    steps = np.concatenate(
        [each[each > least] for each in (np.abs(np.diff(values, axis=k)) for k in (0, 1))]
    )
    if len(steps):
        lone &= rises > STEEPER * np.quantile(steps, STEEP)
    else:  # with nothing else in view, the specks are the scene
        smoothed = smooth(values - np.median(values), SCENE_SCALE)
        lone &= np.abs(smoothed).max() > least * noise_gain(SCENE_SCALE)
    record[rows[lone], cols[lone]] = np.nan
