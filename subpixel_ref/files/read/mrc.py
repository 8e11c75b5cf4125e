"""Read MRC, with mrcfile for its header. Row 0 is the first that is stored."""

from pathlib import Path

import mrcfile
import numpy as np
from mrcfile import utils

from subpixel_ref.files.read.layout import Viewing
from subpixel_ref.files.read.lazy import on_disk
from subpixel_ref.files.read.stack import Stack, check_real
from subpixel_ref.files.read.units import METRES, from_metres


def read_mrc(path: Path) -> list[Stack]:
    # Microscopes' own programs bend the standard, so only the permissive mode opens their files.
    with mrcfile.open(path, permissive=True, header_only=True) as file:
        header, voxel = file.header, file.voxel_size
    dtype = utils.data_dtype_from_header(header)
    check_real(dtype)
    if dtype == np.int8 and header.dmax > np.iinfo(np.int8).max:  # before 2014 bytes had no sign
        dtype = np.dtype(np.uint8)
    shape = tuple(map(int, utils.data_shape_from_header(header)))
    # The header says which of x, y and z the rows and the columns run along.
    sizes = dict(enumerate(np.multiply(voxel.item(), METRES["Å"]), 1))
    height, width = sizes.get(int(header.mapr), sizes[2]), sizes.get(int(header.mapc), sizes[1])
    return [
        Stack(
            on_disk(path, dtype, shape, header.nbytes + int(header.nsymbt)),
            "TZYX"[-len(shape) :],
            calibration=from_metres(height, width, "nm"),
            viewing=Viewing(upside_down_in=("ImageJ", "QuPath")),
        )
    ]
