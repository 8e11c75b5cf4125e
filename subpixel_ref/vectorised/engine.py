"""The vectorised engine: the steps of `stages.engine.PlainEngine`, with the same answers."""

from collections.abc import Iterator, Sequence

from subpixel_ref.array_types import Floats
from subpixel_ref.model.image import Image
from subpixel_ref.model.problem import Model
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.vectorised import conversion, finish, gibbs_scan
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.image import AREA, INNER_LENGTH, ArrayImage, States
from subpixel_ref.vectorised.metropolis import MetropolisChain
from subpixel_ref.vectorised.route import Route


class VectorisedEngine:
    def __init__(self, record: Floats, model: Model, seed: int) -> None:
        self.problem, self.seed = ArrayProblem(record, model), seed
        self._last_route: Route | None = None

    def threshold(self) -> ArrayImage:
        return ArrayImage(1, conversion.threshold(self.problem), self.problem.blur.margin)

    def adopt(self, x: Image) -> ArrayImage:
        return ArrayImage.of(x)._replace(margin=self.problem.blur.margin)

    def energy(self, x: ArrayImage) -> float:
        if x.thetas is None:
            length = float(INNER_LENGTH[x.states].sum() + x.length_between_pixels())
            proportions = AREA[x.states]
        else:
            route = self._route(x.states)
            length, proportions = route.length(x.thetas), route.proportions(x.thetas)
        return self.problem.beta * length + self.problem.data_term(proportions)

    def sweeps(
        self,
        stage: int,
        x: ArrayImage,
        temperatures: Sequence[float],
        progress: Progress = no_progress,
    ) -> Iterator[tuple[ArrayImage, float]]:
        energy = self.energy(x)
        if stage == 4:
            vertices = MetropolisChain(self._route(x.states), x.all_thetas(), self.seed)
            for t, temperature in enumerate(temperatures, start=1):
                energy += vertices.sweep(t, temperature)
                progress(t / len(temperatures))
                yield ArrayImage(stage, x.states, x.margin, vertices.thetas), energy
        else:
            scan = gibbs_scan.sweeps(
                stage, x.states, self.problem, self.seed, temperatures, progress
            )
            for states, rise in scan:
                energy += rise
                yield ArrayImage(stage, states, x.margin), energy

    def finish(self, stage: int, x: ArrayImage) -> ArrayImage:
        if stage == 4:
            thetas = finish.finish(self._route(x.states), x.all_thetas())
            return ArrayImage(stage, x.states, x.margin, thetas)
        return ArrayImage(stage, gibbs_scan.finish(stage, x.states, self.problem), x.margin)

    def convert(self, x: ArrayImage) -> ArrayImage:
        return ArrayImage(3, conversion.convert(x.states, self.problem), x.margin)

    def _route(self, states: States) -> Route:
        if self._last_route is None or self._last_route.states is not states:
            self._last_route = Route(states, self.problem)
        return self._last_route
