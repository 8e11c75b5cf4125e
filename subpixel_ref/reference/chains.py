"""The chains on Ω that `reroute` and `sample` run, on either engine."""

from collections.abc import Sequence
from typing import Protocol

from subpixel_ref import arguments
from subpixel_ref.array_types import Floats
from subpixel_ref.model.problem import Model, Problem
from subpixel_ref.posterior.sweep import PlainChains
from subpixel_ref.reference.results import HeldImage, Snapshot
from subpixel_ref.stages.engine import in_omega
from subpixel_ref.stages.stream import MAX_SEED
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.chains import ArrayChains


class Chains(Protocol):
    """What `posterior.sweep.PlainChains` does. Each engine holds images in a form of its own."""

    def sweep(self, t: int, temperature: float) -> None: ...
    def image(self, chain: int) -> HeldImage: ...
    def statistics(self) -> Floats: ...
    def proportions(self) -> Floats: ...


def make_chains(
    engine: str, starts: Sequence[Snapshot], record: Floats, model: Model, seed: int
) -> Chains:
    seed = arguments.whole("seed", seed, 0, MAX_SEED)
    if arguments.is_plain(engine):
        images = [in_omega(start.image) for start in starts]
        return PlainChains(images, Problem(record.tolist(), model), seed)
    return ArrayChains([start.arrays for start in starts], ArrayProblem(record, model), seed)


def snapshot(chains: Chains, chain: int) -> Snapshot:
    *_, energies = chains.statistics()
    return Snapshot(chains.image(chain), float(energies[chain]))
