"""Where a plane lies in its file, which is how other programs show it."""

from typing import NamedTuple, Self

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.files.read.lazy import Samples


class Turn(NamedTuple):
    """What makes a stored picture upright: perhaps a transpose, then steps down and across."""

    transposes: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, orientation: int) -> Self:
        """Return the turn for a TIFF or Exif orientation. An unknown one means none."""
        if not 1 <= orientation <= 8:
            return cls()
        transposes, flip = divmod(orientation - 1, 4)
        return cls(bool(transposes), *((1, 1), (1, -1), (-1, -1), (-1, 1))[flip])

    def upright(self, stored: Samples) -> Samples:
        return (stored.swapaxes(0, 1) if self.transposes else stored)[:: self.down, :: self.across]

    def stored(self, upright: Samples) -> Samples:
        flipped = upright[:: self.down, :: self.across]
        return flipped.swapaxes(0, 1) if self.transposes else flipped

    def stored_points(self, points: Floats, upright_shape: tuple[int, ...]) -> Floats:
        """Return where (x, y) points of the upright picture lie in the stored one."""
        is_flipped = [self.across < 0, self.down < 0]
        flipped = np.where(is_flipped, np.subtract(upright_shape[::-1], points), points)
        return flipped[:, ::-1] if self.transposes else flipped


class Viewing(NamedTuple):
    """How other programs open a kind of file, where that is not plain from its axes."""

    upside_down_in: tuple[str, ...] = ()  # "ImageJ" or "QuPath"
    first_page: int | None = None  # of a series, if they see nothing but a run of pages
    needs_plugin: bool = False  # whether plain ImageJ sees pages, where Fiji and QuPath see axes


class Layout(NamedTuple):
    """One plane's place in the stored array. Colour is no axis here."""

    axes: str = "YX"
    shape: tuple[int, ...] = (1, 1)
    place: tuple[int, ...] = (0, 0)  # 0 along Y and X
    orientation: int = 1
    viewing: Viewing = Viewing()

    @property
    def number(self) -> int | None:
        """Its number in the stack that ImageJ shows, or None if it is alone there."""
        first, along = self.viewing.first_page, self._along()
        if not along:
            return first
        _, place, shape = zip(*along, strict=True)
        return (first or 0) + int(np.ravel_multi_index(place, shape))

    @property
    def hyperstack_place(self) -> dict[str, int]:
        """Its "c", "z" and "t" where they vary, in stored order. An unnamed axis stands for z."""
        if self.viewing.first_page is not None:
            return {}
        named = {axis.lower(): i for axis, i, _ in self._along() if axis in "CZT"}
        return named if named or self.number is None else {"z": self.number}

    def _along(self) -> list[tuple[str, int, int]]:
        """Stage positions and the like open as images of their own, unless they are mere pages."""
        shown = "CZTIQ" if self.viewing.first_page is None else set(self.axes) - {"Y", "X"}
        axes = zip(self.axes, self.place, self.shape, strict=True)
        return [(axis, i, length) for axis, i, length in axes if axis in shown and length > 1]
