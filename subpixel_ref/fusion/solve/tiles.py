"""Frames of any size, solved in overlapping tiles that share the cores.

Each tile stands alone, so the number of cores cannot change the image.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import cv2
import numpy as np

from subpixel_ref.array_types import Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.fusion.solve.camera import Scene, padding
from subpixel_ref.fusion.solve.plan import Blur, Plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.solver import resized, solve
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import LINEAR, gaussian
from subpixel_ref.pieces import Span, runs, spans
from subpixel_ref.progress import Progress, no_progress

TILE = 520  # the longest side kept from one tile, in cells
OVERLAP = 2  # pixels beyond the reach of the blur, which neighbouring tiles both solve
TILES_AT_ONCE = 64  # between reports of progress
#: The variance in cells² of the camera's bilinear reading is 1/6 on average, and the solver undoes
#: it. Putting back this much did best.
READING = 0.1


def draft(stack: Stack, prior: Prior, start: Scene, plan: Plan) -> Scene:
    """Return the image on the plan's own grid, from which the frames can be predicted."""
    return _tiled(stack, prior, 0, start, plan, lambda part: part, plan.cells, no_progress)


def reconstruct(
    stack: Stack,
    prior: Prior,
    blur: Blur,
    start: Scene,
    plan: Plan,
    scale: int,
    progress: Progress,
) -> Singles:
    """Return the image with `scale` pixels to a frame's."""
    finish = partial(_finished, softness=blur.softness, scale=scale)
    return _tiled(stack, prior, blur.total, start, plan, finish, scale, progress).cropped()


def _finished(part: Scene, softness: float, scale: int) -> Scene:
    """Return the scene's means over the pixels of the result, with its softness put back."""
    fine = gaussian(part.fine, softness * part.cells)
    if part.cells % scale == 0:  # otherwise pixels cut through cells, which blurs as much
        taps = np.array([READING / 2, 1 - READING, READING / 2], np.float32)
        fine = np.asarray(cv2.sepFilter2D(fine, -1, taps, taps))
    # A cubic would ring below the sky about a star.
    return Scene(resized(fine, part.cells, scale, LINEAR), scale, part.pad)


def _tiled(
    stack: Stack,
    prior: Prior,
    blur_sd: float,
    start: Scene,
    plan: Plan,
    finish: Callable[[Scene], Scene],
    scale: int,
    progress: Progress,
) -> Scene:
    """Return the finished tiles as one scene, with a border of one pixel."""
    rows, cols = stack.shape
    overlap = padding(blur_sd) + OVERLAP
    side = max(TILE // plan.cells, 4 * overlap)
    image = np.empty(((rows + 2) * scale, (cols + 2) * scale), np.float32)

    def fill(tile: tuple[Span, Span]) -> None:
        down, across = (span.solved for span in tile)
        part = start.window(down, across, padding(blur_sd))
        part = finish(solve(stack.samples(down, across), stack.optics, blur_sd, prior, part, plan))
        # A tile at an edge of the frame also gives the border there.
        kept = [
            np.array([s.kept.start - (s.kept.start == 0), s.kept.stop + (s.kept.stop == n)])
            for s, n in zip(tile, stack.shape, strict=True)
        ]
        within = (ends - s.solved.start + part.pad for ends, s in zip(kept, tile, strict=True))
        image[*(slice(*(ends + 1) * scale) for ends in kept)] = part.fine[
            *(slice(*ends * scale) for ends in within)
        ]

    tiles = list(product(spans(rows, side, overlap), spans(cols, side, overlap)))
    for batch in runs(len(tiles), TILES_AT_ONCE):
        in_threads(fill, tiles[batch])
        progress(batch.stop / len(tiles))
    return Scene(image, scale, 1)
