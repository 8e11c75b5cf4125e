"""The data term GJ97 (2.4), linearised in the vertices' normal displacements."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Reals, Singles
from subpixel_ref.cores import in_threads
from subpixel_ref.measurement.fit.groups import Group, Terms, lags_for
from subpixel_ref.measurement.fit.panels import Panel, layout
from subpixel_ref.measurement.fit.scene import Scene
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.pieces import release_memory

GROUP = 2**13  # vertices, few enough for their banded matrices to stay in the cache
DAMPING = 0.5  # a precision, per squared side: a mild reluctance that keeps unseen vertices still
SLACK = 1.0  # px: the errors of a traced outline have the long tails of a Cauchy of this scale
SEEN, SEEN_REACH = 0.01, 3  # a vertex is fitted if this share of a footprint, so many off, is used


class Likelihood:
    """Moves u along the normals change the record by J u; the misfit is |residuals - J u|² in W."""

    def __init__(self, readings: Readings, scene: Scene, joined: bool = False) -> None:
        """Objects that touch share their boundary if they are `joined`, and otherwise may part."""
        release_memory(readings.values.size)
        self.scene = scene = scene.uncached().joined() if joined else scene.uncached()
        self.outlines = outlines = scene.outlines
        residuals, trust = readings.compare(scene.expected, scene.noise_sd)
        self.residuals, self.trust = residuals.ravel(), trust.ravel()
        self.weights = self.trust * scene.territory.paint(1 / scene.variances).ravel()
        if scene.relief:
            self.weights *= np.ravel(scene.relief.inliers)
        self.panels = in_threads(
            lambda rings: Panel(outlines, *rings, scene.blur, scene.shape),
            layout(outlines, scene.blur),
        )
        owner, sweeps = outlines.rings.owner, outlines.sweeps
        self.gains = scene.steps * sweeps
        self.gains[scene.contacts.own] /= 2  # a shared boundary runs midway between its two rings
        # The traced outline is a second, weak observation. It decides where the record cannot.
        self.tethers = scene.tethers[owner] * outlines.arcs / (1 + (outlines.drift / SLACK) ** 2)
        used = self.near(readings.used)
        in_view = used if readings.view is readings.used else self.near(readings.view)
        # The area in view that each vertex adds for a unit move.
        self.sweeps_in_view = sweeps * np.minimum(2 * in_view, 1)
        self.terms = Terms(
            self.pull(self.residuals) - self.tethers * outlines.drift,
            self.gains * np.sqrt(self.near(self.weights)),
            (DAMPING / scene.blur.spacings**2)[owner] + self.tethers,
            outlines.rings.widen(used > SEEN, SEEN_REACH),
        )
        # The Hessians of many panels are too large to keep.
        self._only = Hessian(self, self.panels[0]) if len(self.panels) == 1 else None

    def near(self, image: NDArray[Any]) -> Floats:
        """Return the mean of a value per pixel over each vertex's footprint."""
        return self._gathered(lambda panel: [panel.near(image)], 1)[0]

    def pull(self, image: NDArray[Any]) -> Floats:
        """Return Jᵀ W image."""
        return self.gains * self.near(self.weights * image)

    def change(self, moves: Floats) -> Singles:
        """Return J u."""
        light, image = self.gains * moves, np.zeros(len(self.weights), np.float32)
        parts = in_threads(lambda panel: panel.lit(light), self.panels)
        for panel, part in zip(self.panels, parts, strict=True):
            image[panel.pixels] += part
        return image

    def solved(self, solver: Callable[["Hessian"], Sequence[Reals]], rows: int) -> list[Floats]:
        """Return rows with a value for each vertex, which the solver gives for each panel."""
        return self._gathered(lambda panel: solver(self._only or Hessian(self, panel)), rows)

    def _gathered(self, values: Callable[[Panel], Sequence[Reals]], rows: int) -> list[Floats]:
        if len(self.panels) == 1:
            return [np.asarray(row, float) for row in values(self.panels[0])]
        whole = [np.empty(len(self.outlines.points)) for _ in range(rows)]

        def gather(panel: Panel) -> None:
            places = panel.vertices[panel.own]
            for row, part in zip(whole, values(panel), strict=True):
                row[places] = part[panel.own]

        in_threads(gather, self.panels)
        return whole


class Hessian:
    """One panel's JᵀWJ, with its damping. It couples any two vertices that light the same pixel."""

    def __init__(self, likelihood: Likelihood, panel: Panel) -> None:
        self.panel, self.weights = panel, likelihood.weights[panel.pixels]
        self.gains, blur = likelihood.gains[panel.vertices], likelihood.scene.blur
        self.terms = Terms._make(each[panel.vertices] for each in likelihood.terms)
        lags = lags_for(blur.spreads, blur.spacings)
        self.groups = in_threads(
            lambda rings: Group(panel.outlines, rings, self.terms, blur.spreads, lags),
            panel.outlines.rings.groups(GROUP),
        )

    def along(self, moves: Floats) -> Floats:
        """Return the part that couples neighbours on a ring, times u. It is banded."""
        return np.concatenate([g.along @ moves[g.vertices] for g in self.groups], dtype=float)

    def __matmul__(self, moves: Floats) -> Floats:
        """Return the whole times u, with the pull across gaps and filaments."""
        image = self.panel.transposed @ (self.gains * moves).astype(np.float32)
        image *= self.weights
        return np.asarray(self.gains * (self.panel.footprints @ image) + self.terms.damping * moves)
