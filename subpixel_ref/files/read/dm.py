"""Read Gatan DigitalMicrograph's DM3 and DM4, with ncempy for their tree of tags."""

from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from ncempy.io.dm import fileDM

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.lazy import on_disk
from subpixel_ref.files.read.stack import Stack
from subpixel_ref.files.read.units import calibration

#: By the number in an image's DataType. The others are complex or colour.
_TYPES = {1: "i2", 2: "f4", 6: "u1", 7: "i4", 9: "i1", 10: "u2", 11: "u4", 12: "f8", 14: "u1"}


def read_dm(path: Path) -> list[Stack]:
    with fileDM(path, on_memory=False) as file:  # a map would fail to close after an error
        tags = file.allTags
    thumbnails = {value + 1 for name, value in tags.items() if name.endswith(".ImageIndex")}
    images = takewhile(lambda n: f".ImageList.{n}.ImageData.DataType" in tags, count(1))
    stacks = (
        _stack(path, tags, f".ImageList.{n}.ImageData") for n in images if n not in thumbnails
    )
    return [stack for stack in stacks if stack]


def _stack(path: Path, tags: dict[str, Any], image: str) -> Stack | None:
    """Return None for a spectrum, which has one axis."""
    axes = takewhile(lambda n: f"{image}.Dimensions.{n}" in tags, count(1))
    shape = tuple(int(tags[f"{image}.Dimensions.{n}"]) for n in axes)[::-1]
    if len(shape) < 2:
        return None
    if (kind := int(tags[f"{image}.DataType"])) not in _TYPES:
        raise InputError(f"the pixels must be real numbers, not DigitalMicrograph's type {kind}")
    dtype = np.dtype(_TYPES[kind]).newbyteorder("<")
    samples = on_disk(path, dtype, shape, int(tags[f"{image}.Data.arrayOffset"]))
    if np.prod(shape) * dtype.itemsize != tags[f"{image}.Data.arraySize"]:
        raise ValueError("its pixels do not match its header")
    across, down = (f"{image}.Calibrations.Dimension.{n}" for n in (1, 2))
    size = calibration(
        *(tags.get(f"{axis}.Scale", 0) for axis in (down, across)),
        *(tags.get(f"{axis}.Units", "") for axis in (across, down)),
    )
    return Stack(samples, "YX".rjust(len(shape), "Q"), calibration=size)
