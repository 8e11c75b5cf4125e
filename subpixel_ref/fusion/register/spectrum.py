"""A model of the power in a burst: a power-law scene, a Gaussian lens, square pixels and noise."""

from itertools import product

import numpy as np

from subpixel_ref.array_types import Floats

#: The whole frequencies that sampling folds onto each frequency of a frame, as far as they matter.
ALIASES = np.array(list(product(range(-2, 3), repeat=2)), float)
PIVOT = 0.3  # cycles per pixel: the level is the power here, where it depends least on the rest

#: The order of the parameters: log of the power at PIVOT, the exponent, and the lens's variance.
LEVEL, EXPONENT, BLUR_VARIANCE = range(3)


class Spectrum:
    """S(k) = level · |k|^-exponent · exp(-4π² blur² |k|²) · sinc²(k_y) sinc²(k_x)."""

    def __init__(self, frequencies: Floats) -> None:
        self.k = frequencies[:, None] + ALIASES  # (F, aliases, 2)
        k2 = (self.k**2).sum(axis=2)
        self.pixel = np.sinc(self.k).prod(axis=2) ** 2
        #: The derivatives of log S by the parameters, in which it is linear.
        self.terms = np.stack([np.ones_like(k2), -np.log(k2 / PIVOT**2) / 2, -4 * np.pi**2 * k2])

    def power(self, parameters: Floats) -> Floats:
        """Return S at every alias, as (F, aliases)."""
        log_power = np.tensordot(parameters, self.terms, 1)
        power: Floats = self.pixel * np.exp(log_power.clip(-60, 60))
        return power
