"""Whether Stage 4's vertices are at their best places, given how precisely they were printed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.conformance.checks import Check
from subpixel_ref.conformance.divergence import Divergence
from subpixel_ref.model.image import HALF
from subpixel_ref.model.problem import Model
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.metropolis import best_theta
from subpixel_ref.stages.slide import Slide

SLACK = 1e-6  # of `pixel_energy`: what moving one vertex may still gain after a finish
SLACK_IN_TIES = 1000  # the same in ties, if that is more, since rounding blurs the gains
CLEAR = 0.05  # a vertex this far from the corners is free, and its edges have a clear direction
FEWEST_FREE = 5  # vertices from which β is inferred
GOOD_FIT = 0.1  # the share of the imbalance, in squares, that another β may leave unexplained


def pixel_energy(model: Model) -> float:
    """Return what one pixel's length of edge and one wrong pixel cost together."""
    contrast = (model.foreground - model.background) / model.noise_sd
    return float(model.beta + np.square(contrast * np.array(model.kernel, float)).sum())


@dataclass(frozen=True)
class Vertices:
    """The vertices of one image. Each array has an entry for each."""

    model: Model
    path: Slide
    slopes: Floats  # of the data term by the area, in the two pixels beside a vertex
    error: float  # how far printing may have moved any vertex
    places: Mapping[str, Ints]

    def slope_error(self) -> Floats:
        """Return how far moves of `error` in all the vertices can change dE/dθ."""
        model, path = self.model, self.path
        gain = (model.foreground - model.background) / model.noise_sd * np.abs(model.kernel).sum()
        # Each pixel's area changes by up to `error`, and its rate of growth by half of that.
        total: Floats = self.error * (gain**2 + abs(self.slopes).sum(axis=0) / 2)
        for along, away, beta in path.anchors:  # an edge turns, and a short one may turn round
            total += beta * np.minimum(4 * self.error / np.hypot(path.theta - along, away), 2)
        return total

    def energy_error(self) -> float:
        """Return how far those moves can change E."""
        return self.error * float(
            (abs(self.path.slope(self.path.theta)) + self.slope_error()).sum()
        )

    def check(self, name: str) -> Check:
        thetas = self.path.theta
        if not len(thetas):
            return Check(name, note="there is no vertex")
        best = best_theta(self.path)
        gains = -self.path.rise(best)
        slack = max(SLACK * pixel_energy(self.model), SLACK_IN_TIES * tie_tolerance(self.model))
        allowed = slack + self.slope_error() * abs(best - thetas)  # since E is convex in one θ
        i = int((gains - allowed).argmax())
        if gains[i] <= allowed[i]:
            return Check(name, note=f"no vertex can gain more than {allowed.max():.2g}")
        place = {axis: int(numbers[i]) for axis, numbers in self.places.items()}
        quantity, bound = "gain from moving one vertex", float(allowed[i])
        found = Divergence(quantity, 0, float(gains[i]), bound, place, hint=self._hint())
        count = f"{(gains > allowed).sum():,} of {len(thetas):,} vertices can gain"
        return Check(name, found, f"theta is {thetas[i]:.10g}, and {best[i]:.10g} is best; {count}")

    def _hint(self) -> str:
        """At a free vertex the two terms' slopes cancel, so their ratio shows the β in use."""
        thetas, data = self.path.theta, self.path.data.slope
        if (thetas == HALF).all():
            return "every vertex is midway, as Stage 3 leaves it"
        free = (thetas > CLEAR) & (thetas < 1 - CLEAR)
        imbalance = self.path.slope(thetas)[free]
        prior = imbalance - data[free]
        if free.sum() < FEWEST_FREE or not prior.any():
            return ""
        excess = -(imbalance @ prior) / (prior @ prior)
        if np.square(imbalance + excess * prior).sum() >= GOOD_FIT * np.square(imbalance).sum():
            return ""
        return f"the vertices lie as if the program's βσ² were {1 + excess:.2f} times as large"
