"""Algorithm 1 with other orders of visiting pixels, to show how far honest programs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.model.problem import Model
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.engine import VectorisedEngine
from subpixel_ref.vectorised.gibbs import GibbsChain
from subpixel_ref.vectorised.image import ArrayImage

Sweeps = Iterator[tuple[ArrayImage, float]]


class BackwardScan(VectorisedEngine):
    """Stages 1 and 2 go from the last pixel to the first, by scanning the scene turned round."""

    def __init__(self, record: Floats, model: Model, seed: int) -> None:
        super().__init__(record, model, seed)
        kernel = [row[::-1] for row in model.kernel[::-1]]
        self._turned = VectorisedEngine(record[::-1, ::-1], replace(model, kernel=kernel), seed)

    def sweeps(
        self, stage: int, x: ArrayImage, temperatures: Sequence[float], _: Progress = no_progress
    ) -> Sweeps:
        if stage == 4:
            return super().sweeps(stage, x, temperatures)
        turned = self._turned.sweeps(stage, _half_turn(x), temperatures)
        return ((_half_turn(image), energy) for image, energy in turned)

    def finish(self, stage: int, x: ArrayImage) -> ArrayImage:
        if stage == 4:
            return super().finish(stage, x)
        return _half_turn(self._turned.finish(stage, _half_turn(x)))


def _half_turn(x: ArrayImage) -> ArrayImage:
    z: np.ndarray = x.states[::-1, ::-1]
    return x._replace(states=(z << 2 | z >> 2) & 15)  # each corner's bit goes to the opposite one


class InterleavedScan(VectorisedEngine):
    """Stages 1 and 2 visit one sublattice after another, as a checkerboard scan does.

    The pixels of a sublattice share no term of the energy. The seed orders the sublattices.
    """

    def sweeps(
        self, stage: int, x: ArrayImage, temperatures: Sequence[float], _: Progress = no_progress
    ) -> Sweeps:
        if stage == 4:
            yield from super().sweeps(stage, x, temperatures)
            return
        chain, energy = GibbsChain(stage, x.states, self.problem, self.seed), self.energy(x)
        sites = self.problem.from_grid(np.arange(len(chain.index)))
        down, across = (reach + 1 for reach in self.problem.reach)
        lattices = [sites[r::down, c::across].ravel() for r, c in np.ndindex(down, across)]
        order = np.argsort([uniform(self.seed, 0, 0, k) for k in range(len(lattices))])
        for t, temperature in enumerate(temperatures, start=1):
            for lattice in (lattices[k] for k in order):
                for which, chosen, rise in chain.decide(lattice, t, temperature):
                    chain.move(lattice[which], chosen)
                    energy += float(rise.sum())
            yield ArrayImage(stage, chain.states(chain.index), x.margin), energy

    def finish(self, stage: int, x: ArrayImage) -> ArrayImage:
        if stage == 4:
            return super().finish(stage, x)
        while True:
            [(after, _)] = self.sweeps(stage, x, [0.0])
            if np.array_equal(after.states, x.states):
                return after
            x = after


#: The reference's runs take these in turn.
SCANS = (VectorisedEngine, InterleavedScan, BackwardScan)
