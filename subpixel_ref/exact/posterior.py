"""The posterior (2.5) of a tiny record over all of Ω: a sum over routes of integrals over θ.

Without blur, φ is a product of one factor for each pixel, which depends on at most two θ. So each
integral is a product of small matrices, once θ is restricted to the nodes of Gauss's rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from subpixel_ref import arguments
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.exact.enumeration import all_images
from subpixel_ref.model.arithmetic import FLOAT
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.pixel import Site
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import crossed_sides, foreground_area, inner_length

NODES = 32
MAX_NODES = 512


@dataclass(frozen=True)
class ExactPosterior:
    routes: dict[OmegaImage, float]  # the probability of each, named by its image with θ = ½
    means: dict[str, float]  # of "area", "edge_length", "vertices" and "energy"


class _Factor(NamedTuple):
    """One pixel of one route. Each array has an axis for each of its `vertices`."""

    vertices: list[int]
    area: Floats
    edge_length: Floats
    energy: Floats


def posterior(problem: Problem, nodes: int = NODES) -> ExactPosterior:
    """Return each route's probability, and posterior means, for a record without blur.

    The error is that of the quadrature. Doubling `nodes` shows its size.

    >>> from subpixel_ref.model.problem import Model
    >>> flat = Problem([[0.5]], Model(foreground=1, background=0, noise_sd=1e9, beta=0))
    >>> round(posterior(flat).means["vertices"] * 14)  # 12 of the 14 states have two
    24
    """
    if problem.blur.margin != (0, 0):
        raise InputError("the exact posterior needs a kernel of one weight, which is no blur")
    problem = replace(problem, arithmetic=replace(FLOAT, sqrt=np.sqrt))
    at, weights = np.polynomial.legendre.leggauss(arguments.whole("nodes", nodes, 1, MAX_NODES))
    routes = list(all_images(OmegaImage, problem.blur.scene_shape))
    log_masses, means = zip(
        *(_on_route(x, (at + 1) / 2, weights / 2, problem) for x in routes), strict=True
    )
    masses = np.exp(np.array(log_masses) - max(log_masses))
    chances = (masses / masses.sum()).tolist()
    overall = {name: float(np.dot(chances, [m[name] for m in means])) for name in means[0]}
    return ExactPosterior(dict(zip(routes, chances, strict=True)), overall)


def _on_route(
    x: OmegaImage, thetas: Floats, weights: Floats, problem: Problem
) -> tuple[float, dict[str, float]]:
    """Return log ∫ φ dθ over a route, on which μ is uniform (D12), and the means within it."""
    pixels = [_factor(x, site, thetas, problem) for site in x.sites]
    floors = [pixel.energy.min() for pixel in pixels]  # taken out, so that φ does not underflow
    phi = [np.exp(floor - pixel.energy) for pixel, floor in zip(pixels, floors, strict=True)]
    measure: list[Any] = [part for i in range(len(x.sides)) for part in (weights, [i])]

    def integral(factors: Sequence[Floats]) -> float:
        parts: list[Any] = [
            part for f, p in zip(factors, pixels, strict=True) for part in (f, p.vertices)
        ]
        return float(np.einsum(*parts, *measure, [], optimize="greedy"))

    def total(name: str) -> float:
        return sum(
            integral([*phi[:j], phi[j] * getattr(pixel, name), *phi[j + 1 :]])
            for j, pixel in enumerate(pixels)
        )

    mass = max(integral(phi), np.finfo(float).tiny)
    means = {name: total(name) / mass for name in ("area", "edge_length", "energy")}
    return float(np.log(mass) - sum(floors)), means | {"vertices": len(x.sides)}


def _factor(x: OmegaImage, site: Site, thetas: Floats, problem: Problem) -> _Factor:
    state, both = x.state(site), (thetas[:, None], thetas[None, :])
    area = np.asarray(foreground_area(state, both))
    length = np.asarray(inner_length(state, both, problem.arithmetic))
    predicted = problem.blur.kernel[0][0] * (problem.background + problem.contrast * area)
    residual = (problem.y[site[0]][site[1]] - predicted) / problem.noise_sd
    vertices = [x.sides.index(side.moved(*site)) for side in crossed_sides(state)]
    return _Factor(vertices, area, length, np.asarray(problem.beta * length + residual**2 / 2))
