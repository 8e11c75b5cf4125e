"""The error that noise gives an area through its outline. Moves u change it by a·u: so aᵀ Cov a."""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.fit.contacts import colouring
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.posterior import Moves, Push

STEPS = 6  # of conjugate gradients


class AreaErrors:
    """One push serves all the objects of a colour, of which none touch."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._rings, self._contacts = likelihood.outlines.rings, likelihood.scene.contacts
        owner = self._rings.owner
        own, other = self._contacts
        colours = colouring(owner[own], owner[other], len(likelihood.scene.contrasts))[owner]
        # Signs that differ cancel the covariances between objects.
        sweeps = likelihood.sweeps_in_view * (1 - owner % 2 * 2)
        self._sweeps = [sweeps * (colours == colour) for colour in range(colours.max() + 1)]
        self.pushes = [Push(self._midway(each), STEPS) for each in self._sweeps]

    def variances(self, responses: list[Moves]) -> Floats:
        """Return each object's variance, from the responses to the `pushes`."""
        terms = (a * self._midway(u) for a, (u, _) in zip(self._sweeps, responses, strict=True))
        return np.abs(self._rings.object_sum(np.sum(list(terms), axis=0)))

    def _midway(self, values: Floats) -> Floats:
        """A shared boundary runs midway between its two rings."""
        (own, other), shared = self._contacts, values.copy()
        shared[own] = (values[own] - values[other]) / 2
        return shared
