"""Draw outlines over their record as a PNG, with Pillow, which starts faster than matplotlib."""

import io
import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export.geometry import Shapes, as_shapes, rings_of
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.imaging.robust import inner_range

OUTLINE_COLOUR, NUMBER_COLOUR, MISSING_COLOUR = "#ff4f1f", "#ffe94d", "#27406b"

# A palette picture is a third of the bytes to compress. Its last entries are the colours.
_GREYS = 252
_BLACK, _OUTLINE, _NUMBER, _MISSING = 0, _GREYS, _GREYS + 1, _GREYS + 2
_PALETTE = np.linspace(0, 255, _GREYS).round().astype(np.uint8).repeat(3).tobytes() + bytes.fromhex(
    (OUTLINE_COLOUR + NUMBER_COLOUR + MISSING_COLOUR).replace("#", "")
)


def overlay_png(record: ArrayLike, shapes: Shapes, numbers: Sequence[int] | None = None) -> bytes:
    """Return a PNG of the record, enlarged by `zoom_for(record.shape)`, under the outlines."""
    grey = np.asarray(record, dtype=np.float64)
    polygons = as_shapes(shapes)
    zoom = zoom_for(grey.shape)
    picture = record_picture(grey)
    picture = picture.resize(
        (picture.width * zoom, picture.height * zoom), Image.Resampling.NEAREST
    )
    draw = ImageDraw.Draw(picture)
    for rings in rings_of(polygons):
        for ring in rings:
            points = np.floor(ring * zoom).clip(0, np.subtract(picture.size, 1))
            draw.line(points.ravel().tolist(), fill=_OUTLINE)
    if numbers is not None and len(polygons):
        _draw_numbers(picture, number_places(polygons) * zoom, numbers, 14 if zoom > 4 else 11)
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
    levels = ((record - low) / (high - low)).clip(0, 1) * (_GREYS - 1) + 0.5
    levels[np.isnan(levels)] = _MISSING
    picture = Image.fromarray(levels.astype(np.uint8))
    picture.putpalette(_PALETTE)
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


def _draw_numbers(picture: Image.Image, places: Floats, numbers: Sequence[int], size: int) -> None:
    # Setting ten digits once and pasting them is many times faster than setting each number.
    font = ImageFont.load_default(size)
    width = math.ceil(font.getlength("0")) + 1
    digits = {}
    for digit in "0123456789":
        tile = Image.new("L", (width, size))
        draw = ImageDraw.Draw(tile)
        draw.fontmode = "1"
        draw.text((width // 2, size // 2), digit, fill=_NUMBER, font=font, anchor="mm")
        digits[digit] = tile.convert("P")
    for (x, y), text in zip(places.astype(int).tolist(), map(str, numbers), strict=True):
        left, top = min(x + 2, picture.width - width * len(text)), max(y - size - 1, 0)
        for n, digit in enumerate(text):
            picture.paste(digits[digit], (left + n * width, top))
