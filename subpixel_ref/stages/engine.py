"""The plain engine: the steps of Algorithm 1, each fed from the random stream (GJ97 §3.1.1)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from subpixel_ref.model.energy import energy
from subpixel_ref.model.image import Image, Omega1Image, Omega2Image, OmegaImage
from subpixel_ref.model.problem import Problem
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.stages import conversion, gibbs, metropolis, start
from subpixel_ref.stages.names import SPLIT_PIXELS, VERTICES, WHOLE_PIXELS
from subpixel_ref.stages.stream import uniform


@dataclass(frozen=True)
class PlainEngine:
    problem: Problem
    seed: int

    def threshold(self) -> Image:
        return start.threshold(self.problem)

    def adopt(self, x: Image) -> Image:
        return x.with_margin(self.problem.blur.margin)

    def energy(self, x: Image) -> float:
        return float(energy(x, self.problem))

    def sweeps(
        self, stage: int, x: Image, temperatures: Sequence[float], progress: Progress = no_progress
    ) -> Iterator[tuple[Image, float]]:
        """Yield the image after each sweep of Stage 1, 2 or 4, with its energy."""
        for t, temperature in enumerate(temperatures, start=1):
            u = partial(uniform, self.seed, stage, t)
            if stage == VERTICES:
                pairs = [(u(i, 0), u(i, 1)) for i in range(len(in_omega(x).thetas))]
                x = metropolis.sweep(in_omega(x), temperature, pairs, self.problem)
            else:
                uniforms = map(u, range(len(x.sites)))
                x = gibbs.sweep(in_space(stage, x), temperature, uniforms, self.problem)
            progress(t / len(temperatures))
            yield x, self.energy(x)

    def finish(self, stage: int, x: Image) -> Image:
        if stage == VERTICES:
            return metropolis.finish(in_omega(x), self.problem)
        return gibbs.finish(in_space(stage, x), self.problem)

    def convert(self, x: Image) -> Image:
        return conversion.convert(in_space(SPLIT_PIXELS, x), self.problem)


def in_space(stage: int, x: Image) -> Omega2Image:
    """Return `x` as an image of Ω1 for Stage 1, and otherwise of Ω2."""
    if isinstance(x, OmegaImage):
        x.check_midpoints()
    return (Omega1Image if stage == WHOLE_PIXELS else Omega2Image)(x.states, margin=x.margin)


def in_omega(x: Image) -> OmegaImage:
    """Return `x` as an image of Ω."""
    return x if isinstance(x, OmegaImage) else OmegaImage(x.states, margin=x.margin)
