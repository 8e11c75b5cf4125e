"""The penalty on the fine image: smooth along edges, and free to jump across them.

It replaces the λ term of NA (6) by  strength · Σ ∇fᵀ W ∇f.  The 2×2 matrix W has the eigenvectors
of the local structure tensor J, the mean of ∇f ∇fᵀ nearby, and weights that fall as J's eigenvalues
rise. W is taken from the previous estimate, so each solve is linear.

The constants were fitted once, over drawn scenes and photographs with 1 to 40 frames and noise of
0.4 to 20 grey levels. The error changes slowly with each of them.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from subpixel_ref.array_types import Singles
from subpixel_ref.fusion.stack import Stack

NEARBY = 0.125  # the sd, in frame pixels, over which J is averaged
FALL_ACROSS, FALL_ALONG = 0.91, 0.63  # each weight is (1 + eigenvalue / edge²) ** -fall
CHEQUER = 0.07  # the weight on the one pattern of a 2×2 block that has no gradient


@dataclass(frozen=True)
class Prior:
    edge: float  # the slope, in grey levels per frame pixel, at which smoothing starts to give way
    strength: float

    @classmethod
    def suited_to(cls, stack: Stack, noise_sd: float, blur_sd: float) -> Self:
        """Return the prior for frames with this much contrast, noise and blur."""
        slope = _rms_slope(stack, noise_sd) * (1 + 4 * blur_sd)  # the scene's, before the lens
        return cls(
            edge=0.82 * math.sqrt(noise_sd * slope),
            strength=1.4 * math.sqrt(stack.depth) * noise_sd / slope,
        )

    def softened(self, factor: float) -> Self:
        """Return a prior that takes only slopes `factor` times steeper for edges."""
        return type(self)(self.edge * factor, self.strength / factor**2)

    def matrix(self, image: Singles, cells: int) -> sparse.dia_array:
        """Return L such that fᵀ L f is the penalty on f, with W taken from `image`."""
        xx_plus_yy, xx_minus_yy, two_xy = self._weights(image, cells)
        # On a 2×2 block, ∇fᵀ W ∇f is a weighted sum of the six squared differences.
        chequer = CHEQUER * (xx_plus_yy - abs(two_xy))
        return _laplacian(
            across=chequer + xx_minus_yy,
            down=chequer - xx_minus_yy,
            falling=xx_plus_yy - chequer + two_xy,
            rising=xx_plus_yy - chequer - two_xy,
        )

    def _weights(self, image: Singles, cells: int) -> tuple[Singles, Singles, Singles]:
        """Return Wxx + Wyy, Wxx - Wyy and 2 Wxy, times strength / 4, for each 2×2 block."""
        falling, rising = image[1:, 1:] - image[:-1, :-1], image[:-1, 1:] - image[1:, :-1]
        dx, dy = ((falling + sign * rising) * (cells / 2 / self.edge) for sign in (1, -1))
        xx, xy, yy = (_smooth(a, NEARBY * cells) for a in (dx * dx, dx * dy, dy * dy))
        middle, lean = (xx + yy) / 2, (xx - yy) / 2
        radius = np.sqrt(lean**2 + xy**2) + 1e-6  # J's eigenvalues are middle ± radius
        across = self.strength / 4 * _falling(middle + radius, FALL_ACROSS)
        along = self.strength / 4 * _falling(np.maximum(middle - radius, 0), FALL_ALONG)
        contrast = (across - along) / radius
        return across + along, contrast * lean, contrast * xy


def _falling(eigenvalue: Singles, fall: float) -> Singles:
    """Return (1 + eigenvalue) ** -fall, by functions that numpy runs several times faster."""
    return np.exp(-fall * np.log(1 + eigenvalue))


def _rms_slope(stack: Stack, noise_sd: float) -> float:
    """Return the RMS difference between neighbouring pixels, less the part that is noise."""
    g, used = stack.frames, stack.weights > 0
    down = np.diff(g, axis=1)[used[:, 1:] & used[:, :-1]]
    across = np.diff(g, axis=2)[used[:, :, 1:] & used[:, :, :-1]]
    mean_square = float(down @ down + across @ across) / max(down.size + across.size, 1)
    return math.sqrt(max(mean_square - 2 * noise_sd**2, 0.02 * noise_sd**2))


def _smooth(plane: Singles, sd: float) -> Singles:
    """Return a Gaussian blur. For so few taps, this is several times quicker than `ndimage`."""
    reach = math.ceil(2 * sd)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / sd) ** 2)
    taps /= taps.sum()
    plane = np.pad(plane, reach, "edge")
    for axis in (0, 1):
        windows = sliding_window_view(plane, len(taps), axis)
        plane = taps[0] * windows[..., 0]
        for k in range(1, len(taps)):
            plane += taps[k] * windows[..., k]
    return plane


def _laplacian(
    across: Singles, down: Singles, falling: Singles, rising: Singles
) -> sparse.dia_array:
    """Return the matrix of Σ weight · (f_a - f_b)² over the sides and diagonals of every block."""
    rows, cols = across.shape[0] + 1, across.shape[1] + 1
    links = np.zeros((9, rows, cols), np.float32)  # [1:5] hold each cell's links to later cells
    links[1, :-1, :-1] -= across
    links[1, 1:, :-1] -= across
    links[2, :-1, :-1] -= down
    links[2, :-1, 1:] -= down
    links[3, :-1, :-1] -= falling
    links[4, :-1, 1:] -= rising
    diagonals = links.reshape(9, -1)
    gaps = np.array([1, cols, cols + 1, cols - 1])
    for k, gap in enumerate(gaps, start=1):
        diagonals[4 + k, gap:] = diagonals[k, :-gap]
    diagonals[0] = -diagonals[1:].sum(axis=0)
    return sparse.dia_array((diagonals, [0, *-gaps, *gaps]), shape=(rows * cols,) * 2)
