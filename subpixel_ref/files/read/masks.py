"""Read the images that say which pixels to use."""

import numpy as np

from subpixel_ref.array_types import Bools
from subpixel_ref.files.read.folders import PathLike
from subpixel_ref.files.read.reading import read_plane


def read_mask(path: PathLike) -> Bools:
    """Return where the pixels are to be used."""
    return np.asarray(read_plane(path).record != 0)
