"""The reference's own answers to the operations on Gavin & Jennison.

Single updates have no array form, so both engines answer them from `stages`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from subpixel_ref import arguments, defaults
from subpixel_ref.conformance.forms import Json, Rows, read_image, read_problem, write_image
from subpixel_ref.errors import InvariantError
from subpixel_ref.files.results import model_from_json, result_to_json
from subpixel_ref.model import blur
from subpixel_ref.model.arithmetic import FLOAT, Arithmetic
from subpixel_ref.model.energy import predictions
from subpixel_ref.reference.restoration import Engine, algorithm_1, make_engine
from subpixel_ref.reference.results import Restoration
from subpixel_ref.stages import gibbs, metropolis, stream
from subpixel_ref.stages.annealing import best_of
from subpixel_ref.stages.names import VERTICES
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.stages.slide import slide


@dataclass(frozen=True)
class Gj97Port:
    """`arithmetic` serves the operations that need no engine; the vectors take mpmath's."""

    engine: str = defaults.ENGINE
    arithmetic: Arithmetic = FLOAT

    def __post_init__(self) -> None:
        arguments.is_plain(self.engine)  # refuses any other name

    def _engine(self, model: Json, record: Rows, seed: int | str = 0) -> Engine:
        return make_engine(self.engine, np.array(record, float), model_from_json(model), int(seed))

    # The model level

    def validate(self, stage: int, image: Json) -> Json:
        try:
            read_image(image, stage)
        except InvariantError:
            return {"valid": False}
        return {"valid": True}

    def proportions(self, image: Json) -> Json:
        x = read_image(image)
        shares = [x.proportion(site, self.arithmetic) for site in x.sites]
        return {"proportions": np.array(shares, float).reshape(x.shape)}

    def length(self, image: Json) -> Json:
        return {"length": float(read_image(image).edge_length(self.arithmetic))}

    def gaussian_kernel(self, variance: float, radius: int) -> Json:
        return {"kernel": blur.gaussian_kernel(variance, radius)}

    def predict(self, model: Json, image: Json) -> Json:
        x = read_image(image)
        blank = np.zeros(np.subtract(x.shape, np.shape(model["kernel"])) + 1)
        problem = read_problem(model, blank.tolist(), self.arithmetic)
        elements = [(r, c) for r, c in np.ndindex(blank.shape)]
        values = list(predictions(x, elements, problem).values())
        return {"record": np.array(values, float).reshape(blank.shape)}

    def energy(self, model: Json, record: Rows, image: Json) -> Json:
        engine = self._engine(model, record)
        return {"energy": engine.energy(engine.adopt(read_image(image)))}

    # The step level

    def schedule(self, sweeps: int, start: float, end: float) -> Json:
        return {"temperatures": Schedule(sweeps, start, end).temperatures}

    def threshold(self, model: Json, record: Rows) -> Json:
        return {"image": write_image(self._engine(model, record).threshold())}

    def convert(self, model: Json, record: Rows, image: Json) -> Json:
        engine = self._engine(model, record)
        x = engine.convert(engine.adopt(read_image(image)))
        return {"image": {"states": write_image(x)["states"]}}

    def gibbs_update(
        self,
        stage: int,
        model: Json,
        record: Rows,
        image: Json,
        pixel: Sequence[int],
        temperature: float,
        u: float,
    ) -> Json:
        x, problem = read_image(image, stage), read_problem(model, record, self.arithmetic)
        probabilities = gibbs.conditional(x, (pixel[0], pixel[1]), temperature, problem)
        state = x.allowed_states[gibbs.draw(probabilities, u)]
        return {"probabilities": list(map(float, probabilities)), "state": state}

    def mode_update(
        self, stage: int, model: Json, record: Rows, image: Json, pixel: Sequence[int]
    ) -> Json:
        site, problem = (pixel[0], pixel[1]), read_problem(model, record, self.arithmetic)
        return {"state": gibbs.mode_update(read_image(image, stage), site, problem).state(site)}

    def metropolis_update(
        self,
        model: Json,
        record: Rows,
        image: Json,
        vertex: int,
        temperature: float,
        proposal: float,
        u: float,
    ) -> Json:
        x, problem = read_image(image, VERTICES), read_problem(model, record, self.arithmetic)
        rise = slide(x, vertex, problem).rise(self.arithmetic.number(proposal))
        return {
            "rise": float(rise),
            "acceptance": float(metropolis.acceptance(rise, temperature, self.arithmetic)),
            "theta": metropolis.update(x, vertex, temperature, proposal, u, problem).thetas[vertex],
        }

    # The replay, distribution and outcome levels

    def uniform(self, seed: str, stage: int, sweep: int, sites: Sequence[int]) -> Json:
        return {
            "uniforms": [
                [stream.uniform(int(seed), stage, sweep, site, draw) for draw in (0, 1)]
                for site in sites
            ]
        }

    def anneal(
        self,
        stage: int,
        model: Json,
        record: Rows,
        image: Json,
        temperatures: Sequence[float],
        seed: str,
    ) -> Json:
        engine = self._engine(model, record, seed)
        start = engine.adopt(read_image(image, stage))
        sweeps = list(engine.sweeps(stage, start, temperatures))
        numbered = [(t, energy) for t, (_, energy) in enumerate(sweeps, start=1)]
        best, _ = best_of((0, engine.energy(start)), numbered)
        output: dict[str, Any] = {
            "sweeps": [{"image": write_image(x), "energy": energy} for x, energy in sweeps],
            "best": best,
        }
        if stage != VERTICES:
            finished = engine.finish(stage, sweeps[best - 1][0] if best else start)
            output["finished"] = write_image(finished)
        return output

    def restore(self, model: Json, record: Rows, schedule: Json, seed: str) -> Json:
        y, known, cooling = np.array(record, float), model_from_json(model), Schedule(**schedule)
        stages = algorithm_1(self._engine(model, record, seed), cooling)
        result = Restoration(y, known, cooling, int(seed), stages)
        return {"stages": result_to_json(result)["stages"]}

    def sample(
        self,
        stage: int,
        model: Json,
        record: Rows,
        temperature: float,
        seed: str,
        starts: Sequence[Json],
    ) -> Json:
        ends = []
        for chain, start in enumerate(starts):
            engine = self._engine(model, record, stream.splitmix64(int(seed), chain))
            [(x, _)] = engine.sweeps(stage, engine.adopt(read_image(start, stage)), [temperature])
            ends.append(write_image(x))
        return {"ends": ends}
