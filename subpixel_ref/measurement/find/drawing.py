"""Decide how many objects and holes there are, by deblurring the record and tracing the result."""

from itertools import product

import cv2
import numpy as np

from subpixel_ref.array_types import Bools, Floats, Reals, Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.find import tracing
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.territory import Territory
from subpixel_ref.pieces import Span, release_memory, spans

TILE = 256  # px, deblurred at a time
FREQUENCIES = 256  # from which a blur's kernel is summed

# All chosen on simulated scenes, by the number of wrong objects and holes.
QUIET = (0.075, 0.1)  # the noise up to which outlines are drawn narrow, and from which they are not
NARROWING = (1.2, 1.05, 0.5)  # factors on the contrast, the blur and the noise that draw them so
KNEE = 0.3  # the slope, in contrasts per pixel, above which a step costs its height, not its square
WEIGHT = (0.4, 0.5)  # of the total variation, for the noise's sd and for its variance
ITERATIONS, MOST_ITERATIONS = (5, 20, 60), 70  # at least, for a px of blur, and for that weight
LOUD, LOUD_SMOOTHING = (0.35, 0.95), (0, 1.8)  # noise in contrasts, and the px of smoothing for it
LEAST_PEAK = 0.2  # of its contrast, at half of which the smallest object is traced


def draw(
    signal: Reals,
    used: Bools,
    territory: Territory,
    contrasts: Floats,
    blur: float,
    noise_sd: float,
) -> Polygons:
    """Return rough polygons of the objects in a record less its background.

    The object in territory k has about the contrast `contrasts[k]`. One that reaches the frame or
    an unused region is continued well into it and closed there.
    """
    release_memory(signal.size)
    continuation = tracing.Continuation(used, tracing.margin(blur))
    pad, signal = continuation.pad, continuation.of(signal.astype(np.float32, copy=False))
    # The fit can close a false gap but cannot open a missed one. So at low noise the outlines are
    # deliberately too narrow.
    higher, wider, quieter = (float(np.interp(noise_sd, QUIET, [each, 1])) for each in NARROWING)
    ceiling, sharp = continuation.of(territory.paint(higher * contrasts)), np.empty_like(signal)

    def deblur(tile: tuple[Span, ...]) -> None:
        solved, kept, kept_within = zip(*tile, strict=True)
        part = _deblurred(signal[solved], ceiling[solved], wider * blur, quieter * noise_sd)
        sharp[kept] = part[kept_within]

    in_threads(deblur, product(*(spans(n, TILE, border=2 * pad) for n in signal.shape)))
    if smoothing := float(np.interp(noise_sd / np.median(contrasts), LOUD, LOUD_SMOOTHING)):
        sharp[:] = cv2.GaussianBlur(sharp, (0, 0), smoothing, borderType=cv2.BORDER_REFLECT)
    # An object too small to reach its contrast is traced at half of what it does reach.
    peaks = territory.highest(sharp[pad:-pad, pad:-pad], LEAST_PEAK * contrasts)
    share = sharp / continuation.of(territory.paint(peaks)) * continuation.near
    return tracing.above_half(_doubled(_doubled(share.T).T), origin=0.5 - pad, step=0.5)


def _deblurred(signal: Singles, ceiling: Singles, blur: float, noise_sd: float) -> Singles:
    """Minimise |blur(u) - signal|² / 2 + weight × total variation, for u from 0 to `ceiling`.

    The method is projected gradient descent with momentum (FISTA), on the pixel grid.
    """
    weight = float(WEIGHT[0] * noise_sd / (1 + blur) + WEIGHT[1] * noise_sd**2)
    rate = 1 / (1 + 8 * weight / KNEE)  # the inverse of the gradient's Lipschitz constant
    target, twice = _blurred(signal, _kernel(blur)), _kernel(np.sqrt(2) * blur)
    ceiling = np.ascontiguousarray(ceiling)
    u = ahead = np.clip(signal, 0, ceiling)
    # The rows are run together, which is quicker; no slope is taken across their ends.
    cols, (dx, dy) = u.shape[1], np.zeros((2, u.size), np.float32)
    for k in range(int(min(np.dot(ITERATIONS, (1, blur, weight)), MOST_ITERATIONS))):
        flat = ahead.ravel()
        np.subtract(flat[1:], flat[:-1], out=dx[:-1])
        np.subtract(flat[cols:], flat[:-cols], out=dy[:-cols])
        dx[cols - 1 :: cols] = 0
        scale = weight / np.sqrt(dx * dx + dy * dy + KNEE**2)
        dx *= scale
        dy *= scale
        slope = (_blurred(ahead, twice) - target).ravel() - dx - dy
        slope[1:] += dx[:-1]
        slope[cols:] += dy[:-cols]
        new = np.minimum((flat - rate * slope).clip(0).reshape(u.shape), ceiling)
        u, ahead = new, new + k / (k + 3) * (new - u)
    return u


def _kernel(blur: float) -> Floats:
    """Return the kernel with a Gaussian's spectrum. A sampled Gaussian under 1 px has not."""
    radius = int(np.ceil(4 * blur)) + 2 if blur else 0
    frequencies = np.pi * (np.arange(FREQUENCIES) + 0.5) / FREQUENCIES
    waves = np.cos(np.outer(np.arange(radius + 1), frequencies))
    half = waves @ np.exp(-0.5 * (blur * frequencies) ** 2)
    kernel = np.concatenate([half[:0:-1], half])
    return np.asarray(kernel / kernel.sum())


def _blurred(image: Singles, kernel: Floats) -> Singles:
    blurred = cv2.sepFilter2D(image, -1, kernel, kernel, borderType=cv2.BORDER_REFLECT)
    return np.asarray(blurred, np.float32)


def _doubled(image: Reals) -> Reals:
    """Interpolate a row between each pair, so that a line that straddles two rows is not lost."""
    image = np.ascontiguousarray(image)
    doubled = np.zeros((2 * len(image) - 1, image.shape[1]), image.dtype)
    doubled[::2] = image
    doubled[3:-3:2] = (9 * (image[1:-2] + image[2:-1]) - image[:-3] - image[3:]) / 16
    return doubled
