"""The record that a set of outlines gives: GJ97 (2.3), with no raster in between.

A pixel weighs the scene by p(x) p(y), where p is its unit box blurred by the optics. Let S(x) be
the share of p that lies beyond x. By Green's theorem the pixel's value is the integral of
S(x) dS(y) round the outlines, and an area dA added at (x, y) changes it by p(x) p(y) dA.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from subpixel_ref.array_types import Floats, Ints, Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.fit.outlines import Outlines
from subpixel_ref.model.blur import PIXEL_VARIANCE

STEPS = 1024  # table entries in one pixel
RENDER_REACH, FOOTPRINT_REACH = 3.2, 2.6  # in blur sds, beyond which p is taken as 0
SHARP = 0.45  # under this blur, p changes too fast along a side for one sample of it
STRIP = 2**16  # pixels that are rendered together
LEAST_BLUR = 0.05  # px: an outline on a pixel's border must feel the pixels on both sides
#: Under a sharp blur, a vertex's two sides are each sampled at these shares of the way along. The
#: weights fall as the vertex's hold on the side does.
SAMPLES, SAMPLE_WEIGHTS = (0.18, 0.6), (0.33, 0.17)


def spread(blur: float) -> float:
    """Return the standard deviation of p."""
    return math.sqrt(blur**2 + PIXEL_VARIANCE)


def render(outlines: Outlines, contrasts: Floats, blur: float, shape: tuple[int, ...]) -> Singles:
    """Return the noise-free record of objects with these contrasts, on a background of 0."""
    reach = 0.5 + RENDER_REACH * blur
    # A point that far outside the frame has the same S in every pixel as one further out.
    border = math.ceil(2 * reach) + 1
    points, between, ahead = outlines.points, outlines.between, outlines.rings.ahead
    rise = max(np.abs(between.imag - ends).max() for ends in (points.imag, points.imag[ahead]))
    down = _Window(blur, reach, slack=min(rise / 2 if blur < SHARP else rise, shape[0] + 2 * reach))
    across = _Window(blur, reach, slack=1)
    # S(x) is 1 for every pixel far to the right, but its change from column to column is local.
    share_down, steps_across = down.share(), np.diff(across.share(), prepend=np.float32(0))
    heights, cols = contrasts.astype(np.float32), shape[1] + 2 * border + across.size

    def from_strip(vertices: Ints) -> tuple[int, Singles]:
        """Return the first row that the sides after these vertices light, and their light."""
        path = [points[vertices], between[vertices], points[ahead[vertices]]]
        if blur < SHARP:
            path = [path[0], (path[0] + path[1]) / 2, path[1], (path[1] + path[2]) / 2, path[2]]
        corners = np.array(path)
        x = ((corners.real[1:] + corners.real[:-1]) / 2).ravel().clip(
            -reach, shape[1] + reach
        ) + border
        y = corners.imag.clip(-reach, shape[0] + reach) + border
        y0, y1 = y[:-1].ravel(), y[1:].ravel()
        row, col = down.first(np.minimum(y0, y1)), across.first(x)
        top, count = int(row.min()), int(np.ptp(row)) + 1
        # Each side adds `rises` down the rows times `steps` along them, from its (row, col).
        rises = down.look_up(share_down, row, y1) - down.look_up(share_down, row, y0)
        rises *= np.tile(heights[outlines.rings.owner[vertices]], len(path) - 1)[:, None]
        steps = across.look_up(steps_across, col, x)
        places = _matrix(steps, (row - top) * cols + col, across.offsets, count * cols)
        by_row = (places.T @ rises).reshape(count, cols, -1)
        changes = np.zeros((count + down.size - 1, cols), np.float32)
        for k in range(down.size):
            changes[k : count + k] += by_row[..., k]
        return top, changes.cumsum(axis=1, out=changes)[:, border : border + shape[1]]

    strips = (points.imag.clip(0, shape[0]) * (cols / STRIP)).astype(np.uint16)
    members = np.split(strips.argsort(kind="stable"), np.bincount(strips).cumsum())
    light = np.zeros((shape[0] + 2 * border + down.size, shape[1]), np.float32)
    for top, part in in_threads(from_strip, filter(len, members)):
        light[top : top + len(part)] += part
    return light[border : border + shape[0]]


def footprints(outlines: Outlines, blur: float, shape: tuple[int, ...]) -> sparse.csr_array:
    """Return what each pixel (column) gains from a unit of light added at each vertex (row)."""
    points, weights = outlines.points[:, None], np.ones(1, np.float32)
    if blur < SHARP:
        sides = -outlines.sides[outlines.rings.behind], outlines.sides
        points = points + np.column_stack([share * side for side in sides for share in SAMPLES])
        weights = np.array(2 * SAMPLE_WEIGHTS, np.float32)
    blur = max(blur, LEAST_BLUR)
    window = _Window(blur, reach=0.5 + FOOTPRINT_REACH * blur, slack=0)
    density = window.density()
    offsets = (window.offsets[:, None] * shape[1] + window.offsets).ravel()

    def along(position: Floats, size: int) -> tuple[Singles, Ints]:
        first = window.first(position)
        values = window.look_up(density, first, position)
        cut = (first < 0) | (first > size - window.size)
        pixels = first[cut, None] + window.offsets
        values[cut] *= (pixels >= 0) & (pixels < size)
        return values, first

    (down, rows), (across, cols) = along(points.imag, shape[0]), along(points.real, shape[1])
    values = np.einsum("vsi,vsj->vsij", down * weights[:, None], across)
    matrix = _matrix(values, rows * shape[1] + cols, offsets, shape[0] * shape[1])
    matrix.eliminate_zeros()
    return matrix.copy()  # which frees the room that the zeros had


class _Window:
    """The run of pixels along one axis that a point lights, with tables of p and S on them.

    A table has a column for each pixel, and a row for each place that the point may have. That is
    at most `slack` pixels beyond the one for which `first` was found.
    """

    def __init__(self, blur: float, reach: float, slack: float) -> None:
        self.reach, self.size = reach, math.ceil(2 * reach + slack)
        self.offsets = np.arange(self.size, dtype=np.int32)
        self.p, self.s = _profiles(blur, reach)
        # How far the point is past `reach` beyond the first centre, with room for rounding.
        places = np.arange(-STEPS - 1, math.ceil(STEPS * slack) + 2)
        self.entries = STEPS * self.offsets - places[:, None]

    def density(self) -> Singles:
        return self.p.take(self.entries, mode="clip")

    def share(self) -> Singles:
        return self.s.take(self.entries, mode="clip")

    def first(self, position: Floats) -> Ints:
        """Return the first pixel whose centre is within reach."""
        return np.floor(position + (0.5 - self.reach)).astype(np.intp)

    def look_up(self, table: Singles, first: Ints, position: Floats) -> Singles:
        beyond = np.rint((position - first - 0.5) * STEPS).astype(np.intp)
        return table.take(beyond + (STEPS + 1 - len(self.p) // 2), axis=0, mode="clip")


@lru_cache(maxsize=4)
def _profiles(blur: float, reach: float) -> tuple[Singles, Singles]:
    """Tabulate p and S against the distance from a point on to a pixel's centre, up to `reach`."""
    half = int(reach * STEPS)
    edge = ndtr((np.arange(-half, STEPS + 1) / STEPS - 0.5) / max(blur, 1e-6))
    rising = edge[STEPS:] - edge[:-STEPS]
    p = np.concatenate([rising, rising[-2::-1]])
    p[[0, -1]] = 0
    p /= p.sum() / STEPS
    return p.astype(np.float32), ((np.cumsum(p) - p / 2) / STEPS).astype(np.float32)


def _matrix(values: Singles, firsts: Ints, offsets: np.ndarray, width: int) -> sparse.csr_array:
    """Return the matrix whose row i has `values[i]` at each of `firsts[i]` plus `offsets`.

    Values that meet are added up. Any that fall outside the matrix must be 0.
    """
    columns = (firsts.astype(np.int32)[..., None] + offsets).ravel()
    columns.clip(0, width - 1, out=columns)
    kind = np.int32 if values.size < 2**31 else np.int64
    starts = np.arange(0, values.size + 1, values[0].size, dtype=kind)
    return sparse.csr_array((values.ravel(), columns, starts), shape=(len(values), width))
