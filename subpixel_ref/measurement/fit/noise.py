"""The noise that the residuals show."""

from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Floats, Reals
from subpixel_ref.imaging.noise import robust_sd
from subpixel_ref.imaging.robust import weighted_median
from subpixel_ref.imaging.smoothing import noise_gain, smooth
from subpixel_ref.measurement.fit import relief
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.scene import Given, Scene
from subpixel_ref.measurement.fit.sensor import Readings

LEAST = 0.002  # as a share of the contrast: the size of the model's own errors
STRETCH = 2.0  # from an error along a stretch of outline to a noise; chosen on simulated scenes
CORRELATION_SCALE = 1.2  # px


def whitened(residuals: Reals, scale: float) -> Reals:
    """Return the residuals smoothed, and scaled so that white noise keeps its variance."""
    return smooth(residuals.astype(np.float32, copy=False), scale) / noise_gain(scale)


def refitted(
    scene: Scene, readings: Readings, likelihood: Likelihood, residuals: Reals, given: Given
) -> Scene:
    """Return the scene with the noise that these residuals show."""
    if scene.relief:
        residuals = residuals * np.sqrt(scene.relief.inliers).ravel()
    image = residuals.reshape(readings.plain.shape) * readings.plain
    noise_sd = robust_sd(image[readings.plain]) if given.noise_sd is None else given.noise_sd
    noise_sd = max(noise_sd, LEAST)
    smoothed = whitened(image, CORRELATION_SCALE)
    low = max(noise_sd, robust_sd(smoothed[readings.plain]))
    squares, smoothed_squares, pixels = near_objects(likelihood, residuals, smoothed)
    # Among real objects, clutter that lies far from an outline says nothing about it.
    least = (min(scene.white_sd, noise_sd) if scene.relief else low) ** 2
    variances = np.maximum(
        _allowed(squares, pixels, least),
        _allowed(smoothed_squares, pixels / (2 * np.pi * CORRELATION_SCALE**2), least),
    )
    variances += (relief.edge_errors(scene) * scene.contrasts) ** 2 * STRETCH / scene.blur.spreads
    return replace(scene, noise_sd=noise_sd, low_frequency_sd=low, variances=variances)


def near_objects(likelihood: Likelihood, *images: Reals) -> list[Floats]:
    """Return each image's mean square round each object, then the number of pixels behind it."""
    rings, arcs, trust = likelihood.outlines.rings, likelihood.outlines.arcs, likelihood.trust
    length = rings.object_sum(likelihood.near(trust) * arcs) + 1e-9
    sums = [rings.object_sum(likelihood.near(trust * each.ravel() ** 2) * arcs) for each in images]
    pixels = length * 2 * np.sqrt(np.pi) * likelihood.scene.blur.spreads
    return [*(each / length for each in sums), pixels]


def _allowed(squares: Floats, pixels: Floats, least: float) -> Floats:
    """Return a variance for each object: `least`, unless its residuals or most others' are larger.

    A mean of n squares has a relative error of √(2/n), and an object is forgiven three of those.
    """
    total = pixels.sum()
    usual = weighted_median(squares, pixels) / (1 + np.sqrt(2 / total) + 20 / total)
    return np.asarray(np.maximum(squares / (1 + np.sqrt(2 / pixels)) ** 3, max(usual, least)))
