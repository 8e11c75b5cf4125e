"""What the draws of one quantity say, and whether to believe it.

R-hat and the effective sample size are those of Gelman et al., Bayesian Data Analysis, third
edition, §11.4 and §11.5. Each chain is cut in two, so that one which drifts disagrees with itself.
"""

import math
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats

AGREEMENT = 1.05  # the usual bound on R-hat
FEWEST_DRAWS = 4  # for each half to have a variance


class Estimate(NamedTuple):
    """The mean of the draws, the interval that holds the middle 95%, and two diagnostics."""

    mean: float
    low: float
    high: float
    r_hat: float  # near 1 if the chains agree; NaN if there are too few draws to tell
    effective_draws: float  # how many independent draws would give the mean as precisely


def estimate(draws: Floats) -> Estimate:
    """Return the estimate from draws that are indexed by [chain, draw].

    >>> round(estimate(np.array([[0, 1, 0, 1], [2, 3, 2, 3]])).r_hat, 2)
    1.78
    """
    low, high = np.quantile(draws, (0.025, 0.975)).tolist()
    return Estimate(float(draws.mean()), low, high, *_diagnostics(draws))


def _diagnostics(draws: Floats) -> tuple[float, float]:
    if draws.shape[1] < FEWEST_DRAWS:
        return math.nan, math.nan
    if np.ptp(draws) == 0:
        return 1.0, float(draws.size)
    n = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]])
    within = halves.var(axis=1, ddof=1).mean()
    if within == 0:
        return math.inf, 1.0
    pooled = within * (n - 1) / n + halves.mean(axis=1).var(ddof=1)

    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n)
    covariance = np.fft.irfft(abs(spectrum) ** 2)[:, :n].mean(axis=0) / (n - 1)
    correlation = 1 - (within - covariance) / pooled
    # Sums of two lags are positive for a reversible chain, so the rest is noise (Geyer, 1992).
    pairs = correlation[: n // 2 * 2].reshape(-1, 2).sum(axis=1)
    sweeps_apart = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1
    return math.sqrt(pooled / within), float(halves.size / max(sweeps_apart, 1))
