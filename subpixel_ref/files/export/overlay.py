"""Draw objects over their record as a PNG, with Pillow, which starts faster than matplotlib."""

import io
import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from subpixel_ref.array_types import Floats
from subpixel_ref.files.arrays import label_image
from subpixel_ref.files.export import colours
from subpixel_ref.files.export.geometry import Shapes, as_shapes, centrelines_of, rings_of
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.imaging.robust import inner_range
from subpixel_ref.measurement.result import Measurement

_MISSING = 255  # the palette's last entry; the others are greys
_PALETTE = np.vstack(
    [
        np.linspace(0, 255, _MISSING).round()[:, None].repeat(3, 1),
        ImageColor.getrgb(colours.MISSING),
    ]
).astype(np.uint8)
#: The palette as it is, and then under each object's tint.
_TINTED = np.array(
    [_PALETTE]
    + [
        (1 - colours.TINT) * _PALETTE + colours.TINT * np.array(ImageColor.getrgb(colour))
        for colour in colours.COLOURS
    ],
    np.uint8,
)


def overlay_png(record: ArrayLike, shapes: Shapes) -> bytes:
    """Return a PNG of the record, enlarged by `zoom_for(record.shape)`, under tinted objects."""
    grey = np.asarray(record, dtype=np.float64)
    zoom, own_colours = zoom_for(grey.shape), colours.colours_of(shapes)
    polygons = list(shapely.transform(np.array(as_shapes(shapes), object), lambda xy: xy * zoom))
    levels = np.asarray(record_picture(grey)).repeat(zoom, 0).repeat(zoom, 1)
    firsts = (len(_PALETTE) * np.append(0, own_colours + 1)).astype(np.uint16)
    entries = firsts[label_image(polygons, levels.shape)] + levels
    picture = Image.fromarray(_TINTED.reshape(-1, 3).take(entries, axis=0))
    draw = ImageDraw.Draw(picture)

    def line(points: Floats, colour: str) -> None:
        inside = np.floor(points).clip(0, np.subtract(picture.size, 1))
        draw.line(inside.ravel().tolist(), colour, width=2 if zoom > 3 else 1)

    for rings, colour in zip(rings_of(polygons), own_colours, strict=True):
        for ring in rings:
            line(ring, colours.COLOURS[colour])
    for branches in centrelines_of(shapes).values():
        for branch in branches:
            line(branch * zoom, colours.CENTRELINE)
    if isinstance(shapes, Measurement) and polygons:
        _draw_names(picture, number_places(polygons), colours.names_of(shapes), 15)
    return png_bytes(picture)


def zoom_for(shape: tuple[int, ...]) -> int:
    """Enlarge small records to 1024 pixels, and others up to 4 times within 4096."""
    return max(math.ceil(1024 / max(shape)), min(4, 4096 // max(shape)))


def display_range(record: Floats) -> tuple[float, float]:
    """The levels shown as black and white. A few hot or dead pixels do not set them."""
    values = record[np.isfinite(record)]
    if not values.size:
        return 0.0, 1.0
    low, high = inner_range(values, most=16)
    return (low, high) if low < high else (low - 1, high + 1)


def record_picture(record: Floats) -> Image.Image:
    low, high = display_range(record)
    levels = ((record - low) / (high - low)).clip(0, 1) * (_MISSING - 1) + 0.5
    levels[np.isnan(levels)] = _MISSING
    picture = Image.fromarray(levels.astype(np.uint8))
    picture.putpalette(_PALETTE.tobytes())
    return picture


def png_bytes(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    info = PngImagePlugin.PngInfo()
    info.add_text("Software", MARK)
    picture.save(file, "PNG", compress_level=1, pnginfo=info)
    return file.getvalue()


def number_places(polygons: Sequence[shapely.Geometry]) -> Floats:
    """The (x, y) at which each number's lower left corner goes: the outline's upper right."""
    points, owner = shapely.get_coordinates(polygons, return_index=True)
    order = np.lexsort((points[:, 1] - points[:, 0], owner))
    return np.asarray(points[order[np.searchsorted(owner, np.arange(len(polygons)))]])


def _draw_names(picture: Image.Image, places: Floats, names: Sequence[str], size: int) -> None:
    # Setting each letter once and pasting it is many times faster than setting each name.
    font = ImageFont.load_default(size)
    width, tiles = math.ceil(font.getlength("0")), {}
    for letter in "0123456789?":
        tiles[letter] = Image.new("RGBA", (width + 2, size))
        ImageDraw.Draw(tiles[letter]).text(
            (width // 2 + 1, size // 2),
            letter,
            colours.NUMBER,
            font,
            "mm",
            stroke_width=1,
            stroke_fill="black",
        )
    for (x, y), name in zip(places.astype(int).tolist(), names, strict=True):
        left, top = min(x + 1, picture.width - width * len(name)), max(y - size, 0)
        for n, letter in enumerate(name):
            picture.paste(tiles[letter], (left + n * width, top), tiles[letter])
