"""Decode the formats of cameras and paint programs.

Pillow reads every header. imagecodecs decodes the formats that Pillow would cut to 8 bits.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.read import curves
from subpixel_ref.files.read.lazy import Box, Samples, in_blocks
from subpixel_ref.files.read.stack import Stack, check_size

_GIF_END = b"\0;"  # the last block's terminator, and the trailer
_JPEG_END = b"\xff\xd9"
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PCX_PALETTE_START, _PCX_PALETTE_BYTES = b"\x0c", 769
_RGBA = 4

# Pillow refuses a chunk of text over 1 MB, which editors' histories pass. Its total still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


def read_png(path: Path) -> list[Stack]:
    import imagecodecs

    with _opened(path, "PNG") as header:
        shape = _checked_shape(header)
        # The PNG class's own `getexif` would decode the whole image.
        orientation = Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
        header.verify()
    if header.mode == "P" and shape[0] == 1:
        with _opened(path, "PNG") as image:
            return [replace(_still(image), orientation=orientation)]
    decode = imagecodecs.apng_decode if shape[0] > 1 else imagecodecs.png_decode
    samples = decode(path.read_bytes()).reshape(*shape, -1)
    return [Stack(samples, "TYXS", orientation, curve=_curve(header))]


def read_jpeg(path: Path) -> list[Stack]:
    """Read one picture. The further pictures in a camera's JPEG are previews."""
    data = path.read_bytes()
    at = _place_of_jpeg_depth(data)
    if at is None or data[at] == 8:
        with _opened(path, "JPEG") as image:
            steps = min(image.quantization.items())[1] if isinstance(image, JpegImageFile) else [1]
            return [replace(_still(image), curve=_photo_curve(image, curves.jpeg_gain(steps)))]

    import imagecodecs

    # Pillow opens only 8 bits, but the rest of the header is the same.
    with _opened(io.BytesIO(data[:at] + b"\x08" + data[at + 1 :]), "JPEG") as header:
        check_size((header.height, header.width), "YX")
        if _JPEG_END not in data[at:]:  # the decoder would fill in what is lost
            raise ValueError("its end is missing")
        return [Stack(np.atleast_3d(imagecodecs.jpeg8_decode(data)), "YXS", _orientation(header))]


def read_jpeg_2000(path: Path) -> list[Stack]:
    import imagecodecs

    with _opened(path, "JPEG2000") as header:
        shape = _checked_shape(header)
        if header.mode == "CMYK":
            return [_still(header)]
    return [Stack(imagecodecs.jpeg2k_decode(path.read_bytes()).reshape(*shape, -1), "TYXS")]


def read_avif(path: Path) -> list[Stack]:
    import imagecodecs

    with _opened(path, "AVIF") as header:
        shape, orientation = _checked_shape(header), _orientation(header)
    samples = imagecodecs.avif_decode(path.read_bytes()).reshape(*shape, -1)
    curve = _photo_curve(header) if samples.dtype == np.uint8 else None
    return [Stack(samples, "TYXS", orientation, curve=curve)]


@contextmanager
def open_gif(path: Path) -> Iterator[list[Stack]]:
    with _opened(path, "GIF") as image:
        check_size((image.height, image.width), "YX")
        # Pillow takes the end of the file for the end of the animation.
        if not path.read_bytes().rstrip(b"\0\r\n ").endswith(_GIF_END):
            raise ValueError("its end is missing")
        yield [_animation(image)]


@contextmanager
def open_webp(path: Path) -> Iterator[list[Stack]]:
    with _opened(path, "WEBP") as image:
        check_size((image.height, image.width), "YX")
        yield [replace(_animation(image), curve=_photo_curve(image))]


def read_still(path: Path) -> list[Stack]:
    with _opened(path, "BMP", "QOI", "SUN") as image:
        return [_still(image)]


def read_pcx(path: Path) -> list[Stack]:
    with _opened(path, "PCX") as image:
        stack = _still(image)
        # Pillow takes a file that has lost the palette at its end for grey.
        ending = path.read_bytes()[-_PCX_PALETTE_BYTES:]
        if image.mode == "L" and not ending.startswith(_PCX_PALETTE_START):
            raise ValueError("its palette is missing")
        return [stack]


def read_tga(path: Path) -> list[Stack]:
    """TGA has no signature, so it is tried only where the name asks for it."""
    with _opened(path, "TGA") as image:
        return [_still(image)]


@contextmanager
def _opened(file: Path | io.BytesIO, *formats: str) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=formats) as image:
            yield image
    except Image.DecompressionBombError:  # Pillow's own limit, which is larger than ours
        raise InputError(f"the image is past the limit of {limits.MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise ValueError("its header is unreadable, or of a rare variant") from None


def _checked_shape(image: Image.Image) -> tuple[int, int, int]:
    """Return the frames, rows and columns of a file that is decoded whole."""
    check_size((image.height, image.width), "YX")
    shape = (getattr(image, "n_frames", 1), image.height, image.width)
    check_size((*shape, len(image.getbands())), "TYXS")
    return shape


def _orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _photo_curve(image: Image.Image, least_gain: float = curves.LOSSY_GAIN) -> curves.Curve | None:
    curve = _curve(image, usual=curves.SRGB)
    return curve and curve._replace(least_gain=least_gain)


def _curve(image: Image.Image, usual: curves.Curve | None = None) -> curves.Curve | None:
    """Return the curve that the file's tags claim, or else the one that is usual in its format."""
    if profile := image.info.get("icc_profile"):
        return curves.of_profile(profile)
    gamma = image.info.get("gamma")
    # Without the sRGB chunk, writers spell sRGB as this gamma together with its primaries.
    if "srgb" in image.info or ("chromaticity" in image.info and round(gamma or 0, 2) == 0.45):
        return curves.SRGB
    return curves.power_law(1 / gamma) if gamma else usual


def _place_of_jpeg_depth(data: bytes) -> int | None:
    """Return the offset of the byte that gives the bits in a sample."""
    at = 2
    while at + 4 < len(data) and data[at] == 0xFF:
        marker, length = struct.unpack_from(">BH", data, at + 1)
        if marker in _JPEG_FRAME_MARKERS:
            return at + 4
        at += 2 + length
    return None


def _still(image: Image.Image) -> Stack:
    check_size((image.height, image.width), "YX")
    mode = "L" if image.mode in ("1", "L") else "RGBA" if image.has_transparency_data else "RGB"
    palette = None
    if image.mode == "P":
        every_index = image.crop((0, 0, 256, 1))  # this keeps the palette and its transparency
        every_index.putdata(range(256))
        palette = np.array(every_index.convert(mode))[0]
    samples = np.atleast_3d(np.array(image if image.mode == "P" else image.convert(mode)))
    return Stack(samples[None], "TYXS", _orientation(image), palette=palette, curve=_curve(image))


def _animation(image: Image.Image) -> Stack:
    """Return the frames as they are shown."""
    count, size = getattr(image, "n_frames", 1), image.size
    if image.mode == "P" and count == 1:
        return replace(_still(image), grey_is_colour=True)

    def frame(number: int, box: Box) -> Samples:
        image.seek(number)
        if image.size != size:
            raise ValueError("a frame lies outside the picture")
        return np.asarray(image.convert("RGBA"))[box]

    samples = in_blocks((count,), (*size[::-1], _RGBA), frame)
    return Stack(samples, "TYXS", _orientation(image), grey_is_colour=True)
