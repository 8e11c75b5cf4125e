"""Limits on the fine image that keep it from ringing below a sky or above blank paper.

A thin line is darker than any frame shows it, so the darkest pixel nearby is no limit in general.
It is one where the darkest thing nearby is a flat patch, and likewise for the brightest.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from subpixel_ref.array_types import Singles
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.stack import Samples

REACH = 4  # pixels beyond the blur's padding within which the patch is sought
FLAT = 7  # noise sds that the pixels on a flat patch may span
FAR = 1e6  # stands for no limit, among values whose sd is 1
LOOSENING = 20  # how many times finer detail may exceed the contrast that the frames show


class Bounds(NamedTuple):
    floor: Singles  # one for each frame pixel of a padded scene
    ceiling: Singles

    @classmethod
    def around(cls, samples: Samples, scene: Scene, noise_sd: float) -> Self:
        shape = tuple(n // scene.cells for n in scene.fine.shape)
        at = (samples.y + scene.pad).astype(int) * shape[1] + (samples.x + scene.pad).astype(int)
        low, high = np.full(shape, FAR, np.float32), np.full(shape, -FAR, np.float32)
        np.minimum.at(low.ravel(), at, samples.values)
        np.maximum.at(high.ravel(), at, samples.values)
        reach = REACH + scene.pad
        return cls(_floor(low, high, reach, noise_sd), -_floor(-high, -low, reach, noise_sd))

    def clipped(self, image: Singles) -> Singles:
        return np.minimum(np.maximum(image, self.floor), self.ceiling)

    def on(self, cells: int) -> Self:
        return type(self)(*(b.repeat(cells, axis=1).repeat(cells, axis=0) for b in self))


def _floor(low: Singles, high: Singles, reach: int, noise_sd: float) -> Singles:
    """Return the floor, from the least and greatest value that falls on each pixel."""
    patch, window = np.ones((3, 3), np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)
    darkest = cv2.erode(low, window)
    flattest = cv2.erode(cv2.dilate(np.where(high < low, FAR, high), patch), window)
    floor = darkest - LOOSENING * (flattest - darkest - FLAT * noise_sd).clip(0)
    return np.where(flattest < FAR, floor, -FAR)
