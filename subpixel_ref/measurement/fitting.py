"""The order of work: draw and fit roughly until the levels settle, then fit the shapes finely."""

from dataclasses import dataclass, replace

import numpy as np

from subpixel_ref.arguments import Floats, Progress
from subpixel_ref.measurement import background, levels, noise, starting
from subpixel_ref.measurement.likelihood import Likelihood
from subpixel_ref.measurement.posterior import Posterior
from subpixel_ref.measurement.priors import PRIORS, SMOOTH, Belief
from subpixel_ref.measurement.scene import Given, Scene, vertex_spacing
from subpixel_ref.measurement.sensor import Readings

ROUGH_STEPS = (3, 2, 2, 2)  # after each drawing that may be needed
ROUGH_VARIANCE = 0.02  # of a bend, in those steps
SETTLED = 0.05  # a relative change in the contrast or the blur too small to alter a drawing
FINE_STEPS = 9
LEVEL_STEPS = (2, 5, 8)  # the fine steps that also fit the levels, the blur and the noise
RESAMPLED_STEPS = (2, 4, 6)  # and those that start by spacing the vertices evenly

# A full step could overshoot where an outline crosses into another pixel.
STRIDE = 0.9
LONGEST_MOVE = 0.8  # in sides; each fine step shrinks it by the same factor

#: A prior that smooths a filament's tips would rather it were wider and dimmer. The levels are
#: fitted under one with this many times the variance, which has no such wish.
LOOSENING = 500.0


@dataclass(frozen=True, eq=False)
class Fit:
    """The fitted scene, and what the last step knew of its errors."""

    readings: Readings
    scene: Scene
    posterior: Posterior
    levels: levels.LevelStep
    residuals: Floats


class Fitter:
    def __init__(self, readings: Readings, given: Given, progress: Progress) -> None:
        self.readings, self.given, self.progress = readings, given, progress
        self.surfaces = background.Surfaces(readings.values.shape)

    def fit(self, drawn: Scene) -> Fit | None:
        """Return the fit that grows from a first drawing, or None if no object survives."""
        for number, steps in enumerate(ROUGH_STEPS, 1):
            if drawn.is_empty:
                return None
            scene = drawn
            for _ in range(steps):
                scene = self._rough_step(scene)
            self.progress(0.5 * number / len(ROUGH_STEPS))
            if number == len(ROUGH_STEPS) or (number > 1 and _settled(drawn, scene)):
                break
            drawn = starting.redrawn(self.readings, scene, self.given)
        scene = starting.tidied(scene)
        return None if scene.is_empty else self._finely(scene)

    def _rough_step(self, scene: Scene) -> Scene:
        likelihood = Likelihood(self.readings, scene)
        variances = np.full(len(scene.outlines.points), ROUGH_VARIANCE)
        posterior = Posterior(likelihood, [Belief(SMOOTH, variances, likelihood)])
        moves = posterior.best_moves(steps=1).distances
        scene, step, _ = self._with_new_levels(likelihood, variances, moves)
        moved = scene.outlines.moved(STRIDE * (moves + step.following), LONGEST_MOVE)
        return replace(scene, outlines=moved.resampled(vertex_spacing(scene.blur))[0])

    def _finely(self, scene: Scene) -> Fit:
        """Move the outlines while each prior learns its variances."""
        learned = {prior: np.full(len(scene.outlines.points), prior.start) for prior in PRIORS}
        for k in range(FINE_STEPS):
            if k in RESAMPLED_STEPS:
                old = scene.outlines
                outlines, where = old.resampled(vertex_spacing(scene.blur))
                learned = {p: old.rings.interpolate(v, where) for p, v in learned.items()}
                scene = replace(scene, outlines=outlines)
            likelihood = Likelihood(self.readings, scene)
            beliefs = [Belief(prior, variances, likelihood) for prior, variances in learned.items()]
            learned = {belief.prior: belief.learned(maturity=min(k / 4, 1)) for belief in beliefs}
            posterior = Posterior(likelihood, beliefs)
            moves = posterior.best_moves(steps=1).distances
            if k in LEVEL_STEPS:
                scene, step, residuals = self._with_new_levels(likelihood, learned[SMOOTH], moves)
                moves = moves + step.following
            moved = scene.outlines.moved(STRIDE * moves, LONGEST_MOVE ** (k + 1))
            scene = replace(scene, outlines=moved)
            self.progress(0.5 + 0.45 * (k + 1) / FINE_STEPS)
        return Fit(self.readings, scene, posterior, step, residuals)

    def _with_new_levels(
        self, likelihood: Likelihood, variances: Floats, moves: Floats
    ) -> tuple[Scene, levels.LevelStep, Floats]:
        """Return the scene with all but its outlines fitted again, the step, and the residuals."""
        posterior = Posterior(likelihood, [Belief(SMOOTH, LOOSENING * variances, likelihood)])
        step = levels.step(likelihood.scene, posterior, self.given, self.readings.brightest)
        residuals = likelihood.residuals - likelihood.change(moves) - step.effect
        scene = noise.refitted(step.scene, self.readings, likelihood, residuals, self.given)
        scene = background.refitted(scene, self.surfaces, likelihood, residuals, self.given)
        return scene, step, residuals


def _settled(before: Scene, after: Scene) -> bool:
    contrast = np.median(np.log(after.contrasts / before.contrasts))
    return bool(max(abs(contrast), abs(after.blur - before.blur) / (1 + after.blur)) < SETTLED)
