"""Check that a TIFF holds all that it promises. A `ValueError` says what is lost.

Left alone, tifffile returns the first planes of a stack that is cut short, or fills in zeros.
"""

import json
import math
import struct

from tifffile import TIFF, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from subpixel_ref.errors import InputError
from subpixel_ref.limits import MAX_PLANES

_MAX_DIRECTORIES = 2 * MAX_PLANES  # each plane may have a thumbnail
_MAX_TAGS = 2**16  # there are no more codes

#: Without one of these the pixels would be misread. Any other tag may be as odd as it likes.
_VITAL_TAGS = {
    "BitsPerSample",
    "ColorMap",
    "Compression",
    "ImageDescription",
    "PhotometricInterpretation",
    "PlanarConfiguration",
    "Predictor",
    "SampleFormat",
    "SamplesPerPixel",
    "StripOffsets",
    "TileOffsets",
}


def check_directories(tiff: TiffFile) -> None:
    """Follow the chain of directories, one for each page, to the zero that ends it."""
    seen: set[int] = set()
    offset = tiff.pages.first.offset if tiff.pages else 0
    while offset:
        if offset in seen:
            raise ValueError("its pages run in a circle")
        seen.add(offset)
        if len(seen) > _MAX_DIRECTORIES:
            raise InputError(f"its pages are past the limit of {_MAX_DIRECTORIES:,}")
        _, offset = _directory(tiff, offset)
    if len(tiff.pages) < len(seen):
        raise ValueError(f"only {len(tiff.pages)} of its {len(seen)} pages can be read")


def check_series(tiff: TiffFile, series: TiffPageSeries) -> None:
    """Check that every plane of a series, and every strip or tile of those, is in the file."""
    _check_tags(series.keyframe)
    if series.size < _described_size(tiff, series):
        raise ValueError("it has fewer planes than its description says")
    if series.dataoffset is not None:
        _check_extent(series.keyframe.parent, series.dataoffset, series.nbytes)
        return
    for page in series:
        if page is None:
            raise ValueError("a plane is missing")
        _check_segments(page, series.keyframe)


def _directory(tiff: TiffFile, offset: int) -> tuple[list[int], int]:
    """Return the codes of a directory's tags, and the offset of the next directory."""
    layout, file = tiff.tiff, tiff.filehandle
    _check_extent(tiff, offset, layout.tagnosize)
    file.seek(offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    if count > _MAX_TAGS:
        raise ValueError("a page's list of tags is unreadable")
    _check_extent(tiff, file.tell(), count * layout.tagsize + layout.offsetsize)
    code_of_entry = f"{layout.byteorder}H{layout.tagsize - 2}x"
    codes = [
        code for (code,) in struct.iter_unpack(code_of_entry, file.read(count * layout.tagsize))
    ]
    (following,) = struct.unpack(layout.offsetformat, file.read(layout.offsetsize))
    return codes, following


def _check_tags(page: TiffPage) -> None:
    """tifffile leaves out a tag that it cannot read, and goes on with a default."""
    codes, _ = _directory(page.parent, page.offset)
    for code in codes:
        if code not in page.tags and (name := TIFF.TAGS.get(code, None)) in _VITAL_TAGS:
            raise ValueError(f"its {name} tag is unreadable")


def _described_size(tiff: TiffFile, series: TiffPageSeries) -> int:
    """Return how many samples ImageJ's or tifffile's description promises, or else 0."""
    page = series.keyframe
    if page.shaped_description and page.shaped_description.startswith("{"):
        shape = json.loads(page.shaped_description)["shape"]
        # An editor that resizes a picture keeps its description, which then says nothing.
        return math.prod(shape) if {page.imagelength, page.imagewidth} <= set(shape) else 0
    if page.is_imagej and series.kind != "ome" and (metadata := tiff.imagej_metadata):
        planes = math.prod(metadata.get(axis, 1) for axis in ("frames", "slices", "channels"))
        return int(max(planes, metadata.get("images", 1)) * page.imagelength * page.imagewidth)
    return 0


def _check_segments(page: TiffPage | TiffFrame, keyframe: TiffPage) -> None:
    if keyframe.is_contiguous and len(page.dataoffsets) == 1:  # its byte count is never used
        _check_extent(page.parent, page.dataoffsets[0], keyframe.nbytes)
        return
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    if len(segments) < math.prod(keyframe.chunked):
        raise ValueError("strips or tiles of a plane are missing")
    may_be_sparse = keyframe.is_tiled or keyframe.is_geotiff  # an empty part need not be written
    for offset, length in segments:
        if offset or length or not may_be_sparse:
            _check_extent(page.parent, offset, length)


def _check_extent(tiff: TiffFile, offset: int, length: int) -> None:
    if offset <= 0 or length <= 0:
        raise ValueError("a part of it was never written")
    if offset + length > tiff.filehandle.size:
        raise ValueError(f"it refers to byte {offset + length:,} of {tiff.filehandle.size:,}")
