"""Work on (P, rows, cols) arrays, shared among the cores by frames or by strips of rows."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.pieces import runs

LEAST_SHARED = 150 * 150  # pixels; on smaller frames, threads mostly wait for the interpreter
AT_ONCE = 2**22  # pixels of frames in work, which bounds memory however many cores there are
STRIP = 2**18  # values in a strip, which then stays in the cache

Result = TypeVar("Result")
Array = TypeVar("Array", bound=NDArray[Any])


def each_frame(function: Callable[[int], Result], shape: tuple[int, ...]) -> list[Result]:
    """Return `function` of the number of each frame of an array with this shape."""
    numbers, pixels = range(shape[0]), shape[1] * shape[2]
    if pixels < LEAST_SHARED:
        return [function(i) for i in numbers]
    batches = runs(shape[0], max(AT_ONCE // pixels, 2))
    return [result for batch in batches for result in in_threads(function, numbers[batch])]


def stacked(function: Callable[[int], NDArray[Any]], like: Array) -> Array:
    """Return an array like the given one, whose plane i is `function` of i."""
    planes: Array = np.empty_like(like)
    each_frame(lambda i: np.copyto(planes[i], function(i)), like.shape)
    return planes


def in_strips(function: Callable[[slice], Array], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return `function` of each strip of rows, joined along the last axis but one."""
    count, rows, cols = shape
    return np.concatenate(in_threads(function, runs(rows, 1 + STRIP // (count * cols))), axis=-2)


def quantiles(planes: Singles, *shares: float) -> Singles:
    """Return for each share the plane of the values that have that rank among the frames'."""
    ranks = [round(share * (len(planes) - 1)) for share in shares]
    return in_strips(lambda rows: np.sort(planes[:, rows], axis=0)[ranks], planes.shape)
