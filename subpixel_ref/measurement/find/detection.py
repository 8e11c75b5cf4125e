"""Find the patches of an image that rise clear of its noise."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats, Ints, Reals
from subpixel_ref.imaging.robust import robust_spread, weighted_median
from subpixel_ref.imaging.smoothing import highest_within, noise_gain, smooth

SCALES = (0.7, 1.2, 2.0, 3.2)  # px, of the smoothing; each is tried until the objects stand out
CLEAR = 1.5  # how many times the threshold a typical object should reach
UPPER, TOP = 0.6, 0.85  # the shares of a hill's height above which its patch and its top lie
FEWEST_PIXELS = 3000  # added to a record's, so that a tiny one does not believe every bump
DEEPEST = 1.4  # times the deepest dip, past which no rise can be the ground's


@dataclass(frozen=True, eq=False)
class Detection:
    smoothed: Reals
    scale: float
    threshold: float  # noise alone is unlikely to pass this anywhere
    typical: float  # the height at which half the light above the threshold lies; 0 if none does

    def patches(self, least: float, allowed: Bools) -> tuple[Ints, int]:
        """Return numbered patches above the threshold and `least`, -1 elsewhere, and their count.

        A patch is the upper part of a hill. The skirts are left out, so that a dim object is not
        lost in the skirt of a bright neighbour.
        """
        highest = highest_within(self.smoothed, 3 + 2 * round(self.scale))
        upper = self.smoothed > np.maximum(UPPER * highest, max(self.threshold, least))
        labels, count = ndimage.label(upper & allowed, np.ones((3, 3)))
        hills = np.unique(labels[(self.smoothed == highest) & (labels > 0)])
        numbers = np.full(count + 1, -1, np.int32)
        numbers[hills] = np.arange(len(hills))
        return numbers[labels], len(hills)

    def heights(self, patches: Ints, count: int, image: Reals) -> Floats:
        """Return an image's mean over the top of each patch, which is steadier than its peak."""
        inside = patches >= 0
        patch, smoothed, peaks = (
            patches[inside],
            self.smoothed[inside].astype(np.float32),
            np.zeros(count, np.float32),
        )
        np.maximum.at(peaks, patch, smoothed)
        top = smoothed >= np.minimum(TOP * peaks, peaks - self.threshold / 2)[patch]
        means = np.bincount(patch, image[inside] * top, count) / np.bincount(patch, top, count)
        return np.asarray(np.maximum(means, UPPER * peaks))


def sigmas(pixels: int) -> float:
    """Return the number of standard deviations that noise rarely reaches in so many pixels."""
    return float(np.sqrt(2 * np.log(pixels + FEWEST_PIXELS)) + 1)


def detect(image: Reals, used: Bools, noise_sd: float) -> Detection:
    """Return the detection at the finest scale that serves. The image is 0 where not `used`."""
    found = []
    for scale in SCALES:
        found.append(detect_at(scale, image, used, noise_sd))
        if found[-1].typical >= CLEAR * found[-1].threshold:
            break
    return max(found, key=lambda detection: detection.typical / detection.threshold)


def detect_at(scale: float, image: Reals, used: Bools, noise_sd: float) -> Detection:
    smoothed = smooth(image, scale)
    values = smoothed[used]
    times = sigmas(len(values))
    threshold = times * noise_sd * noise_gain(scale)
    # Noise that is correlated, or a textured background, shows in how far the image falls below 0.
    dips = -values[values < 0]
    if len(dips):
        threshold = max(threshold, min(times * robust_spread(dips), DEEPEST * dips.max()))
    above = values[values > threshold]
    typical = weighted_median(above, above) if len(above) else 0
    return Detection(smoothed, scale, float(threshold), float(typical))
