"""Which pixels of the record can be trusted, and how far."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import erfcx

from subpixel_ref.array_types import Bools, Ints, Reals, Singles

FEWEST_GREYS = 50  # a record with fewer is a drawing or counts photons: its extremes are true
NEAR_LIMIT = 0.15  # in contrasts
FAR_PAST = 8  # noise sds beyond the limit, at which a saturated pixel says no more
# The most by which a contrast may exceed the record's highest value: if clipped, and by blur in px.
OVEREXPOSURE, DIMMING = 10.0, ((0.15, 0.5), (1.0, 2.5))


def bridged(used: Bools) -> Bools:
    """Return the used pixels, and unused lines or specks under 3 px thick: outlines bridge them."""
    if used.all():
        return used
    framed = np.pad(used, 2).view(np.uint8)  # a line along the frame has no far side
    return np.asarray(
        cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))[2:-2, 2:-2] > 0
    )


@dataclass(frozen=True, eq=False)
class Readings:
    """A record in units where the background is about 0 and the objects are about 1."""

    values: Singles  # 0 where not `used`
    used: Bools
    saturated: dict[int, Ints]  # flat indices: at +1 the light was higher still, and at -1 lower

    @classmethod
    def of(cls, values: Reals) -> "Readings":
        """Take NaN as unused, and a pile of pixels at the highest or lowest value as saturated."""
        used = ~np.isnan(values)
        greys, counts = np.unique(values[used], return_counts=True)
        saturated = {}
        if len(greys) >= FEWEST_GREYS:
            for end, inner, sign in (0, slice(1, 4), -1), (-1, slice(-4, -1), 1):
                if counts[end] >= 2 + 2 * counts[inner].max():
                    saturated[sign] = np.flatnonzero(values == greys[end])
        return cls(np.where(used, values, 0).astype(np.float32), used, saturated)

    @cached_property
    def plain(self) -> Bools:
        """The pixels that are used and not saturated."""
        plain = self.used.copy()
        for clipped in self.saturated.values():
            plain.flat[clipped] = False
        return plain

    @cached_property
    def view(self) -> Bools:
        return bridged(self.used)

    def completed(self, expected: Reals) -> Reals:
        """Return the record with the expected values in its gaps, and where they pass a limit."""
        values = np.where(self.used, self.values, expected)
        for sign, clipped in self.saturated.items():
            past = clipped[sign * (expected.flat[clipped] - values.flat[clipped]) > 0]
            values.flat[past] = expected.flat[past]
        return values

    def brightest(self, blur: float) -> float:
        """Return a bound on contrasts: a line of light would otherwise grow thinner and brighter.

        Without blur, nothing can show that a line is thinner than the pixels that it fills.
        """
        dimming = OVEREXPOSURE if 1 in self.saturated else np.interp(blur, *DIMMING)
        return float(max(self.values.max(), -self.values.min(), 1e-3) * dimming)

    def compare(self, expected: Reals, noise_sd: float) -> tuple[Reals, Reals | Bools]:
        """Return the residuals from an expected record, and their weights from 0 to 1.

        A saturated pixel says only that the light was past the limit. It gets the residual and
        weight that make least squares take a Newton step on the log of that probability.
        """
        residuals = (self.values - expected) * self.used
        if not self.saturated:
            return residuals, self.used
        weights = self.used.astype(np.float32)
        for sign, clipped in self.saturated.items():
            # Photon noise fades towards black, so the noise that counts is that near the limit.
            near = self.plain & (np.abs(expected - self.values.flat[clipped[0]]) < NEAR_LIMIT)
            sd = np.sqrt(np.mean(residuals[near] ** 2)) if near.any() else noise_sd
            sd = np.clip(sd, 1e-6, noise_sd)
            short = np.maximum(sign * residuals.flat[clipped] / sd, -FAR_PAST)
            hazard = np.sqrt(2 / np.pi) / erfcx(short / np.sqrt(2))
            curvature = np.clip(hazard * (hazard - short), 1e-20, 1)
            residuals.flat[clipped] = sign * sd * hazard / curvature
            weights.flat[clipped] = curvature
        return residuals, weights
