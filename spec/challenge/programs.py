"""Algorithm 1 with one fault at a time, to choose records on which that fault shows."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from subpixel_ref.array_types import Floats
from subpixel_ref.model.image import Image
from subpixel_ref.model.problem import Model
from subpixel_ref.stages.annealing import best_of
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.vectorised.engine import VectorisedEngine
from subpixel_ref.vectorised.image import ArrayImage


@dataclass(frozen=True)
class Program:
    """With the defaults it is `restore`."""

    scan: type[VectorisedEngine] = VectorisedEngine
    annealed: Collection[int] = (1, 2, 4)  # stages; the others have only their finish
    heat: float = 1  # times the temperature
    splits: bool = True  # whether Stage 2 has more than whole pixels
    gibbs_beta: float = 1  # times β
    vertex_beta: float = 1
    bias: float = 0  # added to the record in Stage 3, as a share of the contrast

    def run(self, record: Floats, model: Model, seed: int) -> Image:
        def anneal(stage: int, x: ArrayImage, factor: float) -> ArrayImage:
            engine = self.scan(record, replace(model, beta=factor * model.beta), seed)
            temperatures = [
                self.heat * t for t in Schedule().temperatures if stage in self.annealed
            ]
            best, _ = best_of((x, engine.energy(x)), engine.sweeps(stage, x, temperatures))
            return engine.finish(stage, best)

        x = anneal(1, self.scan(record, model, seed).threshold(), self.gibbs_beta)
        x = anneal(2, x, self.gibbs_beta) if self.splits else x
        biased = record + self.bias * (model.foreground - model.background)
        return anneal(4, self.scan(biased, model, seed).convert(x), self.vertex_beta).objects()


CONVERSION = {
    "Stage 3 gives even splits to the foreground": Program(bias=9),
    "Stage 3 gives even splits to the background": Program(bias=-9),
}
SPLITTING = {"Whole pixels in Stage 2": Program(splits=False)}
PRIOR = {"β 1.5 times too high in the Gibbs sampler": Program(gibbs_beta=1.5)}
COOLING = {
    "No annealing": Program(annealed=()),
    "The temperature 100 times too high": Program(heat=100),
    "The temperature 20 times too low": Program(heat=1 / 20),
}
FIRST_STAGE = {"No annealing in Stage 1": Program(annealed=(2, 4))}
SECOND_STAGE = {"No annealing in Stage 2": Program(annealed=(1, 4))}
VERTICES = {"β 1.1 times too high in Stage 4": Program(vertex_beta=1.1)}  # every family shows this
FAULTS = CONVERSION | SPLITTING | PRIOR | COOLING | FIRST_STAGE | SECOND_STAGE | VERTICES
