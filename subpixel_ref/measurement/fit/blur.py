"""The blur of the optics: one Gaussian for the record, and another for any object out of focus."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.measurement.fit import optics
from subpixel_ref.measurement.fit.outlines import Outlines
from subpixel_ref.model.blur import PIXEL_VARIANCE

MOST_BLUR = 8.0  # px
#: Objects are rendered on a ladder of blurs, each as a mixture of the two rungs beside its own.
#: With this ratio between the rungs' variances, an edge's profile is right to half a percent.
RUNG = 1.6
#: Vertices this far apart, in px or in spreads, hold any detail that survives the blur.
LEAST_SPACING, SPACING = 0.7, 0.62


@dataclass(frozen=True, eq=False)
class Blur:
    sd: float  # in px, before a pixel averages the light
    departures: Floats  # of each object's variance from sd²

    @property
    def variances(self) -> Floats:
        return np.maximum(self.sd**2 + self.departures, 0)

    @cached_property
    def spreads(self) -> Floats:
        """For each object, the standard deviation of the blur and the pixel's width together."""
        return np.sqrt(self.variances + PIXEL_VARIANCE)

    @cached_property
    def spacings(self) -> Floats:
        return np.maximum(LEAST_SPACING, SPACING * self.spreads)

    @cached_property
    def _ladder(self) -> tuple[list[float], Floats]:
        """The sd of each rung, and each object's fractional place among them."""
        if not self.departures.any():
            return [self.sd], self.departures
        common = self.sd**2 + PIXEL_VARIANCE
        heights = np.log((self.variances + PIXEL_VARIANCE) / common) / np.log(RUNG)
        rungs = common * RUNG ** np.arange(np.floor(heights.min()), np.ceil(heights.max()) + 1)
        rungs = np.unique(np.maximum(rungs, PIXEL_VARIANCE))
        places = np.interp(self.variances + PIXEL_VARIANCE, rungs, np.arange(len(rungs)))
        return np.sqrt(rungs - PIXEL_VARIANCE).tolist(), places

    def render(self, outlines: Outlines, contrasts: Floats, shape: tuple[int, ...]) -> Singles:
        """Return what `optics.render` does, with each object under its own blur."""
        sds, places = self._ladder
        shares = np.maximum(1 - np.abs(places - np.arange(len(sds))[:, None]), 0)
        parts = (
            optics.render(outlines.only(share > 0), share * contrasts, sd, shape)
            for share, sd in zip(shares, sds, strict=True)
            if share.any()
        )
        return reduce(np.add, parts)

    def footprints(self, outlines: Outlines, shape: tuple[int, ...]) -> sparse.csr_array:
        """Return what `optics.footprints` does, with each object on its nearest rung."""
        sds, places = self._ladder
        rungs = np.rint(places).astype(int)
        present = np.unique(rungs[outlines.rings.objects])
        parts = [optics.footprints(outlines.only(rungs == k), sds[k], shape) for k in present]
        if len(parts) == 1:
            return parts[0]
        stacked = np.argsort(rungs[outlines.rings.owner], kind="stable")
        return sparse.vstack(parts, format="csr")[np.argsort(stacked)]
