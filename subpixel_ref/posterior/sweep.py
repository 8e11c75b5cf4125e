"""One sweep of the chain: a flip for each lattice point, and then a slide for each vertex.

Any fixed order would do. In this one, updates of one `phase` share no term of the energy, so a
program may make them all at once. `phase` and the uniforms serve a number and an array.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.model.energy import energy
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import Side
from subpixel_ref.posterior import flip
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.stages import metropolis
from subpixel_ref.stages.conversion import LatticePoint
from subpixel_ref.stages.stream import uniform

FLIPS, SLIDES = 5, 6  # the stream's `stage` for each, which Algorithm 1 never uses
DECISION = 4  # of a flip's five draws


def flip_uniform(seed: int, t: int, point_number: Any, draw: Any) -> Any:
    return uniform(seed, FLIPS, t, 4 * point_number, draw)  # four sites have room for five draws


def slide_uniform(seed: int, t: int, point_number: Any, vertical: int, draw: Any) -> Any:
    return uniform(seed, SLIDES, t, 2 * point_number + vertical, draw)


def phase(row: Any, col: Any, margin: tuple[int, int]) -> Any:
    """Return a number that lattice points share only if no record element sees pixels of both."""
    rows, cols = (2 * radius + 2 for radius in margin)
    return row % rows * cols + col % cols


def sweep(
    x: OmegaImage, t: int, temperature: float, problem: Problem, seed: int, chain: int = 0
) -> OmegaImage:
    """Return the image after sweep t. Each chain numbers its points on from the one before it."""
    proposal, (rows, cols) = Proposal.at(temperature, problem.model), x.shape
    points = list(product(range(rows + 1), range(cols + 1)))
    number = {point: n for n, point in enumerate(points, start=chain * len(points))}

    def flip_order(point: LatticePoint) -> tuple[int, ...]:
        return point[0] % 2, point[1] % 2, phase(*point, problem.blur.margin)

    def slide_order(side: Side) -> tuple[int, ...]:
        line = side.col if side.vertical else side.row
        return side.vertical, line % 2, phase(side.row, side.col, problem.blur.margin)

    for point in sorted(points, key=flip_order):
        uniforms = [flip_uniform(seed, t, number[point], draw) for draw in range(DECISION + 1)]
        x = flip.update(x, point, temperature, uniforms, proposal, problem)
    for side in sorted(x.sides, key=slide_order):
        start = number[side.row, side.col]
        step, u = (slide_uniform(seed, t, start, side.vertical, draw) for draw in (0, 1))
        theta = proposal.slid(x.theta(side), step)
        if 0 < theta < 1:
            x = metropolis.update(x, x.sides.index(side), temperature, theta, u, problem)
    return x


class PlainChains:
    """Several chains in step."""

    def __init__(self, starts: Sequence[OmegaImage], problem: Problem, seed: int) -> None:
        self.images, self.problem, self.seed = list(starts), problem, seed

    def sweep(self, t: int, temperature: float) -> None:
        for k, x in enumerate(self.images):
            self.images[k] = sweep(x, t, temperature, self.problem, self.seed, k)

    def image(self, chain: int) -> OmegaImage:
        return self.images[chain]

    def statistics(self) -> Floats:
        """Return the area, the edge length, the number of vertices and the energy, by chain."""
        rows = [
            (x.area(), x.edge_length(), len(x.sides), energy(x, self.problem)) for x in self.images
        ]
        return np.array(rows, float).T

    def proportions(self) -> Floats:
        """Return each pixel's share of foreground, indexed by [chain, row, col]."""
        shares = np.array([[x.proportion(site) for site in x.sites] for x in self.images], float)
        return shares.reshape(-1, *self.problem.blur.scene_shape)
