"""Shifts to about a tenth of a pixel, by normalised cross-correlation."""

from typing import Any

import numpy as np
from scipy import fft, ndimage

from subpixel_ref.array_types import Bools, Floats, Ints

REACH = 0.6  # the largest shift sought, as a share of the frame's side
BAND = (0.9, 3.0)  # Gaussian sds in pixels: finer detail is aliased, and coarser is lighting
CANDIDATES = 40  # peaks, high or near, looked at closely
PROBES = 5  # frames tried as the reference


def coarse_shifts(frames: Floats) -> tuple[Floats, Bools]:
    """Return the shifts from the first matched frame, and which frames are matched.

    A frame is matched if it shows the same scene as a reference, which is frame 0 unless that
    agrees badly with the others. If no two frames share any detail, frame 0 alone counts as
    matched. Unmatched frames get a shift of zero.
    """
    count, rows, cols = frames.shape
    shifts, scores = np.zeros((count, 2)), np.zeros(count)
    detail, intruding = _detail(frames)
    reference = _choose_reference(detail)
    matcher = _Matcher(detail[reference])
    others = np.delete(np.arange(count), reference)
    for i in others:
        matches = [matcher.match(detail[i])]
        if matches[0][1] < 0.8 and intruding[i].any():  # something may cover part of the frame
            matches.append(matcher.match(detail[i] * ~intruding[i]))
        shifts[i], scores[i] = max(matches, key=lambda match: match[1])
    significant = scores > min(4.5 * _chance(rows * cols), 0.5)
    if not significant.any():
        return np.zeros((count, 2)), np.arange(count) == 0
    # A partly covered frame scores low, and is believed more readily if its shift is small.
    needed = 0.25 + 0.04 * np.log1p((shifts**2).sum(axis=1))
    matched = scores > needed * np.median(scores[significant])
    matched[reference] = True
    return np.where(matched[:, None], shifts - shifts[np.argmax(matched)], 0), matched


def _chance(pixels: Any) -> Any:
    """Return the sd of the correlation between unrelated patches of `_detail`."""
    return np.sqrt(8 / pixels)


def _detail(frames: Floats) -> tuple[Floats, Bools]:
    """Return the frames band-passed, and where each has far more contrast than most have nearby.

    Contrast is evened out, so that one strong feature cannot outvote all the rest.
    """
    fine, coarse = (ndimage.gaussian_filter(frames, sd, axes=(1, 2)) for sd in BAND)
    band = fine - coarse
    energy = ndimage.uniform_filter(band**2, 9, axes=(1, 2))
    floor = np.median(energy.mean(axis=(1, 2))) + 1e-12
    usual = ndimage.maximum_filter(np.median(energy, axis=0), 7) + floor / 2
    return band / np.sqrt(energy + floor), energy > 2 * usual


def _choose_reference(detail: Floats) -> int:
    """Return the first of a few frames that agrees with the others about as well as any."""
    probes = np.unique(np.linspace(0, len(detail) - 1, PROBES).round().astype(int))
    scores = np.zeros((len(probes),) * 2)
    for i, probe in enumerate(probes[:-1]):
        matcher = _Matcher(detail[probe])
        scores[i, i + 1 :] = [matcher.match(detail[other])[1] for other in probes[i + 1 :]]
    agreement = (scores + scores.T).sum(axis=1)
    return int(probes[np.argmax(agreement >= 0.9 * agreement.max())])


class _Matcher:
    """Correlates frames with one reference, each shift being judged on its own overlap."""

    def __init__(self, reference: Floats) -> None:
        self.lags = [np.arange(-int(REACH * n), int(REACH * n) + 1) for n in reference.shape]
        self.size = [fft.next_fast_len(n + int(REACH * n), real=True) for n in reference.shape]
        self.spectrum = fft.rfft2(reference.astype(np.float32), self.size)
        self.energy = self._overlap_energy(reference)
        down, across = (n - abs(lags) for n, lags in zip(reference.shape, self.lags, strict=True))
        self.luck = 3 * (_chance(np.outer(down, across)) - _chance(reference.size))
        self.distance = np.log1p(self.lags[0][:, None] ** 2 + self.lags[1] ** 2)

    def match(self, frame: Floats) -> tuple[Floats, float]:
        """Return the frame's shift from the reference, and a score: their correlation, or less."""
        cross = self.spectrum * fft.rfft2(frame.astype(np.float32), self.size).conj()
        products = fft.irfft2(cross, self.size)[np.ix_(*self.lags)]
        energy = self.energy * self._overlap_energy(frame)[::-1, ::-1]
        correlation = products / np.sqrt(energy + 1e-4 * energy.max() + 1e-9)
        # A small overlap gives high peaks by luck, and a periodic scene gives many equal ones. The
        # handicap settles both in favour of the smallest shift.
        top = correlation.max()
        handicap = self.luck * (1 - 0.7 * top) + 0.008 * top * self.distance
        merit = correlation - handicap
        peaks = np.argwhere(merit == ndimage.maximum_filter(merit, 3))
        # Sampling can make the nearest of many equal peaks look low, so nearness counts for more.
        promise = merit[*peaks.T] - 0.05 * top * self.distance[*peaks.T]
        peaks = peaks[np.argsort(-promise)[:CANDIDATES]]
        steps, heights = _summits(correlation, peaks)
        scores = heights - handicap[*peaks.T]
        best = np.argmax(scores)
        first_lags = [lags[0] for lags in self.lags]
        return peaks[best] + steps[best] + first_lags, float(scores[best])

    def _overlap_energy(self, plane: Floats) -> Floats:
        """Return Σ plane² over the part that a frame shifted by each lag also sees."""
        energy = plane**2
        for lags, n in zip(self.lags, plane.shape, strict=True):
            below = np.pad(energy.cumsum(axis=0), ((1, 0), (0, 0)))
            energy = (below[np.minimum(n + lags, n)] - below[np.maximum(lags, 0)]).T
        return np.maximum(energy, 0)


def _summits(surface: Floats, peaks: Ints) -> tuple[Floats, Floats]:
    """Return the step from each peak to the top of a polynomial through it, and that height."""
    near, steps = np.arange(-4, 5), np.linspace(-0.6, 0.6, 49)
    interpolate = np.vander(steps, len(near)) @ np.linalg.inv(np.vander(near))
    rows, cols = ((peaks[:, [axis]] + near).clip(0, n - 1) for axis, n in enumerate(surface.shape))
    fine = interpolate @ surface[rows[:, :, None], cols[:, None]] @ interpolate.T
    tops = np.unravel_index(fine.reshape(len(peaks), -1).argmax(axis=1), fine.shape[1:])
    return steps[np.transpose(tops)], fine.max(axis=(1, 2))
