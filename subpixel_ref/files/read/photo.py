"""Decode the formats of cameras and paint programs.

Pillow reads every header. imagecodecs decodes the formats that Pillow would cut to 8 bits.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Samples, Stack, check_size

_GIF_END = b"\0;"  # the last block's terminator, and the trailer
_PCX_PALETTE_START, _PCX_PALETTE_BYTES = b"\x0c", 769
_RGBA = 4


def read_png(path: Path) -> list[Stack]:
    import imagecodecs

    with _opened(path, "PNG") as header:
        frames, rows, columns = _checked_shape(header, len(header.getbands()))
        # The PNG class's own `getexif` would decode the whole image.
        orientation = Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
        header.verify()
    decode = imagecodecs.apng_decode if frames > 1 else imagecodecs.png_decode
    samples = decode(path.read_bytes()).reshape(frames, rows, columns, -1)
    with _opened(path, "PNG") as image:
        return [Stack(samples, "TYXS", orientation, codes=_palette_indices(image))]


def read_jpeg_2000(path: Path) -> list[Stack]:
    import imagecodecs

    with _opened(path, "JPEG2000") as header:
        shape = _checked_shape(header, len(header.getbands()))
        if header.mode == "CMYK":
            return [_still(header)]
    return [Stack(imagecodecs.jpeg2k_decode(path.read_bytes()).reshape(*shape, -1), "TYXS")]


def read_avif(path: Path) -> list[Stack]:
    import imagecodecs

    with _opened(path, "AVIF") as header:
        shape = _checked_shape(header, len(header.getbands()))
        orientation = _orientation(header)
    samples = imagecodecs.avif_decode(path.read_bytes()).reshape(*shape, -1)
    return [Stack(samples, "TYXS", orientation)]


def read_gif(path: Path) -> list[Stack]:
    with _opened(path, "GIF") as image:
        _checked_shape(image, _RGBA)
        # Pillow takes the end of the file for the end of the animation.
        if not path.read_bytes().rstrip(b"\0\r\n ").endswith(_GIF_END):
            raise ValueError("its end is missing")
        return [_animation(image)]


def read_webp(path: Path) -> list[Stack]:
    with _opened(path, "WEBP") as image:
        return [_animation(image)]


def read_still(path: Path) -> list[Stack]:
    """Read one picture of 8 bits. The further pictures in a camera's JPEG are previews."""
    with _opened(path, "JPEG", "BMP", "QOI", "SUN") as image:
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
def _opened(path: Path, *formats: str) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=formats) as image:
            yield image
    except Image.DecompressionBombError:  # Pillow's own limit, which is larger than ours
        raise InputError(f"the image is past the limit of {limits.MAX_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        raise ValueError("its header is unreadable, or of a rare variant") from None


def _checked_shape(image: Image.Image, samples_per_pixel: int) -> tuple[int, int, int]:
    check_size((image.height, image.width), "YX")
    shape = (getattr(image, "n_frames", 1), image.height, image.width)
    check_size((*shape, samples_per_pixel), "TYXS")
    return shape


def _orientation(image: Image.Image) -> int:
    return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def _palette_indices(image: Image.Image) -> Samples | None:
    if image.mode != "P" or getattr(image, "n_frames", 1) > 1:
        return None
    return np.array(image)[None, ..., None]


def _still(image: Image.Image) -> Stack:
    check_size((image.height, image.width), "YX")
    mode = "L" if image.mode in ("1", "L") else "RGBA" if image.has_transparency_data else "RGB"
    samples = np.atleast_3d(np.array(image.convert(mode)))[None]
    return Stack(samples, "TYXS", _orientation(image), codes=_palette_indices(image))


def _animation(image: Image.Image) -> Stack:
    """Return the frames as they are shown. These formats store grey as three equal colours."""
    shape = _checked_shape(image, _RGBA)
    orientation, codes = _orientation(image), _palette_indices(image)
    samples = np.empty((*shape, _RGBA), np.uint8)
    for frame, shown in zip(samples, ImageSequence.Iterator(image), strict=True):
        if (shown.height, shown.width) != shape[1:]:
            raise ValueError("a frame lies outside the picture")
        frame[...] = np.asarray(shown.convert("RGBA"))
    red, green, blue, alpha = np.moveaxis(samples, -1, 0)
    is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
    kept = [True, not is_grey, not is_grey, alpha.min() < np.iinfo(np.uint8).max]
    return Stack(samples[..., kept], "TYXS", orientation, codes=codes)
