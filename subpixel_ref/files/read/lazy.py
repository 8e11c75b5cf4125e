"""Arrays that stay in their file until a part of them is asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[Any]
#: A slice for every axis, each with a start and a stop inside the array.
Box = tuple[slice, ...]


@dataclass(frozen=True)
class LazyArray:
    shape: tuple[int, ...]
    read: Callable[[Box], Samples]

    def __getitem__(self, box: Box) -> Samples:
        return self.read(box)


def whole(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, length) for length in shape)


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def on_disk(
    path: Path,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    offset: int,
    order: Literal["C", "F"] = "C",
) -> LazyArray:
    """Return an array that is stored uncompressed from `offset`."""
    end, size = offset + math.prod(shape) * dtype.itemsize, path.stat().st_size
    if end > size:
        raise ValueError(f"it refers to byte {end:,} of {size:,}")

    def read(box: Box) -> Samples:
        # A map that stayed open would keep every page that was ever read in memory.
        mapped = np.memmap(path, dtype, "r", offset, shape, order)
        return np.array(mapped[box], dtype.newbyteorder("="))

    return LazyArray(shape, read)


def in_blocks(
    outer: tuple[int, ...], inner: tuple[int, ...], read: Callable[[int, Box], Samples]
) -> LazyArray:
    """Return an array of blocks, such as pages. `read` takes a block's number and a box in it."""

    def read_box(box: Box) -> Samples:
        places = product(*(range(part.start, part.stop) for part in box[: len(outer)]))
        numbers = (int(np.ravel_multi_index(place, outer)) if outer else 0 for place in places)
        return np.stack([read(n, box[len(outer) :]) for n in numbers]).reshape(shape_of(box))

    return LazyArray(outer + inner, read_box)


def overlap(box: Box, tile: Box) -> tuple[Box, Box] | None:
    """Return the part that two boxes share as a box within each, or None if there is none."""
    ends = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, tile, strict=True)]
    if any(start >= stop for start, stop in ends):
        return None

    def within(outer: Box) -> Box:
        pairs = zip(ends, outer, strict=True)
        return tuple(slice(start - part.start, stop - part.start) for (start, stop), part in pairs)

    return within(box), within(tile)
