"""Symmetric matrices that couple each vertex only to its neighbours round the same ring.

Such a matrix is given by its diagonals: `diagonals[lag, i]` couples vertex i to the one `lag`
places on. Taking a ring's vertices from its two ends in turn (0, n-1, 1, n-2, ...) makes it an
ordinary band of twice the width, so one LAPACK call factorises many rings, in linear time.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.outlines import Rings
from subpixel_ref.pieces import runs

LAGS = 8  # the diagonals kept; a ring has at least twice as many vertices
WIDTH = 2 * (LAGS - 1)
BATCH = 250  # blocks that are worked on together, so that they stay in the processor's cache


class Band:
    """Where the diagonals of these rings go in LAPACK's band storage."""

    def __init__(self, rings: Rings) -> None:
        self.rings = rings
        from_end = rings.counts[rings.ring] - 1 - rings.place
        self.rank = rings.firsts[rings.ring] + np.minimum(2 * rings.place, 2 * from_end + 1)
        self.order = np.empty_like(self.rank)
        self.order[self.rank] = np.arange(len(self.rank))
        self.neighbours = np.empty((LAGS, len(self.rank)), np.intp)
        self.neighbours[0] = np.arange(len(self.rank))
        for lag in range(1, LAGS):
            self.neighbours[lag] = rings.ahead[self.neighbours[lag - 1]]
        other = self.rank[self.neighbours]
        self.column, self.offset = np.minimum(self.rank, other), np.abs(self.rank - other)
        self.slots = self.column * (WIDTH + 1) + self.offset

    def matrix(self, diagonals: Floats) -> sparse.csr_array:
        """Return the matrix with these diagonals, in the vertices' own order."""
        size = len(self.rank)
        before = np.empty_like(self.neighbours[1:])
        np.put_along_axis(before, self.neighbours[1:], self.neighbours[:1], axis=1)
        values = np.concatenate([diagonals, np.take_along_axis(diagonals[1:], before, axis=1)])
        columns = np.concatenate([self.neighbours, before], dtype=np.int32)
        starts = np.arange(0, values.size + 1, len(values), dtype=np.int32)
        return sparse.csr_array((values.T.ravel(), columns.T.ravel(), starts), shape=(size, size))


class Cholesky:
    """The factor L of a positive definite matrix A = L Lᵀ."""

    def __init__(self, band: Band, diagonals: Floats) -> None:
        self.band, self.size = band, diagonals.shape[1]
        blocks = -(-self.size // WIDTH)
        storage = np.zeros((blocks * WIDTH, WIDTH + 1))
        storage[self.size :, 0] = 1
        storage.ravel()[band.slots] = diagonals
        self.factor = cholesky_banded(storage.T, lower=True, overwrite_ab=True, check_finite=False)

    def solve(self, right: Floats) -> Floats:
        """Return A⁻¹ right."""
        factor = (self.factor[:, : self.size], True)
        ordered = right.take(self.band.order, axis=0)
        solution = cho_solve_banded(factor, ordered, overwrite_b=True, check_finite=False)
        return np.asarray(solution[self.band.rank])

    def log_determinants(self) -> Floats:
        """Return log det A for each ring."""
        return 2 * self.band.rings.sum(np.log(self.factor[0, : self.size]))

    def inverse_diagonals(self, lags: int) -> Floats:
        """Return the first diagonals of A⁻¹, by Takahashi's recurrence on square blocks.

        If Lᵀ has U[k] on its diagonal and B[k] beside it, and G = U[k]⁻¹ B[k], then the inverse has
        Z[k] = U[k]⁻¹ U[k]⁻ᵀ + G Z[k+1] Gᵀ on its diagonal and -G Z[k+1] beside it.
        """
        rows = self.factor.T.reshape(-1, WIDTH, WIDTH + 1)
        banded = np.empty((len(rows), WIDTH, 2 * lags - 1))
        following = np.zeros((WIDTH, WIDTH))
        for batch in reversed([*runs(len(rows), BATCH)]):
            upper = _unskewed(rows[batch])
            inverse = _invert_upper(upper[..., :WIDTH])
            gains = inverse @ upper[..., WIDTH:]
            diagonal = inverse @ np.ascontiguousarray(inverse.mT)
            beside = np.empty_like(diagonal)
            for z, g, b in zip(diagonal[::-1], gains[::-1], beside[::-1], strict=True):
                z += g.dot(following, b).dot(g.T)
                following = z
            both = np.concatenate([diagonal, -beside], axis=2)
            banded[batch] = _skewed(both, banded.shape[2])
        wanted = self.band.column[:lags] * banded.shape[2] + self.band.offset[:lags]
        return np.asarray(banded.take(wanted))


def _unskewed(rows: Floats) -> Floats:
    """Return blocks whose row i is that of `rows` moved i places to the right."""
    blocks = np.zeros((len(rows), WIDTH, 2 * WIDTH))
    _skewed(blocks, WIDTH + 1)[:] = rows
    return blocks


def _skewed(blocks: Floats, count: int) -> Floats:
    """Return a view of `count` entries from each row of each block, starting at the diagonal."""
    block, row, entry = blocks.strides
    return as_strided(blocks, (len(blocks), WIDTH, count), (block, row + entry, entry))


def _invert_upper(blocks: Floats) -> Floats:
    """Invert many small upper triangular matrices at once, by back substitution."""
    blocks = np.ascontiguousarray(blocks.transpose(1, 2, 0))
    inverse = np.zeros_like(blocks)
    for i in reversed(range(WIDTH)):
        inverse[i, i] = pivot = 1 / blocks[i, i]
        rest = slice(i + 1, None)
        inverse[i, rest] = np.einsum("jk,jlk->lk", blocks[i, rest] * -pivot, inverse[rest, rest])
    return np.ascontiguousarray(inverse.transpose(2, 0, 1))
