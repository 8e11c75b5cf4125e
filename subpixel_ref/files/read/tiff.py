"""Read TIFF a page at a time, with ImageJ's, OME's and Zeiss LSM's axes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.files.read import curves, data_bars, lazy, tiff_calibration
from subpixel_ref.files.read.layout import Viewing
from subpixel_ref.files.read.lazy import Box, LazyArray, Samples
from subpixel_ref.files.read.stack import Stack, check_real, check_size, mosaic_refusal
from subpixel_ref.files.read.tiff_structure import check_directories, check_series

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_CANON_SLICES = 50752  # a tag of the raw picture in a CR2 file
_THUMBNAIL_SIDE = 256  # at most, as in TIFF/EP
_THUMBNAIL_FACTOR = 4  # at least, so that a picture binned 2 or 3 times is not taken for one


@contextmanager
def open_tiff(path: Path) -> Iterator[list[Stack]]:
    """Yield each series of the file but its thumbnails."""
    with TiffFile(path) as tiff:
        check_directories(tiff)
        ome = tiff_calibration.Ome(tiff, path)
        if ome.is_part_of_set:
            # Each file of a set stands for its own pages, or a batch would read all for each.
            vars(tiff).update(is_ome=False, is_mmstack=False)
        if not tiff.series:
            raise ValueError("it holds no image")
        if any(_is_raw(series.keyframe) for series in tiff.series):
            raise mosaic_refusal("a camera's raw file, such as a DNG")
        largest = max(tiff.series, key=lambda series: _pixels(series.keyframe))
        wanted = {n: s for n, s in enumerate(tiff.series) if not _is_thumbnail(s, largest)}
        notes = ome.notes + tiff_calibration.notes(tiff)
        if any(not s.keyframe.is_reduced for n, s in enumerate(tiff.series) if n not in wanted):
            notes += ("A small copy of the picture was taken for a thumbnail, and left out.",)
        stacks = []
        for n, series in wanted.items():
            check_real(series.keyframe.dtype)
            check_series(tiff, series)
            calibration = ome.calibration(n) or tiff_calibration.from_tags(tiff, series.keyframe)
            stack = _stack(tiff, series, path, is_alone=len(tiff.series) == 1)
            rows = data_bars.picture_rows(tiff, stack)
            stacks.append(replace(stack, calibration=calibration, picture_rows=rows, notes=notes))
        yield stacks


def _pixels(page: TiffPage) -> int:
    return page.imagelength * page.imagewidth


def _is_raw(page: TiffPage) -> bool:
    return page.is_dng or page.photometric == PHOTOMETRIC.CFA or _CANON_SLICES in page.tags


def _is_thumbnail(series: TiffPageSeries, largest: TiffPageSeries) -> bool:
    """Whether it is marked as one, or is a lone small page of the picture's proportions."""
    page, picture = series.keyframe, largest.keyframe
    if series is largest or page.is_reduced:
        return series is not largest
    factor = picture.imagewidth / page.imagewidth
    return (
        series.kind == "generic"
        and len(series) == 1
        and max(page.imagelength, page.imagewidth) <= _THUMBNAIL_SIDE
        and factor >= _THUMBNAIL_FACTOR
        and abs(picture.imagelength / factor - page.imagelength) <= 1
    )


def _stack(tiff: TiffFile, series: TiffPageSeries, path: Path, is_alone: bool) -> Stack:
    page, no_data = series.keyframe, series.keyframe.tags.valueof("GDAL_NODATA")
    has_profile = page.iccprofile and page.dtype in (np.uint8, np.uint16)
    is_plain = series.kind in ("shaped", "generic", "uniform") and not tiff.is_imagej
    is_in_pages = is_plain and (len(series) > 1 or not is_alone)
    stack = Stack(
        _samples(series, path),
        series.axes,
        int(page.tags.valueof("Orientation", 1)),
        no_data=None if no_data is None else float(no_data),
        curve=curves.of_profile(page.iccprofile or b"") if has_profile else None,
        viewing=Viewing(first_page=page.index if is_in_pages else None, needs_plugin=tiff.is_ome),
    )
    # Told nothing, tifffile and scikit-image save a stack of 3 or 4 frames as planes of colour.
    if series.kind == "shaped" and page.photometric == PHOTOMETRIC.RGB and page.axes == "SYX":
        doubt = f"the axis before the rows in shape {series.shape} may be colour or frames"
        return replace(stack, axes="SYX".rjust(series.ndim, "Q"), doubt=doubt)
    if page.software == MARK and series.axes == "CYX":  # our colour, in the form that ImageJ opens
        return replace(stack, axes="SYX")

    has_alpha = bool(page.extrasamples) and page.extrasamples[0] in _ALPHA
    if page.photometric == PHOTOMETRIC.MINISBLACK:
        if stack.sizes.get("S", 1) > 1 and not (page.samplesperpixel == 2 and has_alpha):
            return replace(stack, axes=series.axes.replace("C", "Q").replace("S", "C"))
        return stack
    # Beside colour, extra samples are dropped unless they are alpha.
    if page.samplesperpixel > 3:
        stack = replace(stack, as_light=lambda pixels: pixels[..., : 3 + has_alpha])
    # In these files a palette or MinIsWhite only tints the display: the stored values are data.
    return stack if tiff.is_imagej or tiff.is_lsm else _in_its_colour_model(stack, series)


def _in_its_colour_model(stack: Stack, series: TiffPageSeries) -> Stack:
    """Return the stack with what makes its samples grow with brightness."""
    page = series.keyframe
    match page.photometric:
        case PHOTOMETRIC.RGB | PHOTOMETRIC.LINEAR_RAW:
            return stack
        case PHOTOMETRIC.YCBCR if page.compression in (6, 7):  # the JPEG decoder returns RGB
            return stack
        # tifffile marks a boolean array as MinIsWhite unasked. As a mask, its True must stay so.
        case PHOTOMETRIC.MINISWHITE if series.kind == "shaped" and series.dtype == bool:
            return replace(stack, palette=np.array([[True], [False]]))
        case PHOTOMETRIC.MINISWHITE:
            return replace(stack, as_light=partial(_inverted, page=page))
        case PHOTOMETRIC.PALETTE if page.colormap is not None:
            palette = page.colormap.T
            if palette.shape != (2**page.bitspersample, 3):
                raise ValueError("its palette does not match its depth")
            if np.all(palette % 257 == 0) or np.all(palette % 256 == 0):  # 8 bits, widened
                palette = (palette >> 8).astype(np.uint8)
            return replace(stack, palette=palette)
    name = getattr(page.photometric, "name", page.photometric)
    raise InputError(f"the colour model {name} is not supported: save the image as grey or RGB")


def _inverted(pixels: Samples, page: TiffPage) -> Samples:
    if pixels.dtype.kind == "u":
        light = np.asarray(2**page.bitspersample - 1 - pixels)
    else:
        light = -pixels if pixels.dtype.kind == "f" else ~pixels
    if page.samplesperpixel > 1:
        light[..., 1:] = pixels[..., 1:]
    return light[..., :4]


def _samples(series: TiffPageSeries, path: Path) -> LazyArray:
    shape, first = series.shape, series.keyframe
    if series.dataoffset is not None and series.transform is None:
        dtype = series.dtype.newbyteorder(first.parent.byteorder)
        return lazy.on_disk(path, dtype, shape, series.dataoffset)
    # The axes that run over pages. A description of an odd shape may leave none.
    outer = next((n for n in range(len(shape)) if math.prod(shape[n:]) == first.size), 0)
    inner, axes = shape[outer:], series.axes[outer:]

    @lru_cache(1)  # a page may hold several channels
    def decoded(number: int) -> Samples:
        return series.asarray(key=number if outer else None).reshape(inner)

    def part(number: int, box: Box) -> Samples:
        if inner == first.shape and _pixels(first) > limits.MAX_PIXELS:
            page = series[number] or first  # `check_series` has seen that none is missing
            return _from_segments(page, first, dict(zip(axes, box, strict=True)))
        check_size((first.imagelength, first.imagewidth, math.prod(inner) // _pixels(first)), "YXS")
        return decoded(number)[box]

    return lazy.in_blocks(shape[:outer], inner, part)


def _from_segments(page: TiffPage | TiffFrame, first: TiffPage, box: dict[str, slice]) -> Samples:
    """Return a part of a page that is too large to decode, from the tiles or strips under it."""
    separate, depth, rows, columns, together = first.shaped
    height, width = first.tile[-2:] if first.tile else (min(first.rowsperstrip, rows), columns)
    check_size((first.tiledepth, height, width, together), "ZYXS")
    colours, alone = box.get("S", slice(0, 1)), slice(0, 1)
    outer, inner = (colours, alone) if separate > 1 else (alone, colours)
    wanted = (outer, box.get("Z", alone), box["Y"], box["X"], inner)
    part = np.zeros(lazy.shape_of(wanted), first.dtype)
    grid = (separate, -(-depth // first.tiledepth), -(-rows // height), -(-columns // width), 1)
    steps = (1, first.tiledepth, height, width, together)
    ranges = (range(w.start // n, -(-w.stop // n)) for w, n in zip(wanted, steps, strict=True))
    file = first.parent.filehandle
    for place in product(*ranges):
        number = int(np.ravel_multi_index(place, grid))
        file.seek(page.dataoffsets[number])
        data = file.read(page.databytecounts[number]) or None
        segment, _, _ = first.decode(data, number, jpegtables=page.jpegtables)
        tile = tuple(slice(i * n, (i + 1) * n) for i, n in zip(place, steps, strict=True))
        if segment is not None and (shared := lazy.overlap(wanted, tile)):
            part[shared[0]] = segment[None][shared[1]]
    return part.reshape(lazy.shape_of(tuple(box.values())))
