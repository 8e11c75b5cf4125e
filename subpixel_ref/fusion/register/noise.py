"""The variance of a pixel about what the scene predicts for it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import nnls

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.imaging.motion import local_mean
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.robust import ROUNDING_SD, robust_spread, roughness

FEW_FRAMES = 3  # an image can fit all the noise of so few
MOST_PIXELS, BAND = 250_000, 16  # of more, only some bands of this many rows are looked at
SAMPLES = 30_000  # give each term to a few percent
FIRST_JITTER = 0.1  # pixels: about what registration in pairs leaves
UNSOUND = 8  # times the misfit of the best third
SOUND_JITTER = 0.15  # pixels more that are allowed there, as seeing needs at a star's core
MOST_JITTER = 0.6  # pixels; any more, and a draft would smooth its edges away
USEFUL_JITTER = 0.25  # pixels; set on faint JPEG frames
ROUGH_JITTER = 0.2  # pixels; sound bursts stayed under 0.05, and JPEG at quality 75 near 0.1
WILD = 5  # sds at which a residual is cut
LEAST_FREEDOM = 0.2  # below this, the share of noise left in the residuals is too rough to use


@dataclass(frozen=True)
class Noise:
    """Read noise, photon noise that grows with the level, and jitter that grows with the slope.

    Jitter stands for all that the camera's model leaves out, which shows most on fine detail.
    """

    sd: float  # of read and photon noise together, at the usual level
    least: float  # the sd below which no estimate goes
    jitter: float = 0  # in pixels
    photon: float = 0  # variance for each grey level
    usual: float = 0  # the median level
    darkest: float = 0  # the level below which the noise falls no further
    correlation: float = 1  # see `_correlation`

    @classmethod
    def guessed(cls, frame: Singles, valid: Bools, least: float) -> Self:
        return cls(max(pixel_noise(np.where(valid, frame, np.nan)), least), least, FIRST_JITTER)

    @property
    def is_rough(self) -> bool:
        """Return whether the frames stray too far from the model to be worth sharpening."""
        return self.jitter > ROUGH_JITTER

    def capped(self) -> Self:
        """Return the noise by which the image is weighted and softened. More would erode edges."""
        return replace(self, jitter=min(self.jitter, USEFUL_JITTER))

    @property
    def effective_sd(self) -> float:
        """Return the sd of white noise that would do as much harm."""
        return self.sd * math.sqrt(self.correlation)

    def variance(self, levels: Singles, detail: Singles, slack: float = 0) -> Singles:
        """Return the variance at these levels and mean square slopes, with `slack` more jitter."""
        photons = self.photon * (np.maximum(levels, self.darkest) - self.usual)
        return self.sd**2 + photons + (self.jitter**2 + slack**2) * detail

    def refitted(
        self, residuals: Singles, levels: Singles, detail: Singles, trust: Singles, freedom: float
    ) -> Self:
        """Return the likeliest noise, of which a fit left the share `freedom` in the residuals."""
        rows = np.flatnonzero(trust.any(axis=(0, 2)))
        if not len(rows):
            return self
        rows = rows[
            np.arange(len(rows)) // BAND % (1 + trust[:, : len(rows)].size // MOST_PIXELS) == 0
        ]
        residuals, levels, detail, trust = (a[:, rows] for a in (residuals, levels, detail, trust))
        residuals *= np.sqrt(trust)
        used = self._sound(residuals, levels, detail, trust > 0)
        at = np.flatnonzero(used)
        at = at[:: 1 + len(at) // SAMPLES * 2]
        squares = residuals.ravel()[at].astype(float) ** 2 / max(freedom, LEAST_FREEDOM)
        level = levels.ravel()[at]
        darkest, usual = np.quantile(level, (0.02, 0.5)).tolist()
        terms = np.c_[np.ones(len(at)), (level - darkest).clip(0), detail.ravel()[at]]
        variances = np.full(len(at), squares.mean() + self.least**2)
        for _ in range(6):  # Fisher scoring for a gamma regression with no negative term
            scaled = terms / variances[:, None]
            normal = scaled.T @ scaled
            root = np.linalg.cholesky(normal + 1e-6 * np.diag(normal.diagonal() + 1e-9))
            ratios = (squares / variances).clip(max=WILD**2)
            found, _ = nnls(root.T, np.linalg.solve(root, scaled.T @ ratios))
            # Shadows that are clipped to black must not seem to have no noise at all.
            found[0] = max(found[0], self.least**2, found[1] * (usual - darkest) / 20)
            variances = terms @ found
        read, photon, jitter = found.tolist()
        sd = math.sqrt(read + photon * (usual - darkest))
        noise = type(self)(
            sd, self.least, min(math.sqrt(jitter), MOST_JITTER), photon, usual, darkest
        )
        return replace(noise, correlation=noise._correlation(residuals, levels, detail, used))

    def of_few(self, frames: Singles, valid: Bools) -> Self:
        """Return the noise that the smoothest parts of a few frames show.

        With one frame those may be all texture, and keeping some noise is better than losing that.
        """
        rough = roughness(np.where(valid, frames, np.nan))
        rough = rough[~np.isnan(rough)]
        sd = robust_spread(rough, 1 / 4) / (2 if len(frames) == 1 else 1) if rough.size else 0
        if len(frames) > 1 and self.sd < sd:
            return self
        return type(self)(max(sd, self.least), self.least)

    def _sound(self, residuals: Singles, levels: Singles, detail: Singles, used: Bools) -> Bools:
        """Return the pixels in use, less the regions that fit far worse than the best third do."""
        local = np.empty_like(residuals)
        for i, plane in enumerate(residuals):
            squares = plane**2 / self.variance(levels[i], detail[i], SOUND_JITTER) * used[i]
            local[i] = local_mean(squares, 5) / (local_mean(used[i], 5) + 1e-6)
        some = local[used][:: 1 + local.size // SAMPLES]
        return used & (local <= max(UNSOUND * float(np.quantile(some, 1 / 3)), UNSOUND / 2))

    def _correlation(
        self, residuals: Singles, levels: Singles, detail: Singles, used: Bools
    ) -> float:
        """Return how many times more the residuals vary in 2×2 means than white noise would.

        Compression and demosaicing spread an error over its neighbours, so it averages out slowly.
        """
        of_means, of_pixels = 0.0, 1e-12
        for i, plane in enumerate(residuals):
            scores = (plane / np.sqrt(self.variance(levels[i], detail[i]))).clip(
                -WILD, WILD
            ) * used[i]
            of_means += 4 * float(np.square(local_mean(scores, 2)).sum())
            of_pixels += float(np.square(scores).sum())
        return max(of_means / of_pixels, 1)


def rounding_noise(frames: Floats) -> float:
    """Return the sd of rounding to the frames' grey levels, or 0 if they are too few to tell."""
    levels = np.unique(frames.ravel()[:: 1 + frames.size // 1_000_003])
    levels = levels[~np.isnan(levels)]
    return float(np.diff(levels).min() * ROUNDING_SD) if len(levels) > 16 else 0
