"""Symmetric matrices that couple each vertex only to its neighbours round the same ring.

Such a matrix is given by its diagonals: `diagonals[lag, i]` couples vertex i to the one `lag` places
on. Taking a ring's vertices from its two ends in turn (0, n-1, 1, n-2, ...) makes it an ordinary
band of twice the width, so one LAPACK call factorises all the rings at once, in linear time.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded

from subpixel_ref.arguments import Floats
from subpixel_ref.measurement.outlines import Rings

LAGS = 8  # the diagonals kept; a ring has at least twice as many vertices
WIDTH = 2 * (LAGS - 1)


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
        columns = np.concatenate([self.neighbours, before])
        starts = np.arange(size + 1) * len(values)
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

        If L has D[k] on its diagonal and B[k] below, and G = B[k] D[k]⁻¹, then the inverse has
        Z[k] = (D[k] D[k]ᵀ)⁻¹ + Gᵀ Z[k+1] G on its diagonal and -Z[k+1] G below.
        """
        columns = self.factor.T.reshape(-1, WIDTH, WIDTH + 1)
        skewed = np.zeros((len(columns), WIDTH, 2 * WIDTH + 1))
        skewed[..., : WIDTH + 1] = columns
        upper = skewed.reshape(len(columns), -1)[:, :-WIDTH].reshape(-1, WIDTH, 2 * WIDTH)
        inverse = _invert_upper(upper[..., :WIDTH])
        gain = inverse @ upper[..., WIDTH:]  # Gᵀ
        diagonal = inverse @ np.ascontiguousarray(inverse.mT)
        beside = np.zeros_like(diagonal)
        following = np.zeros((WIDTH, WIDTH))
        for z, g, b in zip(diagonal[::-1], gain[::-1], beside[::-1], strict=True):
            z += g.dot(following, out=b).dot(g.T)
            following = z
        rows = np.concatenate([diagonal, -beside], axis=2).ravel()
        column, offset = self.band.column[:lags], self.band.offset[:lags]
        return np.asarray(rows[column * 2 * WIDTH + column % WIDTH + offset])


def _invert_upper(blocks: Floats) -> Floats:
    """Invert many small upper triangular matrices by back substitution, a row of each at a time."""
    pivots = np.einsum("kii->ki", blocks)
    scaled = blocks / -pivots[..., None]
    inverse = np.eye(WIDTH) / pivots[..., None]
    for i in range(WIDTH - 2, -1, -1):
        inverse[:, i : i + 1, i + 1 :] = (
            scaled[:, i : i + 1, i + 1 :] @ inverse[:, i + 1 :, i + 1 :]
        )
    return inverse
