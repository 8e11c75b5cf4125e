"""What `mean_field` and `superresolve` share: the checks on a burst of frames, and the result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subpixel_ref import limits
from subpixel_ref.arguments import real_array, whole
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError


@dataclass(frozen=True, kw_only=True, eq=False)
class Reconstruction:
    """A finer image, and the shifts of the frames that it was made from.

    Attributes
    ----------
    image : (scale * rows, scale * cols) array, with a last axis for colour frames
        On the reference frame's grid, in the frames' grey levels.
    shifts : (P, 2) array
        (dy, dx) in frame pixels: frame_i(y, x) = scene(y + dy, x + dx). The reference's is (0, 0).
    first_frame : (rows, cols) array
        The reference frame as given, for before-and-after pictures.
    reference : int
        The number of that frame. It is always 0 for `mean_field`.
    """

    image: Floats = field(repr=False)
    shifts: Floats = field(repr=False)
    first_frame: Floats = field(repr=False)
    reference: int = field(default=0, repr=False)

    @property
    def scale(self) -> int:
        return len(self.image) // len(self.first_frame)

    @property
    def doubtful_frames(self) -> list[int]:
        """Return the numbers of the frames that deserve a second look."""
        return []

    def table(self) -> dict[str, NDArray[Any]]:
        """Return what is known of the frames, as columns with one row for each."""
        return {"dy": self.shifts[:, 0], "dx": self.shifts[:, 1]}


def check_frames(frames: ArrayLike, *, colour: bool = False, allow_nan: bool = False) -> Floats:
    """Return a burst as a (P, rows, cols) array of doubles, or (P, rows, cols, 3) if `colour`."""
    if isinstance(frames, list | tuple):
        _check_count(len(frames))
        _check_sizes(
            [
                real_array(f"frames[{i}]", g, (1, 2, 3), allow_nan=allow_nan).shape
                for i, g in enumerate(frames)
            ]
        )
        frames = np.ma.stack(frames) if any(hasattr(g, "mask") for g in frames) else frames
    burst = real_array("frames", frames, (3, 4) if colour else (3,), allow_nan=allow_nan)
    _check_count(len(burst))
    if burst.ndim == 4 and burst.shape[3] != 3:
        raise InputError(f"colour frames must have 3 channels, but their shape is {burst.shape}")
    return burst


def check_scale(scale: object, frames: Floats) -> int:
    """Return the scale as an int, provided that the finer image is within the limit."""
    factor = whole("scale", scale, 1, limits.MAX_SCALE)
    pixels = frames.shape[1] * frames.shape[2] * factor**2
    if pixels > limits.MAX_PIXELS:
        raise InputError(
            f"scale {factor} would give {pixels:,} pixels, past the limit of {limits.MAX_PIXELS:,}"
        )
    return factor


def _check_count(count: int) -> None:
    if not 1 <= count <= limits.MAX_FRAMES:
        raise InputError(f"frames must hold from 1 to {limits.MAX_FRAMES} frames, not {count}")


def _check_sizes(shapes: list[tuple[int, ...]]) -> None:
    for i, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise InputError(f"frames differ in size: frame 0 is {shapes[0]}, frame {i} is {shape}")
