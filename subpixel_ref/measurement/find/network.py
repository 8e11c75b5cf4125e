"""A small U-Net (Ronneberger, Fischer and Brox 2015) that says where the bright objects are.

Its weights are in `weights.npz`, which `python -m benchmarks.finder` fits.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Reals, Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.pieces import Span, runs, spans

WEIGHTS = Path(__file__).with_name("weights.npz")
DEPTH = 4  # halvings of the grid
REFINED = (1, 2)  # the levels with one more convolution
STRIDE = 2**DEPTH
FINE = 2  # the maps of objects have this many cells along a pixel's side

# The inputs. The weights were fitted to these values, so a change needs a new fit.
WINDOWS = (7, 31)  # px, of the two local contrasts
BULK = 0.97  # the quantile of the distance from the median that stands for the record's contrast
LEAST_CONTRAST = 4.0  # in noise sds, which `BULK` falls under where objects are few
FAINTEST = 0.01  # the share of the record's contrast under which local contrast is not stretched

TILE, BORDER = 32, 3  # in strides. Pixels further off than the border change a tile very little.
PATCHES = 2**18  # numbers in one matrix product, which then stays in the cache

Halves = NDArray[np.float16]  # precise enough for a probability
MOST_ODDS = 9.0  # the log odds past which one would be subnormal, and slow to store


class Maps(NamedTuple):
    """What the network sees. The first three are probabilities, on the fine grid."""

    inside: Halves  # an object
    core: Halves  # the inner part of an object, which its neighbours do not touch
    contact: Halves  # where two objects meet
    polarity: Halves  # for each pixel, the log odds that the objects near it are the bright ones
    oversize: Halves  # and that they are too large for the network to see whole


def standardised(image: Reals, used: Bools, noise_sd: float) -> tuple[Reals, float]:
    """Return an image and its noise, with its median as 0 and its contrast as 1."""
    centred = image - np.median(image[used])
    sizes = np.abs(centred[used])
    contrast = float(max(np.quantile(sizes, BULK), LEAST_CONTRAST * noise_sd) or sizes.max() or 1)
    return centred / contrast, noise_sd / contrast


def inputs(grey: Reals, noise_sd: float, used: Bools) -> Singles:
    """Return a `standardised` image, two local contrasts and `used`.

    The local contrasts let a dim object be seen beside a bright one.
    """
    grey, floor = np.where(used, grey, 0), noise_sd + FAINTEST

    def local_contrast(window: int) -> Singles:
        share = np.maximum(_local_mean(used.astype(np.float32), window), 1e-6)
        detail = (grey - _local_mean(grey, window) / share) * used
        power = np.abs(_local_mean(detail**2, window)) / share
        return np.arcsinh((detail / np.sqrt(power + floor**2)).astype(np.float32))

    contrasts = map(local_contrast, WINDOWS)
    return np.array([np.arcsinh(2 * grey, dtype=np.float32), *contrasts, used], np.float32)


def _local_mean(image: Reals, window: int) -> Reals:
    once = cv2.blur(image, (window, window), borderType=cv2.BORDER_CONSTANT)
    return np.asarray(cv2.blur(once, (window, window), borderType=cv2.BORDER_CONSTANT))


def unet(
    x: Any, layer: Callable[..., Any], halve: Callable[[Any], Any], double: Callable[[Any], Any]
) -> Any:
    """Return the outputs, in whichever array library the three operations are written.

    `layer(name, x)` is a convolution, followed by max(0, ·) unless `linear`.
    """
    skipped = []
    for level in range(DEPTH + 1):
        x = layer(f"enter{level}", halve(x) if level else x)
        x = x + layer(f"down{level}", x)
        skipped += [x] if level < DEPTH else []
    for level in reversed(range(DEPTH)):
        x = skipped.pop() + double(layer(f"narrow{level}", x, linear=True))
        x = x + layer(f"up{level}", x)
        if level in REFINED:
            x = x + layer(f"refine{level}", x)
    return layer("out", x, linear=True)


def predict(channels: Singles, sign: int = 1) -> Maps:
    """Return the maps for the `inputs` of a record, or of its negative if `sign` is -1."""
    _, rows, cols = channels.shape
    whole = (rows + -rows % STRIDE, cols + -cols % STRIDE)
    fine = [np.empty(FINE * np.array(whole), np.float16) for _ in range(3)]
    coarse = np.empty((2, *whole), np.float16)

    def predict_tile(tile: tuple[Span, ...]) -> None:
        solved, (down, across), kept_within = zip(*tile, strict=True)
        x = channels[:, *solved] * np.array([sign, sign, sign, 1], np.float32)[:, None, None]
        x = np.pad(x, [(0, 0), *((0, -n % STRIDE) for n in x.shape[1:])])
        out = unet(x, _layer, _halve, _double)[:, *kept_within]
        cells = 1 / (1 + np.exp(-out[:-2].clip(-MOST_ODDS, MOST_ODDS)))
        cells = cells.astype(np.float16).reshape(3, FINE, FINE, *out.shape[1:])
        for k, i, j in np.ndindex(3, FINE, FINE):
            fine[k][i::FINE, j::FINE][down, across] = cells[k, i, j]
        coarse[:, down, across] = out[-2:]

    in_threads(predict_tile, product(*map(_tiles, whole)))
    return Maps(*(each[: FINE * rows, : FINE * cols] for each in fine), *coarse[:, :rows, :cols])


def _tiles(size: int) -> list[Span]:
    """Return tiles that start on whole strides, so that all share one grid."""
    return [
        Span(*(slice(STRIDE * part.start, STRIDE * part.stop) for part in span))
        for span in spans(size // STRIDE, TILE, BORDER)
    ]


@cache
def weights() -> dict[str, Singles]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def _layer(name: str, x: Singles, linear: bool = False) -> Singles:
    """Convolve (channels, rows, cols) with a square kernel, as matrix products over strips."""
    kernel, bias = weights()[name], weights()[f"{name}_bias"]
    channels, rows, cols = x.shape
    side = round((kernel.shape[1] / channels) ** 0.5)
    out = np.empty((len(kernel), rows * cols), np.float32)
    padded = x
    if side > 1:
        padded = np.zeros((channels, rows + side - 1, cols + side - 1), np.float32)
        padded[:, side // 2 : -(side // 2), side // 2 : -(side // 2)] = x
    patches = np.lib.stride_tricks.sliding_window_view(padded, (rows, cols), axis=(1, 2))
    for strip in runs(rows, 1 + PATCHES // (cols * kernel.shape[1])):
        sums = kernel @ patches[..., strip, :].reshape(kernel.shape[1], -1)
        sums += bias[:, None]
        sums.clip(
            -np.inf if linear else 0, np.inf, out=out[:, strip.start * cols : strip.stop * cols]
        )
    return out.reshape(-1, rows, cols)


def _halve(x: Singles) -> Singles:
    x = np.maximum(x[:, ::2], x[:, 1::2])
    return np.maximum(x[..., ::2], x[..., 1::2])


def _double(x: Singles) -> Singles:
    return x.repeat(2, axis=2).repeat(2, axis=1)
