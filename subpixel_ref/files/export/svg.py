"""Export outlines over their record as SVG, with one user unit to a pixel."""

import base64
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export import overlay
from subpixel_ref.files.export.geometry import Shapes, as_shapes, numbers_of, rings_of


def svg_text(record: ArrayLike, shapes: Shapes, title: str = "") -> str:
    """Return a drawing with the record as an image and a path for each object."""
    grey = np.asarray(record, dtype=np.float64)
    rows, columns = grey.shape
    zoom = overlay.zoom_for(grey.shape)
    image = base64.b64encode(overlay.png_bytes(overlay.record_picture(grey))).decode()
    title = "".join(letter if letter.isprintable() else "\ufffd" for letter in title)
    paths = (
        f'<path id="object-{number}" fill-rule="evenodd" d="{" ".join(map(_ring, rings))}"/>'
        for number, rings in zip(numbers_of(shapes), rings_of(as_shapes(shapes)), strict=True)
    )
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'viewBox="0 0 {columns} {rows}" width="{columns * zoom}" height="{rows * zoom}">',
            f"<title>{escape(title)}</title>",
            f'<image width="{columns}" height="{rows}" style="image-rendering:pixelated" '
            f'xlink:href="data:image/png;base64,{image}"/>',
            f'<g fill="{overlay.OUTLINE_COLOUR}" fill-opacity="0.15" '
            f'stroke="{overlay.OUTLINE_COLOUR}" stroke-width="{1 / zoom:.3g}">',
            *paths,
            "</g>",
            "</svg>\n",
        ]
    )


def _ring(ring: Floats) -> str:
    layout = "M" + " L".join(["%.6f,%.6f"] * (len(ring) - 1)) + " Z"
    return layout % tuple(ring[:-1].ravel().tolist())
