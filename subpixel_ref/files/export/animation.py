"""An animation of Algorithm 1: the image after each sweep, beside the record."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont, ImageOps

from subpixel_ref.files.export.overlay import record_picture
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.reference.results import Restoration, Snapshot, Sweep

PANEL, GAP, CAPTION = 320, 16, 36  # pixels
FINER = 4  # outlines are drawn this much larger and then shrunk, which smooths them
GREYS = 16
SWEEP_MS, STAGE_MS = 60, 1200


def annealing_gif(result: Restoration, sweeps: Sequence[Sweep]) -> bytes:
    """Return a GIF of the sweeps that `watch` was shown, with a pause at the end of each stage."""
    record = record_picture(result.record).convert("L")
    if result.model.foreground > result.model.background:
        record = ImageOps.invert(record)  # the foreground is drawn black
    size = ImageOps.contain(record, (PANEL, PANEL)).size
    font, frames, pauses = ImageFont.load_default(16), [], []
    for snapshot, caption, pause in _script(result, sweeps):
        frame = Image.new("L", (2 * size[0] + 3 * GAP, size[1] + GAP + CAPTION), "white")
        panels = record.resize(size, Image.Resampling.NEAREST), _scene(snapshot, record.size, size)
        for n, (panel, title) in enumerate(zip(panels, ("Record", caption), strict=True)):
            left = GAP + n * (size[0] + GAP)
            frame.paste(ImageOps.expand(panel, 1, "grey"), (left - 1, CAPTION - 1))
            ImageDraw.Draw(frame).text((left, CAPTION // 2), title, "black", font, "lm")
        frames.append(
            frame.point(lambda grey: round(grey / 255 * (GREYS - 1)) * 255 // (GREYS - 1))
        )
        pauses.append(pause)
    file = io.BytesIO()
    frames[0].save(
        file, "GIF", save_all=True, append_images=frames[1:], duration=pauses, loop=0, comment=MARK
    )
    return file.getvalue()


def _script(result: Restoration, sweeps: Sequence[Sweep]) -> Iterator[tuple[Snapshot, str, int]]:
    for stage in result.stages:
        for sweep in sweeps:
            if sweep.stage == stage.number:
                caption = f"sweep {sweep.number}, T = {sweep.temperature:.2f}"
                yield sweep, f"Stage {stage.number}: {caption}", SWEEP_MS
        yield stage, f"Stage {stage.number} ends: energy {stage.energy:.0f}", STAGE_MS


def _scene(snapshot: Snapshot, record_size: tuple[int, int], size: tuple[int, int]) -> Image.Image:
    picture = Image.new("L", (FINER * size[0], FINER * size[1]), "white")
    rings = [
        (np.array(ring, float) * np.divide(picture.size, record_size), colour)
        for region in snapshot.image.boundaries()
        for ring, colour in [(region.outer, "black"), *((hole, "white") for hole in region.holes)]
    ]
    # A ring goes over those that enclose it, which are larger.
    for ring, colour in sorted(rings, key=lambda each: -shapely.Polygon(each[0]).area):
        ImageDraw.Draw(picture).polygon(ring.ravel().tolist(), colour)
    return picture.reduce(FINER)
