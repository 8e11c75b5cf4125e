"""Shading and texture inside objects, and halos outside them, as two smooth fields.

Each is a local mean of what flat objects leave unexplained, on its own side of the outlines: a
normalised convolution. So an edge is measured between the levels beside it, whatever lies further
in or further out. The fields are found afresh each time, and so keep no error of earlier outlines.
"""

from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.imaging.smoothing import noise_gain, smooth
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.scene import Given, Relief, Scene

# Chosen on simulated scenes, by the error of the outlines.
SCALE = 1.5  # px, of the smoothing
PURITY = (
    6  # a pixel's weight is its share of one side to this power, so those on edges count little
)
RIDGE = 0.03  # the weight that holds a field at 0 where few pixels show it
PASSES = 3  # each smooths what the last has left, as in Tukey's twicing
WILD = (
    0.5  # in contrasts: a pixel that departs this far, as in a focus, has a quarter of the weight
)
BESIDE, RUN = 1.5, 2.0  # a slope is taken from this many spreads off an outline, over this many px
DOUBT = 1.5
CLEAR = 3.0  # standard errors of the noise, within which a field is taken to be 0


def refitted(
    scene: Scene, likelihood: Likelihood, residuals: Floats, given: Given
) -> tuple[Scene, Floats]:
    """Return the scene with relief fitted to the residuals of flat objects, and what is left."""
    if scene.relief is None:
        return scene, residuals
    noise = CLEAR * scene.white_sd * noise_gain(SCALE)
    cover, trust = likelihood.scene.cover, likelihood.trust.reshape(scene.shape)
    flat = residuals.reshape(scene.shape).astype(np.float32)
    contrasts, wild = scene.contrasts, WILD * scene.territory.paint(np.abs(scene.contrasts))
    wild = np.maximum(wild, CLEAR * scene.white_sd)
    if given.foreground is None:  # the usual level of an object's shading belongs to its contrast
        weights = trust * cover**PURITY * _cauchy(flat / wild)
        rises = scene.territory_sum(weights * flat) / (scene.territory_sum(weights * cover) + 1)
        rises = rises.clip(-abs(contrasts) / 2, abs(contrasts) / 2)
        contrasts, flat = contrasts + rises, flat - cover * scene.territory.paint(rises)
    hidden = _hidden(scene, flat, trust * cover**PURITY)
    flat = flat + cover * hidden
    inner, outer = (
        _field(flat, share, trust * (level is None) * share**PURITY, wild, noise)
        for share, level in ((cover, given.foreground), (1 - cover, given.background))
    )
    left = (flat - outer - cover * (inner - outer)) * (trust > 0)
    purity = np.maximum(cover, 1 - cover) ** PURITY
    relief = Relief(inner - hidden, outer, hidden, inliers=1 - purity * (1 - _cauchy(left / wild)))
    return replace(scene, contrasts=contrasts, relief=relief), left.ravel()


def _hidden(scene: Scene, residuals: Singles, weights: Singles) -> Singles:
    """Return the unevenness of the background under each object, as far as they are opaque."""
    beneath = scene.territory_sum(weights * scene.background) / (
        scene.territory_sum(weights) + 1e-9
    )
    uneven = scene.background - scene.territory.paint(beneath)
    evidence = np.sum(weights * uneven**2) + (CLEAR * scene.white_sd) ** 2
    return np.asarray(
        np.float32(np.clip(-np.sum(weights * uneven * residuals) / evidence, 0, 1)) * uneven
    )


def _cauchy(residuals: Singles) -> Singles:
    """Return the weights of a fit whose errors have long tails."""
    return 1 / (1 + residuals**2) ** 2


def _field(
    residuals: Singles, share: Singles, weights: Singles, wild: Singles, noise: float
) -> Singles:
    """Return one side's field, shrunk by Breiman's garrote where it is like noise."""
    field = np.zeros_like(share)
    for _ in range(PASSES):
        left = residuals - share * field
        robust = weights * _cauchy(left / wild)
        support = smooth(robust * share, SCALE) + RIDGE
        field += smooth(robust * left, SCALE) / support
    return np.asarray(
        field * np.maximum(1 - noise**2 / (support * field**2 + 1e-20), 0), np.float32
    )


def edge_errors(scene: Scene) -> Floats:
    """Return how far, in px, the relief may have put the whole of each outline in or out.

    The level at an edge is not seen, but carried there from beside it. That is in doubt by as much
    as the relief slopes across the outline.
    """
    if scene.relief is None:
        return np.zeros(len(scene.contrasts))
    outlines, spreads, slopes = scene.outlines, scene.blur.spreads, 0.0
    near = (BESIDE * spreads)[outlines.rings.owner]
    for field, side in (scene.relief.inner + scene.relief.hidden, -1), (scene.relief.outer, 1):
        first, second = (outlines.shifted(side * d).pixels(scene.shape) for d in (near, near + RUN))
        slopes += np.abs(outlines.rings.object_mean(field[second] - field[first])) / RUN
    steps = np.maximum(outlines.rings.object_mean(np.abs(scene.steps)), np.abs(scene.contrasts) / 2)
    return np.asarray(np.minimum(DOUBT * slopes / steps * spreads, 1) * spreads)
