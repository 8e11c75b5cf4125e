"""The data term GJ97 (2.4), linearised in the vertices' normal displacements."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.fit.groups import Group, Terms, lags_for
from subpixel_ref.measurement.fit.scene import Scene
from subpixel_ref.measurement.fit.sensor import Readings

GROUP = 2**13  # vertices, few enough for their banded matrices to stay in the cache
DAMPING = 0.5  # a precision, per squared side: a mild reluctance that keeps unseen vertices still
SLACK = 1.0  # px: the errors of a traced outline have the long tails of a Cauchy of this scale
SEEN, SEEN_REACH = 0.01, 3  # a vertex is fitted if this share of a footprint, so many off, is used


class Likelihood:
    """Moves u along the normals change the record by J u; the misfit is |residuals - J u|² in W.

    The Hessian JᵀWJ couples any two vertices that light the same pixel. `along` is the part of it
    that couples neighbours on a ring, which is banded and so can be factorised.
    """

    def __init__(self, readings: Readings, scene: Scene, joined: bool = False) -> None:
        """Objects that touch share their boundary if they are `joined`, and otherwise may part."""
        scene = scene.afresh().joined() if joined else scene.afresh()
        outlines, shape = scene.outlines, readings.values.shape
        self.outlines, self.scene = outlines, scene
        self.footprints = scene.blur.footprints(outlines, shape)
        self._transposed = self.footprints.T
        residuals, trust = readings.compare(scene.expected, scene.noise_sd)
        self.residuals, self.trust = residuals.ravel(), trust.ravel()
        self.weights = self.trust * scene.territory.paint(1 / scene.variances).ravel()
        if scene.relief:
            self.weights *= np.ravel(scene.relief.inliers)
        self.gains = scene.steps * outlines.sweeps
        self.gains[scene.contacts.own] /= 2  # a shared boundary runs midway between its two rings
        owner = outlines.rings.owner
        # The traced outline is a second, weak observation. It decides where the record cannot.
        tethers = scene.tethers[owner] * outlines.arcs
        self.tethers = tethers / (1 + (outlines.drift / SLACK) ** 2)
        self.gradient = self.pull(self.residuals) - self.tethers * outlines.drift
        self.damping = DAMPING / scene.blur.spacings[owner] ** 2 + self.tethers
        used = self.near(readings.used)
        in_view = used if readings.view is readings.used else self.near(readings.view)
        # The area in view that each vertex adds for a unit move.
        self.sweeps_in_view = outlines.sweeps * np.minimum(2 * in_view, 1)
        terms = Terms(
            self.gradient,
            self.gains * np.sqrt(self.near(self.weights)),
            self.damping,
            outlines.rings.widen(used > SEEN, SEEN_REACH),
        )
        lags = lags_for(scene.blur.spreads, scene.blur.spacings)
        self.groups = in_threads(
            lambda rings: Group(*outlines.part(rings), terms, scene.blur.spreads, lags),
            outlines.rings.groups(GROUP),
        )

    def near(self, image: NDArray[Any]) -> Floats:
        """Return the mean of a value per pixel over each vertex's footprint."""
        return np.asarray(self.footprints @ image.astype(np.float32, copy=False).ravel(), float)

    def change(self, moves: Floats) -> Singles:
        """Return J u."""
        return np.asarray(self._transposed @ (self.gains * moves).astype(np.float32))

    def pull(self, image: NDArray[Any]) -> Floats:
        """Return Jᵀ W image."""
        return self.gains * self.near(self.weights * image)

    def along(self, moves: Floats) -> Floats:
        """Return the banded part of the Hessian times u."""
        return np.concatenate([g.along @ moves[g.vertices] for g in self.groups], dtype=float)

    def hessian(self, moves: Floats) -> Floats:
        """Return the whole Hessian times u, with the pull across gaps and filaments."""
        image = self.change(moves)
        image *= self.weights
        return self.gains * self.near(image) + self.damping * moves
