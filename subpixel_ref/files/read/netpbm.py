"""Decode PBM, PGM, PPM and PFM. Pillow would rescale 12-bit levels, and cut colour to 8 bits."""

import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.lazy import Box, Samples, in_blocks
from subpixel_ref.files.read.stack import Stack, check_size
from subpixel_ref.limits import MAX_PLANES

_MAX_HEADER_BYTES = 2**16
_MAX_LEVEL = 2**16 - 1
_WHITE = 255  # of a bitmap, as for PNG and BMP

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_SIZE = rb"%s(?P<columns>\d++)%s(?P<rows>\d++)" % (_GAP, _GAP)
_HEADER = re.compile(
    rb"\s*+P(?P<kind>(?P<bitmap>[14])|[2356Ff])%s(?(bitmap)|%s(?P<scale>[-+.\deE]++))\s"
    % (_SIZE, _GAP)
)
_COMMENT = re.compile(rb"#[^\r\n]*")


@dataclass(frozen=True)
class _Header:
    kind: str  # the letter or digit after the P
    shape: tuple[int, int, int]
    scale: float  # the highest level; for floats, negative if they are little-endian

    @property
    def dtype(self) -> np.dtype[np.generic]:
        if self.kind in "Ff":
            return np.dtype("<f4" if self.scale < 0 else ">f4")
        return np.dtype("u1" if self.scale <= _WHITE else ">u2")

    @property
    def raster_bytes(self) -> int:
        rows, columns, _ = self.shape
        if self.kind == "4":
            return rows * math.ceil(columns / 8)
        return math.prod(self.shape) * self.dtype.itemsize


def read_netpbm(path: Path) -> list[Stack]:
    """Return the file's pictures. The binary kinds may hold several, one after another."""
    size = path.stat().st_size
    with path.open("rb") as file:
        first = _header(file)
        if first is None:
            raise ValueError("its header is unreadable")
        check_size(first.shape, "YXS")
        if first.kind in "123":
            return [Stack(_from_text(file.read(), first), "YXS")]
        starts = [file.tell()]
        while file.seek(first.raster_bytes, os.SEEK_CUR) < size and (following := _header(file)):
            if following != first:
                raise ValueError("its pictures differ in size or depth")
            if len(starts) == MAX_PLANES:
                raise InputError(f"its planes are past the limit of {MAX_PLANES:,}")
            starts.append(file.tell())
        if file.tell() > size:
            raise ValueError("its end is missing")
        if file.read(_MAX_HEADER_BYTES).strip(b"\0\r\n\t "):
            raise ValueError("its pixels do not match its header")

    def part(number: int, box: Box) -> Samples:
        raster = np.fromfile(path, np.uint8, first.raster_bytes, offset=starts[number])
        return _from_bytes(raster, first)[box]

    return [Stack(in_blocks((len(starts),), first.shape, part), "TYXS")]


def _header(file: BinaryIO) -> _Header | None:
    """Return the header that starts here, if one does, and move past it."""
    start = file.tell()
    found = _HEADER.match(file.read(_MAX_HEADER_BYTES))
    file.seek(start + (found.end() if found else 0))
    if found is None:
        return None
    kind, scale = found["kind"].decode(), float(found["scale"] or 1)
    if kind not in "Ff" and not 1 <= scale <= _MAX_LEVEL:
        raise ValueError(f"its highest level is {scale:g}")
    colours = 3 if kind in "36F" else 1
    return _Header(kind, (int(found["rows"]), int(found["columns"]), colours), scale)


def _from_bytes(raster: Samples, header: _Header) -> Samples:
    rows, columns, _ = header.shape
    values = raster.view(header.dtype).astype(header.dtype.newbyteorder("="))
    if header.kind == "4":
        ink = np.unpackbits(values.reshape(rows, -1), axis=1, count=columns)
        return _from_ink(ink).reshape(header.shape)
    picture = values.reshape(header.shape)
    return picture[::-1] if header.kind in "Ff" else picture  # floats run from the bottom up


def _from_text(raster: bytes, header: _Header) -> Samples:
    raster = _COMMENT.sub(b"", raster)
    if header.kind == "1":  # its digits need no spaces between them
        values = np.frombuffer(b"".join(raster.split()), np.uint8) - ord("0")
    else:
        values = np.fromstring(raster, np.int64, sep=" ")
    if values.size != math.prod(header.shape) or values.min() < 0 or values.max() > header.scale:
        raise ValueError("its pixels do not match its header")
    picture = values.astype(header.dtype.newbyteorder("=")).reshape(header.shape)
    return _from_ink(picture) if header.kind == "1" else picture


def _from_ink(ink: Samples) -> Samples:
    return np.where(ink, 0, _WHITE).astype(np.uint8)
