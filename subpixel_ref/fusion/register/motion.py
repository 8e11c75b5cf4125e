"""Whether the frames differ by more than shifts: by rotation, zoom or a smooth distortion."""

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.fusion.register.consensus import SHARED_NOISE, Consensus
from subpixel_ref.fusion.solve.tiles import TILE
from subpixel_ref.imaging.robust import robust_spread, tukey_weights

TOLERANCE = 0.12  # RMS pixels of distortion at which a frame does about as much harm as good
SAMPLES = 20_000


def distorted_frames(consensus: Consensus, matched: Bools) -> Bools:
    """Return the frames that no shift brings onto the first matched frame, if the burst has many.

    While most frames agree with one another, none is returned: the odd ones are outliers.
    """
    # Each tile finds its own shifts, which takes up some of a large frame's distortion.
    tolerance = TOLERANCE * np.clip(min(consensus.median.shape) / TILE, 1, 3)

    def distortions(reference: Floats, valid: Bools | bool) -> Floats:
        pairs = zip(consensus.frames, consensus.valid & valid, strict=True)
        return np.array([_distortion(g, reference, where, consensus.noise) for g, where in pairs])

    if np.quantile(distortions(consensus.median, True)[matched], 0.6) < tolerance / 2:
        return np.zeros_like(matched)
    first = np.argmax(matched)
    distorted: Bools = distortions(consensus.frames[first], consensus.valid[first]) > tolerance
    return distorted & matched


def _distortion(frame: Floats, reference: Floats, valid: Bools, noise: float) -> float:
    """Return the RMS of a quadratic displacement field, less its mean and what noise would give."""
    where = np.flatnonzero(valid)
    if where.size < 100:
        return 0
    where = where[:: 1 + where.size // SAMPLES]
    y, x = np.array(np.unravel_index(where, valid.shape)) / np.c_[list(valid.shape)] - 0.5
    slopes = np.stack([d.ravel()[where] for d in np.gradient((frame + reference) / 2)])
    bends = (slopes[:, None] * np.stack([y, x, y * y, x * x, y * x])).reshape(10, -1)
    terms = np.vstack([slopes, np.ones_like(y), reference.ravel()[where], bends])
    residuals = difference = (frame - reference).ravel()[where]
    for _ in range(4):
        spread = robust_spread(residuals, 1 / 6) + 1e-6 + 0.02 * float(slopes.std())
        weights = tukey_weights(residuals, 10 * spread)
        root = np.linalg.cholesky((terms * weights) @ terms.T + spread**2 * np.eye(len(terms)))
        explained = np.linalg.solve(root, terms @ (weights * difference))
        residuals = difference - np.linalg.solve(root.T, explained) @ terms
    # The bends come last, so these are the squares that they explain and a shift does not.
    bent = np.sum(explained[-len(bends) :] ** 2)
    by_chance = 3 * len(bends) * SHARED_NOISE * np.average(residuals**2, weights=weights)
    # Past a few pixels the fit explains nothing, so a little of what it leaves counts too.
    left_over = weights @ (residuals**2 - 3 * noise) / 64
    per_square_pixel = (slopes**2 @ weights).sum() / 2 + 1e-12
    return float(np.sqrt(max(bent - by_chance, left_over, 0) / per_square_pixel))
