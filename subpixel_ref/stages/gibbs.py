"""Stages 1 and 2: the Gibbs sampler and its zero-temperature finish (GJ97 §3.6.1).

The two stages differ only in the states that a pixel may take: 2 in Ω1, and 14 in Ω2.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar

from subpixel_ref.model.arithmetic import FLOAT, Arithmetic, Real
from subpixel_ref.model.energy import data_term_change
from subpixel_ref.model.image import HALF, Omega2Image
from subpixel_ref.model.pixel import Site
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import State, foreground_area, inner_length, unlike_halves
from subpixel_ref.stages.annealing import tie_tolerance

X = TypeVar("X", bound=Omega2Image)


@lru_cache(maxsize=256)
def midpoint_geometry(state: State, arithmetic: Arithmetic = FLOAT) -> tuple[Real, Real]:
    """Return the foreground area and the inner edge's length of a state of Figure 2."""
    thetas = (arithmetic.number(HALF),) * 2
    return foreground_area(state, thetas), inner_length(state, thetas, arithmetic)


def energy_changes(x: Omega2Image, site: Site, problem: Problem) -> list[Real]:
    """Return E(x') - E(x) for each x' that gives the pixel one of `x.allowed_states`."""
    arithmetic, neighbours = problem.arithmetic, x.neighbours(site).items()

    def area_and_length(state: State) -> tuple[Real, Real]:
        area, inside = midpoint_geometry(state, arithmetic)
        halves = sum([unlike_halves(state, side, other) for side, other in neighbours])
        return area, inside + arithmetic.number(halves) / 2

    data = data_term_change(x, {site: 1}, problem)
    area_now, length_now = area_and_length(x.state(site))
    return [
        problem.beta * (length - length_now) + data.at(area - area_now)
        for area, length in map(area_and_length, x.allowed_states)
    ]


def conditional(x: Omega2Image, site: Site, temperature: Real, problem: Problem) -> list[Real]:
    """Return the probability of each of `x.allowed_states`, in proportion to φ(x')^(1/T) (D18)."""
    arithmetic, changes = problem.arithmetic, energy_changes(x, site, problem)
    lowest, temperature = min(changes), arithmetic.number(temperature)
    weights = [arithmetic.exp(-(change - lowest) / temperature) for change in changes]
    total = arithmetic.total(weights)
    return [weight / total for weight in weights]


def draw(probabilities: Sequence[Real], u: Real) -> int:
    """Return the first index at which the cumulative probability exceeds the uniform u (D20).

    >>> [draw([0.25, 0.5, 0.25], u) for u in (0.2, 0.25, 0.8)]
    [0, 1, 2]
    """
    return sum(1 for cumulative in accumulate(probabilities[:-1]) if cumulative <= u)


def update(x: X, site: Site, temperature: Real, u: Real, problem: Problem) -> X:
    """Return the image after one Gibbs update of one pixel."""
    state = x.allowed_states[draw(conditional(x, site, temperature, problem), u)]
    return x if state == x.state(site) else x.with_state(site, state)


def sweep(x: X, temperature: Real, uniforms: Iterable[Real], problem: Problem) -> X:
    """Return the image after one raster scan, which uses one uniform for each pixel."""
    for site, u in zip(x.sites, uniforms, strict=True):
        x = update(x, site, temperature, u, problem)
    return x


def mode_update(x: X, site: Site, problem: Problem) -> X:
    """Return the image after an update at T = 0.

    The pixel takes the first best state, unless its present state ties with that (D24).
    """
    changes, tie = energy_changes(x, site, problem), tie_tolerance(problem.model)
    lowest = min(changes)
    if lowest >= -tie:
        return x
    first_best = next(k for k, change in enumerate(changes) if change <= lowest + tie)
    return x.with_state(site, x.allowed_states[first_best])


def finish(x: X, problem: Problem) -> X:
    """Return the local optimum that iterated conditional modes reaches from `x`."""
    before = None
    while x is not before:
        before = x
        for site in x.sites:
            x = mode_update(x, site, problem)
    return x
