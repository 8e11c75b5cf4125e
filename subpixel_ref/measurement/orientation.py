"""A record is measured in one of its eight orientations, so that mirror images agree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Reals


@dataclass(frozen=True)
class Orientation:
    shape: tuple[int, ...]  # of the record as given
    steps: tuple[int, int]  # down and across: -1 flips that axis
    transposed: bool  # after the flips

    @classmethod
    def of(cls, record: Reals) -> "Orientation":
        """Return the one that puts the record's centre of contrast in a fixed eighth of it.

        The record's median is 0.
        """
        weights = np.fmax(np.abs(record), 0)
        down, across = (
            float(weights.sum(axis=1 - k, dtype=float) @ np.linspace(-1, 1, n))
            for k, n in enumerate(record.shape)
        )
        rows, cols = record.shape
        steps = (-1 if down < 0 else 1, -1 if across < 0 else 1)
        return cls(record.shape, steps, (rows, abs(down)) > (cols, abs(across)))

    def turned(self, image: NDArray[Any]) -> NDArray[Any]:
        flipped = image[:: self.steps[0], :: self.steps[1]]
        return np.ascontiguousarray(flipped.T if self.transposed else flipped)

    def turned_back(self, geometries: Any) -> Any:
        def back(xy: Floats) -> Floats:
            xy = xy[:, ::-1] if self.transposed else xy
            return np.where(np.less(self.steps[::-1], 0), self.shape[::-1] - xy, xy)

        return shapely.transform(geometries, back)
