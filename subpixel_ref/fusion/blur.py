"""The lens blur, accepted only when the frames leave little doubt of it.

No data can tell a blurred view of a sharp scene from a sharp view of a smooth one. So the blur is
the amount by which the finest detail falls short of what scenes with edges have, and it counts as
none unless that amount is large and the scene does have edges. Undoing a blur that is not there
does far more harm than leaving one that is.

A shortfall that is not put down to the lens is the scene's own softness. The solver allows for it,
since its prior would otherwise turn smooth slopes into steps.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Floats
from subpixel_ref.fusion.register.likelihood import Fit, fit_likelihood
from subpixel_ref.fusion.register.spectrum import BLUR_VARIANCE
from subpixel_ref.fusion.solve.plan import Blur, Level
from subpixel_ref.fusion.solve.tiles import reconstruct
from subpixel_ref.fusion.stack import Stack

EDGE_EXPONENT = 2.6  # of the power law that sharp scenes follow at high frequencies
LEAST_BLUR = 0.35  # pixels; sharp photographs of soft things seem to have up to about 0.3
LEAST_BLUR_IF_ALIASED = 0.6  # one or two views cannot separate the band beyond their own
MOST_BLUR, MOST_SOFTNESS = 8.0, 1.0
TRIAL = [Level(cells=4, rounds=5, steps=10, registers=False)]


def choose_blur(fit: Fit, lens_sd: float | None) -> Blur:
    """Return the lens blur, as given or estimated, and the softness of the scene itself."""
    apparent = math.sqrt(fit.spectrum[BLUR_VARIANCE])
    if lens_sd is not None and apparent < 1.5 * lens_sd:
        return Blur(lens_sd)
    seen = _roll_off(fit, apparent)
    if lens_sd is None:
        lens_sd = seen if seen and len(fit.shifts) > 1 and _has_edges(fit, seen) else 0
    # The rest belongs to the scene. Too much softness would erase detail, so some is left out.
    total = min(0.8 * seen, MOST_SOFTNESS)
    return Blur(lens_sd, math.sqrt(max(total**2 - lens_sd**2, 0)))


def _roll_off(fit: Fit, apparent: float) -> float:
    """Return the Gaussian blur that the spectrum shows, or 0 if it is slight or in doubt."""
    least = LEAST_BLUR if _views(fit.shifts) > 2.05 else LEAST_BLUR_IF_ALIASED
    if min(fit.patches.pixels.shape[2:]) < 12 or apparent < least:
        return 0
    wide, error = _fit_above(fit, min(0.14 / apparent, 0.25), apparent)
    if wide < max(least + error, 8 * error):
        return 0
    # The higher the band, the less it depends on the scene's layout, until noise drowns it.
    narrow, error = _fit_above(fit, min(0.2 / wide, 0.4), wide)
    blur = min(max(narrow, 0.85 * wide), 1.15 * wide) if error < 0.06 * wide else wide
    return min(blur, MOST_BLUR)


def _views(shifts: Floats) -> float:
    """Return about how many different places within a pixel the shifts amount to."""
    alike = np.cos(np.pi * (shifts[:, None] - shifts)).prod(axis=2) ** 6
    return float((1 / alike.sum(axis=1)).sum())


def _fit_above(fit: Fit, frequency: float, blur: float) -> tuple[float, float]:
    """Return the blur that the band above this frequency shows, and its standard error."""
    # A short taper would leak more power into the band than a wide blur leaves there.
    band = replace(
        fit.patches, fractions=fit.shifts, lowest=frequency, taper=16 * blur, budget=18_000
    )
    refit = fit_likelihood(band, 0.9 * fit.noise_sd, exponent=EDGE_EXPONENT)
    sd = math.sqrt(refit.spectrum[BLUR_VARIANCE]) + 1e-3
    return sd, refit.spectrum_sd[BLUR_VARIANCE] / (2 * sd)


def _has_edges(fit: Fit, blur: float) -> bool:
    """Return False for smooth random texture, and for waves, which stay smooth when sharpened."""
    frames = fit.patches.pixels[0]
    if _unevenness(ndimage.gaussian_filter(frames.mean(axis=0), 0.5), 2 * max(frames.shape)) < 1.31:
        return False
    whole = np.ones(frames.shape, bool)
    stack = Stack(frames, fit.shifts.clip(-0.99, 0.99), whole, whole, np.ones(frames.shape))
    sharpened = reconstruct(stack, fit.noise_sd, Blur(blur), TRIAL, scale=4).image
    return _unevenness(sharpened, round(24 * max(1, blur))) > 1.6


def _unevenness(image: Floats, window: int) -> float:
    """Return the mean square slope over the square of its mean within a window.

    It is 4/π = 1.27 for a Gaussian field, a little less for waves, and more where there are edges.
    """
    slope = np.hypot(*np.gradient(image))
    return float(np.sum(slope**2) / (np.sum(slope * ndimage.uniform_filter(slope, window)) + 1e-30))
