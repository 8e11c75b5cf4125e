"""Read Leica LIF with liffile."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from liffile import LifFile, LifImage

from subpixel_ref.files.read.lazy import Box, Samples, in_blocks
from subpixel_ref.files.read.stack import Stack, check_size
from subpixel_ref.files.read.units import from_metres

#: Our letters for the axes that run over planes. A run of XZ scans goes through the volume along Y.
_LETTERS = {"Y": "Z", "X": "Z", "λ": "E", "Λ": "W", "?": "Q"}


@contextmanager
def open_lif(path: Path) -> Iterator[list[Stack]]:
    with LifFile(path) as file:
        images = [image for image in file.images if isinstance(image, LifImage)]
        size = path.stat().st_size
        if any(image.memory_block.offset + image.memory_block.size > size for image in images):
            raise ValueError("its end is missing")
        yield [_stack(image) for image in images if len(set(image.dims) - {"C", "S"}) >= 2]


def _stack(image: LifImage) -> Stack:
    """A plane is what was scanned fastest, so the rows of an XZ scan run along Z."""
    inner = image.frames.frame_sizes
    outer = {axis: length for axis, length in image.sizes.items() if axis not in inner}
    check_size(tuple(inner.values()), "YXS")
    if image.nbytes > image.memory_block.size:
        raise ValueError(f"the pixels of {image.name} do not match its header")

    def part(number: int, box: Box) -> Samples:
        place = np.unravel_index(number, tuple(outer.values())) if outer else ()
        return image.frame(out=None, **dict(zip(outer, map(int, place), strict=True)))[box]

    steps = [
        abs(image.coords[axis][1] - image.coords[axis][0])
        for axis in inner
        if axis in ("X", "Y", "Z") and axis in image.coords
    ]
    axes = "".join(_LETTERS.get(axis, axis if len(axis) == 1 else "Q") for axis in outer)
    return Stack(
        in_blocks(tuple(outer.values()), tuple(inner.values()), part),
        axes + "YXS"[: len(inner)],
        calibration=from_metres(steps[0], steps[1], "µm") if len(steps) == 2 else None,
    )
