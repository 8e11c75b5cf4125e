"""Symmetric matrices that couple each vertex only to its neighbours round the same ring.

Such a matrix is given by its diagonals: `diagonals[lag, i]` couples vertex i to the one `lag`
places on. Taking a ring's vertices from its two ends in turn (0, n-1, 1, n-2, ...) makes it an
ordinary band of twice the width, so one LAPACK call factorises many rings, in linear time.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse
from scipy.linalg import lapack

from subpixel_ref.array_types import Floats, Reals
from subpixel_ref.measurement.fit.outlines import Rings


class Band:
    """Where the first `lags` diagonals go in LAPACK's band storage.

    A ring must have at least twice as many vertices.
    """

    def __init__(self, rings: Rings, lags: int) -> None:
        self.rings, self.width = rings, 2 * (lags - 1)
        place, from_end = rings.place, rings.counts.repeat(rings.counts) - 1 - rings.place
        self.rank = rings.firsts.repeat(rings.counts) + np.minimum(2 * place, 2 * from_end + 1)
        self.order = np.empty_like(self.rank)
        self.order[self.rank] = np.arange(len(self.rank))
        self.neighbours = np.empty((lags, len(self.rank)), np.int32)
        self.neighbours[0] = np.arange(len(self.rank))
        for lag in range(1, lags):
            self.neighbours[lag] = rings.ahead.take(self.neighbours[lag - 1])
        other = self.rank.astype(np.int32).take(self.neighbours)
        self.slots = np.minimum(other[0], other) * self.width + np.maximum(other[0], other)


class Symmetric:
    """Such a matrix, to multiply by. Only half of it is stored, in single precision."""

    def __init__(self, band: Band, diagonals: Reals) -> None:
        lags, size = diagonals.shape
        values = diagonals.T.astype(np.float32, order="C")
        values[:, 0] /= 2
        starts = np.arange(0, values.size + 1, lags, dtype=np.int32)
        self._half = sparse.csr_array(
            (values.ravel(), band.neighbours.T.ravel(), starts), shape=(size, size)
        )
        self._other_half, self._values = self._half.T, values

    def diagonals(self) -> Floats:
        diagonals = self._values.T.astype(float, order="C")
        diagonals[0] *= 2
        return diagonals

    def __matmul__(self, vector: Reals) -> Reals:
        single = vector.astype(np.float32)
        return np.asarray(self._half @ single + self._other_half @ single)


class Cholesky:
    """The factor L of a positive definite matrix A = L Lᵀ."""

    def __init__(self, band: Band, diagonals: Floats) -> None:
        self.band, self.size = band, diagonals.shape[1]
        storage = np.zeros((self.size + -self.size % band.width, band.width + 1))
        storage[self.size :, 0] = 1
        storage.ravel()[band.slots.astype(np.intp)] = diagonals
        self.factor, failed = lapack.dpbtrf(storage.T, lower=True, overwrite_ab=True)
        if failed:
            raise np.linalg.LinAlgError("the band is not positive definite")

    def solve(self, right: Floats) -> Floats:
        """Return A⁻¹ right."""
        factor, ordered = self.factor[:, : self.size], right.take(self.band.order)
        solution, _ = lapack.dpbtrs(factor, ordered, lower=True, overwrite_b=True)
        return np.asarray(solution.take(self.band.rank))

    def log_determinants(self) -> Floats:
        """Return log det A for each ring."""
        return 2 * self.band.rings.sum(np.log(self.factor[0, : self.size]))

    def inverse_diagonals(self, lags: int) -> Floats:
        """Return the first diagonals of A⁻¹, by Takahashi's recurrence on square blocks.

        If Lᵀ has U[k] on its diagonal and B[k] beside it, and G = U[k]⁻¹ B[k], then the inverse has
        Z[k] = U[k]⁻¹ U[k]⁻ᵀ + G Z[k+1] Gᵀ on its diagonal and -G Z[k+1] beside it.
        """
        width = self.band.width
        rows = self.factor.T.reshape(-1, width, width + 1)
        blocks = np.zeros((len(rows), width, 2 * width))
        _skewed(blocks)[:] = rows
        inverse = _invert_upper(blocks[..., :width])
        gains = inverse @ blocks[..., width:]
        blocks[..., :width] = _recurrence(inverse @ inverse.mT.copy(), gains)
        blocks[:-1, :, width:] = gains[:-1] @ -blocks[1:, :, :width]
        return np.asarray(_skewed(blocks).take(self.band.slots[:lags]))


def _recurrence(sources: Floats, gains: Floats) -> Floats:
    """Return Z[k] = sources[k] + gains[k] Z[k+1] gains[k]ᵀ, by odd-even reduction, in place."""
    pairs = len(sources) // 2
    if pairs:
        even, odd, leading, trailing = sources[::2], sources[1::2], gains[::2], gains[1::2]
        even[:pairs] += leading[:pairs] @ odd @ leading[:pairs].mT
        onward = trailing[: len(even) - 1]
        _recurrence(even, leading[: len(onward)] @ onward)
        odd[: len(onward)] += onward @ even[1:] @ onward.mT
    return sources


def _skewed(blocks: Floats) -> Floats:
    """Return a view of the band in each block: each row from its diagonal on."""
    (count, width, _), (block, row, entry) = blocks.shape, blocks.strides
    return as_strided(blocks, (count, width, width + 1), (block, row + entry, entry))


def _invert_upper(blocks: Floats) -> Floats:
    """Invert many small upper triangular matrices at once, by back substitution."""
    blocks = np.ascontiguousarray(blocks.transpose(1, 2, 0))
    inverse = np.zeros_like(blocks)
    for i in reversed(range(len(blocks))):
        inverse[i, i] = pivot = 1 / blocks[i, i]
        rest = slice(i + 1, None)
        inverse[i, rest] = np.einsum("jk,jlk->lk", blocks[i, rest] * -pivot, inverse[rest, rest])
    return np.ascontiguousarray(inverse.transpose(2, 0, 1))
