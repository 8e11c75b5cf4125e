"""A small U-Net (Ronneberger, Fischer and Brox 2015) that says where the bright objects are.

Its weights are in `weights.npz`, which `python -m benchmarks.finder` fits.
"""

from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from subpixel_ref.array_types import Bools, Reals, Singles
from subpixel_ref.pieces import runs, spans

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

TILE, BORDER = 32, 5  # in strides. Pixels further off than the border change a tile very little.
COLUMNS = 2**12  # pixels in one matrix product, which then stays in the cache


class Maps(NamedTuple):
    """What the network sees. The first three are probabilities, on the fine grid."""

    inside: Singles  # an object
    core: Singles  # the inner part of an object, which its neighbours do not touch
    contact: Singles  # where two objects meet
    polarity: Singles  # for each pixel, the log odds that the objects near it are the bright ones
    oversize: Singles  # and that they are too large for the network to see whole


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
    channels = [np.arcsinh(2 * grey)]
    for window in WINDOWS:
        share = np.maximum(_local_mean(used.astype(float), window), 1e-6)
        detail = (grey - _local_mean(grey, window) / share) * used
        power = np.abs(_local_mean(detail**2, window)) / share
        channels.append(np.arcsinh(detail / np.sqrt(power + floor**2)))
    return np.array([*channels, used], np.float32)


def _local_mean(image: Reals, window: int) -> Reals:
    once = ndimage.uniform_filter(image, window, mode="constant")
    return np.asarray(ndimage.uniform_filter(once, window, mode="constant"))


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
        skipped.append(x)
    for level in reversed(range(DEPTH)):
        x = skipped[level] + double(layer(f"narrow{level}", x, linear=True))
        x = x + layer(f"up{level}", x)
        if level in REFINED:
            x = x + layer(f"refine{level}", x)
    return layer("out", x, linear=True)


def predict(channels: Singles) -> Maps:
    """Return the maps for the `inputs` of a record."""
    _, rows, cols = channels.shape
    padded = np.pad(channels, ((0, 0), (0, -rows % STRIDE), (0, -cols % STRIDE)))
    fine = np.empty((3, padded.shape[1], FINE, padded.shape[2], FINE), np.float32)
    coarse = np.empty((2, *padded.shape[1:]), np.float32)
    for down, across in product(*(_tiles(n) for n in padded.shape[1:])):
        out = unet(padded[:, down[0], across[0]], _layer, _halve, _double)[:, down[2], across[2]]
        cells = out[:-2].reshape(3, FINE, FINE, *out.shape[1:])
        fine[:, down[1], :, across[1]] = expit(cells).transpose(0, 3, 1, 4, 2)
        coarse[:, down[1], across[1]] = out[-2:]
    maps = fine.reshape(3, FINE * padded.shape[1], -1)[:, : FINE * rows, : FINE * cols]
    return Maps(*maps, *coarse[:, :rows, :cols])


def _tiles(size: int) -> list[list[slice]]:
    """Return the parts of each `Span`, which start on whole strides so that all share one grid."""
    return [
        [slice(STRIDE * part.start, STRIDE * part.stop) for part in span]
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
    padded = np.pad(x, ((0, 0), (side // 2,) * 2, (side // 2,) * 2))
    patches = np.lib.stride_tricks.sliding_window_view(padded, (rows, cols), axis=(1, 2))
    out = np.empty((len(kernel), rows, cols), np.float32)
    for strip in runs(rows, 1 + COLUMNS // cols):
        sums = kernel @ patches[..., strip, :].reshape(kernel.shape[1], -1) + bias[:, None]
        out[:, strip] = (sums if linear else np.maximum(sums, 0)).reshape(len(kernel), -1, cols)
    return out


def _halve(x: Singles) -> Singles:
    x = np.maximum(x[:, ::2], x[:, 1::2])
    return np.maximum(x[..., ::2], x[..., 1::2])


def _double(x: Singles) -> Singles:
    return x.repeat(2, axis=2).repeat(2, axis=1)
