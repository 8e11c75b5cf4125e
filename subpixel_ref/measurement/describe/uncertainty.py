"""How far each fitted object can be trusted."""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.robust import robust_spread
from subpixel_ref.imaging.smoothing import smooth
from subpixel_ref.measurement.fit import noise, relief
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.scene import Scene

AREA_SCALE = 2.0  # px, over which correlated noise adds up along an outline
BAND_GAIN = 0.408  # what is left of smoothed white noise, less that smoothed again: √(1/6)
# Found on simulated scenes.
GAP_DOUBT = 0.18  # px
TEXTURE_DOUBT, TRACING_DOUBT = 0.9, 0.15  # in spreads of the blur
ABSORBED = 0.5  # what the fit hides of a correlated residual, over what it leaves


def area_errors(fit: Fit) -> Floats:
    """Return the standard error of each object's area in view, in pixels.

    The area changes by a·u under moves u, so its variance is aᵀ Cov a. To that is added what
    comes from the errors in the levels and the blur, and from the doubt in the model itself.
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
    shifts = relief.edge_errors(scene), _gap_errors(scene), _tracing_errors(fit)
    throughout = np.linalg.norm(shifts, axis=0) * rings.object_sum(sweeps)
    return np.asarray(np.hypot(np.sqrt(by_chance), throughout))


def _tracing_errors(fit: Fit) -> Floats:
    """Return how far, in px, each traced outline may be out as a whole.

    Texture leaves the level at the edge in doubt. And as far as the tether decided, the outline
    has the errors of the tracing, which do not average away along it.
    """
    scene, likelihood = fit.scene, fit.posterior.likelihood
    outlines, spreads = likelihood.outlines, scene.blur.spreads
    within = fit.residuals.reshape(scene.shape) + (
        scene.cover * (scene.relief.inner + scene.relief.hidden) if scene.relief else 0
    )
    squares, _ = noise.near_objects(likelihood, within)
    texture = np.sqrt(np.maximum(squares - scene.white_sd**2, 0)) / np.abs(scene.contrasts)
    seen = likelihood.scene.steps**2 * likelihood.near(likelihood.weights) * outlines.arcs
    seen /= 2 * np.sqrt(np.pi) * spreads[outlines.rings.owner]
    in_view = likelihood.near(fit.readings.view) > 0.5
    held = outlines.rings.object_mean(
        in_view * likelihood.tethers / (likelihood.tethers + seen + 1e-9)
    )
    errors = np.hypot(TEXTURE_DOUBT * np.minimum(texture, 1), TRACING_DOUBT * held) * spreads
    return np.asarray(errors * (scene.tethers > 0))


def _gap_errors(scene: Scene) -> Floats:
    """Return how far, in px, each outline may be out because of gaps that hide their own depth.

    A narrow, deep gap looks like a wide, shallow one. That matters where the depths differ.
    """
    if scene.relief is None:
        return np.zeros(len(scene.contrasts))
    outlines, heights = scene.outlines, np.abs(scene.heights)
    beyond = outlines.shifted(2 * scene.blur.spreads[outlines.rings.owner]).pixels(scene.shape)
    narrow = scene.cover[beyond] > 1 - relief.PURE[0]
    narrow[scene.joined().contacts.own] = False
    ground = (scene.background + scene.relief.outer)[outlines.pixels(scene.shape)]
    unevenness = min(ground.std() / (np.median(heights) + 1e-9), 1)
    return np.asarray(GAP_DOUBT * unevenness * outlines.rings.object_mean(narrow))


def _effective_variances(fit: Fit) -> Floats:
    """Return the variance of the white noise that would disturb each area as the residuals do.

    An area sums many pixels, so what counts is the noise at low frequencies. The fit has absorbed
    some of that near the outlines, so whatever exceeds the pixels' own noise is scaled up.
    """
    scene, plain = fit.scene, fit.readings.plain
    smoothed = noise.whitened(fit.departures * plain, AREA_SCALE)
    if scene.relief:  # which follows wider changes at no cost to an outline
        smoothed -= smooth(smoothed, AREA_SCALE)
        smoothed /= BAND_GAIN
    variances = np.maximum(scene.variances, robust_spread(smoothed[plain], 1 / 3) ** 2)
    return variances + ABSORBED * np.maximum(variances - scene.white_sd**2, 0)


def misfits(fit: Fit) -> Floats:
    """Return the root mean square departure from a flat object near each outline, over the noise.

    Edges can inflate the noise as it was found before the fit, and a poor fit that found after.
    """
    squares, _ = noise.near_objects(fit.posterior.likelihood, fit.departures)
    return np.asarray(np.sqrt(squares) / min(fit.scene.white_sd, fit.scene.noise_sd))
