"""Frames of any size, solved tile by tile so that time and memory follow their area."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from subpixel_ref.arguments import Floats, Progress, no_progress
from subpixel_ref.fusion.camera import padding
from subpixel_ref.fusion.plan import Blur, Level
from subpixel_ref.fusion.prior import Prior
from subpixel_ref.fusion.solver import Solver
from subpixel_ref.fusion.stack import Stack

TILE = 64  # the longest side kept from one tile, in frame pixels


class Solution(NamedTuple):
    image: Floats  # (scale * rows, scale * cols)
    fractions: Floats  # (P, 2): the stack's, refined
    residuals: Floats  # (P, rows, cols): the stack's frames less what the image predicts


class _Span(NamedTuple):
    """One tile along one axis, in frame pixels."""

    solved: slice
    kept: slice
    kept_within: slice  # the same pixels, counted from the start of `solved`


def reconstruct(
    stack: Stack,
    noise_sd: float,
    blur: Blur,
    levels: Sequence[Level],
    scale: int = 1,
    progress: Progress = no_progress,
) -> Solution:
    """Return the solution for the whole stack. `scale` must divide the last level's cells.

    Each tile refines the shifts for itself, and those returned are the weighted means.
    """
    _, rows, cols = stack.frames.shape
    prior, overlap = Prior.suited_to(stack, noise_sd, blur.total), 1 + 2 * padding(blur.total)
    image, residuals = np.empty((rows, scale, cols, scale)), np.empty_like(stack.frames)
    fractions, firmness = [], []
    tiles = list(product(_spans(rows, overlap), _spans(cols, overlap)))
    for done, (down, across) in enumerate(tiles, start=1):
        tile = stack.part(slice(None), down.solved, across.solved)
        solver = Solver(tile, prior, noise_sd, blur)
        solver.run(levels)
        fine = solver.image(scale).reshape(tile.frames.shape[1], scale, -1, scale)
        image[down.kept, :, across.kept] = fine[down.kept_within, :, across.kept_within]
        left_over = solver.residuals()[:, down.kept_within, across.kept_within]
        residuals[:, down.kept, across.kept] = left_over
        fractions.append(solver.fractions)
        firmness.append(solver.firmness)
        progress(done / len(tiles))
    mean_fractions = np.average(fractions, axis=0, weights=firmness)
    return Solution(image.reshape(rows * scale, -1), mean_fractions, residuals)


def _spans(size: int, overlap: int) -> Iterator[_Span]:
    cuts = np.linspace(0, size, math.ceil(size / TILE) + 1, dtype=int).tolist()
    for start, stop in pairwise(cuts):
        first = max(start - overlap, 0)
        yield _Span(
            slice(first, stop + overlap), slice(start, stop), slice(start - first, stop - first)
        )
