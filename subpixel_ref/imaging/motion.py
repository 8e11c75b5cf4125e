"""Where a frame's pixels lie in the reference frame, and resampling between the two.

Points are (x, y) from the top left corner, so a pixel's centre is at half a pixel.
"""

from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats, Reals, Singles

NEAREST, LINEAR, CUBIC = cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC
LANCZOS = cv2.INTER_LANCZOS4  # slower than cubic, which moves a slope by up to 0.05 px
GAUSSIAN_REACH = 3.5  # sds, beyond which lies 0.05% of the weight
LONGEST_SIDE = 2**15 - 2  # of an array that OpenCV resamples

Points = tuple[Reals, Reals]  # x and y, as 2-D arrays of singles that broadcast together


def centres(rows: slice, cols: slice, size: int = 1) -> Points:
    """Return the centres of a rectangle of squares, each `size` pixels a side."""
    x, y = ((np.arange(s.start or 0, s.stop, dtype=np.float32) + 0.5) * size for s in (cols, rows))
    return x[None], y[:, None]


def sample(image: Singles, points: Points, order: int = LINEAR) -> Singles:
    """Return the image's values at the points. Its edges carry on outwards."""
    x, y = np.broadcast_arrays(*points)
    if max(*image.shape, *x.shape) > LONGEST_SIDE:
        planes = np.moveaxis(np.atleast_3d(image), 2, 0)
        at, degree = [y - 0.5, x - 0.5], {NEAREST: 0, LINEAR: 1}.get(order, 3)
        values = [ndimage.map_coordinates(p, at, order=degree, mode="nearest") for p in planes]
        return np.dstack(values).reshape(x.shape + image.shape[2:])
    return np.asarray(cv2.remap(image, x - 0.5, y - 0.5, order, borderMode=cv2.BORDER_REPLICATE))


def inside(points: Points, shape: tuple[int, ...], margin: float = 0) -> Bools:
    x, y = points
    return (x >= margin) & (x <= shape[1] - margin) & (y >= margin) & (y <= shape[0] - margin)


def around(axis: Reals, reach: float, size: int) -> slice:
    """Return the pixels within `reach` of these coordinates: at least one, and none outside."""
    start = int(min(max(axis.min() - reach, 0), size - 1))
    return slice(start, int(min(max(axis.max() + reach + 1, start + 1), size)))


def gaussian(image: NDArray[Any], sd: float, reach: float = GAUSSIAN_REACH) -> Singles:
    """Return a Gaussian blur out to `reach` sds. Edges are mirrored, so it is its own adjoint."""
    image = image.astype(np.float32, copy=False)
    if sd < 0.2:  # the neighbours' weights would be under 1e-5
        return image
    side = 2 * int(reach * sd + 0.5) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sd, borderType=cv2.BORDER_REFLECT))


def local_mean(image: NDArray[Any], side: int) -> Singles:
    return np.asarray(cv2.blur(image.astype(np.float32, copy=False), (side, side)))


def dot(first: Reals, second: Reals) -> float:
    return float(np.vdot(first, second))


def translation(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def project(matrix: Reals, points: Points) -> Points:
    def row(k: int) -> Reals:
        a, b, c = matrix[k].tolist()
        return np.asarray(a * points[0] + (b * points[1] + c))

    if matrix[2].tolist() == [0, 0, 1]:
        return row(0), row(1)
    w = row(2).clip(1e-3, np.inf)  # what is beyond the horizon goes far away
    return row(0) / w, row(1) / w


@dataclass(frozen=True, eq=False)
class Motion:
    """A homography from a frame to the reference, and a smooth warp that is added to it."""

    matrix: Floats = field(default_factory=lambda: np.eye(3))
    warp: Singles | None = None  # (block rows, block cols, 2): x and y at each block's centre
    block: int = 1  # its side in pixels

    def forward(self, points: Points) -> Points:
        """Return where points of the frame lie in the reference."""
        x, y = project(self.matrix, points)
        if self.warp is None:
            return x, y
        dx, dy = self._warp_at(points)
        return x + dx, y + dy

    def backward(self, points: Points) -> Points:
        """Return where points of the reference lie in the frame."""
        inverse = np.linalg.inv(self.matrix)
        rough = project(inverse, points)
        if self.warp is None:
            return rough
        dx, dy = self._warp_at(rough)
        return project(inverse, (points[0] - dx, points[1] - dy))

    def places(self, shape: tuple[int, ...]) -> Points:
        """Return where each pixel of the frame lies in the reference."""
        return self.forward(centres(slice(shape[0]), slice(shape[1])))

    def sources(self, shape: tuple[int, ...]) -> Points:
        """Return where each pixel of the reference lies in the frame."""
        return self.backward(centres(slice(shape[0]), slice(shape[1])))

    def shift(self, shape: tuple[int, ...]) -> Floats:
        """Return the (dy, dx) by which the frame's centre moves."""
        centre = np.array([shape[1] / 2, shape[0] / 2, 1])
        moved = self.matrix @ centre
        x, y = np.float32(centre[:2]).reshape(2, 1, 1)
        shift: Floats = moved[:2] / moved[2] - centre[:2] + np.ravel(self._warp_at((x, y)))
        return shift[::-1]

    def zoom(self, shape: tuple[int, ...]) -> float:
        """Return the side, in the reference, of a pixel at the frame's centre."""
        depth = self.matrix[2] @ [shape[1] / 2, shape[0] / 2, 1]
        return float(np.sqrt(abs(np.linalg.det(self.matrix) / depth**3)))

    def relative_to(self, other: Self) -> Self:
        """Return the motion onto the frame that has the `other` motion, which must be slight."""
        matrix = np.linalg.solve(other.matrix, self.matrix)
        warp = self.warp
        if warp is not None:
            nodes = centres(slice(warp.shape[0]), slice(warp.shape[1]), self.block)
            warp = warp - np.stack(other._warp_at(project(matrix, nodes)), axis=2)
        return type(self)(matrix / matrix[2, 2], warp, self.block)

    def _warp_at(self, points: Points) -> Points:
        if self.warp is None:
            return np.zeros((1, 1), np.float32), np.zeros((1, 1), np.float32)
        both = sample(self.warp, (points[0] / self.block, points[1] / self.block))
        return both[..., 0], both[..., 1]
