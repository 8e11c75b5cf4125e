"""The blur that all frames share: the one with which they best predict frames that are withheld.

Too narrow a blur leaves the image free to fit noise, and too wide a one cannot fit the frames.

No data can tell a blurred view of a sharp scene from a sharp view of a smooth one, and undoing a
blur that is not there does far more harm than leaving one that is. So the blur is put down to the
lens only if it predicts clearly better and the scene has edges. Otherwise it is the scene's own
softness. The solver allows for that, since its prior would turn smooth slopes into steps.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.fusion.register.findings import Findings
from subpixel_ref.fusion.register.noise import FEW_FRAMES
from subpixel_ref.fusion.solve.camera import Camera, Scene, padding
from subpixel_ref.fusion.solve.plan import Blur, trial_plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.solver import resized, solve
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import LANCZOS, gaussian, inside, local_mean, sample

MOST_BLUR, MOST_SOFTNESS = 8.0, 1.0
BLURS = np.append(0, 0.28 * 1.25 ** np.arange(13))  # the sds that are tried, in pixels, up to 4
PATCH = 36  # the side of the square on which they are tried
WILD = 8  # sds at which an error is cut

# Errors of prediction are in noise variances. These were set on drawn scenes and photographs.
TURNED = 0.05  # a rise that ends the trials
CLEAR_GAIN = 0.035  # a lens of 0.35 px or more gained over 0.045, and compression at most 0.03
ENOUGH_FRAMES = 5  # from fewer, a blur also gains just by smoothing
PREFER_SOFT = 0.05  # what a pixel of softness may cost, since terraces hardly show in the error
WORSE = 1.03  # times the average's error, at which the model has failed

LEAST_BLUR = 0.35  # pixels; sharp photographs of soft things seem to have up to about this
WIDER = 1.08  # the prior favours soft edges, so the best trial is 0 to 20% narrower than the lens
SOFTNESS_MARGIN = 0.12  # pixels: too much softness would erase detail, so some is left out
LEFT_IN = 0.25  # an estimated lens's share that is added as softness, which keeps a peak round
GAUSSIAN_FIELD = 1.35  # the most unevenness that smooth random scenes showed


class Trials(NamedTuple):
    """Mean square errors on the withheld frames, in noise variances."""

    errors: Floats  # for the first few of `BLURS`
    given: int  # how many frames predicted them
    of_average: float  # if the other frames are simply aligned and averaged


def choose_blur(found: Findings, lens_sd: float | None) -> Blur | None:
    """Return the lens blur, as given or estimated, and the softness of the scene itself.

    Return None if the model has failed, so that aligning and averaging predicts better.
    """
    noise = found.noise
    trials = _trials(found.final_stack(), noise.effective_sd)
    if noise.is_rough and trials.errors.min() > WORSE * trials.of_average:
        return None
    gains, least_softness = trials.errors[0] - trials.errors, noise.capped().jitter
    if lens_sd is None:
        clear = gains.max() > CLEAR_GAIN * max(ENOUGH_FRAMES / trials.given, 1)
        has_lens = clear and not noise.is_rough and _unevenness(found.draft) > GAUSSIAN_FIELD
        lens_sd = _lens(trials.errors) if has_lens else 0.0
        lens_sd *= lens_sd > LEAST_BLUR
        least_softness = max(least_softness, LEFT_IN * lens_sd)
    softest = BLURS[np.argmax(gains + PREFER_SOFT * BLURS[: len(gains)])]
    softness = math.sqrt(max(softest**2 - lens_sd**2, 0)) - SOFTNESS_MARGIN
    return Blur(lens_sd, min(max(softness, least_softness), MOST_SOFTNESS))


def _trials(stack: Stack, noise_sd: float) -> Trials:
    """Withhold every third frame of the busiest patch, and widen the blur until it fails."""
    in_use = np.flatnonzero(stack.trust.any(axis=(1, 2)))
    withheld = in_use[np.argsort(stack.defocus[in_use], kind="stable")][1::3]
    kept = ~np.isin(np.arange(len(stack.trust)), withheld)
    average = replace(stack, trust=stack.trust * kept[:, None, None]).average()
    rows, cols = _busiest(average)
    scene, samples = Scene(average[rows, cols], 1), stack.samples(rows, cols)
    height, width = scene.fine.shape
    scored = ~kept[samples.frame] & inside((samples.x, samples.y), (height, width), 1)
    if not scored.any():
        return Trials(np.zeros(1), 1, math.inf)
    given, test = samples.where(kept[samples.frame]), samples.where(scored)

    def error(predicted: Singles) -> float:
        squares = test.weights * ((test.values - predicted) / noise_sd) ** 2
        return float(squares.clip(max=WILD**2).mean())

    of_average = error(sample(scene.fine, (test.x[None], test.y[None]), LANCZOS)[0])
    prior, errors = Prior.suited_to(stack, noise_sd), []
    for sd in BLURS.tolist():
        start = scene.window(slice(0, height), slice(0, width), padding(sd))
        scene = solve(given, stack.optics, sd, prior.behind(sd), start, trial_plan(sd))
        camera = Camera(test, stack.optics, sd, scene.cells, scene.fine.shape)
        errors.append(error(camera.observe(scene.fine)))
        if errors[-1] > min(errors) + TURNED:
            break
    if len(in_use) <= FEW_FRAMES:  # without a third of so few, the model has little to work with
        of_average = math.inf
    return Trials(np.array(errors), len(in_use) - len(withheld), of_average)


def _lens(errors: Floats) -> float:
    """Return a little more than the best blur, but none that predicts much worse."""
    best = int(errors.argmin())
    if best == len(errors) - 1:
        return float(BLURS[best])
    near = slice(best - 1, best + 2)
    curvature, slope, _ = np.polyfit(BLURS[near] ** 2, errors[near], 2)
    rises = np.maximum.accumulate(errors[best:]) - errors[best]
    widest = float(np.interp(TURNED, rises, BLURS[best : len(errors)]))
    return min(WIDER * math.sqrt(-slope / (2 * curvature)), widest)


def _busiest(image: Singles) -> tuple[slice, slice]:
    """Return the square with the most slope, away from the edges where there is room."""
    slope = local_mean(np.hypot(*np.gradient(gaussian(image, 1))), PATCH)
    height, width = (min(PATCH, n) for n in image.shape)
    corners = slope[height // 2 :, width // 2 :][
        : len(image) - height + 1, : image.shape[1] - width + 1
    ]
    top, left = ((n - 1) // 8 for n in corners.shape)
    inner = corners[top : len(corners) - top, left : corners.shape[1] - left]
    top, left = np.add(np.unravel_index(inner.argmax(), inner.shape), (top, left)).tolist()
    return slice(top, top + height), slice(left, left + width)


def _unevenness(draft: Scene) -> float:
    """Return the mean square slope over the square of its mean.

    It is 4/π = 1.27 for a Gaussian field, which any blur leaves Gaussian. It is less for waves, and
    more where there are edges.
    """
    halves = resized(gaussian(draft.cropped(), draft.cells / 4), draft.cells, 2)
    slope = np.hypot(*np.gradient(halves))
    return float(np.mean(slope**2) / (np.mean(slope) ** 2 + 1e-30))
