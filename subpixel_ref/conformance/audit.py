"""The checks that one stage of a result can be put to alone. They run on arrays."""

import math

import numpy as np

from subpixel_ref.conformance.checks import Check, at_stage, same_grid
from subpixel_ref.conformance.divergence import Divergence
from subpixel_ref.reference.results import Restoration, Stage
from subpixel_ref.stages.annealing import TIE, tie_tolerance
from subpixel_ref.stages.metropolis import best_theta
from subpixel_ref.vectorised.engine import VectorisedEngine
from subpixel_ref.vectorised.route import Route

SLACK = 1e-6  # of `pixel_energy`: what moving one vertex may still gain after a finish


class Audit:
    """`pixel_energy` is what one pixel's length of edge and one wrong pixel cost together."""

    def __init__(self, result: Restoration) -> None:
        model = self.model = result.model
        self.engine = VectorisedEngine(result.record, model, seed=0)
        kernel = np.array(model.kernel, float)
        contrast = (model.foreground - model.background) / model.noise_sd
        self.pixel_energy = float(model.beta + np.square(contrast * kernel).sum())
        level = max(abs(model.foreground), abs(model.background)) * abs(kernel).sum()
        size = (level + abs(result.record).max()) / model.noise_sd
        self._residual_error = float(1e-14 * size * math.sqrt(result.record.size))

    def bound(self, energy: float) -> float:
        """Return how far two honest values of an energy can lie apart."""
        error, size = self._residual_error, abs(energy)
        return TIE * max(1, size) + error * (math.sqrt(2 * size) + error)

    def energy(self, stage: Stage) -> Check:
        name, true = f"Stage {stage.number}'s energy", self.engine.energy(stage.arrays)
        if abs(stage.energy - true) <= self.bound(true):
            return Check(name, note=f"{true:.6f}")
        found = Divergence("energy", true, stage.energy, self.bound(true))
        return at_stage(stage.number, Check(name, found))

    def optimality(self, stage: Stage) -> Check:
        name = f"Stage {stage.number} ends at a local optimum"
        check = self._vertices if stage.number == 4 else self._pixels
        return at_stage(stage.number, check(name, stage))

    def _pixels(self, name: str, stage: Stage) -> Check:
        finished = self.engine.finish(stage.number, stage.arrays)
        check = same_grid(name, "states", finished.states, stage.arrays.states)
        if not check.divergence:
            return check
        before, after = self.engine.energy(stage.arrays), self.engine.energy(finished)
        if before - after <= self.bound(before):
            return Check(name, note="but for ties")
        return check._replace(note=f"the finish gains {before - after:.6g} more")

    def _vertices(self, name: str, stage: Stage) -> Check:
        route = Route(stage.arrays.states, self.engine.problem)
        if not route.size:
            return Check(name, note="there is no vertex")
        thetas = stage.arrays.all_thetas()
        slopes = route.slope(thetas)[route.edge]
        path, _ = route.slide(slice(None), thetas, thetas[route.other], slopes)
        best = best_theta(path)
        gains = -path.rise(best)
        allowed = max(SLACK * self.pixel_energy, 1000 * tie_tolerance(self.model))
        i = int(gains.argmax())
        if gains[i] <= allowed:
            return Check(name, note=f"no vertex can gain more than {allowed:.2g}")
        edge = route.edge[1, i]
        place = {"vertex": i, "row": int(route.rows[edge]), "col": int(route.cols[edge])}
        found = Divergence("gain from moving one vertex", 0, float(gains[i]), allowed, place)
        count = f"{(gains > allowed).sum():,} of {route.size:,} vertices can gain"
        return Check(name, found, f"theta is {thetas[i]:.10g}, and {best[i]:.10g} is best; {count}")

    def conversion(self, second: Stage, later: Stage) -> Check:
        """Check that Stage 3 or 4 has the route that Algorithm 2 makes of Stage 2's image."""
        name = f"Stage {later.number} has Algorithm 2's route"
        wanted = self.engine.convert(second.arrays).states
        return at_stage(later.number, same_grid(name, "states", wanted, later.arrays.states))
