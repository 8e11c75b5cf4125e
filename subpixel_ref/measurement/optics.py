"""The record that a set of outlines gives: GJ97 (2.3), with no raster in between.

A pixel weighs the scene by p(x) p(y), where p is its unit box blurred by the optics. Let S(x) be
the share of p that lies beyond x. By Green's theorem the pixel's value is the integral of
S(x) dS(y) round the outlines, and an area dA added at (x, y) changes it by p(x) p(y) dA.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.measurement.outlines import Outlines
from subpixel_ref.model.blur import PIXEL_VARIANCE

Pixels = NDArray[np.int32]

STEPS = 1024  # table entries in one pixel
RENDER_REACH, FOOTPRINT_REACH = 3.2, 2.6  # in blur sds, beyond which p is taken as 0
SHARP = 0.45  # under this blur, p changes too fast along a side for one sample of it


def spread(blur: float) -> float:
    """Return the standard deviation of p."""
    return float(np.sqrt(blur**2 + PIXEL_VARIANCE))


def render(outlines: Outlines, contrasts: Floats, blur: float, shape: tuple[int, ...]) -> Floats:
    """Return the noise-free record of objects with these contrasts, on a background of 0."""
    curve = outlines.curve.halved() if blur < SHARP else outlines.curve
    y0, y1 = curve.points.imag, curve.points.imag[curve.rings.ahead]
    reach = 0.5 + RENDER_REACH * blur
    _, share = _tables(blur, reach)
    rows = _window(np.minimum(y0, y1) - reach, 2 * reach + np.abs(y1 - y0).max())
    down = _look_up(share, rows, y1) - _look_up(share, rows, y0)
    down *= contrasts.astype(np.float32)[curve.rings.owner]
    down *= (rows >= 0) & (rows < shape[0])
    # S(x) is 1 for every pixel far to the right, but its change from column to column is local.
    x = curve.points.real + curve.sides.real / 2
    cols = _window(x - reach, 2 * reach + 1)
    across = _look_up(share, cols, x)
    across[1:] -= across[:-1]
    across *= cols < shape[1]
    by_row = _matrix(down, rows.clip(0, shape[0] - 1), shape[0]).T.tocsr()
    changes = by_row @ _matrix(across, cols.clip(0, shape[1] - 1), shape[1])
    return np.asarray(changes.toarray().cumsum(axis=1, dtype=float))


def footprints(outlines: Outlines, blur: float, shape: tuple[int, ...]) -> sparse.csr_array:
    """Return what each pixel (column) gains from a unit of light added at each vertex (row)."""
    points, weights = outlines.points[None], [1.0]
    if blur < SHARP:  # sample both of the vertex's sides, which it moves less towards their ends
        behind, ahead = -outlines.sides[outlines.rings.behind], outlines.sides
        points = points + np.array([0.6 * behind, 0.18 * behind, 0.18 * ahead, 0.6 * ahead])
        weights = [0.17, 0.33, 0.33, 0.17]
    blur = max(blur, 0.05)  # an outline on a pixel's border must feel the pixels on both sides
    reach = 0.5 + FOOTPRINT_REACH * blur
    density, _ = _tables(blur, reach)

    def along(position: Floats, size: int) -> tuple[Singles, Pixels]:
        pixels = _window(position - reach, 2 * reach)
        inside = pixels.clip(0, size - 1)
        return _look_up(density, pixels, position) * (pixels == inside), inside

    (down, rows), (across, cols) = along(points.imag, shape[0]), along(points.real, shape[1])
    down *= np.array(weights, np.float32)[:, None]
    return _matrix(down[:, None] * across, rows[:, None] * shape[1] + cols, shape[0] * shape[1])


@lru_cache(maxsize=4)
def _tables(blur: float, reach: float) -> tuple[Singles, Singles]:
    """Tabulate p and S against the distance from a point on to a pixel's centre, up to `reach`."""
    half = int(reach * STEPS)
    distance, sd = np.arange(-half, half + 1) / STEPS, max(blur, 1e-6)
    p = ndtr((distance + 0.5) / sd) - ndtr((distance - 0.5) / sd)
    p[[0, -1]] = 0
    p /= p.sum() / STEPS
    return p.astype(np.float32), ((np.cumsum(p) - p / 2) / STEPS).astype(np.float32)


def _window(low: Floats, width: float) -> Pixels:
    """Return the pixels whose centres lie from `low` to `low + width`, along a new first axis."""
    return np.add.outer(
        np.arange(np.ceil(width), dtype=np.int32), np.floor(low + 0.5).astype(np.int32)
    )


def _look_up(table: Singles, pixels: Pixels, position: Floats) -> Singles:
    first = np.rint((pixels[0] + 0.5 - position) * STEPS).astype(np.intp) + len(table) // 2
    entries = np.add.outer(np.arange(len(pixels)) * STEPS, first)
    return np.asarray(table.take(entries, mode="clip"))


def _matrix(values: Singles, columns: Pixels, width: int) -> sparse.csr_array:
    """Return the sparse matrix with `values[..., i]` at `columns[..., i]` of row i, added up."""
    count = values.shape[-1]
    starts = np.arange(count + 1, dtype=np.int32 if values.size < 2**31 else np.int64)
    entries = (a.reshape(-1, count).T.ravel() for a in (values, columns))
    return sparse.csr_array((*entries, starts * (values.size // count)), shape=(count, width))
