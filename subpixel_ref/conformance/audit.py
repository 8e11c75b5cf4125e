"""The checks that one stage of a result can be put to alone. They run on arrays."""

import math

import numpy as np

from subpixel_ref.conformance.checks import Check, at_stage, same_grid
from subpixel_ref.conformance.divergence import Divergence
from subpixel_ref.conformance.precision import rounding_error
from subpixel_ref.conformance.stationarity import Vertices
from subpixel_ref.model.states import CORNERS
from subpixel_ref.reference.results import Restoration, Stage
from subpixel_ref.stages.annealing import TIE
from subpixel_ref.stages.metropolis import CLEARANCE
from subpixel_ref.stages.names import SPLIT_PIXELS, VERTICES
from subpixel_ref.vectorised.engine import VectorisedEngine
from subpixel_ref.vectorised.image import ArrayImage, States
from subpixel_ref.vectorised.route import Route

ROUNDING = 1e-14  # of the largest grey level: about 45 times the rounding of one double
NEAR_TIE = 1e-6  # of the contrast: a sum in single precision is off by less


class Audit:
    """Each check allows for rounding, and for the precision with which the result was printed."""

    def __init__(self, result: Restoration) -> None:
        model = self.model = result.model
        self.engine = VectorisedEngine(result.record, model, seed=0)
        level = max(abs(model.foreground), abs(model.background)) * np.abs(model.kernel).sum()
        self._grey_error = float(ROUNDING * (level + abs(result.record).max()))
        self._residual_error = self._grey_error / model.noise_sd * math.sqrt(result.record.size)

    def bound(self, energy: float) -> float:
        """Return how far two honest values of an energy can lie apart."""
        error, size = self._residual_error, abs(energy)
        return float(TIE * max(1, size) + error * (math.sqrt(2 * size) + error))

    def energy(self, stage: Stage) -> Check:
        name, true = f"Stage {stage.number}'s energy", self.engine.energy(stage.arrays)
        if math.isnan(stage.energy):
            return Check(name, note=f"none is claimed, and it is {true:.6f}", has_verdict=False)
        bound = self.bound(true) + rounding_error(stage.energy)
        if abs(stage.energy - true) > bound and stage.number == VERTICES:
            bound += self._vertices(stage).energy_error()
        if abs(stage.energy - true) <= bound:
            return Check(name, note=f"{true:.6f}")
        return at_stage(stage.number, Check(name, Divergence("energy", true, stage.energy, bound)))

    def optimality(self, stage: Stage) -> Check:
        name = f"Stage {stage.number} ends at a local optimum"
        if stage.number == VERTICES:
            return at_stage(VERTICES, self._vertices(stage).check(name))
        return at_stage(stage.number, self._pixels(name, stage))

    def _pixels(self, name: str, stage: Stage) -> Check:
        finished = self.engine.finish(stage.number, stage.arrays)
        check = same_grid(name, "states", finished.states, stage.arrays.states)
        if not check.divergence:
            return check
        before, after = self.engine.energy(stage.arrays), self.engine.energy(finished)
        if before - after <= self.bound(before):
            return Check(name, note="but for ties")
        return check._replace(note=f"the finish gains {before - after:.6g} more")

    def _vertices(self, stage: Stage) -> Vertices:
        route, thetas = Route(stage.arrays.states, self.engine.problem), stage.arrays.all_thetas()
        slopes = route.slope(thetas)[route.edge]
        path, _ = route.slide(slice(None), thetas, thetas[route.other], slopes)
        error = rounding_error(thetas[(thetas != CLEARANCE) & (thetas != 1 - CLEARANCE)])
        edge = route.edge[1]
        places = {"vertex": np.arange(route.size), "row": route.rows[edge], "col": route.cols[edge]}
        return Vertices(self.model, path, slopes, error, places)

    def conversion(self, second: Stage, later: Stage) -> Check:
        """Check that Stage 3 or 4 has the route that Algorithm 2 makes of Stage 2's image."""
        name, route = f"Stage {later.number} has Algorithm 2's route", later.arrays.states
        states = self._with_ties_settled(second.arrays.states, route)
        wanted = self.engine.convert(ArrayImage(SPLIT_PIXELS, states, second.arrays.margin)).states
        return at_stage(later.number, same_grid(name, "states", wanted, route))

    def _with_ties_settled(self, states: States, route: States) -> States:
        """Give the route's colour to each even split whose mean is all but half way (D34)."""
        c1, c2, (rows, cols) = self.model.foreground, self.model.background, states.shape
        points = {bit: np.s_[r : r + rows, c : c + cols] for bit, (r, c) in CORNERS.items()}
        own = self.engine.problem.own_values() - float(c1 + c2) / 2
        lead, excess = np.zeros((rows + 1, cols + 1), np.int8), np.zeros((rows + 1, cols + 1))
        for bit, at in points.items():
            lead[at] += np.where(states & bit, np.int8(1), np.int8(-1))
            excess[at] += own
        tied = (lead == 0) & (abs(excess) <= 4 * (NEAR_TIE * abs(c1 - c2) + self._grey_error))
        free = sum(tied[at] * np.uint8(bit) for bit, at in points.items())
        return np.asarray(states & ~free | route & free, np.uint8)
