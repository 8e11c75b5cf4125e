"""The simplest motion that predicts the displacements measured in withheld parts of the frames.

Each small block of a frame gives the normal equations of Lucas and Kanade for its displacement.
Every kind of motion is a weighted regression on those, so none needs the pixels again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.imaging.motion import Motion, centres
from subpixel_ref.pieces import runs

#: How many of a homography's eight parameters each kind of motion frees.
PARAMETERS = {"shift": 2, "affine": 6, "perspective": 8, "local": 8}
#: A local warp is built up from smooth to fine: each step averages over this sd, in blocks.
WINDOWS = (4, 2, 2, 1.3, 1.3, 0.9, 0.9, 0.9)
LEAST_BLOCK, MOST_BLOCKS = 4, 96  # pixels to a block's side, and blocks along a frame's
GROUP = 2**14  # about how many blocks are fitted at once
STEP_SD = 2.0  # pixels: a parameter that the frame leaves less certain than this hardly moves
WARP_SD = 0.3  # pixels: the same for each step of a warp
SIGNIFICANCE = 3  # standard errors by which a richer motion must predict better
KEEPING = 1  # the same for a finer warp, or for the kind in use, whose evidence is easily lost
FACTORS = (0.7, 1.6)  # the least and the greatest relaxation
LEAST_GAIN = 0.01  # RMS pixels of error that a richer motion must remove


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
        pairs = (wx, dx), (wx, dy), (wy, dy), (wx, residuals), (wy, residuals)
        xx, xy, yy, x, y = (_block_sums(first * second, side) for first, second in pairs)
        current = _displacements(motion, residuals.shape)
        precision = np.dstack([xx, xy, xy, yy]).reshape(*x.shape, 2, 2)
        parts = (part[None].astype(float) for part in (current, precision, np.dstack([x, y])))
        return cls(residuals.shape, *parts)

    @classmethod
    def joined(cls, flows: Sequence[Self]) -> Self:
        parts = zip(*((f.current, f.precision, f.pull) for f in flows), strict=True)
        return cls(flows[0].shape, *map(np.concatenate, parts))

    def of_frames(self, which: slice | Bools) -> Self:
        return type(self)(self.shape, self.current[which], self.precision[which], self.pull[which])

    def groups(self) -> list[Self]:
        """Return the flows of a few frames at a time, for the cores to share."""
        size = max(GROUP // self.pull[0, ..., 0].size, 1)
        return [self.of_frames(frames) for frames in runs(len(self.pull), size)]

    def only(self, blocks: Bools) -> Self:
        precision, pull = self.precision * blocks[..., None, None], self.pull * blocks[..., None]
        return type(self)(self.shape, self.current, precision, pull)

    def scaled(self, factor: float) -> Self:
        return type(self)(self.shape, self.current, self.precision, factor * self.pull)

    def steps_to(self, motions: Sequence[Motion]) -> Floats:
        return np.stack([_displacements(motion, self.shape) for motion in motions]) - self.current

    def product(self, first: Floats, second: Floats) -> Floats:
        """Return each frame's mean product of two steps in px², as far as its detail shows them."""
        total = _dot(first, _times(self.precision, second)).sum(axis=(1, 2))
        return np.asarray(total / (np.einsum("pyxii->p", self.precision) / 2 + 1e-12))

    def misfit(self, displacements: Floats) -> Floats:
        """Return each block's χ² for these displacements, less that for the current ones."""
        step = displacements - self.current
        return _dot(step, _times(self.precision, step) - 2 * self.pull)


class Relaxation(NamedTuple):
    """A factor on the steps in motion, from their ratio in the last two rounds (Aitken).

    A draft absorbs part of each frame's error, so that steps fall short, or it is too smooth, so
    that they overshoot.
    """

    factor: float = 1
    steps: Floats | None = None  # those last taken
    moved: float = math.inf  # their RMS in pixels, in the median frame

    def after(self, flow: Flow, motions: Sequence[Motion], in_use: Bools) -> Self:
        steps, factor = flow.steps_to(motions), self.factor
        if self.steps is not None:
            again, first = (flow.product(self.steps, s)[in_use].sum() for s in (steps, self.steps))
            factor = float(np.clip(factor / max(1 - again / (first + 1e-12), 0.1), *FACTORS))
        moved = math.sqrt(max(np.median(flow.product(steps, steps)[in_use]), 0))
        return type(self)(factor, steps, moved)


def fit_motions(
    flow: Flow, kinds: Sequence[str], voters: Bools, current: str = "shift"
) -> tuple[str, list[Motion]]:
    """Return the best of some kinds of motion for the frames that vote, and each frame's motion."""
    kind, steps = _choose(flow.of_frames(voters), kinds, current)

    def fitted(group: Flow) -> list[Motion]:
        parameters, displacements = _Regression(group, _basis(group)).solved(kind)
        matrices = _matrices(parameters, flow.shape)
        if not steps:
            return [Motion(matrix) for matrix in matrices]
        *_, warped = _warped(group, displacements, WINDOWS[:steps])
        warps, side = (warped - displacements).astype(np.float32), block_side(flow.shape)
        return [Motion(matrix, warp, side) for matrix, warp in zip(matrices, warps, strict=True)]

    return kind, list(chain(*in_threads(fitted, flow.groups())))


def shift_variances(flow: Flow, kind: str) -> Floats:
    """Return the (P, 2) variances of (dy, dx) at each frame's centre, from the blocks' scatter."""
    if kind == "local":  # then only the blocks nearest the centre tell
        rows, cols = flow.pull.shape[1:3]
        y, x = np.ogrid[:rows, :cols]
        flow, kind = flow.only(np.hypot(y - (rows - 1) / 2, x - (cols - 1) / 2) < 1.1), "shift"
    basis = _basis(flow)[..., : PARAMETERS[kind]]
    inverse = np.linalg.inv(_Regression(flow, basis).normal)
    scores = (flow.pull.reshape(len(basis), -1, 1, 2) @ basis)[:, :, 0]
    sandwich = inverse @ scores.mT @ scores @ inverse
    variances: Floats = np.maximum(sandwich, inverse)[:, [1, 0], [1, 0]]
    return variances


def _choose(flow: Flow, kinds: Sequence[str], current: str) -> tuple[str, int]:
    """Return the kind of motion, and the number of steps in its warp."""
    models = [
        (kind, steps)
        for kind in kinds
        for steps in (range(1, len(WINDOWS) + 1) if kind == "local" else [0])
    ]
    gains, squares = np.sum(in_threads(partial(_gains, kinds=kinds), flow.groups()), axis=0)
    least, best = LEAST_GAIN**2 * np.einsum("pyxii->", flow.precision) / 2, 0
    for k, (kind, _) in enumerate(models):
        significance = KEEPING if kind in (current, models[best][0]) else SIGNIFICANCE
        if gains[best, k] > max(significance * math.sqrt(max(squares[best, k], 0)), least):
            best = k
    return models[best]


def _gains(flow: Flow, kinds: Sequence[str]) -> tuple[Floats, Floats]:
    """Return the sums over blocks of the χ² that model j gains on model i, and of its square.

    The blocks are split like a chessboard, and each colour predicts the other.
    """
    black, basis = (np.indices(flow.pull.shape[1:3]) // 2).sum(axis=0) % 2 == 0, _basis(flow)
    halves = (_predictions(flow.only(half), basis, kinds) for half in (black, ~black))
    misfits = np.array(
        [
            flow.misfit(np.where(black[..., None], from_white, from_black)).ravel()
            for from_black, from_white in zip(*halves, strict=True)
        ]
    )
    sums, products = misfits.sum(axis=1), misfits @ misfits.T
    return sums[:, None] - sums, products.diagonal()[:, None] + products.diagonal() - 2 * products


def _displacements(motion: Motion, shape: tuple[int, ...]) -> Singles:
    side = block_side(shape)
    nodes = centres(slice(-(-shape[0] // side)), slice(-(-shape[1] // side)), side)
    return np.dstack([to - at for to, at in zip(motion.forward(nodes), nodes, strict=True)])


def _predictions(flow: Flow, basis: Floats, kinds: Sequence[str]) -> Iterator[Floats]:
    """Yield the displacements that each kind fits, and for a warp those after each of its steps."""
    regression = _Regression(flow, basis)
    for kind in kinds:
        _, displacements = regression.solved(kind)
        yield from _warped(flow, displacements, WINDOWS) if kind == "local" else [displacements]


class _Regression:
    """The normal equations of each frame's homography. A simpler motion uses their first rows."""

    def __init__(self, flow: Flow, basis: Floats) -> None:
        count, free = len(basis), basis.shape[-1]
        self.shape, self.terms = flow.pull.shape, basis.reshape(count, -1, free)
        # Every block also holds a little to where it is, which settles what the frame leaves open.
        precision = flow.precision + np.eye(2) / (STEP_SD**2 * basis.shape[1])
        weighted = (precision.reshape(count, -1, 2, 2) @ basis).reshape(count, -1, free)
        self.normal: Floats = self.terms.mT @ weighted + 1e-9 * np.eye(free)
        wanted = flow.pull + _times(precision, flow.current)
        self.target = self.terms.mT @ wanted.reshape(count, -1, 1)

    def solved(self, kind: str) -> tuple[Floats, Floats]:
        """Return the (P, 8) parameters that fit best, and their displacements."""
        free, found = PARAMETERS[kind], np.zeros_like(self.target)
        found[:, :free] = np.linalg.solve(self.normal[:, :free, :free], self.target[:, :free])
        return found[..., 0], (self.terms @ found).reshape(self.shape)


def _matrices(parameters: Floats, shape: tuple[int, ...]) -> Floats:
    """Return the (P, 3, 3) homographies whose terms in `_basis` have these factors."""
    u, v, a, b, c, d, g, h = parameters.T
    reach, (y, x) = max(shape) / 2, np.divide(shape, 2)
    change = np.stack([a, b, u, c, d, v, g, h, 0 * u], 1).reshape(-1, 3, 3) / reach
    to_pixels = np.array([[reach, 0, x], [0, reach, y], [0, 0, 1]])
    matrices: Floats = np.eye(3) + to_pixels @ change @ np.linalg.inv(to_pixels)
    return matrices / matrices[:, 2:, 2:]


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


def _smooth(fields: Floats, sd: float) -> Floats:
    """Return (P, rows, cols, n) fields under a Gaussian blur, by one product along each axis."""
    down, across = (_blurring(side, sd) for side in fields.shape[1:3])
    return np.moveaxis(down @ np.moveaxis(fields, 3, 1) @ across, 1, 3)


@lru_cache(64)
def _blurring(size: int, sd: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter1d(np.eye(size), sd))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return matrices[..., 0] * vectors[..., :1] + matrices[..., 1] * vectors[..., 1:]


def _dot(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]


def _block_sums(plane: Singles, side: int) -> Singles:
    rows, cols = (-(-n // side) for n in plane.shape)
    extra = 0, rows * side - plane.shape[0], 0, cols * side - plane.shape[1]
    whole = cv2.copyMakeBorder(plane, *extra, cv2.BORDER_CONSTANT, value=(0,))
    return np.asarray(cv2.resize(whole, (cols, rows), interpolation=cv2.INTER_AREA) * side**2)
