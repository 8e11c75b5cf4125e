"""Each frame's exposure and focus, by regression on what it is expected to show.

Gain and offset are planes over the reference's grid. Their slopes take up vignetting, which moves
over the scene as the camera does, and changes in the glow of a sky.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.register.outliers import typical_misfit
from subpixel_ref.fusion.solve.camera import RUNGS
from subpixel_ref.imaging.motion import Points, gaussian

SMOOTHING = 1.0  # pixels: exposure is fitted to frames this blurred, which hold little aliasing
SAMPLES = 3000
LEAST_ERROR = 0.003  # of a blurred frame, as a share of its contrast
#: The prior sd of a step in the offset and its two slopes, the gain and its slopes, and defocus.
STEP_SDS = np.array([1, 0.1, 0.1, 0.2, 0.02, 0.02, 0.3])
MOST_STEP = 8  # the factor by which a gain may change at once
SIGNIFICANCE = 3  # standard errors
SAME_FOCUS = 0.012  # px²: frames of equal focus seem to differ by up to about this


@dataclass(frozen=True, eq=False)
class Exposures:
    """frame = gain · scene + offset. Each is held as its value at the centre and two slopes."""

    offsets: Floats  # (P, 3)
    gains: Floats  # (P, 3)

    @classmethod
    def equal(cls, count: int) -> Self:
        return cls(np.zeros((count, 3)), np.tile([1.0, 0, 0], (count, 1)))

    def planes(self, i: int, places: Points) -> tuple[Singles, Singles]:
        """Return the offset and the gain at each pixel of frame i."""
        x, y = _centred(places)
        offset, gain = (a + b * x + c * y for a, b, c in (self.offsets[i].tolist(), self.gains[i].tolist()))
        return offset, np.maximum(gain, float(self.gains[i, 0]) / 4)

    def stepped(self, steps: Floats, anchor: int) -> Self:
        """Return the exposures after the (P, 6) steps of `exposure_step`. The anchor's stays."""
        offsets, gains = steps[:, :3], steps[:, 3:] + [1, 0, 0]
        gains[:, 0] = gains[:, 0].clip(1 / MOST_STEP, MOST_STEP)
        gains = (gains - gains[anchor] * [0, 1, 1]) / gains[anchor, 0]
        offsets = offsets - gains[:, :1] * offsets[anchor]
        before = self.gains[:, :1]
        return type(self)(self.offsets + before * offsets, self.gains + before * (gains - [1, 0, 0]))


class Step(NamedTuple):
    exposure: Floats  # (6,): in the offset's plane, then in the gain's
    defocus: float
    defocus_variance: float
    residuals: Singles  # what is left after the step in exposure


def exposure_step(
    residuals: Singles, expected: Singles, laplacian: Singles, variance: Singles, places: Points, seen: Bools, *, equal_focus: bool = True
) -> Step:
    """Return the step that one frame asks for."""
    every = max(2, math.ceil(math.sqrt(seen.size / SAMPLES))) if min(seen.shape) > 16 else 1
    share, r, e, curved, spread = (
        gaussian(plane * seen, SMOOTHING)[::every, ::every].ravel().astype(float)
        for plane in (np.float32(1), residuals, expected, laplacian, variance)
    )
    x, y = _centred(places)
    u, v = x[::every, ::every].ravel(), y[::every, ::every].ravel()
    terms = np.stack([share, share * u, share * v, e, e * u, e * v, curved / 2])
    contrast = (e - share * e.sum() / (share.sum() + 1e-9)) ** 2
    precision = (share > 0.5) / (spread / (4 * math.pi * SMOOTHING**2) + LEAST_ERROR**2 * contrast + 1e-12)
    step = np.zeros(len(terms))
    votes = precision * (contrast + contrast.mean())
    for _ in range(3):
        squares = (r - step @ terms) ** 2 * precision
        usual = max(typical_misfit(squares, votes), 0.5)
        weighted = terms * (precision / usual / (1 + (squares / (9 * usual)) ** 2))
        normal, pull = weighted @ terms.T + np.diag(STEP_SDS**-2), weighted @ r
        step = np.linalg.solve(normal, pull)
    # Gain and focus look alike on fine detail, so an equal focus makes the gain far more certain.
    exposure = np.linalg.solve(normal[:6, :6], pull[:6]) if equal_focus else step[:6]
    a, b, c, d, f, g = exposure.tolist()
    left_over = (residuals - (a + b * x + c * y) - expected * (d + f * x + g * y)) * seen
    repeats = max(4 * math.pi * SMOOTHING**2 / every**2, 1)  # samples to one independent value
    return Step(exposure, step[6], repeats * np.linalg.inv(normal)[6, 6], left_over)


def relative_defocus(estimates: Floats, variances: Floats, in_use: Bools) -> Floats:
    """Return each frame's defocus beyond the sharpest's, with differences in doubt left out."""
    excess = estimates - np.median(estimates[in_use])
    doubt = SIGNIFICANCE**2 * variances + SAME_FOCUS**2
    if np.mean((excess**2 / doubt)[in_use]) < 1:
        return np.zeros_like(estimates)
    defocus: Floats = (estimates - (estimates + np.sqrt(variances))[in_use].min()).clip(0, RUNGS[-1])
    return defocus


def _centred(places: Points) -> Points:
    """Return the places as -1 to 1 over the reference's grid."""
    rows, cols = places[0].shape
    return (2 / cols * places[0] - 1).clip(-1, 1), (2 / rows * places[1] - 1).clip(-1, 1)
