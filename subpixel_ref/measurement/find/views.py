"""Which way the objects stand out, and at what magnification the network should see them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.smoothing import filled
from subpixel_ref.measurement.find import network
from subpixel_ref.measurement.fit.sensor import bridged

SMALLEST = 48  # px, the side under which a record is not binned again


@dataclass(frozen=True, eq=False)
class View:
    """A record, binned by `factor`, as the network sees it."""

    record: Floats  # NaN where unused
    factor: int = 1

    @cached_property
    def used(self) -> Bools:
        return bridged(~np.isnan(self.record))

    @cached_property
    def inputs(self) -> Singles:
        known = ~np.isnan(self.record)
        image = filled(self.record - np.median(self.record[known]), known)
        return network.inputs(*network.standardised(image, self.used, pixel_noise(self.record)), self.used)

    @cached_property
    def maps(self) -> dict[int, network.Maps]:
        """The maps of the bright objects (+1) and of the dark ones (-1)."""
        signs = {sign: np.float32([sign, sign, sign, 1])[:, None, None] for sign in (1, -1)}
        return {sign: network.predict(self.inputs * each) for sign, each in signs.items()}

    @cached_property
    def brightness_odds(self) -> float:
        """The log odds that the objects are the bright things."""
        return self._along_edges(self.maps[1].polarity - self.maps[-1].polarity) / 2

    @property
    def sign(self) -> int:
        return 1 if self.brightness_odds >= 0 else -1

    @property
    def oversize_odds(self) -> float:
        return self._along_edges(self.maps[self.sign].oversize)

    def _along_edges(self, odds: Singles) -> float:
        grey = self.inputs[0]
        slopes = sum(np.diff(grey, axis=k, append=grey.take([-1], k)) ** 2 for k in (0, 1))
        return float(np.average(odds, weights=(slopes + 1e-12) * self.used))

    def binned(self) -> "View":
        padded = np.pad(self.record, [(0, n % 2) for n in self.record.shape], "edge")
        blocks = np.ma.masked_invalid(padded).reshape(len(padded) // 2, 2, -1, 2)
        return View(blocks.mean(axis=(1, 3)).filled(np.nan), 2 * self.factor)


def best_view(record: Floats) -> View:
    """Return the finest view in which the objects are not too large."""
    view = View(record)
    while view.oversize_odds > 0 and min(view.record.shape) >= SMALLEST:
        view = view.binned()
    return view
