"""The penalty on the fine image: smooth along edges, and free to jump across them.

It replaces the λ term of NA (6) by  strength · Σ ∇fᵀ W ∇f.  The 2×2 matrix W has the eigenvectors
of the local structure tensor J, the mean of ∇f ∇fᵀ nearby, and weights that fall as J's eigenvalues
rise. W is taken from the previous estimate, so each solve is linear.

The constants were fitted once, over drawn scenes and photographs with 1 to 40 frames and noise of
0.4 to 20 grey levels. The error changes slowly with each of them.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from scipy import sparse

from subpixel_ref.array_types import Singles
from subpixel_ref.fusion.planes import each_frame
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import dot, gaussian, sample

# These four were set on simulated bursts of drawings and photographs.
EDGE = 0.6  # the slope that counts as an edge, in geometric means of the noise and the RMS slope
STRENGTH = 1.4  # κ, in units of noise over RMS slope for one frame
STEEPENING = 4  # how much steeper the scene is than the frames, for each pixel of blur
LEAST_SLOPE = 0.02  # squared, in noise variances, for frames that show only noise
NEARBY = 0.14  # the sd, in frame pixels, over which J is averaged
FALL_ACROSS, FALL_ALONG = 0.91, 0.63  # each weight is (1 + eigenvalue / edge²) ** -fall
HARMLESS_JITTER = 0.02  # pixels; a draft of a sound burst leaves up to this
MOST_JITTER = 0.1  # beyond this, the low weights of the pixels smooth enough
JITTER_COST = 0.3  # the least that kept the brightest stars of a real burst free of ripples
CHEQUER = 0.04  # the weight on the one pattern of a 2×2 block that has no gradient


@dataclass(frozen=True)
class Prior:
    edge: float  # the slope, in grey levels per frame pixel, at which smoothing starts to give way
    strength: float
    noise_sd: float = 0  # of a pixel with a weight of 1
    jitter: float = 0  # pixels by which the frames stray from the model

    @classmethod
    def suited_to(cls, stack: Stack, noise_sd: float, jitter: float = 0) -> Self:
        """Return the prior for frames with this much contrast and noise."""
        depth = max(float(stack.trust.mean(axis=(1, 2)).sum()), 1)
        slope = _rms_slope(stack, noise_sd)
        # Where plain noise is most of the error, the strength that it sets is enough.
        share = max(1 - 1 / float(stack.variance.mean()), 0) ** 2
        return cls(
            edge=EDGE * math.sqrt(noise_sd * slope),
            strength=STRENGTH * math.sqrt(depth) * noise_sd / slope,
            noise_sd=noise_sd,
            jitter=share * math.sqrt(max(min(jitter, MOST_JITTER) ** 2 - HARMLESS_JITTER**2, 0)),
        )

    def behind(self, blur_sd: float) -> Self:
        """Return the prior for the scene behind a blur, which is steeper than the frames."""
        steeper = 1 + STEEPENING * blur_sd
        return replace(self, edge=self.edge * math.sqrt(steeper), strength=self.strength / steeper)

    def softened(self, factor: float) -> Self:
        """Return a prior that takes only slopes `factor` times steeper for edges."""
        return replace(self, edge=self.edge * factor, strength=self.strength / factor**2)

    def matrix(self, image: Singles, cells: int, density: Singles) -> sparse.dia_array:
        """Return L such that fᵀ L f is the penalty on f, with W taken from `image`.

        `density` is the weight that the frames put on each cell.
        """
        xx_plus_yy, xx_minus_yy, two_xy = self._weights(image, cells)
        if self.jitter:
            # Jitter costs its square times the slope's. Otherwise ripples would be fitted to it.
            xx_plus_yy += JITTER_COST * (self.jitter * cells) ** 2 / 2 * density[1:, 1:]
        # On a 2×2 block, ∇fᵀ W ∇f is a weighted sum of the six squared differences.
        chequer = CHEQUER * (xx_plus_yy - abs(two_xy))
        xx_plus_yy -= chequer
        return _laplacian(
            across=chequer + xx_minus_yy,
            down=chequer - xx_minus_yy,
            falling=xx_plus_yy + two_xy,
            rising=xx_plus_yy - two_xy,
        )

    def _weights(self, image: Singles, cells: int) -> tuple[Singles, Singles, Singles]:
        """Return Wxx + Wyy, Wxx - Wyy and 2 Wxy, times strength / 4, for each 2×2 block."""
        image = image * (cells / 2 / self.edge)
        falling, rising = image[1:, 1:] - image[:-1, :-1], image[:-1, 1:] - image[1:, :-1]
        ff, rr, lean = (
            gaussian(product, NEARBY * cells)
            for product in (falling * falling, rising * rising, 2 * falling * rising)
        )
        middle, xy = ff + rr, ff - rr  # and `lean` is (Jxx - Jyy) / 2
        radius = np.sqrt(lean * lean + xy * xy + 1e-12)  # J's eigenvalues are middle ± radius
        across = self._weight(middle + radius, FALL_ACROSS)
        along = self._weight(abs(middle - radius), FALL_ALONG)
        contrast = (across - along) / radius
        return across + along, contrast * lean, contrast * xy

    def _weight(self, eigenvalue: Singles, fall: float) -> Singles:
        """Return strength / 4 · (1 + eigenvalue) ** -fall, five times faster than numpy would."""
        return np.asarray(cv2.exp(cv2.log(1 + eigenvalue) * -fall + math.log(self.strength / 4)))


def _rms_slope(stack: Stack, noise_sd: float) -> float:
    """Return the RMS difference between neighbouring pixels, less the part that is noise.

    Noisy places count for less, or a few bright stars would leave the sky with no smoothing.
    """

    def sums(i: int) -> tuple[float, float]:
        frame, places = stack.frames[i], stack.motions[i].places(stack.shape)
        weights = (stack.trust[i] > 0) / sample(stack.variance, places)
        down, across = (
            np.minimum(weights[1:], weights[:-1]),
            np.minimum(weights[:, 1:], weights[:, :-1]),
        )
        squares = dot(down, np.diff(frame, axis=0) ** 2) + dot(across, np.diff(frame, axis=1) ** 2)
        return squares, float(down.sum() + across.sum()) + 1e-9

    total, count = np.sum(each_frame(sums, stack.frames.shape), axis=0)
    return math.sqrt(max(total / count - 2 * noise_sd**2, LEAST_SLOPE * noise_sd**2))


def _laplacian(
    across: Singles, down: Singles, falling: Singles, rising: Singles
) -> sparse.dia_array:
    """Return the matrix of Σ weight · (f_a - f_b)² over the sides and diagonals of every block."""
    rows, cols = across.shape[0] + 1, across.shape[1] + 1
    links = np.zeros((9, rows, cols), np.float32)  # [1:5] hold each cell's links to later cells
    links[1, :-1, :-1] = across
    links[1, 1:, :-1] += across
    links[2, :-1, :-1] = down
    links[2, :-1, 1:] += down
    links[3, :-1, :-1] = falling
    links[4, :-1, 1:] = rising
    diagonals = links.reshape(9, -1)
    gaps = np.array([1, cols, cols + 1, cols - 1])
    for k, gap in enumerate(gaps, start=1):
        diagonals[0] += diagonals[k]
        diagonals[0, gap:] += diagonals[k, :-gap]
        diagonals[k] *= -1
        diagonals[4 + k, gap:] = diagonals[k, :-gap]
    return sparse.dia_array((diagonals, [0, *-gaps, *gaps]), shape=(rows * cols,) * 2)
