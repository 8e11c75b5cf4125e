"""Hypothesis strategies for valid images, records, kernels and problems.

They favour what shows up slips: records that are not square, kernels that are not symmetric, either
level the brighter, exact ties, and vertices very near corners. Numbers are floats, or `Fraction`s
if `rational` is true.

>>> from hypothesis import given
>>> from subpixel_ref import energy
>>> @given(images_with_problems(OmegaImage))
... def test_energy_is_never_negative(case):
...     image, problem = case
...     assert energy(image, problem) >= 0
>>> test_energy_is_never_negative()
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from hypothesis import strategies as st

from subpixel_ref.model.arithmetic import FLOAT, RATIONAL, Real
from subpixel_ref.model.image import Image, Omega1Image, Omega2Image, OmegaImage
from subpixel_ref.model.problem import Model, Problem
from subpixel_ref.stages.conversion import second_sweep
from subpixel_ref.stages.stream import MAX_SEED

Shape: TypeAlias = tuple[int, int]
Grid: TypeAlias = list[list[Real]]

SPACES: tuple[type[Image], ...] = (Omega1Image, Omega2Image, OmegaImage)


def seeds() -> st.SearchStrategy[int]:
    return st.integers(0, MAX_SEED)


def shapes(max_side: int = 4) -> st.SearchStrategy[Shape]:
    """(rows, columns), from 1x1."""
    return st.tuples(st.integers(1, max_side), st.integers(1, max_side))


def thetas(*, near_corners: bool = True, rational: bool = False) -> st.SearchStrategy[Real]:
    """Places in (0, 1). With `near_corners`, some are as near 0 or 1 as 2⁻⁵³."""
    places = st.integers(1, 998).map(lambda k: Fraction(k, 999))
    if near_corners:
        gaps = st.integers(1, 53).map(lambda k: Fraction(1, 2**k))
        places = st.one_of(places, gaps, gaps.map(lambda gap: 1 - gap))
    return places if rational else places.map(float)


def _grids(shape: Shape, values: st.SearchStrategy[Any]) -> st.SearchStrategy[Grid]:
    rows, cols = shape
    return st.lists(st.lists(values, min_size=cols, max_size=cols), min_size=rows, max_size=rows)


def _as_numbers(grid: Sequence[Sequence[Real]], rational: bool) -> Grid:
    return [[(RATIONAL if rational else FLOAT).number(value) for value in row] for row in grid]


@st.composite
def kernels(draw: st.DrawFn, max_radius: int = 1, *, rational: bool = False) -> Grid:
    """Odd-sided kernels that sum to 1, from 1x1. Weights may be zero, or equal to one another."""
    rows, cols = (2 * draw(st.integers(0, max_radius)) + 1 for _ in range(2))
    weights = draw(_grids((rows, cols), st.integers(0, 9)))
    weights[rows // 2][cols // 2] += 1
    total = sum(map(sum, weights))
    return _as_numbers([[Fraction(w, total) for w in row] for row in weights], rational)


@st.composite
def models(draw: st.DrawFn, max_radius: int = 1, *, rational: bool = False) -> Model:
    """Models with σ from 1/64 of the contrast to all of it, and β from 0 to 25."""
    background = draw(st.sampled_from([0, 30, -7]))
    contrast: Real = draw(st.sampled_from([1, -1, 210, Fraction(-5, 2)]))
    noise_sd = abs(contrast) * draw(st.sampled_from([Fraction(1, n) for n in (4, 10, 2, 1, 64)]))
    beta = draw(st.sampled_from([1, Fraction(1, 4), 3, 25, 0]))
    number = (RATIONAL if rational else FLOAT).number
    return Model(
        foreground=number(background + contrast),
        background=number(background),
        noise_sd=number(noise_sd),
        beta=number(beta),
        kernel=draw(kernels(max_radius, rational=rational)),
    )


@st.composite
def records(
    draw: st.DrawFn,
    shape: Shape | None = None,
    *,
    foreground: Real = 1,
    background: Real = 0,
    rational: bool = False,
) -> Grid:
    """Records whose values lie on, between or a little beyond the two levels."""
    hundredths = st.sampled_from([0, 100, 50]) | st.integers(-25, 125)
    low, high = RATIONAL.number(background), RATIONAL.number(foreground)
    values = hundredths.map(lambda k: low + (high - low) * Fraction(k, 100))
    return _as_numbers(draw(_grids(shape or draw(shapes()), values)), rational)


@st.composite
def problems(
    draw: st.DrawFn, max_side: int = 4, max_radius: int = 1, *, rational: bool = False
) -> Problem:
    """A record with its model. With `rational`, the arithmetic is exact too."""
    model = draw(models(max_radius, rational=rational))
    levels = {"foreground": model.foreground, "background": model.background}
    record = draw(records(draw(shapes(max_side)), rational=rational, **levels))
    return Problem(record, model, RATIONAL if rational else FLOAT)


@st.composite
def _routes(draw: st.DrawFn, shape: Shape) -> Grid:
    """The states of an image of Ω, made by colouring the lattice points. Any route can come up."""
    rows, cols = shape
    points = draw(_grids((rows + 1, cols + 1), st.booleans()))
    lattice = {(r, c): colour for r, row in enumerate(points) for c, colour in enumerate(row)}
    return second_sweep(lattice, shape)


@st.composite
def images(
    draw: st.DrawFn,
    space: type[Image] | None = None,
    shape: Shape | None = None,
    *,
    margin: Shape = (0, 0),
    near_corners: bool = True,
    rational: bool = False,
) -> Any:
    """Images of `Omega1Image`, `Omega2Image` or `OmegaImage`; by default, of all three."""
    space, shape = space or draw(st.sampled_from(SPACES)), shape or draw(shapes())
    if space is not OmegaImage:
        return space(draw(_grids(shape, st.sampled_from(space.allowed_states))), margin=margin)
    route = OmegaImage(draw(_routes(shape)))
    place, count = thetas(near_corners=near_corners, rational=rational), len(route.sides)
    places = draw(st.lists(place, min_size=count, max_size=count))
    return OmegaImage(route.states, places, margin=margin)


@st.composite
def images_with_problems(
    draw: st.DrawFn,
    space: type[Image] | None = None,
    max_side: int = 4,
    max_radius: int = 1,
    *,
    near_corners: bool = True,
    rational: bool = False,
) -> tuple[Any, Problem]:
    """(image, problem), where the image covers the problem's record and its margin."""
    problem = draw(problems(max_side, max_radius, rational=rational))
    shape, margin = problem.blur.scene_shape, problem.blur.margin
    image = images(space, shape, margin=margin, near_corners=near_corners, rational=rational)
    return draw(image), problem
