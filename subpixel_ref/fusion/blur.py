"""The lens blur, accepted only when the frames leave little doubt of it.

No data can tell a blurred sharp scene from a sharp view of a smooth one. So a blur is the amount by
which the finest detail falls short of what scenes with edges have, and it is taken to be none
unless that amount is large and the scene does have edges. Undoing a blur that is not there does far
more harm than leaving one that is.
"""

import math
from dataclasses import replace

import numpy as np

from subpixel_ref.arguments import Floats
from subpixel_ref.fusion.likelihood import Fit, fit_likelihood
from subpixel_ref.fusion.spectrum import BLUR_VARIANCE

EDGE_EXPONENT = 2.7  # of the power law that sharp scenes follow at high frequencies
LEAST_BLUR = 0.3  # pixels; sharp photographs of soft things seem to have up to about 0.25
MOST_BLUR = 8.0
LEAST_PATCHINESS = 1.3  # of the slopes; smooth random texture has 4/π, and waves have less


def estimate_blur(fit: Fit, image: Floats) -> float:
    """Return the sd of the lens blur in frame pixels, or 0. `image` is a draft on the frames' grid."""
    rough = math.sqrt(fit.spectrum[BLUR_VARIANCE])
    _, frames, *sides = fit.patches.pixels.shape
    if frames < 2 or min(sides) < 12 or rough < LEAST_BLUR or _patchiness(image) < LEAST_PATCHINESS:
        return 0
    wide, error = _fit_above(fit, min(0.14 / rough, 0.25), rough)
    if wide < max(LEAST_BLUR + error, 8 * error):
        return 0
    # The higher the band, the less it depends on the scene's layout, until noise drowns it.
    narrow, error = _fit_above(fit, min(0.2 / wide, 0.4), wide)
    blur = min(max(narrow, 0.85 * wide), 1.15 * wide) if error < 0.06 * wide else wide
    return min(blur, MOST_BLUR)


def _fit_above(fit: Fit, frequency: float, blur: float) -> tuple[float, float]:
    """Return the blur that the band above this frequency shows, and its standard error."""
    # A short taper would leak more power into the band than a wide blur leaves there.
    band = replace(fit.patches, fractions=fit.shifts, lowest=frequency, taper=16 * blur)
    refit = fit_likelihood(band, 0.9 * fit.noise_sd, exponent=EDGE_EXPONENT)
    sd = math.sqrt(refit.spectrum[BLUR_VARIANCE]) + 1e-3
    return sd, refit.spectrum_sd[BLUR_VARIANCE] / (2 * sd)


def _patchiness(image: Floats) -> float:
    """Return the slope's mean square over its squared mean, which edges raise."""
    slope = np.hypot(image[1:, 1:] - image[:-1, :-1], image[1:, :-1] - image[:-1, 1:])
    return float(np.mean(slope**2) / (np.mean(slope) ** 2 + 1e-30))
