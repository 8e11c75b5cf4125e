"""Each frame beside what a draft predicts for it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.register.exposure import Exposures, Step
from subpixel_ref.fusion.register.motion import Flow
from subpixel_ref.fusion.register.noise import Noise
from subpixel_ref.fusion.register.outliers import robust_weights
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import Points, local_mean

FINE_SHARE = 0.7  # of a step in defocus; fine detail alone would follow a draft's own errors
DISTRUSTED = 0.05  # an outlier's say in the exposure, which may be all that is wrong with it
NEIGHBOURS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])

#: Pixels each way over which a slope is taken for registration. A draft's finest detail is fitted
#: to the very frames that it registers, and at 0.25 that made their errors twice as large.
WIDE = 0.75


class Prediction(NamedTuple):
    levels: Singles
    detail: Singles  # the mean square slope about each pixel
    slopes: Points  # the change in level as a pixel moves in x and in y, less the finest detail
    laplacian: Singles  # twice the change as the blur's variance grows

    @classmethod
    def of(cls, draft: Scene, places: Points, defocus: float) -> Self:
        steps = np.vstack([(0, 0), NEIGHBOURS / draft.cells, WIDE * NEIGHBOURS])
        levels, right, left, down, up, *far = draft.seen(places, defocus, steps)
        dx, dy = (right - left) * (draft.cells / 2), (down - up) * (draft.cells / 2)
        x, y = far[0] - far[1], far[2] - far[3]
        # With this factor, a regression on the wide slopes gives a step of the right length.
        factor = float((np.vdot(x, dx) + np.vdot(y, dy)) / (np.vdot(x, x) + np.vdot(y, y) + 1e-12))
        laplacian = (right + left + down + up - 4 * levels) * draft.cells**2
        return cls(levels, local_mean(dx * dx + dy * dy, 3), (factor * x, factor * y), laplacian)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Planes are (P, rows, cols), each on its own frame's grid."""

    levels: Singles
    detail: Singles
    residuals: Singles  # after the step in exposure; 0 where a pixel is not compared
    exposure_steps: Floats  # (P, 6)
    defocus_steps: Floats  # (P, 2): each step and its variance
    flow: Flow

    @classmethod
    def of(
        cls,
        stack: Stack,
        draft: Scene,
        noise: Noise,
        exposures: Exposures,
        compared: Bools,
        trust: Singles,
    ) -> Self:
        levels, detail, residuals = np.empty((3, *stack.frames.shape), np.float32)
        exposure, defocus, flows = np.empty((len(levels), 6)), np.empty((len(levels), 2)), []
        for i, (frame, motion) in enumerate(zip(stack.frames, stack.motions, strict=True)):
            places = motion.places(stack.shape)
            predicted = Prediction.of(draft, places, stack.defocus[i])
            levels[i], detail[i] = predicted.levels, predicted.detail
            variance = noise.variance(levels[i], detail[i])
            say = compared[i] * np.where(trust[i] > 0, np.float32(1), np.float32(DISTRUSTED))
            difference = frame - levels[i]
            step = Step.fitted(difference, levels[i], predicted.laplacian, variance, places, say)
            defocus[i] = step.change[6], step.covariance[6, 6]
            step = exposures.plainer(i, step if stack.defocus.any() else step.at_same_focus())
            exposure[i] = step.change[:6]
            residuals[i] = step.left_over(difference, levels[i], places) * compared[i]
            # Not the stack's trust: a frame that has lost it through its motion must win it back.
            weights = robust_weights(residuals[i], detail[i], compared[i] / variance)
            if stack.defocus.any():
                # A real blur is not Gaussian, and it is on fine detail that it must be right.
                half = predicted.laplacian / 2
                fine = np.vdot(weights * half, residuals[i]) / (
                    np.vdot(weights * half, half) + 1e-9
                )
                defocus[i, 0] += FINE_SHARE * (fine - defocus[i, 0])
            flows.append(Flow.measured(motion, residuals[i], predicted.slopes, weights))
        return cls(levels, detail, residuals, exposure, defocus, Flow.joined(flows))
