"""The blur K of GJ97 §2.4, and the margin of pixels that the record sees only through it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

import numpy as np

from subpixel_ref import arguments, limits
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.pixel import Site

Element: TypeAlias = tuple[int, int]  # (row, col) in the record
Kernel: TypeAlias = Sequence[Sequence[Real]]

NO_BLUR: Kernel = ((1,),)
PIXEL_VARIANCE = 1 / 12  # of the light that one pixel averages, along each axis


def gaussian_kernel(variance: float, radius: int | None = None) -> Floats:
    """Return a Gaussian sampled at pixel centres, cut off at `radius`, and scaled to sum to 1.

    See D8 and D9. By default the radius is the least whose square holds 99% of the mass (D40).

    >>> gaussian_kernel(variance=0.75, radius=1)[1].round(4)  # GJ97 §4.1
    array([0.125 , 0.2434, 0.125 ])
    """
    variance = arguments.positive("variance", variance)
    largest = limits.MAX_KERNEL_SIDE // 2
    if radius is None:
        width = math.sqrt(2 * variance)
        radius = next(r for r in count() if r > largest or math.erf((r + 0.5) / width) ** 2 >= 0.99)
        if radius > largest:
            raise InputError(
                f"a blur of variance {variance:.4g} needs a kernel past the limit of "
                f"{limits.MAX_KERNEL_SIDE} pixels a side"
            )
    radius = arguments.whole("radius", radius, 0, largest)
    offsets = range(-radius, radius + 1)
    weights = [[math.exp(-(u * u + v * v) / (2 * variance)) for v in offsets] for u in offsets]
    return normalised(np.array(weights))


def normalised(kernel: Floats) -> Floats:
    """Return the kernel scaled to sum to 1, so that a flat scene keeps its level (D8)."""
    total = math.fsum(kernel.flat)
    if not total > 0:
        raise InputError(f"kernel must have a positive sum, not {total}")
    return kernel / total


@dataclass(frozen=True)
class Blur:
    """The matrix K for one kernel and one size of record. It is a convolution (D7, D10)."""

    kernel: Kernel
    record_shape: tuple[int, int]

    @property
    def margin(self) -> tuple[int, int]:
        return len(self.kernel) // 2, len(self.kernel[0]) // 2

    @property
    def scene_shape(self) -> tuple[int, int]:
        (rows, cols), (down, across) = self.record_shape, self.margin
        return rows + 2 * down, cols + 2 * across

    def row(self, element: Element) -> Iterator[tuple[Site, Real]]:
        """Yield (j, K_ij) for the pixels δ_i that the record element i sees."""
        down, across = self.margin
        for u, weights in enumerate(self.kernel):
            for v, weight in enumerate(weights):
                yield (element[0] + 2 * down - u, element[1] + 2 * across - v), weight

    def column(self, site: Site) -> Iterator[tuple[Element, Real]]:
        """Yield (i, K_ij) for the record elements that see the pixel j, in raster order."""
        (rows, cols), (down, across) = self.record_shape, self.margin
        for u, weights in enumerate(self.kernel):
            for v, weight in enumerate(weights):
                r, c = site[0] - 2 * down + u, site[1] - 2 * across + v
                if 0 <= r < rows and 0 <= c < cols:
                    yield (r, c), weight

    def own_element(self, site: Site) -> Element:
        """Return the record element to which a pixel contributes most (§3.4.1, Remark).

        Among equal weights it is the nearest, and then the first in raster order (D35).
        """
        row, col = site[0] - self.margin[0], site[1] - self.margin[1]

        def rank(entry: tuple[Element, Real]) -> tuple[Real, int]:
            (r, c), weight = entry
            return -weight, (r - row) ** 2 + (c - col) ** 2

        return min(self.column(site), key=rank)[0]
