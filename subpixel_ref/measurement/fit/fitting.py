"""The steps of the fit: rough ones that settle the levels, and fine ones for the shapes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit import background, contacts, levels, noise, relief
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.posterior import Posterior
from subpixel_ref.measurement.fit.priors import PRIORS, SMOOTH, Variances
from subpixel_ref.measurement.fit.scene import Given, Scene
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.progress import Progress

ROUGH_VARIANCE = 0.02  # of a bend, in the rough steps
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

    @cached_property
    def departures(self) -> Floats:
        """The image of what flat objects leave unexplained: the residuals and the relief."""
        image, relief = self.residuals.reshape(self.scene.shape), self.scene.relief
        if relief:
            image = image + relief.under(self.scene.cover) + self.scene.cover * relief.hidden
        return image * self.readings.used


class Fitter:
    def __init__(self, readings: Readings, given: Given) -> None:
        self.readings, self.given = readings, given
        self.surfaces = background.Surfaces(readings.values.shape)

    def acclimatised(self, scene: Scene) -> Scene:
        """Return the scene with the relief and the noise that its outlines leave as they are."""
        likelihood = Likelihood(self.readings, scene)
        return self._with_new_surroundings(scene, likelihood, likelihood.residuals.astype(float))[0]

    def roughly(self, scene: Scene, steps: int, joined: bool = False) -> Scene:
        """Return the scene after some steps under one loose prior, each of which fits the levels.

        Objects that touch may part, unless they are `joined`.
        """
        gaps = contacts.TOUCHING if joined else contacts.OVERLAPPING
        for _ in range(steps):
            likelihood = Likelihood(self.readings, scene.joined() if joined else scene)
            variances = np.full(len(scene.outlines.points), ROUGH_VARIANCE)
            moves = Posterior(likelihood, {SMOOTH: variances}).best_moves(steps=1).distances
            scene, step, _ = self._with_new_levels(likelihood, variances, moves)
            scene = _moved(scene, moves + step.following, LONGEST_MOVE, gaps)
            scene = replace(scene, outlines=scene.outlines.resampled(scene.blur.spacings)[0])
        return scene

    def finely(self, scene: Scene, progress: Progress) -> Fit:
        """Return the fit of the shapes, under priors that are learned on the way."""
        learned = {prior: np.full(len(scene.outlines.points), prior.start) for prior in PRIORS}
        for k in range(FINE_STEPS - 1):
            scene, learned = self._fine_step(k, scene, learned)
            progress((k + 1) / FINE_STEPS)
        posterior, learned, moves = self._proposal(FINE_STEPS - 1, scene, learned)
        scene, step, residuals = self._with_new_levels(posterior.likelihood, learned[SMOOTH], moves)
        scene = _moved(scene, moves + step.following, LONGEST_MOVE**FINE_STEPS, contacts.TOUCHING)
        return Fit(self.readings, scene, posterior, step, residuals)

    def _fine_step(self, k: int, scene: Scene, learned: Variances) -> tuple[Scene, Variances]:
        if k in RESAMPLED_STEPS:
            outlines, where = scene.outlines.resampled(scene.blur.spacings)
            learned = {p: scene.outlines.rings.interpolate(v, where) for p, v in learned.items()}
            scene = replace(scene, outlines=outlines)
        posterior, learned, moves = self._proposal(k, scene, learned)
        if k in LEVEL_STEPS:
            scene, step, _ = self._with_new_levels(posterior.likelihood, learned[SMOOTH], moves)
            moves = moves + step.following
        return _moved(scene, moves, LONGEST_MOVE ** (k + 1), contacts.TOUCHING), learned

    def _proposal(
        self, k: int, scene: Scene, variances: Variances
    ) -> tuple[Posterior, Variances, Floats]:
        """Return fine step k's posterior, what each prior learns from it, and the best moves."""
        posterior = Posterior(Likelihood(self.readings, scene.joined()), variances)
        learned = posterior.learned(maturity=min(k / 4, 1))
        return posterior, learned, posterior.best_moves(steps=1).distances

    def _with_new_levels(
        self, likelihood: Likelihood, variances: Floats, moves: Floats
    ) -> tuple[Scene, levels.LevelStep, Floats]:
        """Return the scene with all but its outlines fitted again, the step, and the residuals."""
        posterior = Posterior(likelihood, {SMOOTH: LOOSENING * variances})
        step = levels.step(
            likelihood.scene,
            posterior,
            self.given,
            self.readings.brightest(likelihood.scene.blur.sd),
        )
        residuals = likelihood.residuals - likelihood.change(moves) - step.effect
        scene, residuals = self._with_new_surroundings(step.scene, likelihood, residuals)
        return scene, step, residuals

    def _with_new_surroundings(
        self, scene: Scene, likelihood: Likelihood, residuals: Floats
    ) -> tuple[Scene, Floats]:
        """Return the scene with its background, relief and noise fitted again, and residuals."""
        if scene.relief:
            residuals = residuals + scene.relief.under(likelihood.scene.cover).ravel()
        before = scene.background
        scene = background.refitted(scene, self.surfaces, likelihood, residuals, self.given)
        residuals = (residuals - (scene.background - before).ravel()) * (likelihood.trust > 0)
        scene, residuals = relief.refitted(scene, likelihood, residuals, self.given)
        return noise.refitted(scene, self.readings, likelihood, residuals, self.given), residuals


def _moved(scene: Scene, moves: Floats, longest: float, gaps: tuple[float, float]) -> Scene:
    """Return the scene with its vertices moved, and met midway wherever objects touch."""
    outlines, traced = scene.outlines.moved(STRIDE * moves, longest), scene.tethers > 0
    if traced.any():
        touching, apart = contacts.between(outlines, traced, scene.heights, gaps)
        outlines = outlines.shifted(np.bincount(touching.own, apart / 2, len(moves)))
        outlines = outlines.unkinked(traced[outlines.rings.owner])
    return replace(scene, outlines=outlines, contacts=contacts.NO_CONTACTS)
