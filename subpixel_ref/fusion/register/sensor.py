"""What stays fixed on the sensor while the scene moves over it.

That is stuck pixels, dead columns, dust, captions and the uneven response of the pixels.
"""

import cv2
import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles

LEAST_FRAMES, LEAST_TRAVEL = 4, 1.0  # the latter in pixels
SIGNIFICANCE = 4  # standard errors at which a residual common to all frames is the sensor's
BLIND = 3  # noise sds by which a stuck pixel is off in three frames of four
STILL = 8  # times less than the motion would make it, that a static edge changes
SLOPE_REACH = 1.0  # pixels over which a slope tells how a level would change
SURROUND = 7  # pixels across


def can_be_seen(shifts: Floats) -> bool:
    """Return whether enough frames move far enough to tell the sensor from the scene."""
    travel = np.hypot(*np.subtract(*np.quantile(shifts, (0.8, 0.2), axis=0)))
    return bool(len(shifts) >= LEAST_FRAMES and travel > LEAST_TRAVEL)


def fixed_pattern(residuals: Singles, noise_sd: Singles) -> Singles:
    """Return the offset that nearly all frames share at each pixel, or 0 where it is in doubt."""
    low, middle, high = _quartiles(residuals)
    # The quartiles of a Gaussian are 1.35 sds apart, and its median has 1.25 times a mean's error.
    error = np.maximum((high - low) / 1.35, noise_sd) * (1.25 / len(residuals) ** 0.5)
    return np.asarray(middle * (1 - (SIGNIFICANCE * error) ** 2 / (middle**2 + 1e-30)).clip(0))


def blind_pixels(frames: Singles, residuals: Singles, compared: Bools, noise_sd: Singles) -> Bools:
    """Return the pixels that are far off in most frames, and hardly change from one to the next."""
    count, sizes = compared.sum(axis=0), abs(residuals)
    elsewhere = sizes.sum(axis=0) / count.clip(1) * (count >= LEAST_FRAMES)  # off the reference
    least_off, off, _ = _quartiles(np.where(compared, sizes, elsewhere.astype(np.float32)))
    low, _, high = _quartiles(frames)
    return np.asarray((least_off > BLIND * noise_sd) & (high - low < off / 2))


def captions(frames: Singles, shifts: Floats, noise_sd: float) -> Bools:
    """Return the surroundings of edges that stand still on the sensor, though the scene moves."""
    ordered = np.sort(frames, axis=0)
    spare = len(frames) // 6  # a caption's digits may change now and then
    # Lone pixels and lines are left to `blind_pixels`, which spares their neighbours.
    change = np.asarray(cv2.medianBlur(ordered[-1 - spare] - ordered[spare], 3))
    down, across = np.gradient(cv2.medianBlur(ordered[len(frames) // 2], 3))
    shifts = (shifts - np.median(shifts, axis=0)).clip(-SLOPE_REACH, SLOPE_REACH)
    low, _, high = _quartiles(np.stack([down * dy + across * dx for dy, dx in shifts.tolist()]))
    still = high - low > STILL * np.maximum(
        change, min(noise_sd, float(np.quantile(change, 0.5)) / 4) + 1e-6
    )
    # Beside a sharp edge that moves a little, a pixel may not change though its neighbour does.
    still &= high - low > cv2.dilate(change, np.ones((3, 3), np.uint8)) * STILL / 4
    return np.asarray(cv2.dilate(still.astype(np.uint8), np.ones((SURROUND,) * 2, np.uint8)) > 0)


def _quartiles(planes: Singles) -> Singles:
    ranks = [round(share * (len(planes) - 1)) for share in (0.25, 0.5, 0.75)]
    return np.sort(planes, axis=0)[ranks]
