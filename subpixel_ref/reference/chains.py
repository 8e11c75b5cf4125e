"""The chains on Ω that `reroute` and `sample` run, on either engine."""

from collections.abc import Sequence
from typing import Protocol

from subpixel_ref import arguments
from subpixel_ref.array_types import Floats
from subpixel_ref.model.problem import Problem
from subpixel_ref.posterior.sweep import PlainChains
from subpixel_ref.reference.results import HeldImage
from subpixel_ref.stages.engine import in_omega
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.chains import ArrayChains
from subpixel_ref.vectorised.image import ArrayImage


class Chains(Protocol):
    """What `posterior.sweep.PlainChains` does. Each engine holds images in a form of its own."""

    def sweep(self, t: int, temperature: float) -> None: ...
    def image(self, chain: int) -> HeldImage: ...
    def statistics(self) -> Floats: ...
    def proportions(self) -> Floats: ...


def make_chains(
    engine: str, starts: Sequence[ArrayImage], problem: ArrayProblem, seed: int
) -> Chains:
    if arguments.is_plain(engine):
        images = [in_omega(start.objects()) for start in starts]
        return PlainChains(images, Problem(problem.record.tolist(), problem.model), seed)
    return ArrayChains(starts, problem, seed)
