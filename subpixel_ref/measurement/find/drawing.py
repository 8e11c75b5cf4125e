"""Decide how many objects and holes there are, by deblurring the record and tracing the result."""

from itertools import product

import numpy as np
from scipy import fft, ndimage

from subpixel_ref.array_types import Bools, Floats, Reals, Singles
from subpixel_ref.measurement.find import tracing
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.territory import Labels
from subpixel_ref.pieces import spans

QUIET = (0.075, 0.1)  # the noise up to which outlines are drawn narrow, and from which they are not
TILE = 256  # px, deblurred at a time
KNEE = 0.3  # the slope, in contrasts per pixel, above which a step costs its height, not its square


def draw(
    signal: Reals, used: Bools, territory: Labels, contrasts: Floats, blur: float, noise_sd: float
) -> Polygons:
    """Return rough polygons of the objects in a record less its background.

    The object in territory k has about the contrast `contrasts[k]`. One that reaches the frame or
    an unused region is continued well into it and closed there.
    """
    nearest, near_view, pad = tracing.continuation(used, tracing.margin(blur))
    signal, territory = signal.take(nearest), territory.take(nearest)
    # The fit can close a false gap but cannot open a missed one. So at low noise the outlines are
    # deliberately too narrow: drawn with more contrast, more blur and less smoothing.
    thin = float(np.interp(noise_sd, QUIET, [1, 0]))
    ceiling = ((1 + thin / 5) * contrasts).astype(np.float32)[territory]
    sharp = np.empty_like(signal)
    for down, across in product(*(spans(n, TILE, border=2 * pad) for n in signal.shape)):
        tile = down.solved, across.solved
        solved = _deblurred(
            signal[tile], ceiling[tile], (1 + thin / 20) * blur, (1 - thin / 2) * noise_sd
        )
        sharp[down.kept, across.kept] = solved[down.kept_within, across.kept_within]
    sharp = ndimage.gaussian_filter(
        sharp, 3 * np.clip(noise_sd / np.median(contrasts) - 0.35, 0, 0.6)
    )
    # An object too small to reach its contrast is traced at half of what it does reach.
    peaks = np.zeros(len(contrasts), np.float32)
    np.maximum.at(peaks, territory.ravel(), sharp.ravel())
    share = sharp / np.maximum(peaks, contrasts / 5, dtype=np.float32)[territory] * near_view
    return tracing.above_half(_doubled(_doubled(share.T).T), origin=0.5 - pad, step=0.5)


def _deblurred(signal: Reals, ceiling: Singles, blur: float, noise_sd: float) -> Singles:
    """Minimise |blur(u) - signal|² / 2 + weight × total variation, for u from 0 to `ceiling`.

    The method is projected gradient descent with momentum, on the pixel grid.
    """
    rows, cols = signal.shape
    quick = [(0, fft.next_fast_len(n, real=True) - n) for n in (rows, cols)]
    signal, ceiling = np.pad(signal, quick, "edge"), np.pad(ceiling, quick, "edge")
    weight = float(0.4 * noise_sd / (1 + blur) + 0.5 * noise_sd**2)
    rate = 1 / (1 + 8 * weight / KNEE)
    down, across = (np.exp(-0.5 * (np.pi * blur * np.arange(n) / n) ** 2) for n in signal.shape)
    transfer = np.outer(down, across).astype(np.float32)
    transfer[transfer < 1e-6] = 0  # subnormal numbers are slow
    spectrum = fft.dctn(signal)
    u = ahead = np.clip(signal, 0, ceiling)
    dx, dy = np.zeros((2, *u.shape), np.float32)
    for k in range(int(min(5 + 20 * blur + 60 * weight, 70))):
        slope = fft.idctn(transfer * (transfer * fft.dctn(ahead) - spectrum), overwrite_x=True)
        dx[:, :-1], dy[:-1] = np.diff(ahead, axis=1), np.diff(ahead, axis=0)
        scale = weight / np.sqrt(dx * dx + dy * dy + KNEE**2)
        dx *= scale
        dy *= scale
        slope -= dx + dy
        slope[:, 1:] += dx[:, :-1]
        slope[1:] += dy[:-1]
        new = np.minimum(np.maximum(ahead - rate * slope, 0), ceiling)
        u, ahead = new, new + k / (k + 3) * (new - u)
    return u[:rows, :cols]


def _doubled(image: Floats) -> Floats:
    """Interpolate a row between each pair, so that a line that straddles two rows is not lost."""
    image = np.ascontiguousarray(image)
    doubled = np.zeros((2 * len(image) - 1, image.shape[1]), image.dtype)
    doubled[::2] = image
    doubled[3:-3:2] = (9 * (image[1:-2] + image[2:-1]) - image[:-3] - image[3:]) / 16
    return doubled
