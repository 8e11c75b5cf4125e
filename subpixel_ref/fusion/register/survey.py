"""What must be known before the final solve: motion, exposure, focus, noise and outliers.

Each round solves a draft of the image, predicts every frame from it, and learns from the residuals.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from subpixel_ref.array_types import Singles
from subpixel_ref.fusion.planes import stacked
from subpixel_ref.fusion.register import outliers, sensor
from subpixel_ref.fusion.register.comparison import Comparison
from subpixel_ref.fusion.register.exposure import Exposures, relative_defocus
from subpixel_ref.fusion.register.findings import Findings
from subpixel_ref.fusion.register.motion import Flow, Relaxation, fit_motions, shift_variances
from subpixel_ref.fusion.register.noise import FEW_FRAMES, Noise
from subpixel_ref.fusion.solve import solver, tiles
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.solve.plan import draft_plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import Motion
from subpixel_ref.progress import Progress

LEAST_ROUNDS, MOST_ROUNDS, CHROMA_ROUNDS = 3, 10, 2
LEAST_MOVE = 0.001  # RMS pixels by which a round must move the frames, for another to follow
LEAST_GAIN = 0.88  # and the share to which it must cut the variance of the residuals
UNSETTLED = 3  # rounds in which jitter is mostly the draft's own, and must not hold it back
SOFTENING = (3, 1.6, 1.2, 1)  # of the prior in the first rounds, while edges are out of place
SLACK = 0.04  # pixels of jitter that a draft's coarse grid may add
PROBE = 32  # the side of the square on which the draft's freedom is measured


def survey(found: Findings, kinds: Sequence[str], progress: Progress) -> Findings:
    """Return the findings once a round hardly changes them."""
    moire = outliers.aliasing(found.stack().frames, found.draft.fine, found.compared, found.overlay)
    relaxation = Relaxation()
    for done in range(MOST_ROUNDS):
        progress(1 - 0.5**done)
        before = found.mean_variance
        found, stack, freedom = _with_draft(found, done)
        comparison = Comparison.of(found, stack)
        found = _with_noise(found, comparison, stack, freedom)
        del stack
        found = _with_exposures(found, comparison)
        found = _with_defocus(found, comparison)
        found = _with_faults(found, comparison)
        found = _with_outliers(found, comparison, moire)
        found = _with_motions(found, comparison.flow, kinds, relaxation.factor)
        relaxation = relaxation.after(comparison.flow, found.motions, found.in_use)
        del comparison  # which is three times as large as the frames
        gaining = relaxation.moved > LEAST_MOVE and found.mean_variance < LEAST_GAIN * before
        if done + 1 >= LEAST_ROUNDS and not gaining:
            break
    return found


def chroma_survey(grey: Findings, frames: Singles, black: float) -> Findings:
    """Return the findings for a later colour component, which has its own exposures and noise."""
    gains, reference = grey.exposures.gains, grey.reference
    found = replace(
        grey,
        frames=frames,
        faults=grey.faults._replace(pattern=np.zeros_like(frames[0])),
        exposures=Exposures(black * ([1, 0, 0] - gains), gains, black),
        noise=Noise.guessed(frames[reference], grey.valid[reference], grey.noise.least),
    )
    found = replace(found, draft=Scene(found.stack().average(), 1))
    for done in range(CHROMA_ROUNDS):
        found, stack, freedom = _with_draft(found, done)
        comparison = Comparison.of(found, stack)
        found = _with_exposures(_with_noise(found, comparison, stack, freedom), comparison)
        del stack, comparison
    return found


def _with_draft(found: Findings, done: int) -> tuple[Findings, Stack, float]:
    """Improve the draft. Also return its frames, and the share of their noise that it leaves."""
    stack, noise = found.stack(), found.noise
    prior = Prior.suited_to(stack, noise.effective_sd, noise.jitter * (done >= UNSETTLED))
    prior = prior.softened(SOFTENING[min(done, len(SOFTENING) - 1)])
    draft = tiles.draft(stack, prior, found.draft, draft_plan(noise.jitter))
    rows, cols = (slice(max(n - PROBE, 0) // 2, min((n + PROBE) // 2, n)) for n in stack.shape)
    middle = draft.window(rows, cols, 1)
    freedom = solver.freedom(stack.samples(rows, cols), stack.optics, prior, middle)
    return replace(found, draft=draft), stack, freedom


def _with_noise(found: Findings, comparison: Comparison, stack: Stack, freedom: float) -> Findings:
    noise, in_use = found.noise, found.in_use
    if in_use.sum() > 1:
        planes = comparison.residuals, comparison.levels, comparison.detail
        noise = noise.refitted(*planes, stack.trust * found.compared, freedom)
    if in_use.sum() <= FEW_FRAMES:
        noise = noise.of_few(stack.frames[in_use], found.valid[in_use])
    variance = noise.capped().variance(*comparison.usual) / noise.sd**2
    return replace(found, noise=noise, variance=variance)


def _with_exposures(found: Findings, comparison: Comparison) -> Findings:
    exposures = found.exposures.stepped(comparison.exposure_steps, found.reference)
    return replace(found, exposures=exposures)


def _with_defocus(found: Findings, comparison: Comparison) -> Findings:
    steps, variances = comparison.defocus_steps.T
    return replace(found, defocus=relative_defocus(found.defocus + steps, variances, found.in_use))


def _with_faults(found: Findings, comparison: Comparison) -> Findings:
    in_use, faults = found.in_use, found.faults
    seen = sensor.can_be_seen(list(compress(found.motions, in_use)), found.shape)
    if not seen.any():
        return found
    variances = (
        comparison.variance(i, found.noise, SLACK) for i in np.flatnonzero(in_use).tolist()
    )
    noise_sd = np.sqrt(sum(variances) / np.float32(in_use.sum()))
    used = slice(None) if in_use.all() else in_use  # a slice makes no copy
    residuals, compared = comparison.residuals[used], found.compared[used]
    if faults.pattern.any():
        residuals = residuals + faults.pattern * compared
    blind = sensor.blind_pixels(found.frames[used], residuals, compared, noise_sd)
    faults = faults.with_blind(blind & seen, found.compared, found.overlay)
    pattern = sensor.fixed_pattern(residuals, noise_sd) * (seen & ~faults.blind)
    return replace(found, faults=faults._replace(pattern=pattern))


def _with_outliers(found: Findings, comparison: Comparison, moire: Singles) -> Findings:
    compared, pattern = found.compared, found.faults.pattern - comparison.pattern
    detail = stacked(lambda i: comparison.variance(i, found.noise, SLACK), found.frames)
    squares = stacked(
        lambda i: (comparison.residuals[i] - pattern) ** 2 * compared[i] / detail[i], found.frames
    )
    np.divide(comparison.detail, detail, out=detail)
    moire = moire / (found.variance * found.noise.sd**2)
    verdict = outliers.screen(squares, detail, moire, compared, found.overlay, found.reference)
    return replace(found, verdict=verdict)


def _with_motions(found: Findings, flow: Flow, kinds: Sequence[str], factor: float) -> Findings:
    kind, fitted = fit_motions(flow.scaled(factor), kinds, found.in_use, found.kind)
    motions = [
        motion.relative_to(fitted[found.reference])
        if found.matched[i] and i != found.reference
        else Motion()
        for i, motion in enumerate(fitted)
    ]
    return replace(found, kind=kind, motions=motions, shift_variances=shift_variances(flow, kind))
