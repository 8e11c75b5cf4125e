"""What stays fixed on the sensor while the scene moves over it.

That is stuck pixels, dead columns, dust, captions and the uneven response of the pixels.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, Self

import cv2
import numpy as np

from subpixel_ref.array_types import Bools, Reals, Singles
from subpixel_ref.fusion.planes import quantiles, stacked
from subpixel_ref.fusion.register.outliers import Overlay
from subpixel_ref.imaging.motion import Motion, centres, local_mean

LEAST_FRAMES, LEAST_TRAVEL = 4, 1.0  # the latter in pixels
SIGNIFICANCE = 4  # standard errors at which a residual common to all frames is the sensor's
BLIND = 3  # noise sds by which a stuck pixel is off in three frames of four
STILL = 8  # times less than the motion would make it, that a static edge changes
SLOPE_REACH = 1.0  # pixels over which a slope tells how a level would change
SURROUND = 7  # pixels across
BY_CHANCE = 2  # still pixels within those, as a sound scene has shown
NODES = 16  # along a side, at which the travel is computed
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


def can_be_seen(motions: Sequence[Motion], shape: tuple[int, ...]) -> Bools:
    """Return where enough frames move far enough to tell the sensor from the scene.

    Under a zoom or a turn, the scene stands still about one point.
    """
    spread = np.subtract(*np.quantile(_travel(motions, shape), (0.8, 0.2), axis=0))
    travel = _enlarged(np.linalg.norm(spread, axis=-1), shape)
    return (travel > LEAST_TRAVEL) & (len(motions) >= LEAST_FRAMES)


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


def captions(frames: Singles, motions: Sequence[Motion], matched: Bools, noise_sd: float) -> Bools:
    """Return the surroundings of edges that stand still on the sensor, though the scene moves."""
    frames, motions = frames[matched], list(compress(motions, matched))
    if len(frames) < LEAST_FRAMES:
        return np.zeros(frames.shape[1:], bool)
    least, middle, most = quantiles(frames, CHANGING, 1 / 2, 1 - CHANGING)
    # Lone pixels and lines are left to `blind_pixels`, which spares their neighbours.
    change = np.asarray(cv2.medianBlur(most - least, 3))
    down, across = np.gradient(cv2.medianBlur(middle, 3))
    travel = _travel(motions, middle.shape)

    def expected_change(i: int) -> Singles:
        dx, dy = (
            _enlarged(travel[i], middle.shape).clip(-SLOPE_REACH, SLOPE_REACH).transpose(2, 0, 1)
        )
        return np.asarray(down * dy + across * dx)

    low, _, high = quantiles(stacked(expected_change, frames), *QUARTILES)
    still = high - low > STILL * np.maximum(
        change, min(noise_sd, float(np.quantile(change, 0.5)) / 4) + 1e-6
    )
    # Beside a sharp edge that moves a little, a pixel may not change though its neighbour does.
    still &= high - low > cv2.dilate(change, np.ones((3, 3), np.uint8)) * STILL / 4
    still &= np.rint(local_mean(still, SURROUND) * SURROUND**2) > BY_CHANCE
    return np.asarray(cv2.dilate(still.astype(np.uint8), np.ones((SURROUND,) * 2, np.uint8)) > 0)


def _travel(motions: Sequence[Motion], shape: tuple[int, ...]) -> Singles:
    """Return the (P, NODES, NODES, 2) steps in x and y from where the sensor usually looks."""
    x, y = centres(slice(NODES), slice(NODES))
    nodes = x * (shape[1] / NODES), y * (shape[0] / NODES)
    places = np.array([np.dstack(motion.forward(nodes)) for motion in motions])
    return np.asarray(places - np.median(places, axis=0))


def _enlarged(nodes: Reals, shape: tuple[int, ...]) -> Singles:
    return np.asarray(cv2.resize(nodes.astype(np.float32), shape[::-1]))
