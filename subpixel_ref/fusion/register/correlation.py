"""The shift between two band-passed frames, by normalised cross-correlation."""

from typing import Any

import numpy as np
from scipy import fft, ndimage, special

from subpixel_ref.array_types import Floats, Ints, Reals

REACH = 0.6  # the largest shift sought, as a share of the frame's side
SHARED_ERROR = 8  # band-passed pixels to one independent value
MOST_CORRELATION = 0.999
# Set on simulated bursts. A correlation is marked down by `LUCK` times what chance adds on a small
# overlap, less this share of that as it nears 1, and by these shares for each log of distance.
LUCK, SURENESS = 3, 0.7
NEARNESS, FIRST_NEARNESS = 0.008, 0.05
CANDIDATES = 40  # peaks, high or near, looked at closely


def chance(pixels: Any) -> Any:
    """Return the sd of the correlation between unrelated band-passed patches."""
    return np.sqrt(SHARED_ERROR / pixels)


class Matcher:
    """Correlates frames with one reference, each shift being judged on its own overlap."""

    def __init__(self, reference: Reals) -> None:
        self.lags = [np.arange(-int(REACH * n), int(REACH * n) + 1) for n in reference.shape]
        self.size = [fft.next_fast_len(n + int(REACH * n), real=True) for n in reference.shape]
        self.spectrum = fft.rfft2(reference.astype(np.float32), self.size)
        self.energy = self._overlap_energy(reference)
        down, across = (n - abs(lags) for n, lags in zip(reference.shape, self.lags, strict=True))
        self.overlap = np.outer(down, across)
        self.luck = LUCK * (chance(self.overlap) - chance(reference.size))
        self.distance = np.log1p(self.lags[0][:, None] ** 2 + self.lags[1] ** 2)

    def match(self, frame: Reals) -> Floats:
        """Return the frame's shift from the reference."""
        correlation = self._correlation(frame)
        # A small overlap gives high peaks by luck, and a periodic scene gives many equal ones. The
        # handicap settles both in favour of the smallest shift.
        top = correlation.max()
        handicap = self.luck * (1 - SURENESS * top) + NEARNESS * top * self.distance
        merit = correlation - handicap
        peaks = np.argwhere(merit == ndimage.maximum_filter(merit, 3))
        # Sampling can make the nearest of many equal peaks look low, so nearness counts for more.
        promise = merit[*peaks.T] - FIRST_NEARNESS * top * self.distance[*peaks.T]
        peaks = peaks[np.argsort(-promise)[:CANDIDATES]]
        steps, heights = _summits(correlation, peaks)
        scores = heights - handicap[*peaks.T]
        best = np.argmax(scores)
        first_lags = [lags[0] for lags in self.lags]
        return np.asarray(peaks[best] + steps[best] + first_lags)

    def ambiguity(self, frame: Reals) -> Floats:
        """Return the mean square (dy, dx) by which a frame that seems aligned may be off.

        Each whole shift is weighted by its likelihood. Only in small frames do several count.
        """
        unexplained = 1 - self._correlation(frame).clip(0, MOST_CORRELATION) ** 2
        likelihood = special.softmax(-self.overlap / (2 * SHARED_ERROR) * np.log(unexplained))
        return np.array([likelihood.sum(axis=1 - k) @ self.lags[k] ** 2 for k in (0, 1)])

    def _correlation(self, frame: Reals) -> Floats:
        cross = self.spectrum * fft.rfft2(frame.astype(np.float32), self.size).conj()
        products = fft.irfft2(cross, self.size)[np.ix_(*self.lags)]
        energy = self.energy * self._overlap_energy(frame)[::-1, ::-1]
        return np.asarray(products / np.sqrt(energy + 1e-4 * energy.max() + 1e-9))

    def _overlap_energy(self, plane: Reals) -> Floats:
        """Return Σ plane² over the part that a frame shifted by each lag also sees."""
        energy = plane.astype(float) ** 2
        for lags, n in zip(self.lags, plane.shape, strict=True):
            below = np.pad(energy.cumsum(axis=0), ((1, 0), (0, 0)))
            energy = (below[np.minimum(n + lags, n)] - below[np.maximum(lags, 0)]).T
        return np.asarray(np.maximum(energy, 0))


def _summits(surface: Floats, peaks: Ints) -> tuple[Floats, Floats]:
    """Return the step from each peak to the top of a polynomial through it, and that height."""
    near, steps = np.arange(-4, 5), np.linspace(-0.6, 0.6, 49)
    interpolate = np.vander(steps, len(near)) @ np.linalg.inv(np.vander(near))
    rows, cols = ((peaks[:, [axis]] + near).clip(0, n - 1) for axis, n in enumerate(surface.shape))
    fine = interpolate @ surface[rows[:, :, None], cols[:, None]] @ interpolate.T
    tops = np.unravel_index(fine.reshape(len(peaks), -1).argmax(axis=1), fine.shape[1:])
    return steps[np.transpose(tops)], fine.max(axis=(1, 2))
