"""Records of known shapes, rendered by the benchmarks' own independent code."""

import numpy as np
import shapely
from shapely import affinity

from benchmarks.scenes import render

BLUR = 0.87


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, 128)


def ellipse(x, y, a, b, angle):
    """The angle is anticlockwise as the image is seen, where y points down."""
    return affinity.rotate(affinity.scale(disc(x, y, 1), a, b), -angle)


def noisy(clean, noise_sd=0.01, seed=0):
    return clean + np.random.default_rng(seed).normal(0, noise_sd, clean.shape)


def record_of(geometry, shape, blur_sd=BLUR, noise_sd=0.01, seed=0):
    return noisy(render(geometry, shape, blur_sd), noise_sd, seed)
