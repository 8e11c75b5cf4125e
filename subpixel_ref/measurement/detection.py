"""Find the patches of an image that rise clear of its noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from subpixel_ref.arguments import Bools, Floats, Ints

SCALES = (0.7, 1.2, 2.0, 3.2)  # px, of the smoothing; each is tried until the objects stand out
CLEAR = 2.0  # how many times the threshold a typical object should reach
MEDIAN_TO_SD = 1.4826  # for the absolute value of Gaussian noise


@dataclass(frozen=True, eq=False)
class Detection:
    smoothed: Floats
    scale: float
    threshold: float  # noise alone is unlikely to pass this anywhere
    typical: float  # the height at which half the light above the threshold lies; 0 if none does

    def patches(self, least: float, allowed: Bools) -> tuple[Ints, Floats]:
        """Return the connected patches above the threshold and `least` (-1 is none), and heights.

        A patch's height is the mean of its upper half, which noise raises less than its peak.
        """
        labels, count = ndimage.label((self.smoothed > max(self.threshold, least)) & allowed)
        patch, values = labels[labels > 0] - 1, self.smoothed[labels > 0]
        peaks = np.zeros(count)
        np.maximum.at(peaks, patch, values)
        upper = values >= 0.6 * peaks[patch]
        heights = np.bincount(patch, values * upper, count) / np.bincount(patch, upper, count)
        return labels - 1, heights


def sigmas(pixels: int) -> float:
    """Return the number of standard deviations that noise rarely reaches in so many pixels."""
    return float(np.sqrt(2 * np.log(pixels + 3000)) + 1)


def smooth(image: Floats, scale: float) -> Floats:
    """Smooth with zeros past the frame, so that the noise is nowhere larger than in the middle."""
    return np.asarray(ndimage.gaussian_filter(image, scale, mode="constant", truncate=3))


def noise_gain(scale: float) -> float:
    """Return the standard deviation of unit white noise after `smooth`."""
    return float(1.01 / (2 * np.sqrt(np.pi) * scale))


def detect(image: Floats, used: Bools, noise_sd: float) -> Detection:
    """Return the detection at the finest scale that serves. The image is 0 where not `used`."""
    found = []
    for scale in SCALES:
        found.append(detect_at(scale, image, used, noise_sd))
        if found[-1].typical >= CLEAR * found[-1].threshold:
            break
    return max(found, key=lambda detection: detection.typical / detection.threshold)


def detect_at(scale: float, image: Floats, used: Bools, noise_sd: float) -> Detection:
    smoothed = smooth(image, scale)
    values, times = smoothed[used], sigmas(np.count_nonzero(used))
    threshold = times * noise_sd * noise_gain(scale)
    # Noise that is correlated, or a textured background, shows in how far the image falls below 0.
    dips = -values[values < 0]
    if len(dips):
        threshold = max(threshold, min(times * MEDIAN_TO_SD * np.median(dips), 1.4 * dips.max()))
    above = np.sort(values[values > threshold])
    typical = above[np.searchsorted(above.cumsum(), above.sum() / 2)] if len(above) else 0
    return Detection(smoothed, scale, float(threshold), float(typical))
