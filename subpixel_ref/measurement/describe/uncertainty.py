"""How far each fitted object can be trusted."""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.noise import robust_sd
from subpixel_ref.measurement.fit import noise, relief
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.fitting import Fit

AREA_SCALE = 2.0  # px, over which correlated noise adds up along an outline
ABSORBED = 0.5  # what the fit hides of a correlated residual, over what it leaves
MOST_UNEXPLAINED = 0.025  # of the structure in a two-level scene


def area_errors(fit: Fit) -> Floats:
    """Return the standard error of each object's area in view, in pixels.

    The area changes by a·u under moves u, so its variance is aᵀ Cov a. To that is added what
    comes from the errors in the levels and the blur.
    """
    scene, likelihood = fit.scene, fit.posterior.likelihood
    rings = scene.outlines.rings
    sweeps = scene.outlines.sweeps * np.minimum(2 * likelihood.near(fit.readings.view), 1)
    own, (touching, other) = np.zeros(len(scene.contrasts)), likelihood.scene.contacts
    # One solve serves all the objects of a colour. Signs that differ cancel their covariances.
    colours = colouring(rings.owner[touching], rings.owner[other], len(own))[rings.owner]
    for colour in range(colours.max() + 1):
        force = sweeps * (-1.0) ** rings.owner * (colours == colour)
        force[touching] = (force[touching] - force[other]) / 2  # the boundary is midway
        moves = fit.posterior.response(force, steps=6).distances
        moves[touching] = (moves[touching] - moves[other]) / 2
        own += np.abs(rings.object_sum(sweeps * moves * (colours == colour)))
    slopes = np.array([rings.object_sum(sweeps * moves) for moves in fit.levels.hiding])
    shared = np.sum(np.einsum("jk,kjs->ks", slopes, fit.levels.solution.errors) ** 2, axis=1)
    by_chance = (own + shared) * _effective_variances(fit) / likelihood.scene.variances
    return np.asarray(np.hypot(np.sqrt(by_chance), relief.edge_errors(scene) * rings.object_sum(sweeps)))


def _effective_variances(fit: Fit) -> Floats:
    """Return the variance of the white noise that would disturb each area as the residuals do.

    An area sums many pixels, so what counts is the noise at low frequencies. The fit has absorbed
    some of that near the outlines, so whatever exceeds the pixels' own noise is scaled up.
    """
    scene, plain = fit.scene, fit.readings.plain
    smoothed = noise.whitened(fit.residuals.reshape(plain.shape) * plain, AREA_SCALE)
    variances = np.maximum(scene.variances, robust_sd(smoothed[plain]) ** 2)
    return variances + ABSORBED * np.maximum(variances - scene.white_sd**2, 0)


def misfits(fit: Fit) -> Floats:
    """Return the root mean square residual near each object's outline, over the pixel noise."""
    squares, _ = noise.near_objects(fit.posterior.likelihood, fit.residuals)
    return np.asarray(np.sqrt(squares) / fit.scene.white_sd)


def is_two_level(fit: Fit) -> bool:
    """Return whether the model accounts for the record well enough to be believed."""
    scene, unexplained = fit.scene, _unexplained_share(fit)
    outline = scene.contrasts[scene.outlines.rings.owner] @ scene.outlines.arcs
    width = 2 * scene.light.sum() / outline
    # Objects narrower than the blur can mimic any smooth picture, so they must fit it to the noise.
    if width < 2.5 * scene.blur and scene.low_frequency_sd > 3 * scene.white_sd:
        return unexplained == 0
    return unexplained <= MOST_UNEXPLAINED


def _unexplained_share(fit: Fit) -> float:
    """Return the share of the record's structure that two levels leave in the residuals.

    Structure is what pixels two apart have in common, so noise of any strength has none.
    """
    light = fit.scene.light
    residuals = (fit.residuals * fit.posterior.likelihood.trust).reshape(light.shape)
    pairs = np.sum(residuals[2:] * residuals[:-2]) + np.sum(residuals[:, 2:] * residuals[:, :-2])
    chance = 3 * np.sqrt(2 * light.size) * fit.scene.noise_sd**2
    left = max(pairs - chance, 0) / (2 * light.size)
    return float(left / (left + light.var() + 1e-12))
