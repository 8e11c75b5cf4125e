"""The reference's own answers at the level `posterior`, which goes beyond Gavin & Jennison."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subpixel_ref import defaults
from subpixel_ref.conformance.forms import Json, Rows, read_image, read_problem, write_image
from subpixel_ref.conformance.port_gj97 import Gj97Port
from subpixel_ref.errors import InvariantError
from subpixel_ref.files.results import image_from_json, model_from_json
from subpixel_ref.posterior import flip
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.reference.chains import Chains, make_chains
from subpixel_ref.vectorised.blur import ArrayProblem

DRAWS_PER_CHAIN = 500  # arrays run many short chains far faster than one long one


@dataclass(frozen=True)
class PosteriorPort(Gj97Port):
    def _chains(self, model: Json, record: Rows, image: Json, seed: str, count: int) -> Chains:
        problem = ArrayProblem(np.array(record, float), model_from_json(model))
        start = image_from_json(image, 4, problem.blur.margin)
        return make_chains(self.engine, [start] * count, problem, int(seed))

    def flip(
        self,
        model: Json,
        record: Rows,
        image: Json,
        point: Sequence[int],
        distances: Sequence[float],
        temperature: float,
        spread: float,
        birth: float,
    ) -> Json:
        x, problem = read_image(image, 4), read_problem(model, record, self.arithmetic)
        at, proposal = (point[0], point[1]), Proposal(step=0, spread=spread, birth=birth)
        try:
            after = flip.flipped(x, at, distances)
        except InvariantError:
            return {"valid": False}
        return {
            "valid": True,
            "image": write_image(after),
            "rise": float(flip.energy_change(x, after, at, problem)),
            "acceptance": float(flip.acceptance(x, after, at, temperature, proposal, problem)),
        }

    def chain(
        self, model: Json, record: Rows, image: Json, temperatures: Sequence[float], seed: str
    ) -> Json:
        chains, sweeps = self._chains(model, record, image, seed, count=1), []
        for t, temperature in enumerate(temperatures, start=1):
            chains.sweep(t, temperature)
            *_, [energy] = chains.statistics()
            sweeps.append({"image": write_image(chains.image(0)), "energy": energy})
        return {"sweeps": sweeps}

    def posterior_means(
        self, model: Json, record: Rows, image: Json, draws: int, seed: str
    ) -> Json:
        chains, kept = self._chains(model, record, image, seed, -(-draws // DRAWS_PER_CHAIN)), []
        for t in range(1, defaults.WARMUP + DRAWS_PER_CHAIN + 1):
            chains.sweep(t, temperature=1.0)
            if t > defaults.WARMUP:
                kept.append(chains.statistics())
        area, edge_length, vertices, _ = np.mean(kept, axis=(0, 2))
        return {"area": area, "edge_length": edge_length, "vertices": vertices}
