"""Transfer curves: how a file says that its stored levels stand for light."""

import io
import math
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats


class Curve(NamedTuple):
    """A power law of the level plus an offset, with the tangent through 0 below it."""

    name: str
    exponent: float
    offset: float = 0.0
    #: How much better edges must fit with it (see `edge_symmetry`), since compression bends them.
    least_gain: float = 0.0

    def light(self, levels: Floats) -> Floats:
        """Return the light that levels from 0 to 1 stand for, also from 0 to 1.

        >>> SRGB.light(np.array([0.02, 0.5, 1])).round(4).tolist()
        [0.0015, 0.214, 1.0]
        """
        above = np.maximum(levels, self._knee)
        light = ((above + self.offset) / (1 + self.offset)) ** self.exponent
        return light * levels / above if self.offset else light

    def levels(self, light: Floats) -> Floats:
        """The inverse of `light`."""
        above = np.maximum(light, self.light(np.array(self._knee)))
        levels = (1 + self.offset) * above ** (1 / self.exponent) - self.offset
        return levels * light / above if self.offset else levels

    @property
    def _knee(self) -> float:
        return self.offset / (self.exponent - 1) if self.offset else 0


SRGB = Curve("sRGB", 2.4, 0.055)
BT_709 = Curve("BT.709", 1 / 0.45, 0.099)

#: The most that JPEG of quality 80 gave to linear discs in trials, and that quality's mean step.
LOSSY_GAIN, _LOSSY_STEP = 0.16, 23
UNCLAIMED_GAIN = 0.05  # for lossless video that names no curve: the most that noise gave

_PROBES = (32, 128)  # two 8-bit levels, which tell sRGB from a power law by its foot


def jpeg_gain(steps: list[int]) -> float:
    """Return the `least_gain` for a quantisation table. Its errors' variance goes as the square."""
    return LOSSY_GAIN * (sum(steps) / len(steps) / _LOSSY_STEP) ** 2


def power_law(exponent: float) -> Curve | None:
    return None if round(exponent, 1) == 1 else Curve(f"gamma {exponent:.2g}", exponent)


def of_profile(profile: bytes) -> Curve | None:
    """Return an ICC profile's curve: sRGB's, or the power law with the same middle grey."""
    from PIL import Image, ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = "L" if source.profile.xcolor_space.strip() == "GRAY" else "RGB"
        greys = Image.fromarray(np.array([_PROBES], np.uint8)).convert(mode)
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
        levels = np.asarray(transform.apply(greys))[0, :, 1].astype(np.float64)
    except (OSError, ImageCms.PyCMSError):  # viewers take a picture with such a profile for sRGB
        return SRGB
    if np.allclose(levels, _PROBES, rtol=0, atol=1) or not 0 < levels[-1] < 255:
        return SRGB
    return power_law(math.log(SRGB.light(levels / 255)[-1], _PROBES[-1] / 255))
