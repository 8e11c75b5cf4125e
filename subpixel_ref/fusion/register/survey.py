"""What must be known before the final solve: shifts, exposures, outliers and noise."""

from dataclasses import dataclass, replace

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.fusion.register.consensus import Consensus, median_frame
from subpixel_ref.fusion.register.correlation import coarse_shifts
from subpixel_ref.fusion.register.exposure import match_exposures
from subpixel_ref.fusion.register.likelihood import Fit, fit_likelihood
from subpixel_ref.fusion.register.motion import distorted_frames
from subpixel_ref.fusion.register.outliers import confidence, screen
from subpixel_ref.fusion.register.patches import SIDE, Patches
from subpixel_ref.fusion.solve.plan import Blur, Level
from subpixel_ref.fusion.solve.tiles import reconstruct
from subpixel_ref.fusion.stack import Alignment, Stack, moved
from subpixel_ref.progress import Progress

DRAFT = [Level(cells=3, rounds=4, steps=6)]
MOST_DRAFTS = 3


@dataclass(frozen=True, eq=False)
class Survey:
    alignment: Alignment
    unmatched: Bools  # (P,): frames that share no detail with the rest
    distorted: Bools  # (P,): frames that differ by more than a shift
    fit: Fit
    confidence: Floats  # (P, rows, cols), on the stack's grid: a factor for each pixel's weight

    def weigh(self, stack: Stack) -> Stack:
        return replace(stack, weights=stack.weights * self.confidence)


def survey(frames: Floats, least_noise: float, progress: Progress) -> Survey:
    """Return what can be learnt from grey frames, first from their median and then from drafts."""
    coarse, matched = coarse_shifts(frames)
    progress(0.25)
    alignment, stack, consensus = _beside_median(frames, coarse, ~matched)
    distorted = distorted_frames(consensus, matched)
    if distorted.any() and not matched[0]:  # then the motion may be all that is wrong with frame 0
        matched, distorted = np.ones_like(matched), np.arange(len(frames)) > 0
    foreign = distorted | ~matched
    if distorted.any():
        alignment, stack, consensus = _beside_median(frames, coarse, foreign)
    unscreened = alignment
    alignment = screen(
        alignment, stack, consensus.departures(), foreign, noise_sd=least_noise, aliasing=0.05
    )
    # The likelihood needs whole frames, so ignored pixels take the values expected there.
    patched = alignment.patched(frames, median_frame(stack.frames, stack.weights > 0))
    if _only_aliasing(frames, unscreened, patched, alignment, least_noise):
        alignment, patched = unscreened, frames
    for done in range(MOST_DRAFTS):
        progress(0.5 + done / MOST_DRAFTS / 2)
        before = alignment
        fit = fit_likelihood(Patches.of(Stack.of(patched, before)), least_noise)
        stack = Stack.of(frames, before)
        stack = replace(stack, fractions=_with_fitted(stack.fractions, fit))
        _, fractions, residuals = reconstruct(stack, fit.noise_sd, Blur(), DRAFT)
        expected = stack.frames - residuals
        alignment = screen(before, stack, residuals, foreign, noise_sd=fit.noise_sd, aliasing=0.007)
        patched = alignment.patched(frames, expected)
        usable = moved(~alignment.ignored, before.whole_shifts)
        alignment = match_exposures(
            alignment, stack.frames, expected, usable, aliasing=0.002 * consensus.fineness
        )

        # The draft is too coarse to improve on the likelihood, and registers only the other frames.
        fractions = _with_fitted(fractions, fit)
        located = usable.any(axis=(1, 2)).reshape(-1, 1)
        shifts = np.where(located, before.whole_shifts + fractions, coarse)
        alignment = replace(alignment, shifts=shifts - shifts[np.argmax(matched)])
        # If only the drafts can place frame 0, an error in it would move the whole image.
        grid_move = abs(np.median(alignment.shifts - before.shifts, axis=0)).max()
        if _settled(before, alignment) and (0 in fit.patches.members or grid_move < 0.02):
            break
    return Survey(alignment, ~matched, distorted, fit, confidence(stack, residuals, fit.noise_sd))


def _beside_median(
    frames: Floats, shifts: Floats, foreign: Bools
) -> tuple[Alignment, Stack, Consensus]:
    """Return the frames brought to the exposure of their median."""
    alignment = Alignment.plain(shifts, foreign, frames.shape)
    raw = Consensus(Stack.of(frames, alignment))
    alignment = match_exposures(
        alignment, raw.frames, raw.median, raw.valid, aliasing=0.02 * raw.fineness
    )
    stack = Stack.of(frames, alignment)
    return alignment, stack, Consensus(stack)


def _only_aliasing(
    frames: Floats, unscreened: Alignment, patched: Floats, screened: Alignment, least_noise: float
) -> bool:
    """Return whether the likelihood explains all that the median rejected.

    Moiré can make a sound frame look unlike the median. The test needs patches that cover the
    frames, and on larger frames such a mistake costs only a small region.
    """
    if (screened.ignored == unscreened.ignored).all() or max(frames.shape[1:]) > 1.25 * SIDE:
        return False
    noise_with, noise_without = (
        fit_likelihood(Patches.of(Stack.of(g, alignment)), least_noise).noise_sd
        for g, alignment in ((frames, unscreened), (patched, screened))
    )
    return noise_with < 1.1 * noise_without


def _with_fitted(fractions: Floats, fit: Fit) -> Floats:
    """Return the fractions with the likelihood's in place, which are known up to a common shift."""
    members, fractions = fit.patches.members, fractions.copy()
    fractions[members] = fit.shifts - np.median(fit.shifts - fractions[members], axis=0)
    return fractions.clip(-0.99, 0.99)


def _settled(before: Alignment, after: Alignment) -> bool:
    """Return whether another draft would be made from much the same pixels, gains and shifts."""
    in_use = ~after.set_aside
    return bool(
        (before.set_aside == after.set_aside).all()
        and (before.ignored != after.ignored)[in_use].mean() < 0.001
        and abs(after.gains / before.gains - 1)[in_use].max() < 0.01
        and abs(after.shifts - before.shifts)[in_use].max() < 0.25
    )
