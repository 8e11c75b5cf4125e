"""What stays fixed on the sensor while the scene moves over it.

That is stuck pixels, dead columns, dust, captions and the uneven response of the pixels.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.planes import quantiles, stacked
from subpixel_ref.fusion.register.outliers import Overlay

LEAST_FRAMES, LEAST_TRAVEL = 4, 1.0  # the latter in pixels
SIGNIFICANCE = 4  # standard errors at which a residual common to all frames is the sensor's
BLIND = 3  # noise sds by which a stuck pixel is off in three frames of four
STILL = 8  # times less than the motion would make it, that a static edge changes
SLOPE_REACH = 1.0  # pixels over which a slope tells how a level would change
SURROUND = 7  # pixels across
QUARTILES = (1 / 4, 1 / 2, 3 / 4)
CHANGING = 1 / 6  # the share of frames, each way, in which a caption's digits may differ


class Faults(NamedTuple):
    """Each is (rows, cols)."""

    pattern: Singles  # an offset that the sensor adds to every frame
    blind: Bools  # pixels of the sensor that do not see the scene
    hidden: Bools  # places that those always hide, which are shown as the reference has them

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        return cls(np.zeros(shape, np.float32), np.zeros(shape, bool), np.zeros(shape, bool))

    def with_blind(self, more: Bools, compared: Bools, overlay: Overlay) -> Self:
        if not (more & ~self.blind).any():
            return self
        blind = self.blind | more
        *_, seen = overlay.medians(np.zeros(compared.shape, np.float32), compared & ~blind)
        return self._replace(blind=blind, hidden=blind & ~seen)


def can_be_seen(shifts: Floats) -> bool:
    """Return whether enough frames move far enough to tell the sensor from the scene."""
    travel = np.hypot(*np.subtract(*np.quantile(shifts, (0.8, 0.2), axis=0)))
    return bool(len(shifts) >= LEAST_FRAMES and travel > LEAST_TRAVEL)


def fixed_pattern(residuals: Singles, noise_sd: Singles) -> Singles:
    """Return the offset that nearly all frames share at each pixel, or 0 where it is in doubt."""
    low, middle, high = quantiles(residuals, *QUARTILES)
    # The quartiles of a Gaussian are 1.35 sds apart, and its median has 1.25 times a mean's error.
    error = np.maximum((high - low) / 1.35, noise_sd) * (1.25 / len(residuals) ** 0.5)
    return np.asarray(middle * (1 - (SIGNIFICANCE * error) ** 2 / (middle**2 + 1e-30)).clip(0))


def blind_pixels(frames: Singles, residuals: Singles, compared: Bools, noise_sd: Singles) -> Bools:
    """Return the pixels that are far off in most frames, and hardly change from one to the next."""
    count, sizes = compared.sum(axis=0), abs(residuals)
    elsewhere = sizes.sum(axis=0) / count.clip(1) * (count >= LEAST_FRAMES)  # off the reference
    np.copyto(sizes, elsewhere, where=~compared)
    least_off, off, _ = quantiles(sizes, *QUARTILES)
    low, _, high = quantiles(frames, *QUARTILES)
    return np.asarray((least_off > BLIND * noise_sd) & (high - low < off / 2))


def captions(frames: Singles, shifts: Floats, noise_sd: float) -> Bools:
    """Return the surroundings of edges that stand still on the sensor, though the scene moves."""
    if len(frames) < LEAST_FRAMES:
        return np.zeros(frames.shape[1:], bool)
    least, middle, most = quantiles(frames, CHANGING, 1 / 2, 1 - CHANGING)
    # Lone pixels and lines are left to `blind_pixels`, which spares their neighbours.
    change = np.asarray(cv2.medianBlur(most - least, 3))
    down, across = np.gradient(cv2.medianBlur(middle, 3))
    dy, dx = (shifts - np.median(shifts, axis=0)).clip(-SLOPE_REACH, SLOPE_REACH).T.tolist()
    expected = stacked(lambda i: down * dy[i] + across * dx[i], frames)
    low, _, high = quantiles(expected, *QUARTILES)
    still = high - low > STILL * np.maximum(
        change, min(noise_sd, float(np.quantile(change, 0.5)) / 4) + 1e-6
    )
    # Beside a sharp edge that moves a little, a pixel may not change though its neighbour does.
    still &= high - low > cv2.dilate(change, np.ones((3, 3), np.uint8)) * STILL / 4
    return np.asarray(cv2.dilate(still.astype(np.uint8), np.ones((SURROUND,) * 2, np.uint8)) > 0)
