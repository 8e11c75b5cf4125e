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

EDGE_EXPONENT = 2.6  # of the power law that sharp scenes follow at high frequencies
LEAST_BLUR = 0.32  # pixels; sharp photographs of soft things seem to have up to about 0.25
MOST_BLUR = 8.0
LEAST_PATCHINESS = 1.3  # of the slopes; smooth random texture has 4/π, and waves have less


def estimate_blur(fit: Fit, image: Floats) -> float:
    """Return the sd of the lens blur in frame pixels, or 0. `image` is a draft on the frames' grid."""
    rough = math.sqrt(fit.spectrum[BLUR_VARIANCE])
    if len(fit.patches.members) < 2 or rough < LEAST_BLUR or _patchiness(image) < LEAST_PATCHINESS:
        return 0
    # Below the band that the blur shapes, a scene's spectrum says more about its layout.
    band = replace(fit.patches, fractions=fit.shifts).above(min(0.14 / rough, 0.25))
    refit = fit_likelihood(band, 0.9 * fit.noise_sd, exponent=EDGE_EXPONENT)
    variance, error = refit.spectrum[BLUR_VARIANCE], refit.spectrum_sd[BLUR_VARIANCE]
    if variance < max(LEAST_BLUR**2 + error, 4 * error):
        return 0
    return min(math.sqrt(variance), MOST_BLUR)


def _patchiness(image: Floats) -> float:
    """Return the slope's mean square over its squared mean, which edges raise."""
    slope = np.hypot(image[1:, 1:] - image[:-1, :-1], image[1:, :-1] - image[:-1, 1:])
    return float(np.mean(slope**2) / (np.mean(slope) ** 2 + 1e-30))
