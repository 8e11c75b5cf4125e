"""Decode PNG, JPEG and BMP."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Stack, check_size


@contextmanager
def _our_size_limit() -> Iterator[None]:
    """Pillow has a larger limit of its own, which it may apply before we can see the size."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            yield
    except Image.DecompressionBombError:
        raise InputError(f"the image is past the limit of {limits.MAX_PIXELS:,} pixels") from None


@_our_size_limit()
def read_png(path: Path) -> list[Stack]:
    import imagecodecs
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as header:
        frames = header.n_frames
        check_size((frames, header.height, header.width, len(header.getbands())), "TYXS")
        # The PNG class's own `getexif` would decode the whole image.
        orientation = Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
        shape = (frames, header.height, header.width, -1)
        header.verify()
    # Pillow would cut 16-bit colour to 8 bits.
    decode = imagecodecs.apng_decode if frames > 1 else imagecodecs.png_decode
    return [Stack(decode(path.read_bytes()).reshape(shape), "TYXS", orientation)]


@_our_size_limit()
def read_jpeg(path: Path) -> list[Stack]:
    from PIL.JpegImagePlugin import JpegImageFile

    return _decoded(JpegImageFile(path))


@_our_size_limit()
def read_bmp(path: Path) -> list[Stack]:
    from PIL.BmpImagePlugin import BmpImageFile

    return _decoded(BmpImageFile(path))


def _decoded(image: ImageFile.ImageFile) -> list[Stack]:
    with image:
        check_size((image.height, image.width), "YX")
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        mode = {"1": "L", "L": "L", "RGBA": "RGBA"}.get(image.mode, "RGB")
        return [Stack(np.atleast_3d(np.array(image.convert(mode))), "YXS", orientation)]
