"""Read a numpy `.npy` file. Pickled objects, which could run code, are never loaded."""

from pathlib import Path

import numpy as np

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.lazy import on_disk
from subpixel_ref.files.read.stack import Stack, check_real


def read_npy(path: Path) -> list[Stack]:
    with path.open("rb") as file:
        major, _ = np.lib.format.read_magic(file)
        read_header = (
            np.lib.format.read_array_header_1_0
            if major == 1
            else np.lib.format.read_array_header_2_0
        )
        shape, is_fortran, dtype = read_header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise InputError(
            "the pixels must be real numbers, not objects pickled as in Cellpose's _seg.npy: "
            "save the array alone, or as PNG or TIFF"
        )
    check_real(dtype)
    if not 2 <= len(shape) <= 5:
        raise InputError(f"an image needs 2 to 5 axes, but the array's shape is {shape}")

    axes, doubt = "TZI"[5 - len(shape) :] + "YX", None
    if len(shape) > 2 and shape[-1] <= 4:
        axes = axes[1:] + "S"
        if shape[-1] > 1:
            doubt = f"the last axis of shape {shape} may be colour or columns"
    samples = on_disk(path, dtype, shape, offset, "F" if is_fortran else "C")
    return [Stack(samples, axes, doubt=doubt)]
