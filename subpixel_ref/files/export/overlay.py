"""Draw objects over their record as a PNG, with Pillow, which starts faster than matplotlib."""

import io
import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont, PngImagePlugin

from subpixel_ref.array_types import Floats
from subpixel_ref.files.arrays import label_image
from subpixel_ref.files.export import colours
from subpixel_ref.files.export.geometry import Shapes, as_shapes, centrelines_of, rings_of
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.imaging.robust import inner_range
from subpixel_ref.measurement.result import Measurement
from subpixel_ref.pieces import runs

_BAND_ROWS = 64  # are scaled at a time, so that a large record needs no copy
_MISSING = 255  # the last entry of `record_picture`'s palette; the others are greys
_RECORD_PALETTE = np.vstack(
    [
        np.linspace(0, 255, _MISSING).round()[:, None].repeat(3, 1),
        ImageColor.getrgb(colours.MISSING),
    ]
).astype(np.uint8)

# The overlay has a palette too, which is much quicker to draw and to pack than RGB.
# Its 256 entries are shared out among greys, greys under each tint, and plain colours.
_GREYS, _TINTED_GREYS = 65, 26
_PLAIN = (*colours.COLOURS, colours.CENTRELINE, colours.MISSING)


def _overlay_palette() -> tuple[bytes, NDArray[np.uint8]]:
    """Return it, and the entry for each of the record's: without a tint, and then under each."""
    plain = np.array([ImageColor.getrgb(colour) for colour in _PLAIN])
    ramps = [np.linspace((0, 0, 0), 255, _GREYS)]
    for tint in colours.TINT * plain[: len(colours.COLOURS)]:
        ramps.append(tint + np.linspace((0, 0, 0), (1 - colours.TINT) * 255, _TINTED_GREYS))
    starts = np.cumsum([len(plain), *map(len, ramps)])
    entries = np.linspace(starts[:-1], starts[1:] - 1, _MISSING, axis=1).round()
    entries = np.c_[entries, np.full(len(ramps), _PLAIN.index(colours.MISSING))]
    return np.vstack([plain, *ramps]).round().astype(np.uint8).tobytes(), entries.astype(np.uint8)


def overlay_png(record: ArrayLike, shapes: Shapes) -> bytes:
    """Return a PNG of the record, enlarged by `zoom_for(record.shape)`, under tinted objects."""
    grey = np.asarray(record, dtype=np.float64)
    zoom, own_colours = zoom_for(grey.shape), colours.colours_of(shapes)
    polygons = list(shapely.transform(np.array(as_shapes(shapes), object), lambda xy: xy * zoom))
    levels = np.asarray(record_picture(grey)).repeat(zoom, 1).repeat(zoom, 0)
    palette, entries = _overlay_palette()
    firsts = (entries.shape[1] * np.append(0, own_colours + 1)).astype(np.uint16)
    labels = label_image(polygons, levels.shape)
    for rows in runs(len(levels), _BAND_ROWS):
        levels[rows] = entries.take(firsts.take(labels[rows]) + levels[rows])
    picture = Image.fromarray(levels)
    picture.putpalette(palette)
    draw = ImageDraw.Draw(picture)

    def line(points: Floats, entry: int) -> None:
        inside = np.floor(points).clip(0, np.subtract(picture.size, 1))
        draw.line(inside.ravel().tolist(), entry, width=min(1 + zoom // 4, 3))

    for rings, colour in zip(rings_of(polygons), own_colours.tolist(), strict=True):
        for ring in rings:
            line(ring, colour)
    for branches in centrelines_of(shapes).values():
        for branch in branches:
            line(branch * zoom, _PLAIN.index(colours.CENTRELINE))
    if isinstance(shapes, Measurement) and polygons:
        names, size = colours.names_of(shapes), min(11 + zoom, 22)
        _draw_names(picture, number_places(polygons), names, size, greys=entries[0])
    return png_bytes(picture)


def zoom_for(shape: tuple[int, ...]) -> int:
    """Enlarge small records to 1024 pixels, and others up to 4 times within 4096."""
    return max(math.ceil(1024 / max(shape)), min(4, 4096 // max(shape)))


def display_range(record: Floats) -> tuple[float, float]:
    """The levels shown as black and white. A few hot or dead pixels do not set them."""
    is_finite = np.isfinite(record)
    values = record if is_finite.all() else record[is_finite]
    if not values.size:
        return 0.0, 1.0
    low, high = inner_range(values, most=16)
    return (low, high) if low < high else (low - 1, high + 1)


def record_picture(record: Floats) -> Image.Image:
    low, high = display_range(record)
    levels = np.empty(record.shape, np.uint8)
    for rows in runs(len(record), _BAND_ROWS):
        shares = ((record[rows] - low) / (high - low)).clip(0, 1)
        levels[rows] = np.nan_to_num(shares * (_MISSING - 1) + 0.5, nan=_MISSING)
    picture = Image.fromarray(levels)
    picture.putpalette(_RECORD_PALETTE.tobytes())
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


def _draw_names(
    picture: Image.Image, places: Floats, names: Sequence[str], size: int, greys: NDArray[np.uint8]
) -> None:
    # Setting each letter once and pasting it is many times faster than setting each name.
    font = ImageFont.load_default(size)
    width, tiles = math.ceil(font.getlength("0")), {}
    for letter in "0123456789?":
        tile, middle = Image.new("LA", (width + 2, size)), (width // 2 + 1, size // 2)
        ImageDraw.Draw(tile).text(
            middle, letter, colours.NUMBER, font, "mm", stroke_width=1, stroke_fill="black"
        )
        level, alpha = np.moveaxis(np.asarray(tile), -1, 0)
        ink = Image.fromarray(greys[level.clip(0, _MISSING - 1)]).convert("P")
        tiles[letter] = ink, Image.fromarray(alpha > alpha.max() / 2)
    for (x, y), name in zip(places.astype(int).tolist(), names, strict=True):
        left, top = min(x + 1, picture.width - width * len(name)), max(y - size, 0)
        for n, letter in enumerate(name):
            ink, shape = tiles[letter]
            picture.paste(ink, (left + n * width, top), shape)
