"""Frames of any size, solved tile by tile so that time and memory follow their area."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from subpixel_ref.fusion.solve.camera import Scene, padding
from subpixel_ref.fusion.solve.plan import Blur, Level
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.solver import resized, solve
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.imaging.motion import gaussian
from subpixel_ref.pieces import spans
from subpixel_ref.progress import Progress, no_progress

TILE = 512  # the longest side kept from one tile, in cells


def reconstruct(
    stack: Stack,
    prior: Prior,
    blur: Blur,
    start: Scene,
    levels: Sequence[Level],
    scale: int,
    progress: Progress = no_progress,
) -> Scene:
    """Return the image on `scale` cells to a frame pixel, with a border of one pixel.

    The tiles do not depend on one another.
    """
    rows, cols = stack.shape
    overlap = 1 + 2 * padding(blur.total)
    side = max(TILE // levels[-1].cells, 4 * overlap)
    image = np.empty(((rows + 2) * scale, (cols + 2) * scale), np.float32)
    tiles = list(product(spans(rows, side, overlap), spans(cols, side, overlap)))
    for done, tile in enumerate(tiles, start=1):
        down, across = (
            slice(*s.solved.indices(n)[:2]) for s, n in zip(tile, stack.shape, strict=True)
        )
        part = window(start, down, across, padding(blur.total))
        part = solve(stack.samples(down, across), stack.defocus, blur.total, prior, part, levels)
        fine = resized(gaussian(part.fine, blur.softness * part.cells), part.cells, scale)
        # A tile at an edge of the frame also gives the border there.
        kept = [
            np.array([s.kept.start - (s.kept.start == 0), s.kept.stop + (s.kept.stop == n)])
            for s, n in zip(tile, stack.shape, strict=True)
        ]
        within = (ends - s.solved.start + part.pad for ends, s in zip(kept, tile, strict=True))
        image[*(slice(*(ends + 1) * scale) for ends in kept)] = fine[
            *(slice(*ends * scale) for ends in within)
        ]
        progress(done / len(tiles))
    return Scene(image, scale, 1)


def window(scene: Scene, rows: slice, cols: slice, pad: int) -> Scene:
    """Return a rectangle of the scene with a border of `pad` pixels. Edges carry on outwards."""
    down, across = (
        (
            np.arange((s.start - pad) * scene.cells, (s.stop + pad) * scene.cells)
            + scene.pad * scene.cells
        ).clip(0, size - 1)
        for s, size in zip((rows, cols), scene.fine.shape, strict=True)
    )
    return Scene(scene.fine[np.ix_(down, across)], scene.cells, pad)
