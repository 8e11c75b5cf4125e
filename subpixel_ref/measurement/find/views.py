"""Which way the objects stand out, and at what magnifications the network should see them."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Reals, Singles
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.imaging.smoothing import filled, slopes
from subpixel_ref.measurement.find import network
from subpixel_ref.measurement.find.network import Halves, Maps
from subpixel_ref.measurement.fit.sensor import bridged

SMALLEST = 48  # px, the side under which a record is not binned again
STEEPEST = 0.995  # the quantile of the slopes past which an edge counts no more
SKEW = 1.0  # log odds in favour of the side on which the greys stray furthest from their median
DECISIVE = 4.0  # log odds for one polarity, past which the other is not tried
SMALL = 14.0  # px, the thickness of objects under which a second view enlarges, and does not bin
#: Thicknesses in px, and the second view's share at each. The finest specks can pass for lettering.
TINY, SHARES = (4.0, 5.0), (0.75, 0.5)
THICKNESS = 3.0  # a disc's diameter is this times its area, over the steps round its core
MOST_ENLARGED = 400**2  # pixels in a record, past which enlarging would take most of the time


@dataclass(frozen=True, eq=False)
class View:
    """A record as the network sees it, with pixels that are `factor` times as wide as at first."""

    record: Reals  # NaN where unused
    factor: float = 1
    _maps: dict[int, Maps] = field(default_factory=dict)

    @cached_property
    def used(self) -> Bools:
        return bridged(~np.isnan(self.record))

    @cached_property
    def whole(self) -> Reals:
        """The record less its median, with nothing missing."""
        return filled(self.record - np.nanmedian(self.record), ~np.isnan(self.record))

    @cached_property
    def inputs(self) -> Singles:
        grey, noise_sd = network.standardised(self.whole, self.used, pixel_noise(self.record))
        return network.inputs(grey, noise_sd, self.used)

    def maps(self, sign: int) -> Maps:
        """Return the maps of the bright objects (+1) or of the dark ones (-1)."""
        if sign not in self._maps:
            self._maps[sign] = network.predict(self.inputs, sign)
        return self._maps[sign]

    @cached_property
    def brightness_odds(self) -> float:
        """The log odds that the objects are the bright things."""
        guess = 1 if self.inputs[0].sum() >= 0 else -1
        odds = self._along_edges(self.maps(guess).polarity)
        if odds < DECISIVE:
            odds = (odds - self._along_edges(self.maps(-guess).polarity)) / 2
        return guess * (odds + SKEW)

    @property
    def sign(self) -> int:
        return 1 if self.brightness_odds >= 0 else -1

    @property
    def oversize_odds(self) -> float:
        return self._along_edges(self.maps(self.sign).oversize)

    def _along_edges(self, odds: Halves) -> float:
        return float(np.average(odds, weights=self._edges))

    @cached_property
    def _edges(self) -> Reals:
        """The squared slope, capped so that no caption outweighs the objects."""
        squares = slopes(self.whole, 1.0) ** 2
        return np.asarray((np.minimum(squares, np.quantile(squares, STEEPEST)) + 1e-30) * self.used)

    def binned(self) -> "View":
        padded = np.pad(self.record, [(0, n % 2) for n in self.record.shape], "edge")
        known = ~np.isnan(padded)
        sums, shares = _resized(np.where(known, padded, 0), 0.5), _resized(1.0 * known, 0.5)
        return View(sums / np.where(shares, shares, np.nan), 2 * self.factor)

    def enlarged(self) -> "View":
        image = ndimage.zoom(self.whole, 2, mode="nearest", grid_mode=True)
        return View(np.where(self.used.repeat(2, 0).repeat(2, 1), image, np.nan), self.factor / 2)

    def blended(self, sign: int) -> Maps:
        """Return the mean of the maps in this view and in a second, whose errors differ."""
        own = self.maps(sign)
        cores, area = own.core > 0.5, np.count_nonzero(own.inside > 0.5)
        outline = sum(np.count_nonzero(np.diff(cores, axis=k)) for k in (0, 1))
        thickness = THICKNESS * area / (network.FINE * outline or 1)
        if thickness > SMALL:
            second = self.binned()
        elif self.record.size <= MOST_ENLARGED:
            second = self.enlarged()
        else:
            return own
        share, (rows, cols) = float(np.interp(thickness, TINY, SHARES)), own.inside.shape

        def blend(first: Halves, other: Halves) -> Halves:
            mean = (
                share
                * _resized(other.astype(np.float32), second.factor / self.factor)[:rows, :cols]
            )
            mean += np.multiply(first, 1 - share, dtype=np.float32)
            return mean.astype(np.float16)

        inside, core, contact = map(blend, own[:3], second.maps(sign)[:3])
        return own._replace(inside=inside, core=core, contact=contact)


def _resized(image: Reals, factor: float) -> Reals:
    """Return the bilinear interpolation. At a half, that is the mean of each four pixels."""
    return np.asarray(cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR))


def best_view(record: Reals) -> View:
    """Return the finest view in which the objects are not too large."""
    view = View(record)
    while view.oversize_odds > 0 and min(view.record.shape) >= SMALLEST:
        view = view.binned()
    return view
