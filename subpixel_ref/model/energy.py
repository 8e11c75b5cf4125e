"""The energy E = -log φ of GJ97 (3.1), which is the posterior (2.5) up to a constant."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from subpixel_ref.errors import InputError
from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.blur import Blur, Element
from subpixel_ref.model.image import Image
from subpixel_ref.model.pixel import Site
from subpixel_ref.model.problem import Problem


def check_fits(shape: tuple[int, ...], blur: Blur) -> None:
    if shape != blur.scene_shape:
        raise InputError(
            f"image has shape {shape}, but the record and its margin make {blur.scene_shape}"
        )


def mean_colour(x: Image, site: Site, problem: Problem) -> Real:
    """Return h_j(x) = c¹ p¹ + c² p², from §2.4."""
    return problem.background + problem.contrast * x.proportion(site, problem.arithmetic)


def predictions(x: Image, elements: Iterable[Element], problem: Problem) -> dict[Element, Real]:
    """Return Σ_j K_ij h_j(x) for each element i: the discrete form of (2.3), without its noise."""
    rows = {i: list(problem.blur.row(i)) for i in elements}
    h = {j: mean_colour(x, j, problem) for j in {j for row in rows.values() for j, _ in row}}
    return {i: problem.arithmetic.total([k * h[j] for j, k in row]) for i, row in rows.items()}


def residuals(x: Image, elements: Iterable[Element], problem: Problem) -> dict[Element, Real]:
    """Return (y - K h(x))_i / σ for each element i."""
    return {
        (r, c): (problem.y[r][c] - predicted) / problem.noise_sd
        for (r, c), predicted in predictions(x, elements, problem).items()
    }


def prior_term(x: Image, problem: Problem) -> Real:
    """Return β L(x), which is -log of the prior (2.2) up to a constant."""
    return problem.beta * x.edge_length(problem.arithmetic)


def data_term(x: Image, problem: Problem) -> Real:
    """Return ‖y - K h(x)‖² / (2σ²), which is -log of the likelihood (2.4) up to a constant."""
    check_fits(x.shape, problem.blur)
    rows, cols = problem.blur.record_shape
    errors = (
        error
        for r in range(rows)
        for error in residuals(x, [(r, c) for c in range(cols)], problem).values()
    )
    return problem.arithmetic.total(error * error for error in errors) / 2


def energy(x: Image, problem: Problem) -> Real:
    """Return -log φ(x) = β L(x) + ‖y - K h(x)‖² / (2σ²), from (3.1). μ plays no part (D12)."""
    return prior_term(x, problem) + data_term(x, problem)


class Parabola(NamedTuple):
    """The function t ↦ slope · t + curvature · t² / 2."""

    slope: Real
    curvature: Real

    def at(self, t: Real) -> Real:
        return t * (self.slope + self.curvature * t / 2)


def data_term_change(x: Image, direction: Mapping[Site, Real], problem: Problem) -> Parabola:
    """Return the change in the data term when each p¹_j grows by t · direction[j].

    Every update of every stage changes the proportions along a line like this, and only the
    record elements that see those pixels take part.
    """
    rise: dict[Element, Real] = defaultdict(int)  # of each prediction, per unit of t, over σ
    for j, rate in direction.items():
        for i, k in problem.blur.column(j):
            rise[i] += k * rate * problem.contrast / problem.noise_sd
    error, total = residuals(x, rise, problem), problem.arithmetic.total
    return Parabola(
        slope=-total([error[i] * rise[i] for i in rise]),
        curvature=total([rise[i] * rise[i] for i in rise]),
    )
