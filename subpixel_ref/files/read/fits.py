"""Read the images of a FITS file with astropy. Row 0 is the first that is stored."""

import gzip
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from subpixel_ref.files.read.layout import Viewing
from subpixel_ref.files.read.lazy import Box, LazyArray, Samples
from subpixel_ref.files.read.stack import Stack, check_size, mosaic_refusal
from subpixel_ref.files.read.units import Calibration, calibration

#: The names under which pipelines put errors, weights and flags beside a picture.
_ANCILLARY = re.compile(
    r"ERR(OR)?|UNCERT\w*|I?VAR(IANCE|_\w+)?|SIGMA|STAT|WHT|WEIGHTS?|DQ|QUAL(ITY)?|MASK|BPM|FLAGS?"
    r"|CON|CTX|AREA|SAMP|TIME|WCSDVARR|D2IMARR"
)
_SKY_AXIS = re.compile(r"(RA--|DEC-|.L(ON|AT)|..L[NT])-")
_ARCSECONDS = {"deg": 3600, "degree": 3600, "degrees": 3600, "arcmin": 60, "mas": 1e-3}
_EXTENSION = b"XTENSION"


@contextmanager
def open_fits(path: Path) -> Iterator[list[Stack]]:
    with path.open("rb") as raw:
        is_zipped = raw.peek(2).startswith(b"\x1f\x8b")
        file = gzip.GzipFile(fileobj=raw) if is_zipped else raw
        with fits.open(file, memmap=False, lazy_load_hdus=True) as units:
            images, end = [], 0
            for unit in units:
                end = unit.fileinfo()["datLoc"] + unit.fileinfo()["datSpan"]
                if unit.is_image and sum(length > 1 for length in unit.shape) >= 2:
                    if is_zipped:  # it is decoded whole, and even passing over it takes time
                        check_size(unit.shape, "YX".rjust(len(unit.shape), "Q"))
                    images.append(unit)
            # astropy takes a header that is cut short for the end of the file.
            file.seek(end)
            if (rest := file.read(len(_EXTENSION))) and _EXTENSION.startswith(rest):
                raise ValueError("an extension is unreadable")
            if not is_zipped and end - path.stat().st_size >= fits.header.BLOCK_SIZE:
                raise ValueError("its end is missing")
            pictures = [unit for unit in images if not _ANCILLARY.fullmatch(unit.name)] or images
            others = ", ".join(dict.fromkeys(u.name for u in images if u not in pictures))
            notes = (f"These extensions are no pictures, and were left out: {others}.",)
            yield [_stack(unit, is_zipped, notes if others else ()) for unit in pictures]


def _stack(unit: Any, is_zipped: bool, notes: tuple[str, ...]) -> Stack:
    header, shape = unit.header, tuple(unit.shape)
    if len(shape) == 2 and re.fullmatch("[RGB]{4}", str(header.get("BAYERPAT")).strip()):
        raise mosaic_refusal("a colour camera's raw frame")
    if isinstance(unit, fits.CompImageHDU):
        check_size(tuple(map(int, unit.tile_shape)), "YX".rjust(len(shape), "Q"))
    is_rgb = "RGB" in f"{header.get('CTYPE3')} {header.get('COLORSPC')}".upper()
    axes = "SYX" if is_rgb and shape[:-2] == (3,) else "YX".rjust(len(shape), "Q")
    whole = cache(lambda: unit.data)

    def read(box: Box) -> Samples:
        part = whole()[box] if is_zipped else unit.section[box]
        return np.asarray(part, part.dtype.newbyteorder("="))

    # astropy makes a blank pixel NaN, except in unsigned integers.
    blank, zero = header.get("BLANK"), header.get("BZERO", 0)
    is_unsigned = zero == 2 ** (header["BITPIX"] - 1) and header.get("BSCALE", 1) == 1
    return Stack(
        LazyArray(shape, read),
        axes,
        calibration=_calibration(header),
        no_data=blank + zero if is_unsigned and isinstance(blank, int) else None,
        viewing=Viewing(upside_down_in=("ImageJ",)),
        notes=notes,
    )


def _calibration(header: Any) -> Calibration | None:
    """Return the lengths of a step down and across in world coordinates. Angles are in arcsec."""
    sizes, units = [], []
    has_matrix = any(f"CD{i}_{j}" in header for i in (1, 2) for j in (1, 2))
    if not (has_matrix or "CDELT1" in header):
        return None
    for j in 1, 2:
        if has_matrix:
            step = [header.get(f"CD{i}_{j}", 0) for i in (1, 2)]
        else:
            step = [header.get(f"CDELT{i}", 1) * header.get(f"PC{i}_{j}", i == j) for i in (1, 2)]
        usual = "deg" if _SKY_AXIS.match(str(header.get(f"CTYPE{j}"))) else ""
        unit = str(header.get(f"CUNIT{j}") or usual).strip()
        sizes.append(math.hypot(*step) * _ARCSECONDS.get(unit.lower(), 1))
        units.append("arcsec" if unit.lower() in _ARCSECONDS else unit)
    return calibration(sizes[1], sizes[0], *units)
