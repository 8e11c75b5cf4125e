"""The data term on arrays. It agrees with `model.blur` and `model.energy`.

As a function of the proportions p, the data term is ‖z - K p‖² / 2, where the record z and the
kernel K are rescaled to take in the levels and σ. Its slope is -Kᵀ(z - K p), and a change in one
pixel alters the slope at its neighbours through the coupling KᵀK.
"""

import math
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.model.blur import Blur
from subpixel_ref.model.problem import Model
from subpixel_ref.pieces import runs

Taps = list[tuple[tuple[int, ...], float]]  # each is ((u, v), weight)


class ArrayProblem:
    """A record and a model, with a `grid` on which a step to any coupled pixel is one addition.

    The grid is the scene with a border of `reach` pixels all round, flattened.
    """

    def __init__(self, record: Floats, model: Model) -> None:
        self.record, self.model = record, model
        self.blur = Blur(model.kernel, (record.shape[0], record.shape[1]))
        self.beta = float(model.beta)
        kernel = np.array(model.kernel, dtype=float)
        self._flat_level = float(model.background) * math.fsum(kernel.flat)
        self._kernel = kernel * float(model.foreground - model.background) / float(model.noise_sd)
        self._taps: Taps = list(np.ndenumerate(self._kernel[::-1, ::-1]))
        self._last: tuple[Floats, Floats] | None = None

        self.reach = tuple(max(2 * radius, 1) for radius in self.blur.margin)
        self.width = self.blur.scene_shape[1] + 2 * self.reach[1]
        rows, cols = np.indices([2 * reach + 1 for reach in self.reach]).reshape(2, -1)
        rows, cols = rows - self.reach[0], cols - self.reach[1]
        down, across = self.blur.margin
        is_side = abs(rows) + abs(cols) == 1
        self._coupled = is_side | ((abs(rows) <= 2 * down) & (abs(cols) <= 2 * across))
        #: From a pixel to each one whose energy it enters, in raster order; the middle one is 0.
        self.steps: Ints = (rows * self.width + cols)[self._coupled]
        self.middle = len(self.steps) // 2

    def to_grid(self, scene: np.ndarray, border: float) -> np.ndarray:
        grid = np.full((len(scene) + 2 * self.reach[0], self.width), border, scene.dtype).ravel()
        self.from_grid(grid)[:] = scene
        return grid

    def from_grid(self, grid: np.ndarray) -> np.ndarray:
        down, across = self.reach
        return grid.reshape(-1, self.width)[down:-down, across:-across]

    def _residual(self, proportions: Floats) -> Floats:
        """The last one is kept, since a stage asks for the energy and the slope of one image."""
        if self._last is None or not np.array_equal(proportions, self._last[0]):
            residual = self.record - self._flat_level
            residual /= float(self.model.noise_sd)
            self._last = (
                proportions.copy(),
                _subtract_correlation(residual, proportions, self._taps),
            )
        return self._last[1]

    def data_term(self, proportions: Floats) -> float:
        return float(np.square(self._residual(proportions)).sum()) / 2

    def slope(self, proportions: Floats) -> Floats:
        """Return the derivative of the data term by each pixel's proportion."""
        down, across = (2 * radius for radius in self.blur.margin)
        residual = np.pad(self._residual(proportions), ((down, down), (across, across)))
        adjoint: Taps = [((down - u, across - v), weight) for (u, v), weight in self._taps]
        return _subtract_correlation(np.zeros(self.blur.scene_shape), residual, adjoint)

    @cached_property
    def _kinds(self) -> list[tuple[Bools, Ints, Ints]]:
        """Group rows, then columns, by which of the kernel's taps lead into the record.

        Each axis has the taps of each kind, one place of that kind, and the kind of each place.
        """
        kinds = []
        for length, radius in zip(self.record.shape, self.blur.margin, strict=True):
            element = np.arange(-2 * radius, length)[:, None] + np.arange(2 * radius + 1)
            seen = (element >= 0) & (element < length)
            taps, example, kind = np.unique(seen, axis=0, return_index=True, return_inverse=True)
            kinds.append((taps, example, kind.ravel()))
        return kinds

    @cached_property
    def kind(self) -> np.ndarray:
        """On the grid, each pixel's row of `coupling`. Only pixels near the frame differ."""
        (_, _, by_row), (taps, _, by_col) = self._kinds
        return self.to_grid((by_row[:, None] * len(taps) + by_col).astype(np.int16), 0)

    @cached_property
    def coupling(self) -> Floats:
        """KᵀK between a pixel of each kind and the pixel at each of `steps` from it."""
        (row_taps, _, _), (col_taps, _, _) = self._kinds
        padded = np.pad(self._kernel, [(reach, reach) for reach in self.reach])
        moved = sliding_window_view(padded, self._kernel.shape)[::-1, ::-1]
        products = (moved * self._kernel).reshape(-1, *self._kernel.shape)[self._coupled]
        table = row_taps.astype(float) @ products @ col_taps.T.astype(float)
        return np.ascontiguousarray(table.reshape(len(self.steps), -1).T)

    @cached_property
    def coupling_at(self) -> dict[int, Floats]:
        """The columns of `coupling` that are not all 0, by their step."""
        columns = zip(self.steps.tolist(), self.coupling.T, strict=True)
        return {step: column for step, column in columns if column.any()}

    def spread(
        self, slope: Floats, sites: Ints, kinds: np.ndarray, growth: Floats, part: slice = np.s_[:]
    ) -> Ints:
        """Add to `slope` what growth at sites does at a part of `steps`, and return the places."""
        change = self.coupling[kinds, part]
        change *= growth[:, None]
        reached = (sites[:, None] + self.steps[part]).ravel()
        np.add.at(slope, reached, change.ravel())
        return reached

    def own_values(self) -> Floats:
        """Return the record element associated with each pixel, as `Blur.own_element` picks it."""
        (_, some_rows, by_row), (_, some_cols, by_col) = self._kinds
        examples = np.stack(np.meshgrid(some_rows, some_cols, indexing="ij"), axis=-1)
        elements = [[self.blur.own_element((r, c)) for r, c in row] for row in examples.tolist()]
        stride = self.record.shape[1]
        offset = (np.array(elements) - examples) @ (stride, 1)
        rows, cols = np.ogrid[: len(by_row), : len(by_col)]
        values: Floats = self.record.take(offset[by_row][:, by_col] + (rows * stride + cols))
        return values


def _subtract_correlation(total: Floats, image: Floats, taps: Taps) -> Floats:
    """Take Σ weight × image[r + u, c + v] from each total[r, c], in place."""
    (rows, cols), width, flat = total.shape, image.shape[1], image.ravel()
    for strip in runs(rows, 1 + 2**14 // width):
        # Rows as wide as the image's make each tap one unbroken run, which is twice as fast.
        wide = np.pad(total[strip], ((0, 0), (0, width - cols)))
        part = wide.ravel()[: wide.size - width + cols]
        for (u, v), weight in taps:
            part -= weight * flat[(strip.start + u) * width + v :][: len(part)]
        total[strip] = wide[:, :cols]
    return total
