"""What is known of a burst of grey frames, short of the final image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.planes import stacked
from subpixel_ref.fusion.register.exposure import Exposures
from subpixel_ref.fusion.register.noise import Noise
from subpixel_ref.fusion.register.outliers import Overlay, Verdict
from subpixel_ref.fusion.register.sensor import Faults
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import Motion, inside

SHIFT_BIAS = 0.002  # pixels: the RMS error that aliasing left on sharp test scenes
SMALL_FRAME_BIAS = 2  # over a frame's area, the same for frames of 4 to 16 pixels a side


@dataclass(frozen=True, eq=False)
class Findings:
    """The planes of a (P, rows, cols) array are each on their own frame's grid."""

    frames: Singles
    valid: Bools  # the pixels that hold a value
    reference: int  # the frame whose grid and exposure the image has
    matched: Bools  # (P,): the frames that show the same scene

    kind: str  # of motion
    motions: Sequence[Motion]
    shift_variances: Floats  # (P, 2), about the match that was made
    ambiguity: Floats  # (P, 2): the variance that rival matches add
    exposures: Exposures
    defocus: Floats  # (P,): the variance of each frame's blur beyond that of the sharpest
    faults: Faults
    verdict: Verdict

    noise: Noise
    variance: Singles  # (rows, cols) of the reference: the noise's, over the usual
    draft: Scene

    @property
    def shape(self) -> tuple[int, ...]:
        return self.frames.shape[1:]

    @property
    def in_use(self) -> Bools:
        return ~self.verdict.set_aside

    @property
    def overlay(self) -> Overlay:
        return Overlay(self.motions, self.shape)

    @property
    def mean_variance(self) -> float:
        return self.noise.sd**2 * float(self.variance.mean())

    @cached_property
    def compared(self) -> Bools:
        """Return the pixels of matched frames that see the scene, within the reference's view."""
        on_grid = stacked(
            lambda i: inside(self.motions[i].places(self.shape), self.shape), self.valid
        )
        return np.asarray(self.valid & ~self.faults.blind & on_grid & self.matched[:, None, None])

    def stack(self) -> Stack:
        """Return the frames at one exposure, without the sensor's faults."""

        def levelled(i: int) -> Singles:
            places = self.motions[i].places(self.shape)
            return self.exposures.levelled(i, self.frames[i] - self.faults.pattern, places)

        frames = stacked(levelled, self.frames)
        return Stack(frames, self.trust(), self.variance, self.motions, self.defocus)

    def final_stack(self) -> Stack:
        """Return the stack with less weight on the places where all frames fit badly.

        In a draft that would feed on itself: less weight, a worse fit, less weight.
        """
        return replace(self.stack(), variance=self.variance / self.verdict.confidence)

    def trust(self) -> Singles:
        """Return a factor for each pixel's weight, which is 0 if it takes no part."""
        trust = self.verdict.trust * (self.valid & ~self.faults.blind & self.in_use[:, None, None])
        trust[self.reference] += self.faults.hidden & self.valid[self.reference]
        return trust

    def shifts(self) -> Floats:
        return np.array([motion.shift(self.shape) for motion in self.motions])

    def shift_sd(self) -> Floats:
        """Return the (P, 2) standard errors of the shifts from the reference."""
        variances = self.shift_variances + self.ambiguity
        bias = math.hypot(SHIFT_BIAS, SMALL_FRAME_BIAS / math.prod(self.shape))
        sd: Floats = np.sqrt(variances + variances[self.reference] + bias**2)
        sd[self.reference], sd[~self.matched] = 0, np.inf
        return sd
