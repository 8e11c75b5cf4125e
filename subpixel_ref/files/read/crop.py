"""The part of an image, or of a burst, that the user asks for."""

import re
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from subpixel_ref.errors import InputError

CropLike = str | Sequence[int]


class Crop(NamedTuple):
    """A rectangle of whole pixels, from the top left corner of an upright image."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def of(cls, crop: CropLike) -> Self:
        """Return the crop given as four numbers, or as the text "X,Y,WIDTH,HEIGHT"."""
        text = ",".join(map(str, crop)) if isinstance(crop, list | tuple) else str(crop)
        found = re.fullmatch(",".join([r"\s*(\d{1,9})\s*"] * 4), text, re.ASCII)
        if not found or 0 in map(int, found.groups()[2:]):
            raise InputError(
                f"--crop must be X,Y,WIDTH,HEIGHT in whole pixels, such as 0,40,200,100, not {text}"
            )
        return cls(*map(int, found.groups()))

    def box(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Return its rows and columns in an image of this shape."""
        rows, cols = shape[:2]
        if self.x + self.width > cols or self.y + self.height > rows:
            raise InputError(
                f"--crop {','.join(map(str, self))} reaches outside the image, which is "
                f"{cols} wide and {rows} high"
            )
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def cut(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return a copy of this part, so that the rest can be freed."""
        return image[self.box(image.shape)].copy()


class Place(NamedTuple):
    """Where a cropped image lies in the whole one."""

    crop: Crop
    whole_shape: tuple[int, ...]  # rows and columns


def frame_range(text: str | slice | range) -> range:
    """Return the numbers of the frames that "A:B" names: from A, and before B.

    >>> frame_range("2:5"), frame_range(":3"), frame_range("7:").start
    (range(2, 5), range(0, 3), 7)
    """
    if isinstance(text, slice | range) and text.step in (None, 1):
        text = f"{text.start or 0}:{'' if text.stop is None else text.stop}"
    found = re.fullmatch(r"(\d{0,9}):(\d{0,9})", str(text).strip(), re.ASCII)
    if not found or not (chosen := range(int(found[1] or 0), int(found[2] or sys.maxsize))):
        raise InputError(
            f"--frames must be A:B with A under B, such as 10:30 for frames 10 to 29, not {text}"
        )
    return chosen
