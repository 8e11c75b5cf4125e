"""The reference frame beside the finer image: as a figure, or as a PNG without matplotlib."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export.overlay import display_range, png_bytes
from subpixel_ref.files.read.crop import Crop
from subpixel_ref.imaging.burst import Reconstruction

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMALLEST_PANEL, _LARGEST_PANEL = 512, 1024  # screen pixels along the longer side
_GAP, _CAPTION = 8, 26


def plot_frames(result: Reconstruction) -> "Figure":
    """Return a figure of the reference frame and the finer image, on shared axes."""
    from matplotlib import pyplot

    rows, cols = result.first_frame.shape[:2]
    figure, axes = pyplot.subplots(
        1, 2, sharex=True, sharey=True, figsize=(10, 5), layout="constrained"
    )
    for ax, (title, values) in zip(axes, _panels(result, Crop(0, 0, cols, rows)), strict=True):
        ax.imshow(values, cmap="gray", vmin=0, vmax=1, extent=(0, cols, rows, 0))
        ax.set(title=title, xlabel="x (frame pixels)")
    axes[0].set(ylabel="y (frame pixels)")
    return figure


def before_after_png(result: Reconstruction) -> bytes:
    """Return the same two panels as a PNG. Of a large image it shows the middle, unreduced."""
    full_rows, full_cols = result.first_frame.shape[:2]
    rows, cols = (min(side, _LARGEST_PANEL // result.scale) for side in (full_rows, full_cols))
    top, left = (full_rows - rows) // 2, (full_cols - cols) // 2
    part = "" if (rows, cols) == (full_rows, full_cols) else " (the middle)"
    zoom = result.scale * -(-_SMALLEST_PANEL // (result.scale * max(rows, cols)))
    stride = max(cols * zoom, _SMALLEST_PANEL // 2) + _GAP

    mode = "RGB" if result.image.ndim == 3 else "L"
    page = Image.new(mode, (2 * stride - _GAP, rows * zoom + _CAPTION), "white")
    font = ImageFont.load_default(16)
    for n, (title, shown) in enumerate(_panels(result, Crop(left, top, cols, rows))):
        panel = Image.fromarray(np.rint(shown * 255).astype(np.uint8))
        panel = panel.resize((cols * zoom, rows * zoom), Image.Resampling.NEAREST)
        page.paste(panel, (n * stride, _CAPTION))
        ImageDraw.Draw(page).text((n * stride + 2, 3), title + part, fill="black", font=font)
    return png_bytes(page)


def _panels(result: Reconstruction, part: Crop) -> list[tuple[str, Floats]]:
    """Return each panel's title and its values in a part of the frame, on one scale from 0 to 1."""
    image = Crop(*(result.scale * side for side in part)).cut(result.image)
    panels = {
        f"Frame {result.reference}": np.nan_to_num(part.cut(result.first_frame), nan=image.min()),
        f"Result at scale {result.scale}": image,
    }
    low, high = display_range(np.concatenate(list(panels.values()), axis=None))
    return [(title, ((values - low) / (high - low)).clip(0, 1)) for title, values in panels.items()]
