"""How far each fitted object can be trusted."""

import numpy as np

from subpixel_ref.arguments import Floats
from subpixel_ref.measurement import noise
from subpixel_ref.measurement.fitting import Fit


def area_errors(fit: Fit) -> Floats:
    """Return the standard error of each object's area in view, in pixels.

    The area changes by a·u under moves u, so its variance is aᵀ Cov a. To that is added what
    comes from the errors in the levels and the blur.
    """
    scene, likelihood = fit.scene, fit.posterior.likelihood
    rings = scene.outlines.rings
    sweeps = scene.outlines.sweeps * np.minimum(2 * likelihood.near(fit.readings.view), 1)
    # One solve serves all the objects. Signs that differ cancel their covariances on average.
    signed = sweeps * (-1.0) ** rings.owner
    own = np.abs(rings.object_sum(signed * fit.posterior.response(signed, steps=6).distances))
    slopes = np.array([rings.object_sum(sweeps * moves) for moves in fit.levels.hiding])
    shared = np.sum(np.einsum("jk,kjs->ks", slopes, fit.levels.solution.errors) ** 2, axis=1)
    widening = scene.variances / likelihood.variances
    return np.asarray(np.sqrt((own + shared) * widening))


def misfits(fit: Fit) -> Floats:
    """Return the root mean square residual near each object's outline, over the noise."""
    squares, _ = noise.near_objects(fit.posterior.likelihood, fit.levels.residuals, fit.scene.blur)
    return np.asarray(np.sqrt(squares) / fit.scene.noise_sd)


def unexplained_share(fit: Fit) -> float:
    """Return the share of the record's structure that two levels leave in the residuals.

    Structure is what pixels two apart have in common, so noise of any strength has none.
    """
    light = fit.scene.light
    residuals = (fit.levels.residuals * fit.posterior.likelihood.trust).reshape(light.shape)
    pairs = np.sum(residuals[2:] * residuals[:-2]) + np.sum(residuals[:, 2:] * residuals[:, :-2])
    chance = 3 * np.sqrt(2 * light.size) * fit.scene.noise_sd**2
    left = max(pairs - chance, 0) / (2 * light.size)
    return float(left / (left + light.var() + 1e-12))
