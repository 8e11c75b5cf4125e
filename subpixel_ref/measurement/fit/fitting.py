"""The steps of the fit: rough ones that settle the levels, and fine ones for the shapes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subpixel_ref.array_types import Floats, Reals
from subpixel_ref.measurement.fit import background, contacts, levels, noise, relief
from subpixel_ref.measurement.fit.areas import AreaErrors
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.posterior import solve
from subpixel_ref.measurement.fit.priors import PRIORS, SMOOTH, Variances
from subpixel_ref.measurement.fit.scene import Given, Scene
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.pieces import release_memory
from subpixel_ref.progress import Progress

ROUGH_VARIANCE = 0.02  # of a bend, in the rough steps
FINE_STEPS = 9
LEVEL_STEPS = (2, 5)  # the fine steps that also fit the levels, as the last does
RESAMPLED_STEPS = (2, 4, 6)  # those that start by spacing the vertices evenly
RAMP = 4  # the fine steps over which the priors' shrinkage rises to its full strength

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
    likelihood: Likelihood
    area_variances: Floats  # under the noise that `likelihood` allowed
    contrast_sd: float  # of the log contrast, were it the same for all
    residuals: Reals

    @cached_property
    def departures(self) -> Reals:
        """The image of what flat objects leave unexplained: the residuals and the relief."""
        image, relief = self.residuals.reshape(self.scene.shape), self.scene.relief
        if relief:
            image = image + relief.under(self.scene.cover) + self.scene.cover * relief.hidden
        return image * self.readings.used


class Fitter:
    def __init__(self, readings: Readings, given: Given) -> None:
        self.readings, self.given = readings, given
        self.surfaces = background.Surfaces(readings.values.shape)

    def with_relief_and_noise(self, scene: Scene) -> Scene:
        """Return the scene with the relief and the noise that its outlines leave as they are."""
        likelihood = Likelihood(self.readings, scene)
        return self._with_new_surroundings(scene, likelihood, likelihood.residuals)[0]

    def roughly(self, scene: Scene, steps: int, joined: bool = False) -> Scene:
        """Return the scene after some steps under one loose prior, each of which fits the levels.

        Objects that touch may part, unless they are `joined`.
        """
        for _ in range(steps):
            scene = self._rough_step(scene, joined)
            scene = replace(scene, outlines=scene.outlines.resampled(scene.blur.spacings)[0])
        return scene

    def finely(self, scene: Scene, progress: Progress) -> Fit:
        """Return the fit of the shapes, under priors that are learned on the way."""
        learned = {prior: np.full(len(scene.outlines.points), prior.start) for prior in PRIORS}
        for k in range(FINE_STEPS - 1):
            if k in RESAMPLED_STEPS:
                scene, learned = _resampled(scene, learned)
            scene, learned = self._fine_step(k, scene, learned)
            progress((k + 1) / FINE_STEPS)
        return self._last_step(scene, learned)

    def _rough_step(self, scene: Scene, joined: bool) -> Scene:
        likelihood = Likelihood(self.readings, scene, joined)
        variances = np.full(len(scene.outlines.points), ROUGH_VARIANCE)
        moves = solve(likelihood, {SMOOTH: variances}, steps=1).best.distances
        step = self._with_new_levels(likelihood, variances, moves)
        gaps = contacts.TOUCHING if joined else contacts.OVERLAPPING
        return _moved(step.scene, moves + step.coupled_moves, LONGEST_MOVE, gaps)

    def _fine_step(self, k: int, scene: Scene, variances: Variances) -> tuple[Scene, Variances]:
        likelihood = Likelihood(self.readings, scene, joined=True)
        (moves, _), _, learned = solve(likelihood, variances, steps=1, ramp=min(k / RAMP, 1))
        scene = likelihood.scene
        if k in LEVEL_STEPS:
            step = self._with_new_levels(likelihood, learned[SMOOTH], moves)
            scene, moves = step.scene, moves + step.coupled_moves
        return _moved(scene, moves, LONGEST_MOVE ** (k + 1), contacts.TOUCHING), learned

    def _last_step(self, scene: Scene, variances: Variances) -> Fit:
        likelihood = Likelihood(self.readings, scene, joined=True)
        areas = AreaErrors(likelihood)
        (moves, _), responses, learned = solve(likelihood, variances, 1, areas.pushes)
        step = self._with_new_levels(likelihood, learned[SMOOTH], moves)
        moves = moves + step.coupled_moves
        scene = _moved(step.scene, moves, LONGEST_MOVE**FINE_STEPS, contacts.TOUCHING)
        errors = areas.variances(responses) + step.area_variances, step.contrast_sd
        return Fit(self.readings, scene, likelihood, *errors, step.residuals)

    def _with_new_levels(
        self, likelihood: Likelihood, variances: Floats, moves: Floats
    ) -> levels.LevelStep:
        """Return the step, whose scene has all but its outlines fitted again."""
        brightest = self.readings.brightest(likelihood.scene.blur.sd)
        step = levels.step(likelihood, LOOSENING * variances, self.given, brightest)
        residuals = step.residuals
        residuals -= likelihood.change(moves)
        release_memory(len(residuals))
        scene, residuals = self._with_new_surroundings(step.scene, likelihood, residuals)
        return replace(step, scene=scene, residuals=residuals)

    def _with_new_surroundings(
        self, scene: Scene, likelihood: Likelihood, residuals: Reals
    ) -> tuple[Scene, Reals]:
        """Return the scene with its background, relief and noise fitted again, and residuals."""
        if scene.relief:
            residuals = residuals + scene.relief.under(likelihood.scene.cover).ravel()
        before = scene.background
        scene = background.refitted(scene, self.surfaces, likelihood, residuals, self.given)
        residuals = (residuals - (scene.background - before).ravel()) * (likelihood.trust > 0)
        release_memory(len(residuals))
        scene, residuals = relief.refitted(scene, likelihood, residuals, self.given)
        return noise.refitted(scene, self.readings, likelihood, residuals, self.given), residuals


def _resampled(scene: Scene, variances: Variances) -> tuple[Scene, Variances]:
    outlines, where = scene.outlines.resampled(scene.blur.spacings)
    carried = {p: scene.outlines.rings.interpolate(v, where) for p, v in variances.items()}
    return replace(scene, outlines=outlines), carried


def _moved(scene: Scene, moves: Floats, longest: float, gaps: tuple[float, float]) -> Scene:
    """Return the scene with its vertices moved, and met midway wherever objects touch."""
    outlines, traced = scene.outlines.moved(STRIDE * moves, longest), scene.tethers > 0
    if traced.any():
        some, vertices = outlines.only(traced), traced[outlines.rings.owner]
        touching, apart = contacts.between(some, scene.heights[vertices], gaps)
        shifts = np.bincount(touching.own, apart / 2, len(some.points))
        outlines = outlines.with_part(vertices, some.shifted(shifts).unkinked())
    return replace(scene, outlines=outlines, contacts=contacts.NO_CONTACTS)
