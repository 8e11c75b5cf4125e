"""What must be known before the final solve: motion, exposure, focus, noise and outliers.

Each round solves a draft of the image, predicts every frame from it, and learns from the residuals.
"""

import copy
import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.register import outliers, sensor
from subpixel_ref.fusion.register.comparison import Comparison, Prediction
from subpixel_ref.fusion.register.exposure import Exposures, Step, relative_defocus
from subpixel_ref.fusion.register.motion import Flow, fit_motions, shift_variances
from subpixel_ref.fusion.register.noise import FEW_FRAMES, Noise
from subpixel_ref.fusion.register.outliers import Overlay
from subpixel_ref.fusion.register.pairs import align_pairs
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.solve.plan import draft_plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.solver import freedom
from subpixel_ref.fusion.solve.tiles import draft, window
from subpixel_ref.fusion.stack import Stack, filled
from subpixel_ref.imaging.motion import CUBIC, Motion, gaussian, inside, sample
from subpixel_ref.progress import Progress

LEAST_ROUNDS, MOST_ROUNDS, CHROMA_ROUNDS = 3, 10, 2
SETTLED = 0.003  # RMS pixels by which a round moves the median frame, and its change in gain
NOISE_SETTLED = 0.88  # the share of the noise that the last round must leave
UNSETTLED = 3  # rounds in which jitter is mostly the draft's own, and must not hold it back
BOOSTS = (0.7, 1.6)  # the least and the greatest factor on a step in motion
SLACK = 0.04  # pixels of jitter that a draft's coarse grid may add
NEAREST_JITTER = 0.3  # pixels: the RMS error of moving a frame by its nearest pixels
PROBE = 32  # the side of the square on which the draft's freedom is measured
SHIFT_BIAS = 0.002  # pixels: the RMS error that aliasing left on sharp test scenes
NOTABLE_CAPTION = 0.01  # the share of a frame from which it may have misled the pairs
NOISE_GROWTH = 1.2  # the most that the noise which sets a draft's prior may rise


class Survey:
    """All that is known of a burst of grey frames. Planes are each on their own frame's grid."""

    def __init__(
        self,
        frames: Singles,
        valid: Bools,
        reference: int,
        kinds: Sequence[str],
        least_noise: float,
        black: float,
    ) -> None:
        """Start from pairs of frames, and from their median."""
        self.frames, self.valid, self.kinds = frames, valid, kinds
        count, self.shape = len(frames), frames.shape[1:]
        rigid = [kind for kind in kinds if kind != "local"] or ["perspective"]
        #: `anchor` is the frame whose grid and exposure the image has.
        self.motions, self.matched, self.anchor = align_pairs(frames, valid, reference, rigid)
        self.kind, self.shift_variances = kinds[0], np.zeros((count, 2))
        self.exposures, self.defocus = Exposures.equal(count, black), np.zeros(count)
        self.pattern: Singles = np.zeros(self.shape, np.float32)
        #: Pixels of the sensor that do not see the scene, and places that they always hide. Those
        #: are shown as the anchor has them.
        self.blind = self.hidden = np.zeros(self.shape, bool)
        self.noise = Noise.guessed(frames[self.anchor], valid[self.anchor], least_noise)
        self.variance: Singles = np.ones(self.shape, np.float32)  # on the reference's grid
        self.confidence = self.variance
        self.boost = 1.0
        self.last_steps: Floats | None = None
        self.trust, self.set_aside = valid.astype(np.float32), ~self.matched

        if len(shifts := self.shifts()[self.matched]) >= sensor.LEAST_FRAMES:
            self._add_blind(sensor.captions(frames[self.matched], shifts, self.noise.sd))
        if self.blind.mean() > NOTABLE_CAPTION:
            self.motions, self.matched, self.anchor = align_pairs(
                frames, valid & ~self.blind, reference, rigid
            )
            self.set_aside = ~self.matched
        overlay, compared = Overlay(self.motions, self.shape), self.compared()
        self._match_exposures(overlay, compared)
        levelled = self.stack().frames
        self.trust *= ~outliers.gross_outliers(
            levelled, compared, overlay, self.anchor, self.noise.sd
        )
        self.draft = Scene(self.stack().average(), 1)
        expected = np.stack(
            [sample(self.draft.fine, m.places(self.shape), CUBIC) for m in self.motions]
        )
        self.moire = outliers.aliasing((levelled - expected) * compared, compared, overlay)

    def run(self, progress: Progress) -> None:
        most_noise = math.inf
        for done in range(MOST_ROUNDS):
            progress(1 - 0.75**done)
            noise_sd = self.noise.sd
            found = self._draft(done, most_noise)
            # More noise means a smoother draft and so larger residuals, which must not run away.
            most_noise = min(most_noise, NOISE_GROWTH * self.noise.effective_sd)
            in_use, gains = ~self.set_aside, self.exposures.gains
            self.exposures = self.exposures.stepped(found.exposure_steps, self.anchor)
            step, variance = found.defocus_steps.T
            self.defocus = relative_defocus(self.defocus + step, variance, in_use)
            self._learn_outliers(found)
            moved = self._learn_motion(found.flow, in_use)
            changed = np.median(
                abs(self.exposures.gains / gains[:, :1] - gains / gains[:, :1])[in_use], axis=0
            ).max()
            steady = max(moved, changed) < SETTLED and self.noise.sd > NOISE_SETTLED * noise_sd
            if steady and done + 1 >= LEAST_ROUNDS:
                break
        # In a draft this would feed on itself: less weight, a worse fit, less weight.
        self.variance = self.variance / self.confidence

    def of_chroma(self, frames: Singles, black: float) -> Self:
        """Return the survey of a later colour component, which has its own exposures and noise."""
        other = copy.copy(self)
        other.frames, other.trust = frames, self.trust
        other.pattern = np.zeros_like(self.pattern)
        other.exposures = Exposures(
            black * ([1, 0, 0] - self.exposures.gains), self.exposures.gains, black
        )
        other.noise = Noise.guessed(frames[self.anchor], self.valid[self.anchor], self.noise.least)
        other.draft = Scene(other.stack().average(), 1)
        for done in range(CHROMA_ROUNDS):
            steps = other._draft(done).exposure_steps
            other.exposures = other.exposures.stepped(steps, self.anchor)
        other.variance = other.variance / self.confidence
        return other

    def stack(self) -> Stack:
        frames = self.frames - self.pattern
        for i, motion in enumerate(self.motions):
            frames[i] = self.exposures.levelled(i, frames[i], motion.places(self.shape))
        trust = self.trust * (self.valid & ~self.blind & ~self.set_aside[:, None, None])
        trust[self.anchor] += self.hidden & self.valid[self.anchor]
        return Stack(frames, trust, self.variance, self.motions, self.defocus)

    def compared(self) -> Bools:
        """Return the pixels of matched frames that hold a value and lie on the reference's grid."""
        on_grid = np.array([inside(m.places(self.shape), self.shape) for m in self.motions])
        return np.asarray(self.valid & ~self.blind & on_grid & self.matched[:, None, None])

    def shifts(self) -> Floats:
        return np.array([motion.shift(self.shape) for motion in self.motions])

    def shift_sd(self) -> Floats:
        """Return the (P, 2) standard errors of the shifts from the anchor."""
        sd: Floats = np.sqrt(
            self.shift_variances + self.shift_variances[self.anchor] + SHIFT_BIAS**2
        )
        sd[self.anchor], sd[~self.matched] = 0, np.inf
        return sd

    def _match_exposures(self, overlay: Overlay, compared: Bools) -> None:
        """Bring the frames to about one exposure, by way of their median."""
        pairs = zip(self.frames, self.valid, strict=True)
        smooth = np.stack([gaussian(filled(frame, valid), 1) for frame, valid in pairs])
        median, steps = overlay.medians(smooth, compared)[0], np.zeros((len(smooth), 6))
        detail = np.sum(np.square(np.gradient(median)), axis=0)
        variance = self.noise.variance(median, detail, NEAREST_JITTER)
        for i, motion in enumerate(self.motions):
            places = motion.places(self.shape)
            expected, spread = sample(median, places), sample(variance, places)
            residuals, no_defocus = smooth[i] - expected, np.zeros_like(expected)
            step = Step.fitted(residuals, expected, no_defocus, spread, places, compared[i])
            steps[i] = self.exposures.plainer(i, step).change[:6]
        self.exposures = self.exposures.stepped(steps * [1, 0, 0, 1, 0, 0], self.anchor)

    def _draft(self, done: int, most_noise: float = math.inf) -> Comparison:
        """Improve the draft, compare the frames with it, and learn their noise."""
        stack, compared = self.stack(), self.compared()
        prior = Prior.suited_to(
            stack, min(self.noise.effective_sd, most_noise), self.noise.jitter * (done >= UNSETTLED)
        )
        prior = prior.softened(1 + 2 * 0.3**done)
        self.draft = draft(stack, prior, self.draft, draft_plan(self.noise.jitter))
        found = Comparison.of(stack, self.draft, self.noise, self.exposures, compared, self.trust)

        in_use, used = ~self.set_aside, compared & (stack.trust > 0)
        if in_use.sum() > 1 and used.any():
            rows, cols = (
                slice(max(n - PROBE, 0) // 2, min((n + PROBE) // 2, n)) for n in self.shape
            )
            share = freedom(
                stack.samples(rows, cols), self.defocus, prior, window(self.draft, rows, cols, 1)
            )
            self.noise = self.noise.refitted(
                found.residuals * np.sqrt(stack.trust), found.levels, found.detail, used, share
            )
        if in_use.sum() <= FEW_FRAMES:
            self.noise = self.noise.of_few(stack.frames[in_use], self.valid[in_use])
        usual_focus = float(np.median(self.defocus[in_use]))
        usual = Prediction.of(self.draft, Motion().places(self.shape), usual_focus)
        self.variance = self.noise.capped().variance(usual.levels, usual.detail) / self.noise.sd**2
        return found

    def _learn_outliers(self, found: Comparison) -> None:
        residuals, compared, in_use = found.residuals, self.compared(), ~self.set_aside
        allowed = self.noise.variance(found.levels, found.detail, SLACK)
        if sensor.can_be_seen(self.shifts()[in_use]):
            allowed_sd = np.sqrt(allowed[in_use].mean(axis=0))
            residuals += self.pattern * compared
            self._add_blind(
                sensor.blind_pixels(
                    self.frames[in_use], residuals[in_use], compared[in_use], allowed_sd
                )
            )
            self.pattern = sensor.fixed_pattern(residuals[in_use], allowed_sd) * ~self.blind
            compared = self.compared()
            residuals = (residuals - self.pattern) * compared
        overlay = Overlay(self.motions, self.shape)
        self.trust, self.set_aside, self.confidence = outliers.screen(
            residuals**2 / allowed,
            found.detail / allowed,
            self.moire / (self.variance * self.noise.sd**2),
            compared,
            overlay,
            self.anchor,
        )

    def _add_blind(self, found: Bools) -> None:
        if (found & ~self.blind).any():
            self.blind = self.blind | found
            *_, seen = Overlay(self.motions, self.shape).medians(self.frames, self.compared())
            self.hidden = self.blind & ~seen

    def _learn_motion(self, flow: Flow, in_use: Bools) -> float:
        """Refit the motions, and return how far they moved the median frame."""
        self.kind, motions = fit_motions(flow.boosted(self.boost), self.kinds, in_use, self.kind)
        self.shift_variances = shift_variances(flow, self.kind)
        self.motions = [
            motion.relative_to(motions[self.anchor]) if matched and i != self.anchor else Motion()
            for i, (motion, matched) in enumerate(zip(motions, self.matched, strict=True))
        ]
        steps, before = flow.steps_to(self.motions), self.last_steps
        self.last_steps = steps
        if before is not None:
            # The draft absorbs part of each frame's error, so that steps fall short, or it is too
            # smooth, so that they overshoot. Their ratio from round to round tells which (Aitken).
            again, first = (flow.product(before, s)[in_use].sum() for s in (steps, before))
            self.boost = float(np.clip(self.boost / max(1 - again / (first + 1e-12), 0.1), *BOOSTS))
        return math.sqrt(max(np.median(flow.product(steps, steps)[in_use]), 0))
