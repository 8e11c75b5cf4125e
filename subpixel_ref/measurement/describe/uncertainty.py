"""How far each fitted object can be trusted."""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.robust import robust_spread
from subpixel_ref.imaging.smoothing import smooth
from subpixel_ref.measurement.fit import noise, relief
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.scene import Scene

AREA_SCALE = 2.0  # px, over which correlated noise adds up along an outline
BAND_GAIN = 0.408  # what is left of smoothed white noise, less that smoothed again: √(1/6)
# Found on simulated scenes.
GAP_DOUBT = 0.22  # px
TEXTURE_DOUBT, TRACING_DOUBT = 0.9, 0.15  # in spreads of the blur
NARROW = 5  # spreads, the width under which a gap's pixels do not show its depth
ABSORBED = 0.5  # what the fit hides of a correlated residual, over what it leaves


def area_errors(fit: Fit) -> Floats:
    """Return the standard error of each object's area in view, in pixels.

    That is what the noise gives, through the outline and through the levels and the blur, with the
    doubt in the model itself.
    """
    scene, likelihood = fit.scene, fit.likelihood
    by_chance = fit.area_variances * _effective_variances(fit) / likelihood.scene.variances
    shifts = relief.edge_errors(scene), _gap_errors(scene), _tracing_errors(fit)
    lengths = scene.outlines.rings.object_sum(likelihood.sweeps_in_view)
    throughout = np.linalg.norm(shifts, axis=0) * lengths
    return np.asarray(np.hypot(np.sqrt(by_chance), throughout))


def _tracing_errors(fit: Fit) -> Floats:
    """Return how far, in px, each traced outline may be out as a whole.

    Texture leaves the level at the edge in doubt. And as far as the tether decided, the outline
    has the errors of the tracing, which do not average away along it.
    """
    scene, likelihood = fit.scene, fit.likelihood
    if not scene.tethers.any():
        return np.zeros(len(scene.contrasts))
    outlines, spreads = likelihood.outlines, scene.blur.spreads
    within = fit.residuals.reshape(scene.shape)
    if scene.relief:
        within = within + scene.cover * (scene.relief.inner + scene.relief.hidden)
    squares, pixels = noise.near_objects(likelihood, within)
    by_chance = scene.noise_sd**2 * (1 + np.sqrt(2 / pixels))
    texture = np.sqrt(np.maximum(squares - by_chance, 0)) / np.abs(scene.contrasts)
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
    beyond = outlines.shifted(NARROW * scene.blur.spreads[outlines.rings.owner]).pixels(scene.shape)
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
    absorbed = 0 if scene.relief else ABSORBED  # `_tracing_errors` allows for it there
    return variances + absorbed * np.maximum(variances - scene.white_sd**2, 0)


def misfits(fit: Fit) -> Floats:
    """Return the root mean square departure from a flat object near each outline, over the noise.

    Edges can inflate the noise as it was found before the fit, and a poor fit that found after.
    """
    squares, _ = noise.near_objects(fit.likelihood, fit.departures)
    return np.asarray(np.sqrt(squares) / min(fit.scene.white_sd, fit.scene.noise_sd))
