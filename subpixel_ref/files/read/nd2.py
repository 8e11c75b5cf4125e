"""Read Nikon ND2 with the nd2 package."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from nd2 import ND2File

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.lazy import Samples, in_blocks
from subpixel_ref.files.read.stack import Stack, check_size
from subpixel_ref.files.read.units import calibration

_IN_A_FRAME = "CYXS"


@contextmanager
def open_nd2(path: Path) -> Iterator[list[Stack]]:
    with ND2File(path) as file:
        if file.is_legacy:
            raise InputError("ND2 of the first version is not supported: export it as TIFF")
        loops = {axis: n for axis, n in file.sizes.items() if axis not in _IN_A_FRAME}
        inner = tuple(file.sizes.get(axis, 1) for axis in _IN_A_FRAME)
        check_size(inner, _IN_A_FRAME)

        @lru_cache(1)  # a frame holds all the channels
        def frame(number: int) -> Samples:
            if number >= file.attributes.sequenceCount:  # nd2 would give zeros
                raise ValueError(f"the recording stopped before frame {number}")
            pixels = np.array(file.read_frame(number)).reshape(inner)
            file.close()  # or its map of the file would keep every frame in memory
            file.open()
            return pixels

        samples = in_blocks(tuple(loops.values()), inner, lambda n, box: frame(n)[box])
        volumes = [channel.volume for channel in file.metadata.channels or ()]
        size = None
        if volumes and all(volumes[0].axesCalibrated[:2]):
            width, height, _ = volumes[0].axesCalibration
            size = calibration(height, width, "µm")
        yield [Stack(samples, "".join(axis[0] for axis in loops) + _IN_A_FRAME, calibration=size)]
