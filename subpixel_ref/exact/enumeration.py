"""Every image of a tiny problem, for its exact optimum and its exact distribution.

A space is named by its class. `OmegaImage` stands for the routes of Ω, with every θ at ½.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import total_ordering
from itertools import product
from typing import TypeVar

from subpixel_ref import arguments
from subpixel_ref.errors import InputError
from subpixel_ref.exact.values import ROUNDING, exact_data_term, term_sizes
from subpixel_ref.model.arithmetic import FLOAT, RATIONAL, Real, rational
from subpixel_ref.model.energy import energy
from subpixel_ref.model.image import Image, OmegaImage
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import CHEQUERED
from subpixel_ref.stages.conversion import state_from
from subpixel_ref.stages.engine import in_space
from subpixel_ref.stages.names import SPLIT_PIXELS

X = TypeVar("X", bound=Image)

MAX_IMAGES = 2**16  # 16 pixels in Ω1, 4 pixels in Ω2, and 16 lattice points in Ω


@total_ordering
@dataclass(frozen=True)
class Surd:
    """The number a + b√2, with rational a and b. Comparisons are exact."""

    a: Fraction
    b: Fraction

    def __lt__(self, other: "Surd") -> bool:
        a, b = self.a - other.a, other.b - self.b
        return a * abs(a) < 2 * b * abs(b)  # a < b√2, since t ↦ t|t| keeps order

    def __float__(self) -> float:
        return float(self.a) + float(self.b) * math.sqrt(2)


def midpoint_energy(x: Image, problem: Problem) -> Surd:
    """Return E(x) exactly for an image of Ω2, whose only irrational lengths are √2 / 2."""
    x = in_space(SPLIT_PIXELS, x)
    slanted = sum(x.state(site).bit_count() % 2 for site in x.sites)
    straight = x.edge_length(replace(RATIONAL, sqrt=lambda square: square if square == 1 else 0))
    beta = rational(problem.model.beta)
    return Surd(beta * straight + exact_data_term(x, problem), beta * slanted / 2)


def all_images(
    space: type[X], shape: tuple[int, int], margin: tuple[int, int] = (0, 0)
) -> Iterator[X]:
    """Return an iterator over the images of a space, each once.

    >>> sum(1 for _ in all_images(OmegaImage, (2, 2)))
    322
    """
    rows, cols = (arguments.whole("a side of shape", side, 1, MAX_IMAGES) for side in shape)
    choices, places = len(space.allowed_states), rows * cols
    if issubclass(space, OmegaImage):
        choices, places = 2, (rows + 1) * (cols + 1)
    if choices ** min(places, MAX_IMAGES.bit_length()) > MAX_IMAGES:
        raise InputError(
            f"a {rows}x{cols} scene has {choices}^{places} images to enumerate, "
            f"past the limit of {MAX_IMAGES:,}"
        )
    if issubclass(space, OmegaImage):
        return (space(states, margin=margin) for states in _routes(rows, cols))
    grids = product(product(space.allowed_states, repeat=cols), repeat=rows)
    return (space(states, margin=margin) for states in grids)


def _routes(rows: int, cols: int) -> Iterator[list[list[int]]]:
    points = list(product(range(rows + 1), range(cols + 1)))
    for colours in product((False, True), repeat=len(points)):
        lattice = dict(zip(points, colours, strict=True))
        states = [[state_from(lattice, (r, c)) for c in range(cols)] for r in range(rows)]
        if not any(state in CHEQUERED for row in states for state in row):
            yield states


def energies(space: type[X], problem: Problem) -> dict[X, Real]:
    """Return E(x) for every image of the space, in the problem's arithmetic."""
    images = all_images(space, problem.blur.scene_shape, problem.blur.margin)
    return {x: energy(x, problem) for x in images}


def optima(space: type[X], problem: Problem) -> list[X]:
    """Return every image of least energy. Near-ties are decided exactly, with no tolerance."""
    rough = energies(space, replace(problem, arithmetic=FLOAT))
    # Doubles rule out the images that are worse by far more than any image's rounding bound.
    scale = float(problem.model.beta) + sum(size * size for size in term_sizes(problem).values())
    reach = min(rough.values()) + 1024 * ROUNDING * scale
    exact = {x: midpoint_energy(x, problem) for x, value in rough.items() if value <= reach}
    least = min(exact.values())
    return [x for x, value in exact.items() if value == least]


def distribution(space: type[X], problem: Problem, temperature: Real = 1) -> dict[X, Real]:
    """Return each image's probability, in proportion to φ(x)^(1/T), in the problem's arithmetic.

    At T = 1 this is the posterior (2.1) on the space.
    """
    arguments.positive("temperature", temperature)
    arithmetic, levels = problem.arithmetic, energies(space, problem)
    lowest, temperature = min(levels.values()), arithmetic.number(temperature)
    weights = {x: arithmetic.exp((lowest - level) / temperature) for x, level in levels.items()}
    total = arithmetic.total(weights.values())
    return {x: weight / total for x, weight in weights.items()}
