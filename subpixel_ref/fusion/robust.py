"""Weights for fits that outliers must not pull."""

import numpy as np

from subpixel_ref.array_types import Floats


def spread_of(residuals: Floats) -> float:
    """Return the sd of Gaussian residuals from their smallest sixth, so that most may be wild."""
    return float(np.sort(abs(residuals))[residuals.size // 6]) / 0.21 + 1e-6


def fading_weights(residuals: Floats, limit: float) -> Floats:
    """Return Tukey's weights, which fall from 1 to 0 as a residual nears the limit."""
    weights: Floats = (1 - (residuals / limit) ** 2).clip(0) ** 2
    return weights
