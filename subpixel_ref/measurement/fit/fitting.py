"""The order of work: draw and fit roughly until the levels settle, then fit the shapes finely."""

from dataclasses import dataclass, replace

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.find import starting
from subpixel_ref.measurement.find.survey import Survey
from subpixel_ref.measurement.fit import background, levels, noise
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.posterior import Posterior
from subpixel_ref.measurement.fit.priors import PRIORS, SMOOTH, Variances
from subpixel_ref.measurement.fit.scene import Given, Scene, vertex_spacing
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.progress import Progress

ROUGH_STEPS = (3, 2, 2, 2)  # after each drawing that may be needed
ROUGH_VARIANCE = 0.02  # of a bend, in those steps
SETTLED = 0.05  # a relative change in the contrast or the blur too small to alter a drawing
FINE_STEPS = 9
LEVEL_STEPS = (2, 5)  # the fine steps that also fit the levels, as the last does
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

    def fit(self, first: Survey) -> Fit | None:
        """Return the fit that grows from a first survey, or None if no object survives."""
        scene = self._roughly(starting.first_scene(self.readings, first, self.given))
        return None if scene.is_empty else self._finely(scene)

    def _roughly(self, scene: Scene) -> Scene:
        for number, steps in enumerate(ROUGH_STEPS, 1):
            if scene.is_empty:
                return scene
            contrasts, blur = scene.contrasts, scene.blur
            for _ in range(steps):
                scene = self._rough_step(scene)
            self.progress(0.5 * number / len(ROUGH_STEPS))
            if number == len(ROUGH_STEPS) or (number > 1 and _settled(scene, contrasts, blur)):
                break
            scene = starting.redrawn(self.readings, scene, self.given)
        return starting.tidied(scene)

    def _rough_step(self, scene: Scene) -> Scene:
        likelihood = Likelihood(self.readings, scene)
        variances = np.full(len(scene.outlines.points), ROUGH_VARIANCE)
        posterior = Posterior(likelihood, {SMOOTH: variances})
        moves = posterior.best_moves(steps=1).distances
        scene, step, _ = self._with_new_levels(likelihood, variances, moves)
        scene = _moved(scene, moves + step.following, LONGEST_MOVE)
        return replace(scene, outlines=scene.outlines.resampled(vertex_spacing(scene.blur))[0])

    def _finely(self, scene: Scene) -> Fit:
        learned = {prior: np.full(len(scene.outlines.points), prior.start) for prior in PRIORS}
        for k in range(FINE_STEPS - 1):
            scene, learned = self._fine_step(k, scene, learned)
            self.progress(0.5 + 0.5 * (k + 1) / FINE_STEPS)
        posterior, learned, moves = self._proposal(FINE_STEPS - 1, scene, learned)
        scene, step, residuals = self._with_new_levels(posterior.likelihood, learned[SMOOTH], moves)
        scene = _moved(scene, moves + step.following, LONGEST_MOVE**FINE_STEPS)
        return Fit(self.readings, scene, posterior, step, residuals)

    def _fine_step(self, k: int, scene: Scene, learned: Variances) -> tuple[Scene, Variances]:
        if k in RESAMPLED_STEPS:
            outlines, where = scene.outlines.resampled(vertex_spacing(scene.blur))
            learned = {p: scene.outlines.rings.interpolate(v, where) for p, v in learned.items()}
            scene = replace(scene, outlines=outlines)
        posterior, learned, moves = self._proposal(k, scene, learned)
        if k in LEVEL_STEPS:
            scene, step, _ = self._with_new_levels(posterior.likelihood, learned[SMOOTH], moves)
            moves = moves + step.following
        return _moved(scene, moves, LONGEST_MOVE ** (k + 1)), learned

    def _proposal(
        self, k: int, scene: Scene, variances: Variances
    ) -> tuple[Posterior, Variances, Floats]:
        """Return fine step k's posterior, what each prior learns from it, and the best moves."""
        posterior = Posterior(Likelihood(self.readings, scene), variances)
        learned = posterior.learned(maturity=min(k / 4, 1))
        return posterior, learned, posterior.best_moves(steps=1).distances

    def _with_new_levels(
        self, likelihood: Likelihood, variances: Floats, moves: Floats
    ) -> tuple[Scene, levels.LevelStep, Floats]:
        """Return the scene with all but its outlines fitted again, the step, and the residuals."""
        posterior = Posterior(likelihood, {SMOOTH: LOOSENING * variances})
        step = levels.step(likelihood.scene, posterior, self.given, self.readings.brightest)
        residuals = likelihood.residuals - likelihood.change(moves) - step.effect
        scene = noise.refitted(step.scene, self.readings, likelihood, residuals, self.given)
        scene = background.refitted(scene, self.surfaces, likelihood, residuals, self.given)
        return scene, step, residuals


def _moved(scene: Scene, moves: Floats, longest: float) -> Scene:
    return replace(scene, outlines=scene.outlines.moved(STRIDE * moves, longest))


def _settled(scene: Scene, old_contrasts: Floats, old_blur: float) -> bool:
    contrast = np.median(np.log(scene.contrasts / old_contrasts))
    return bool(max(abs(contrast), abs(scene.blur - old_blur) / (1 + scene.blur)) < SETTLED)
