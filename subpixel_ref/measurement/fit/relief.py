"""Shading and texture inside objects, and halos outside them, as two smooth fields.

Each is a local linear regression of what flat objects leave unexplained, on its own side of the
outlines. So an edge is measured between the levels beside it, whatever lies further
in or further out. The fields are found afresh each time, and so keep no error of earlier outlines.
"""

from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Floats, Reals
from subpixel_ref.cores import in_threads
from subpixel_ref.imaging.smoothing import highest_within, local_planes, noise_gain
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.scene import Given, Relief, Scene
from subpixel_ref.pieces import Span, spans

# Chosen on simulated scenes, by the error of the outlines.
SCALE = 2.0  # px, of the smoothing
PURE = (0.85, 0.97)  # a pixel counts not at all, and fully, with these shares of one side
RIDGE = 0.004  # the weight that holds a field at 0 where few pixels show it
STIFFNESS = 0.02  # px², the same for its slope, beside the pixels' weight
WILD = 0.2  # in contrasts: a pixel this far out, as in a focus, has a quarter of the weight
CLEAR, REACH = 3.5, 7  # a field is 0 unless it passes so many standard errors in so wide a square
BESIDE, RUN = 1.5, 2.0  # a slope is taken from this many spreads off an outline, over this many px
DOUBT = 1.5  # the spreads over which such a slope may run on unseen

STRIP, BORDER = 128, int(3 * SCALE) + REACH // 2  # rows fitted at a time, and all that they feel


def refitted(
    scene: Scene, likelihood: Likelihood, residuals: Reals, given: Given
) -> tuple[Scene, Reals]:
    """Return the scene with relief fitted to the residuals of flat objects, and what is left."""
    if scene.relief is None:
        return scene, residuals
    cover, trust = likelihood.scene.cover, likelihood.trust.reshape(scene.shape)
    inside, outside = (trust * _purity(share) for share in (cover, 1 - cover))
    flat: Reals = residuals.reshape(scene.shape).astype(np.float32)
    contrasts = scene.contrasts
    wild = np.maximum(WILD * scene.territory.paint(np.abs(contrasts)), CLEAR * scene.white_sd)
    none: Reals = np.zeros_like(flat)
    inner = outer = hidden = none
    if given.foreground is None:
        # The usual level of an object's shading belongs to its contrast.
        weights = inside * _cauchy(flat / wild)
        rises = scene.territory_sum(weights * flat) / (scene.territory_sum(weights * cover) + 1)
        rises = rises.clip(-abs(contrasts) / 2, abs(contrasts) / 2)
        contrasts, flat = contrasts + rises, flat - cover * scene.territory.paint(rises)
        hidden = _hidden(scene, flat, weights)
        flat = flat + cover * hidden
        inner = _field(flat, inside * _cauchy(flat / wild), scene.white_sd)
    if given.background is None:
        outer = _field(flat, outside, scene.white_sd)
    left = (flat - outer - cover * (inner - outer)) * (trust > 0)
    inliers = 1 - (inside + outside) * (1 - _cauchy(left / wild))
    relief = Relief(inner - hidden, outer, hidden, inliers)
    return replace(scene, contrasts=contrasts, relief=relief), left.ravel()


def _purity(share: Reals) -> Reals:
    """Pixels on an edge must not count, or a field would follow the errors of the outline."""
    return ((share - PURE[0]) / (PURE[1] - PURE[0])).clip(0, 1)


def _hidden(scene: Scene, residuals: Reals, weights: Reals) -> Reals:
    """Return the unevenness of the background under each object, as far as they are opaque."""
    beneath = scene.territory_sum(weights * scene.background) / (
        scene.territory_sum(weights) + 1e-9
    )
    uneven = scene.background - scene.territory.paint(beneath)
    evidence = np.sum(weights * uneven**2) + (CLEAR * scene.white_sd) ** 2
    return np.asarray(
        np.float32(np.clip(-np.sum(weights * uneven * residuals) / evidence, 0, 1)) * uneven
    )


def _cauchy(residuals: Reals) -> Reals:
    """Return the weights of a fit whose errors have long tails."""
    return np.asarray((1 / (1 + residuals.clip(-1e9, 1e9) ** 2)) ** 2)


def _field(residuals: Reals, weights: Reals, noise_sd: float) -> Reals:
    """Return one side's field, shrunk by Breiman's garrote where it is like noise."""
    noise, field = CLEAR * noise_sd * noise_gain(SCALE), np.empty_like(residuals)

    def fit_strip(rows: Span) -> None:
        part = residuals[rows.solved], weights[rows.solved]
        level, precision = local_planes(*part, SCALE, STIFFNESS, RIDGE)
        # At an edge the field is least sure, so it is judged by the pixels beside it.
        evidence = highest_within(precision * level**2, REACH)
        shrunk = level * np.maximum(1 - noise**2 / (evidence + 1e-20), 0)
        field[rows.kept] = shrunk[rows.kept_within]

    in_threads(fit_strip, spans(len(field), STRIP, BORDER))
    return field


def edge_errors(scene: Scene) -> Floats:
    """Return how far, in px, the relief may have put the whole of each outline in or out.

    The level at an edge is not seen, but carried there from beside it. That is in doubt by as much
    as the relief slopes across the outline.
    """
    if scene.relief is None:
        return np.zeros(len(scene.contrasts))
    outlines, spreads, slopes = scene.outlines, scene.blur.spreads, np.zeros(len(scene.contrasts))
    near = (BESIDE * spreads)[outlines.rings.owner]
    for field, side in (scene.relief.inner + scene.relief.hidden, -1), (scene.relief.outer, 1):
        first, second = (outlines.shifted(side * d).pixels(scene.shape) for d in (near, near + RUN))
        slopes += np.abs(outlines.rings.object_mean(field[second] - field[first])) / RUN
    steps = np.maximum(outlines.rings.object_mean(np.abs(scene.steps)), np.abs(scene.contrasts) / 2)
    return np.asarray(np.minimum(DOUBT * slopes / steps * spreads, 1) * spreads)
