"""A large scene is solved a panel at a time: some neighbouring rings, and those that they feel.

This is the overlapping domain decomposition of Schwarz. A panel's halo is solved with it, so that
the pull across a gap or a filament is right, and the halo's moves are then thrown away.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from subpixel_ref.array_types import Bools, Floats, Ints, Singles
from subpixel_ref.measurement.fit.blur import Blur
from subpixel_ref.measurement.fit.outlines import Outlines

PANEL = 2**15  # the most vertices in a panel, but for its halo
FELT = 6.0  # spreads, past which two footprints do not overlap
MOST_HALO = 0.4  # the share of the vertices that may be solved twice, as long rings would be


class Panel:
    """Some rings, and the pixels that their vertices light."""

    def __init__(
        self, whole: Outlines, rings: Ints, owned: Bools, blur: Blur, shape: tuple[int, ...]
    ) -> None:
        self.outlines, self.vertices = whole.part(rings)
        self.own = owned.repeat(self.outlines.rings.counts)  # the vertices not in the halo
        full = blur.footprints(self.outlines, shape)
        # Keep only the lit columns, as `np.unique` would with its inverse, but without a sort.
        first = full.indices.min(initial=shape[0] * shape[1] - 1)
        places = np.subtract(full.indices, first, dtype=np.intp)
        is_lit = np.zeros(places.max(initial=0) + 1, bool)
        is_lit[places] = True
        lit, columns = np.flatnonzero(is_lit), np.empty(len(is_lit), full.indices.dtype)
        columns[lit], self.pixels = np.arange(len(lit)), first + lit
        columns.take(places, out=full.indices, mode="clip")
        self.footprints = sparse.csr_array(
            (full.data, full.indices, full.indptr), (len(self.own), len(lit))
        )
        self.transposed = self.footprints.T

    def near(self, image: NDArray[Any]) -> Singles:
        """Return the mean of an image over each vertex's footprint."""
        return np.asarray(self.footprints @ image.take(self.pixels).astype(np.float32, copy=False))

    def lit(self, light: Floats) -> Singles:
        """Return what `pixels` get from its own vertices, given the light at all of a scene's."""
        return np.asarray(self.transposed @ (light[self.vertices] * self.own).astype(np.float32))


def layout(outlines: Outlines, blur: Blur) -> list[tuple[Ints, Bools]]:
    """Return the rings of each panel, and which of them are its own."""
    counts, size = outlines.rings.counts, PANEL
    every = np.arange(len(counts))
    while counts.sum() > size:
        parts = _bisected(outlines, every, size)
        home = np.empty_like(every)
        for number, rings in enumerate(parts):
            home[rings] = number
        felt = _felt(outlines, home, FELT * blur.spreads.max())
        if counts[felt.indices].sum() <= (1 + MOST_HALO) * counts.sum():
            members = np.split(felt.indices, felt.indptr[1:-1])
            return [(rings, home[rings] == number) for number, rings in enumerate(members)]
        size *= 2
    return [(every, np.ones(len(every), bool))]


def _bisected(outlines: Outlines, rings: Ints, size: int) -> list[Ints]:
    """Halve some rings across their longer side, until each part has at most `size` vertices."""
    counts, places = outlines.rings.counts[rings], outlines.points[outlines.rings.firsts[rings]]
    if counts.sum() <= size or len(rings) == 1:
        return [rings]
    order = max(places.real, places.imag, key=np.ptp).argsort(kind="stable")
    middle = max(counts[order].cumsum().searchsorted(counts.sum() / 2), 1)
    halves = np.split(rings[order], [middle])
    return [part for half in halves for part in _bisected(outlines, half, size)]


def _felt(outlines: Outlines, home: Ints, reach: float) -> sparse.csr_array:
    """Return the rings (columns) that pass through a panel's squares of side `reach`, or beside."""
    rows, cols = (
        ((v - v.min()) / reach).astype(np.intp) + 1
        for v in (outlines.points.imag, outlines.points.real)
    )
    width, ring = cols.max() + 2, outlines.rings.ring
    squares = rows * width + cols
    entering = (np.diff(squares, prepend=-1) != 0) | (np.diff(ring, prepend=-1) != 0)
    squares, ring, count = squares[entering], ring[entering], width * (rows.max() + 2)
    around = (squares[:, None] + np.add.outer([-width, 0, width], [-1, 0, 1]).ravel()).ravel()
    held = sparse.csr_array((np.ones(len(ring), bool), (squares, ring)), (count, len(home)))
    near = sparse.csr_array(
        (np.ones(len(around), bool), (home[ring].repeat(9), around)), (home.max() + 1, count)
    )
    return (near @ held).sorted_indices()
