"""The first findings, from pairs of frames and from their median. None of this needs a draft."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.planes import each_frame, stacked
from subpixel_ref.fusion.register import sensor
from subpixel_ref.fusion.register.exposure import Exposures, Step
from subpixel_ref.fusion.register.findings import Findings
from subpixel_ref.fusion.register.noise import Noise
from subpixel_ref.fusion.register.outliers import Verdict, gross_outliers
from subpixel_ref.fusion.register.pairs import align_pairs
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.imaging.motion import Motion, gaussian, sample, translation
from subpixel_ref.imaging.smoothing import filled

NEAREST_JITTER = 0.3  # pixels: the RMS error of moving a frame by its nearest pixels
NOTABLE_CAPTION = 0.01  # the share of a frame from which it may have misled the pairs


def first_findings(
    frames: Singles,
    valid: Bools,
    reference: int,
    kinds: Sequence[str],
    least_noise: float,
    black: float,
) -> Findings:
    """Return findings that are near enough for a first draft, with the aligned average as that."""
    count, shape = len(frames), frames.shape[1:]
    rigid = [kind for kind in kinds if kind != "local"] or ["perspective"]
    alignment = align_pairs(frames, valid, reference, rigid)
    noise = Noise.guessed(frames[alignment.reference], valid[alignment.reference], least_noise)
    # A caption bends the motions until they hold it still, so suspects are sought by shifts alone.
    shifted = [Motion(translation(*each.shift(shape)[::-1])) for each in alignment.motions]
    captions = sensor.captions(frames, shifted, alignment.matched, noise.sd)
    if captions.mean() > NOTABLE_CAPTION:
        alignment = align_pairs(frames, valid & ~captions, reference, rigid)
    motions, matched, hub, ambiguity = alignment
    if captions.any():
        captions = sensor.captions(frames, motions, matched, noise.sd)

    ones = np.ones(shape, np.float32)
    found = Findings(
        frames=frames,
        valid=valid,
        reference=hub,
        matched=matched,
        kind=kinds[0],
        motions=motions,
        shift_variances=np.zeros((count, 2)),
        ambiguity=ambiguity,
        exposures=Exposures.equal(count, black),
        defocus=np.zeros(count),
        faults=sensor.Faults.none(shape),
        verdict=Verdict(np.ones_like(frames), ~matched, ones),
        noise=noise,
        variance=ones,
        draft=Scene(frames[hub], 1),
    )
    found = replace(found, faults=found.faults.with_blind(captions, found.compared, found.overlay))
    found = replace(found, exposures=_rough_exposures(found))
    wild = gross_outliers(found.stack().frames, found.compared, found.overlay, hub, noise.sd)
    found = replace(found, verdict=found.verdict._replace(trust=(~wild).astype(np.float32)))
    return replace(found, draft=Scene(found.stack().average(), 1))


def _rough_exposures(found: Findings) -> Exposures:
    """Return the gains and offsets that bring the frames to their median."""
    frames, compared = found.frames, found.compared
    smooth = stacked(lambda i: gaussian(filled(frames[i], found.valid[i]), 1), frames)
    median = found.overlay.medians(smooth, compared)[0]
    detail = np.sum(np.square(np.gradient(median)), axis=0)
    variance = found.noise.variance(median, detail, NEAREST_JITTER)

    def step(i: int) -> Floats:
        places = found.motions[i].places(found.shape)
        expected, spread = sample(median, places), sample(variance, places)
        residuals, no_defocus = smooth[i] - expected, np.zeros_like(expected)
        fitted = Step.fitted(residuals, expected, no_defocus, spread, places, compared[i])
        return found.exposures.plainer(i, fitted).change[:6]

    without_slopes = np.array(each_frame(step, frames.shape)) * [1, 0, 0, 1, 0, 0]
    return found.exposures.stepped(without_slopes, found.reference)
