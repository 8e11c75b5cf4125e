"""Frames of any size, solved tile by tile so that time and memory follow their area."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.fusion.solve.camera import padding
from subpixel_ref.fusion.solve.plan import Blur, Level
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.solver import Solver
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.pieces import spans
from subpixel_ref.progress import Progress, no_progress

TILE = 64  # the longest side kept from one tile, in frame pixels


class Solution(NamedTuple):
    image: Floats  # (scale * rows, scale * cols)
    fractions: Floats  # (P, 2): the stack's, refined
    residuals: Floats  # (P, rows, cols): the stack's frames less what the image predicts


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
    tiles = list(product(spans(rows, TILE, overlap), spans(cols, TILE, overlap)))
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
