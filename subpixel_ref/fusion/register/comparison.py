"""Each frame beside what a draft predicts for it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.fusion.planes import each_frame
from subpixel_ref.fusion.register.exposure import Step
from subpixel_ref.fusion.register.findings import Findings
from subpixel_ref.fusion.register.motion import Flow
from subpixel_ref.fusion.register.noise import Noise
from subpixel_ref.fusion.register.outliers import robust_weights
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import Motion, Points, dot, local_mean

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
    def of(cls, draft: Scene, places: Points, width: float, defocus: float) -> Self:
        steps = np.vstack([(0, 0), NEIGHBOURS / draft.cells, WIDE * NEIGHBOURS])
        levels, right, left, down, up, *far = draft.seen(places, width, defocus, steps)
        dx, dy = (right - left) * (draft.cells / 2), (down - up) * (draft.cells / 2)
        x, y = far[0] - far[1], far[2] - far[3]
        # With this factor, a regression on the wide slopes gives a step of the right length.
        factor = (dot(x, dx) + dot(y, dy)) / (dot(x, x) + dot(y, y) + 1e-12)
        laplacian = (right + left + down + up - 4 * levels) * draft.cells**2
        return cls(
            levels.copy(), local_mean(dx * dx + dy * dy, 3), (factor * x, factor * y), laplacian
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """Planes are (P, rows, cols), each on its own frame's grid."""

    levels: Singles
    detail: Singles
    residuals: Singles  # after the step in exposure; 0 where a pixel is not compared
    pattern: Singles  # the sensor's, which was taken out of the frames
    usual: tuple[Singles, Singles]  # the levels and detail of a usual frame on the reference's grid
    exposure_steps: Floats  # (P, 6)
    defocus_steps: Floats  # (P, 2): each step and its variance
    flow: Flow

    @classmethod
    def of(cls, found: Findings, stack: Stack) -> Self:
        levels, detail, residuals = np.empty((3, *stack.frames.shape), np.float32)
        draft, compared, widths = found.draft, found.compared, stack.optics.widths

        def compare(i: int) -> tuple[Floats, Floats, Flow]:
            places = found.motions[i].places(found.shape)
            predicted = Prediction.of(draft, places, widths[i], found.defocus[i])
            levels[i], detail[i] = predicted.levels, predicted.detail
            variance = found.noise.variance(levels[i], detail[i])
            say = compared[i] * (found.verdict.trust[i] > 0).astype(np.float32).clip(DISTRUSTED, 1)
            difference = stack.frames[i] - levels[i]
            step = Step.fitted(difference, levels[i], predicted.laplacian, variance, places, say)
            defocus = np.array([step.change[6], step.covariance[6, 6]])
            step = found.exposures.plainer(i, step if found.defocus.any() else step.at_same_focus())
            left_over = step.left_over(difference, levels[i], places) * compared[i]
            residuals[i] = left_over
            del places, say, difference
            # Not the stack's trust: a frame that has lost it through its motion must win it back.
            weights = robust_weights(left_over, detail[i], compared[i] / variance)
            if found.defocus.any():
                # A real blur is not Gaussian, and it is on fine detail that it must be right.
                half = predicted.laplacian / 2
                fine = dot(weights * half, left_over) / (dot(weights * half, half) + 1e-9)
                defocus[0] += FINE_SHARE * (fine - defocus[0])
            flow = Flow.measured(found.motions[i], left_over, predicted.slopes, weights)
            return step.change[:6], defocus, flow

        exposure, defocus, flows = zip(*each_frame(compare, levels.shape), strict=True)
        usual_focus = float(np.median(found.defocus[found.in_use]))
        usual = Prediction.of(draft, Motion().places(found.shape), 1, usual_focus)
        steps = np.array(exposure), np.array(defocus)
        return cls(
            levels, detail, residuals, found.faults.pattern, usual[:2], *steps, Flow.joined(flows)
        )

    def variance(self, i: int, noise: Noise, slack: float) -> Singles:
        """Return the variance of frame i's residuals, with `slack` more jitter."""
        return noise.variance(self.levels[i], self.detail[i], slack)
