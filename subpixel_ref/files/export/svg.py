"""Export outlines over their record as SVG, with one user unit to a pixel."""

import base64
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export import colours, overlay
from subpixel_ref.files.export.geometry import (
    Shapes,
    as_shapes,
    centrelines_of,
    numbers_of,
    rings_of,
)


def svg_text(
    record: ArrayLike, shapes: Shapes, title: str = "", corner: tuple[int, int] = (0, 0)
) -> str:
    """Return a drawing with the record as an image, a path for each object, and centrelines."""
    grey = np.asarray(record, dtype=np.float64)
    (rows, columns), (x, y) = grey.shape, corner
    zoom = overlay.zoom_for(grey.shape)
    image = base64.b64encode(overlay.png_bytes(overlay.record_picture(grey))).decode()
    title = "".join(letter if letter.isprintable() else "\ufffd" for letter in title)
    own_colours = (colours.COLOURS[colour] for colour in colours.colours_of(shapes))
    objects = zip(numbers_of(shapes), own_colours, rings_of(as_shapes(shapes)), strict=True)
    paths = (
        f'<path id="object-{number}" fill="{colour}" stroke="{colour}" fill-rule="evenodd" '
        f'd="{" ".join(map(_ring, rings))}"/>'
        for number, colour, rings in objects
    )
    lines = (
        f'<polyline id="centreline-{number}-{n}" points="{_points(branch)}"/>'
        for number, branches in centrelines_of(shapes).items()
        for n, branch in enumerate(branches, 1)
    )
    stroke = f'stroke-width="{1.5 / zoom:.3g}"'
    return "\n".join(
        [
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'viewBox="{x} {y} {columns} {rows}" width="{columns * zoom}" height="{rows * zoom}">',
            f"<title>{escape(title)}</title>",
            f'<image x="{x}" y="{y}" width="{columns}" height="{rows}" '
            'style="image-rendering:pixelated" '
            f'xlink:href="data:image/png;base64,{image}"/>',
            f'<g id="objects" fill-opacity="{colours.TINT}" {stroke}>',
            *paths,
            "</g>",
            f'<g id="centrelines" fill="none" stroke="{colours.CENTRELINE}" {stroke}>',
            *lines,
            "</g>",
            "</svg>\n",
        ]
    )


def _ring(ring: Floats) -> str:
    return f"M{_points(ring[:-1])} Z"


def _points(points: Floats) -> str:
    return " ".join(["%.6f,%.6f"] * len(points)) % tuple(points.ravel().tolist())
