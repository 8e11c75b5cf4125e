"""The simplest motion that predicts the displacements measured in withheld parts of the frames.

Each small block of a frame gives the normal equations of Lucas and Kanade for its displacement.
Every kind of motion is a weighted regression on those, so none needs the pixels again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.imaging.motion import Motion, centres, gaussian

#: How many of a homography's eight parameters each kind of motion frees.
PARAMETERS = {"shift": 2, "affine": 6, "perspective": 8, "local": 8}
#: A local warp is built up from smooth to fine: each step averages over this sd, in blocks.
WINDOWS = (4, 2, 2, 1.3, 1.3, 0.9, 0.9, 0.9)
LEAST_BLOCK, MOST_BLOCKS = 4, 96  # pixels to a block's side, and blocks along a frame's
STEP_SD = 2.0  # pixels: a parameter that the frame leaves less certain than this hardly moves
WARP_SD = 0.3  # pixels: the same for each step of a warp
SIGNIFICANCE = 3  # standard errors by which a richer motion must predict better
LEAST_GAIN = 0.01  # RMS pixels of error that it must remove


def block_side(shape: tuple[int, ...]) -> int:
    return max(LEAST_BLOCK, math.ceil(max(shape) / MOST_BLOCKS))


@dataclass(frozen=True, eq=False)
class Flow:
    """What the blocks of one or more frames say of their displacements. Vectors are (x, y)."""

    shape: tuple[int, ...]  # of a frame
    current: Floats  # (P, block rows, block cols, 2): the displacements so far
    precision: Floats  # (P, block rows, block cols, 2, 2)
    pull: Floats  # like `current`: the precision times the step that the block asks for

    @classmethod
    def measured(
        cls, motion: Motion, residuals: Singles, slopes: Sequence[Singles], weights: Singles
    ) -> Self:
        """Return one frame's flow, from its residuals and the slopes in x and y that it expects."""
        side, (dx, dy) = block_side(residuals.shape), slopes
        wx, wy = weights * dx, weights * dy
        products = wx * dx, wx * dy, wy * dy, wx * residuals, wy * residuals
        xx, xy, yy, x, y = (_block_sums(product, side) for product in products)
        current = _displacements(motion, residuals.shape)
        precision = np.dstack([xx, xy, xy, yy]).reshape(*x.shape, 2, 2)
        parts = (part[None].astype(float) for part in (current, precision, np.dstack([x, y])))
        return cls(residuals.shape, *parts)

    @classmethod
    def joined(cls, flows: Sequence[Self]) -> Self:
        parts = zip(*((f.current, f.precision, f.pull) for f in flows), strict=True)
        return cls(flows[0].shape, *map(np.concatenate, parts))

    def only(self, blocks: Bools) -> Self:
        precision, pull = self.precision * blocks[..., None, None], self.pull * blocks[..., None]
        return type(self)(self.shape, self.current, precision, pull)

    def movement(self, motions: Sequence[Motion]) -> Floats:
        """Return the RMS distance from each frame's current motion to a new one, where it shows."""
        step = np.stack([_displacements(motion, self.shape) for motion in motions]) - self.current
        squares = _dot(step, _times(self.precision, step)).sum(axis=(1, 2))
        return np.sqrt(squares.clip(0) / (np.einsum("pyxii->p", self.precision) / 2 + 1e-12))

    def misfit(self, displacements: Floats) -> Floats:
        """Return each block's χ² for these displacements, less that for the current ones."""
        step = displacements - self.current
        return _dot(step, _times(self.precision, step) - 2 * self.pull)


def fit_motions(flow: Flow, kinds: Sequence[str], voters: Bools) -> tuple[str, list[Motion]]:
    """Return the best of some kinds of motion for the frames that vote, and each frame's motion.

    The blocks are split like a chessboard, and each colour predicts the other.
    """
    models = [(kind, n + 1 if kind == "local" else 0) for kind in kinds for n in range(len(WINDOWS) if kind == "local" else 1)]
    best = 0
    if len(models) > 1:
        black = (np.indices(flow.pull.shape[1:3]) // 2).sum(axis=0) % 2 == 0
        from_black, from_white = (_predictions(flow.only(half), kinds) for half in (black, ~black))
        misfits = [
            flow.misfit(np.where(black[..., None], b, a))[voters]
            for a, b in zip(from_black, from_white, strict=True)
        ]
        least = LEAST_GAIN**2 * np.einsum("...ii", flow.precision[voters]).sum() / 2
        for k in range(1, len(models)):
            gains = misfits[best] - misfits[k]
            needed = max(SIGNIFICANCE * math.sqrt((gains**2).sum()), least)
            if gains.sum() > (needed if models[k][0] != models[best][0] else 0):
                best = k
    kind, steps = models[best]
    matrices, displacements = _homographies(flow, PARAMETERS[kind])
    if not steps:
        return kind, [Motion(matrix) for matrix in matrices]
    *_, warped = _warped(flow, displacements, WINDOWS[:steps])
    warps, side = (warped - displacements).astype(np.float32), block_side(flow.shape)
    return kind, [Motion(matrix, w, side) for matrix, w in zip(matrices, warps, strict=True)]


def shift_variances(flow: Flow, kind: str) -> Floats:
    """Return the (P, 2) variances of (dy, dx) at each frame's centre, from the blocks' scatter."""
    basis = _basis(flow)[..., : PARAMETERS[kind]]
    normal = _normal(flow, basis)
    scores = (flow.pull.reshape(len(basis), -1, 1, 2) @ basis)[:, :, 0]
    inverse = np.linalg.inv(normal)
    sandwich = inverse @ scores.mT @ scores @ inverse
    variances: Floats = np.maximum(sandwich, inverse)[:, [1, 0], [1, 0]]
    return variances


def _displacements(motion: Motion, shape: tuple[int, ...]) -> Singles:
    side = block_side(shape)
    nodes = centres(slice(-(-shape[0] // side)), slice(-(-shape[1] // side)), side)
    return np.dstack([to - at for to, at in zip(motion.forward(nodes), nodes, strict=True)])


def _predictions(flow: Flow, kinds: Sequence[str]) -> Iterator[Floats]:
    """Yield the displacements that each kind fits. A warp yields them after each of its steps."""
    for kind in kinds:
        _, displacements = _homographies(flow, PARAMETERS[kind])
        yield from _warped(flow, displacements, WINDOWS) if kind == "local" else [displacements]


def _homographies(flow: Flow, free: int) -> tuple[Floats, Floats]:
    """Return the (P, 3, 3) matrices that fit best, and their displacements."""
    count, basis = len(flow.pull), _basis(flow)[..., :free]
    flat = basis.reshape(count, -1, free)
    # Every block also holds a little to where it is, which settles what the frame leaves open.
    target = flow.pull + _times(flow.precision, flow.current) + _hold(flow) * flow.current
    found = np.linalg.solve(_normal(flow, basis), flat.mT @ target.reshape(count, -1, 1))
    u, v, a, b, c, d, g, h = np.pad(found[..., 0], ((0, 0), (0, 8 - free))).T
    reach, (y, x) = max(flow.shape) / 2, np.divide(flow.shape, 2)
    centred = np.eye(3) + np.stack([a, b, u, c, d, v, g, h, 0 * u], 1).reshape(-1, 3, 3) / reach
    to_pixels = np.array([[reach, 0, x], [0, reach, y], [0, 0, 1]])
    matrices = np.eye(3) + to_pixels @ (centred - np.eye(3)) @ np.linalg.inv(to_pixels)
    return matrices / matrices[:, 2:, 2:], (flat @ found).reshape(flow.pull.shape)


def _basis(flow: Flow) -> Floats:
    """Return the (P, blocks, 2, 8) terms in which a homography's displacements are linear."""
    count, rows, cols, _ = flow.pull.shape
    reach = max(flow.shape) / 2
    nodes = centres(slice(rows), slice(cols), block_side(flow.shape))
    x, y = ((axis - n / 2) / reach for axis, n in zip(nodes, flow.shape[::-1], strict=True))
    basis = np.zeros((count, rows, cols, 2, 8))
    for axis, start in enumerate((x, y)):
        end = start + flow.current[..., axis] / reach
        terms = basis[..., axis, :]
        terms[..., axis], terms[..., 2 + 2 * axis], terms[..., 3 + 2 * axis] = 1, x, y
        terms[..., 6], terms[..., 7] = -x * end, -y * end
    return basis.reshape(count, -1, 2, 8)


def _normal(flow: Flow, basis: Floats) -> Floats:
    count, free = len(basis), basis.shape[-1]
    precision = flow.precision.reshape(count, -1, 2, 2) + _hold(flow) * np.eye(2)
    normal: Floats = basis.reshape(count, -1, free).mT @ (precision @ basis).reshape(count, -1, free)
    return normal + 1e-9 * np.eye(free)


def _hold(flow: Flow) -> float:
    return 2 / (STEP_SD**2 * flow.pull[0].size)


def _warped(flow: Flow, displacements: Floats, windows: Sequence[float]) -> Iterator[Floats]:
    """Yield the displacements after each step, which fits what is left by local weighted means."""
    for sd in windows:
        left = flow.pull + _times(flow.precision, flow.current - displacements)
        x, y = np.moveaxis(_smooth(left, sd), -1, 0)
        xx, xy, _, yy = np.moveaxis(_smooth(flow.precision.reshape(*x.shape, 4), sd), -1, 0)
        ridge = 1 / (WARP_SD**2 * 4 * math.pi * sd**2)
        xx, yy = xx + ridge, yy + ridge
        determinant = np.maximum(xx * yy - xy**2, ridge * (xx + yy) / 2)
        step = np.stack([yy * x - xy * y, xx * y - xy * x], axis=-1) / determinant[..., None]
        displacements = displacements + _smooth(step, sd)
        yield displacements


def _smooth(fields: Floats, sd: float) -> Singles:
    return np.stack([gaussian(field, sd) for field in fields])


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return matrices[..., 0] * vectors[..., :1] + matrices[..., 1] * vectors[..., 1:]


def _dot(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]


def _block_sums(plane: Singles, side: int) -> Singles:
    rows, cols = (-(-n // side) for n in plane.shape)
    extra = 0, rows * side - plane.shape[0], 0, cols * side - plane.shape[1]
    whole = cv2.copyMakeBorder(plane, *extra, cv2.BORDER_CONSTANT, value=(0,))
    return np.asarray(cv2.resize(whole, (cols, rows), interpolation=cv2.INTER_AREA)) * side**2
