"""The record that a set of outlines gives: GJ97 (2.3), with no raster in between.

A pixel weighs the scene by p(x) p(y), where p is its unit box blurred by the optics. Let S(x) be
the share of p that lies beyond x. By Green's theorem the pixel's value is the integral of
S(x) dS(y) round the outlines, and moving a piece of outline of length ds changes it by p(x) p(y) ds.
"""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from subpixel_ref.arguments import Floats, Ints
from subpixel_ref.measurement.outlines import Outlines

STEPS = 2048  # table entries in one pixel
SHARP = 0.45  # under this blur, p changes too fast along a side for one sample of it


def spread(blur: float) -> float:
    """Return the standard deviation of p."""
    return float(np.sqrt(blur**2 + 1 / 12))


def render(outlines: Outlines, contrasts: Floats, blur: float, shape: tuple[int, ...]) -> Floats:
    """Return the noise-free record of objects with these contrasts, on a background of 0."""
    curve = outlines.curve.halved() if blur < SHARP else outlines.curve
    start, end = curve.points, curve.points[curve.rings.ahead]
    reach = 0.5 + 3.2 * blur
    share = _tables(blur, reach)[1]
    rise = np.abs(curve.sides.imag).max()
    rows = _window(np.minimum(start.imag, end.imag) - reach, 2 * reach + rise)
    down = _look_up(share, rows, end.imag) - _look_up(share, rows, start.imag)
    down *= contrasts[curve.rings.owner, None] * ((rows >= 0) & (rows < shape[0]))
    # S(x) is 1 for every pixel far to the right, but its change from column to column is local.
    x = (start.real + end.real) / 2
    cols = _window(x - reach, 2 * reach + 1)
    across = np.diff(_look_up(share, cols, x), prepend=0) * (cols < shape[1])
    changes = _matrix(down, rows, shape[0]).T.tocsr() @ _matrix(across, cols, shape[1])
    return np.asarray(changes.toarray().cumsum(axis=1))


def footprints(outlines: Outlines, blur: float, shape: tuple[int, ...]) -> sparse.csr_array:
    """Return what each pixel (column) gains from a unit of light added at each vertex (row)."""
    points, weights = outlines.points[:, None], np.ones(1, np.float32)
    if blur < SHARP:
        behind, ahead = -outlines.sides[outlines.rings.behind], outlines.sides
        points = points + np.column_stack([0.6 * behind, 0.18 * behind, 0.18 * ahead, 0.6 * ahead])
        weights = np.array([0.17, 0.33, 0.33, 0.17], np.float32)
    blur = max(blur, 0.05)  # an outline on a pixel's border must feel the pixels on both sides
    reach = 0.5 + 2.6 * blur
    density = _tables(blur, reach)[0]

    def along(position: Floats, size: int) -> tuple[Floats, Ints]:
        pixels = _window(position - reach, 2 * reach)
        seen = (pixels >= 0) & (pixels < size)
        values = _look_up(density, pixels, position) * seen
        return values, pixels.clip(0, size - 1)

    (down, rows), (across, cols) = along(points.imag, shape[0]), along(points.real, shape[1])
    values = np.einsum("vsr,vsc->vsrc", down * weights[:, None], across)
    pixels = (rows * shape[1])[..., None] + cols[..., None, :]
    size = shape[0] * shape[1]
    return _matrix(values.reshape(len(points), -1), pixels.reshape(len(points), -1), size)


@lru_cache(maxsize=4)
def _tables(blur: float, reach: float) -> tuple[Floats, Floats]:
    """Tabulate p and S against the distance from a point on to a pixel's centre, up to `reach`."""
    half = int(reach * STEPS)
    distance, sd = np.arange(-half, half + 1) / STEPS, max(blur, 1e-6)
    p = ndtr((distance + 0.5) / sd) - ndtr((distance - 0.5) / sd)
    p[[0, -1]] = 0
    p /= p.sum() / STEPS
    return p.astype(np.float32), (np.cumsum(p) - p / 2) / STEPS


def _window(low: Floats, width: float) -> Ints:
    """Return the pixels whose centres lie between `low` and `low + width`, along a new last axis."""
    first = np.floor(low + 0.5).astype(np.int32)
    return first[..., None] + np.arange(np.ceil(width), dtype=np.int32)


def _look_up(table: Floats, pixels: Ints, position: Floats) -> Floats:
    origin = np.rint((0.5 - position) * STEPS).astype(np.intp) + len(table) // 2
    return table.take(pixels * STEPS + origin[..., None], mode="clip")


def _matrix(values: Floats, columns: Ints, width: int) -> sparse.csr_array:
    """Return the sparse matrix with `values[i]` at `columns[i]` of row i; repeats add up."""
    count, each = values.shape
    starts = np.arange(count + 1, dtype=np.int32 if values.size < 2**31 else np.int64) * each
    entries = (values.ravel(), columns.clip(0, width - 1).ravel(), starts)
    return sparse.csr_array(entries, shape=(count, width))
