"""Read Zeiss CZI with czifile.

It works from subblocks, which are much the same in the release for Python 3.11 and in later ones.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from czifile import CziFile

from subpixel_ref.files.read import lazy
from subpixel_ref.files.read.lazy import Box, LazyArray, Samples
from subpixel_ref.files.read.stack import Stack, check_real, check_size
from subpixel_ref.files.read.units import from_metres

_ZSTD, _ZSTD_WITH_HEADER = 5, 6
_BYTES_APART = b"\x03\x01\x01"  # that header, if all the low bytes come before the high ones


class _Tile(NamedTuple):
    subblock: Any
    scene: int
    order: int  # where tiles overlap, the highest is on top
    axes: str
    box: Box


@contextmanager
def open_czi(path: Path) -> Iterator[list[Stack]]:
    with CziFile(str(path)) as czi:
        if not 0 < czi.header.directory_position < path.stat().st_size:
            raise ValueError("its list of planes is missing")
        scenes = defaultdict(list)
        for subblock in czi.subblocks():
            entry = subblock.directory_entry
            if subblock.data_offset + subblock.data_size > path.stat().st_size:
                raise ValueError("its end is missing")
            if not entry.pyramid_type and np.prod(entry.stored_shape) >= np.prod(entry.shape):
                tile = _tile(subblock)
                scenes[tile.scene].append(tile)
        metadata = ElementTree.fromstring(czi.metadata() or "<None/>")
        height, width = (
            float(metadata.findtext(f".//Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
            for axis in "YX"
        )
        size = from_metres(height, width, "µm")
        yield [Stack(*_mosaic(scenes[scene]), calibration=size) for scene in sorted(scenes)]


def _tile(subblock: Any) -> _Tile:
    entry = subblock.directory_entry
    check_real(np.dtype(entry.dtype).base)
    *letters, _ = getattr(entry, "dims", None) or entry.axes
    ends = zip(entry.start, entry.shape, strict=True)
    *places, colours = (slice(int(start), int(start + length)) for start, length in ends)
    box = dict(zip(letters, places, strict=True))
    scene = box.pop("S").start if "S" in box else getattr(entry, "scene_index", 0)
    axes = "".join(box) + "S"
    return _Tile(subblock, scene, entry.mosaic_index or 0, axes, (*box.values(), colours))


def _mosaic(tiles: list[_Tile]) -> tuple[LazyArray, str]:
    """Return one scene, in which what no tile covers is NaN, and its axes."""
    tiles.sort(key=lambda tile: tile.order)
    (axes,) = {tile.axes for tile in tiles}
    ends = np.array([[(part.start, part.stop) for part in tile.box] for tile in tiles])
    origin = ends[..., 0].min(axis=0)
    starts, stops = ends[..., 0] - origin, ends[..., 1] - origin

    def read(box: Box) -> Samples:
        low, high = np.transpose([(part.start, part.stop) for part in box])
        under = np.flatnonzero(((starts < high) & (stops > low)).all(axis=1))
        types = [np.dtype(tiles[n].subblock.directory_entry.dtype).base for n in under]
        part = np.zeros(lazy.shape_of(box), np.result_type(np.uint8, *types))
        is_covered = np.zeros(part.shape, bool)
        for n in under:
            if shared := lazy.overlap(box, tuple(map(slice, starts[n], stops[n]))):
                part[shared[0]], is_covered[shared[0]] = _decoded(tiles[n])[shared[1]], True
        return part if is_covered.all() else np.where(is_covered, part, np.float32("nan"))

    return LazyArray(tuple(stops.max(axis=0).tolist()), read), axes


def _decoded(tile: _Tile) -> Samples:
    entry, shape = tile.subblock.directory_entry, lazy.shape_of(tile.box)
    check_size(shape, tile.axes)
    if entry.compression not in (_ZSTD, _ZSTD_WITH_HEADER):
        return np.asarray(tile.subblock.data()).reshape(shape)
    # ZEN's usual compression, which czifile for Python 3.11 lacks.
    data, dtype = tile.subblock.data(raw=True), np.dtype(entry.dtype).base
    header = data[: data[0]] if entry.compression == _ZSTD_WITH_HEADER else b""
    size = int(np.prod(shape)) * dtype.itemsize
    stream = np.frombuffer(imagecodecs.zstd_decode(data[len(header) :], out=size), np.uint8)
    if header == _BYTES_APART:
        stream = stream.reshape(2, -1).T.ravel()
    pixels: Samples = stream.view(dtype).reshape(shape)
    return pixels[..., [2, 1, 0, 3][: shape[-1]]] if shape[-1] > 1 else pixels  # from BGR
