"""Each frame's exposure and focus, by regression on what it is expected to show.

Gain and offset are planes over the reference's grid. Their slopes take up vignetting, which moves
over the scene as the camera does, and changes in the glow of a sky.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.register.outliers import typical_misfit
from subpixel_ref.fusion.solve.camera import RUNGS
from subpixel_ref.imaging.motion import Points, gaussian

SMOOTHING = 1.2  # pixels: the regression is on frames this blurred, which hold little aliasing
SHARED_NOISE = 4 * math.pi * SMOOTHING**2  # blurred pixels to one independent value
SAMPLES = 3000
LEAST_ERROR = 0.003  # of a blurred frame, as a share of its contrast
HALF_WEIGHT = 25  # times the usual misfit; much less, and the brightest stars lose their say
#: The prior sd of a step in the offset and its two slopes, the gain and its slopes, and defocus.
STEP_SDS = np.array([1, 0.1, 0.1, 0.2, 0.02, 0.02, 0.3])
MOST_STEP = 8  # the factor by which a gain may change at once
PLAIN = 25  # the χ², on five degrees of freedom, up to which a frame differs by a gain alone
SAME_FOCUS = 0.012  # px²: frames of equal focus seem to differ by up to about this
SIGNIFICANCE = 2.5  # standard errors


class Step(NamedTuple):
    """What one frame asks for, in the terms of `STEP_SDS`."""

    change: Floats
    covariance: Floats

    @classmethod
    def fitted(
        cls,
        residuals: Singles,
        expected: Singles,
        laplacian: Singles,
        variance: Singles,
        places: Points,
        say: Singles | Bools,
    ) -> Self:
        every = max(2, math.ceil(math.sqrt(say.size / SAMPLES))) if min(say.shape) > 16 else 1
        share, r, e, curved, spread = (
            gaussian(plane * say, SMOOTHING)[::every, ::every].ravel().astype(float)
            for plane in (np.float32(1), residuals, expected, laplacian, variance)
        )
        x, y = (axis[::every, ::every].ravel() for axis in _centred(places))
        terms = np.stack([share, share * x, share * y, e, e * x, e * y, curved / 2])
        contrast = (e - share * e.sum() / (share.sum() + 1e-9)) ** 2
        precision = (share > 0.01) / (spread / SHARED_NOISE + LEAST_ERROR**2 * contrast + 1e-12)
        change, votes, usual = (
            np.zeros(len(terms)),
            precision * (contrast + contrast.mean()),
            np.inf,
        )
        for _ in range(3):
            squares = (r - change @ terms) ** 2 * precision
            usual = min(usual, max(typical_misfit(squares, votes), 0.5))
            weighted = terms * (precision / usual / (1 + (squares / (HALF_WEIGHT * usual)) ** 2))
            covariance = np.linalg.inv(weighted @ terms.T + np.diag(STEP_SDS**-2))
            change = covariance @ (weighted @ r)
        return cls(change, covariance * max(SHARED_NOISE / every**2, 1))

    def held(self, rows: Floats, values: Floats, allowed: float) -> Self:
        """Return the step with `rows @ change` held at `values`, so far as χ² is `allowed`."""
        spread, excess = self.covariance @ rows.T, rows @ self.change - values
        pull = np.linalg.solve(rows @ spread, excess)
        share = min(allowed / (float(excess @ pull) + 1e-12), 1)
        return self._replace(change=self.change - share * spread @ pull)

    def at_same_focus(self) -> Self:
        """Return the step with no change of focus, which on fine detail looks like one of gain."""
        column = self.covariance[:, 6] / self.covariance[6, 6]
        return type(self)(
            self.change - column * self.change[6],
            self.covariance - np.outer(column, self.covariance[6]),
        )

    def left_over(self, residuals: Singles, expected: Singles, places: Points) -> Singles:
        """Return the residuals after the step in exposure."""
        terms = self.change.tolist()
        return residuals - _plane(terms[:3], places) - expected * _plane(terms[3:6], places)


@dataclass(frozen=True, eq=False)
class Exposures:
    """frame = gain · scene + offset. Each is held as its value at the centre and two slopes."""

    offsets: Floats  # (P, 3)
    gains: Floats  # (P, 3)
    black: float  # the level that stands for no light

    @classmethod
    def equal(cls, count: int, black: float) -> Self:
        return cls(np.zeros((count, 3)), np.tile([1.0, 0, 0], (count, 1)), black)

    def levelled(self, i: int, frame: Singles, places: Points) -> Singles:
        """Return frame i at the scene's exposure."""
        offset, gain = (_plane(terms[i].tolist(), places) for terms in (self.offsets, self.gains))
        return np.asarray((frame - offset) / np.maximum(gain, float(self.gains[i, 0]) / 4))

    def plainer(self, i: int, step: Step) -> Step:
        """Return the step drawn towards a plain gain, which brightness alone fixes precisely."""
        rows = np.eye(7)[[0, 1, 2, 4, 5]]
        rows[0, 3] = self.black
        now = np.append(self.offsets[i], [self.gains[i, 0] - 1, *self.gains[i, 1:], 0])
        return step.held(rows, -rows @ now / self.gains[i, 0], PLAIN)

    def stepped(self, steps: Floats, reference: int) -> Self:
        """Return the exposures after (P, 6) steps. The reference's stays as it is."""
        offsets, gains = steps[:, :3], steps[:, 3:] + [1, 0, 0]
        gains[:, 0] = gains[:, 0].clip(1 / MOST_STEP, MOST_STEP)
        gains = (gains - gains[reference] * [0, 1, 1]) / gains[reference, 0]
        offsets = offsets - gains[:, :1] * offsets[reference]
        before = self.gains[:, :1]
        return replace(
            self,
            offsets=self.offsets + before * offsets,
            gains=self.gains + before * (gains - [1, 0, 0]),
        )


def relative_defocus(estimates: Floats, variances: Floats, in_use: Bools) -> Floats:
    """Return each frame's defocus beyond the sharpest's: none, unless they clearly differ."""
    excess = estimates - np.median(estimates[in_use])
    doubt = SIGNIFICANCE**2 * variances + SAME_FOCUS**2
    if np.mean((excess**2 / doubt)[in_use]) < 1:
        return np.zeros_like(estimates)
    sharpest = (estimates + np.sqrt(variances))[in_use].min()
    defocus: Floats = (estimates - sharpest).clip(0, RUNGS[-1])
    return defocus


def _plane(terms: list[float], places: Points) -> Singles:
    x, y = _centred(places)
    return np.asarray(terms[0] + terms[1] * x + terms[2] * y)


def _centred(places: Points) -> Points:
    """Return the places as -1 to 1 over the reference's grid."""
    rows, cols = places[0].shape
    return (2 / cols * places[0] - 1).clip(-1, 1), (2 / rows * places[1] - 1).clip(-1, 1)
