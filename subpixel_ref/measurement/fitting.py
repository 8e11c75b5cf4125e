"""The order of work: draw and fit roughly a few times, then fit the shapes in earnest."""

from dataclasses import dataclass, replace

import numpy as np

from subpixel_ref.arguments import Floats, Progress
from subpixel_ref.measurement import background, levels, noise, starting
from subpixel_ref.measurement.likelihood import Likelihood
from subpixel_ref.measurement.posterior import Posterior
from subpixel_ref.measurement.priors import PRIORS, SMOOTH, Belief
from subpixel_ref.measurement.scene import Given, Scene, vertex_spacing
from subpixel_ref.measurement.sensor import Readings

MOST_DRAWINGS = 4
LONGEST_MOVE = 0.8
ROUGH_VARIANCE = 0.02  # of a bend, in those steps
FINE_STEPS = 9
LEVEL_STEPS = (2, 5, 8)  # the fine steps that also fit the levels, the blur and the noise
RESAMPLED_STEPS = (2, 4, 6)  # and those that start by spacing the vertices evenly
STRIDE = 0.9  # of a full step, which could overshoot where an outline crosses into another pixel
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


def fit(readings: Readings, scene: Scene, given: Given, progress: Progress) -> Fit | None:
    """Return the fit that grows from a first drawing, or None if no object survives."""
    surfaces = background.Surfaces(readings.values.shape)

    def refit_levels(
        scene: Scene, likelihood: Likelihood, variances: Floats
    ) -> tuple[Scene, levels.LevelStep]:
        posterior = Posterior(likelihood, [Belief(SMOOTH, variances, likelihood)])
        step = levels.step(scene, posterior, given, readings.brightest)
        scene = noise.refitted(step.scene, readings, likelihood, step.residuals, given)
        return background.refitted(scene, surfaces, likelihood, step.residuals, given), step

    for drawing in range(MOST_DRAWINGS):
        if scene.is_empty:
            return None
        drawn = scene
        for _ in range(2 if drawing else 3):
            variances = np.full(len(scene.outlines.points), ROUGH_VARIANCE)
            likelihood = Likelihood(readings, scene)
            moves = Posterior(likelihood, [Belief(SMOOTH, variances, likelihood)]).best_moves(1)
            scene, step = refit_levels(scene, likelihood, LOOSENING * variances)
            moved = scene.outlines.moved(STRIDE * (moves.distances + step.following), LONGEST_MOVE)
            scene = replace(scene, outlines=moved.resampled(vertex_spacing(scene.blur))[0])
        progress(0.45 * (drawing + 1) / MOST_DRAWINGS)
        change = max(
            abs(np.median(np.log(scene.contrasts / drawn.contrasts))),
            abs(scene.blur - drawn.blur) / (1 + scene.blur),
        )
        if (drawing and change < 0.04) or drawing == MOST_DRAWINGS - 1:
            break
        scene = starting.redrawn(readings, scene, given)
    scene = starting.tidied(scene)
    if scene.is_empty:
        return None

    learned = {prior: np.full(len(scene.outlines.points), prior.start) for prior in PRIORS}
    for k in range(FINE_STEPS):
        if k in RESAMPLED_STEPS:
            outlines, where = scene.outlines.resampled(vertex_spacing(scene.blur))
            learned = {p: scene.outlines.rings.interpolate(v, where) for p, v in learned.items()}
            scene = replace(scene, outlines=outlines)
        likelihood = Likelihood(readings, scene)
        posterior = Posterior(likelihood, [Belief(p, v, likelihood) for p, v in learned.items()])
        learned = {b.prior: b.learned(maturity=min(k / 4, 1)) for b in posterior.beliefs}
        moves = posterior.best_moves(steps=1).distances
        if k in LEVEL_STEPS:
            scene, step = refit_levels(scene, likelihood, LOOSENING * learned[SMOOTH])
            moves = moves + step.following
        scene = replace(scene, outlines=scene.outlines.moved(STRIDE * moves, LONGEST_MOVE * 0.8**k))
        progress(0.45 + 0.5 * (k + 1) / FINE_STEPS)
    return Fit(readings, scene, posterior, step)
