"""Which pixels of the record can be trusted, and how far."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import erfcx

from subpixel_ref.arguments import Bools, Floats, Ints

FEWEST_GREYS = 16  # a record with fewer is a drawing, whose extremes are its levels


@dataclass(frozen=True, eq=False)
class Readings:
    """A record in units where the background is about 0 and the objects are about 1."""

    values: Floats  # 0 where not `used`
    used: Bools
    clipped: Ints  # the flat indices of saturated pixels
    beyond: Floats  # for each of those, +1 if the true value is higher and -1 if it is lower

    @classmethod
    def of(cls, values: Floats) -> "Readings":
        """Take NaN as unused, and a pile of pixels at the highest or lowest value as saturated."""
        used = ~np.isnan(values)
        greys, counts = np.unique(values[used], return_counts=True)
        side = np.zeros(values.shape)
        if len(greys) >= FEWEST_GREYS:
            for end, inner, sign in (0, slice(1, 4), -1), (-1, slice(-4, -1), 1):
                if counts[end] >= 2 + 2 * counts[inner].max():
                    side[values == greys[end]] = sign
        clipped = np.flatnonzero(side)
        return cls(np.where(used, values, 0), used, clipped, side.ravel()[clipped])

    @cached_property
    def plain(self) -> Bools:
        """The pixels that are used and not saturated."""
        plain = self.used.copy()
        plain.flat[self.clipped] = False
        return plain

    @cached_property
    def brightest(self) -> float:
        """A bound on contrasts: a line of light would otherwise grow ever thinner and brighter."""
        return float(self.values.max()) * (10 if (self.beyond > 0).any() else 2.5)

    def compare(self, expected: Floats, noise_sd: float) -> tuple[Floats, Floats]:
        """Return the residuals from an expected record, and their weights from 0 to 1.

        A saturated pixel says only that the light was past the limit. It gets the residual and
        weight that make least squares take a Newton step on the log of that probability.
        """
        residuals, weights = (self.values - expected) * self.used, self.used.astype(float)
        short = np.maximum(self.beyond * residuals.flat[self.clipped] / noise_sd, -8)
        hazard = np.sqrt(2 / np.pi) / erfcx(short / np.sqrt(2))
        curvature = np.clip(hazard * (hazard - short), 1e-20, 1)
        residuals.flat[self.clipped] = self.beyond * noise_sd * hazard / curvature
        weights.flat[self.clipped] = curvature
        return residuals, weights
