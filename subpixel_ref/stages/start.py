"""The image that Stage 1 starts from: the record, thresholded half way (GJ97 §3.3, D15, D16)."""

from collections.abc import Sequence

from subpixel_ref.model.arithmetic import Real, rational
from subpixel_ref.model.image import Omega1Image
from subpixel_ref.model.pixel import Site
from subpixel_ref.model.problem import Model, Problem
from subpixel_ref.model.states import BACKGROUND, FOREGROUND


def nearer_foreground(values: Sequence[Real], model: Model) -> bool:
    """Return whether the mean of `values` is nearer c¹ than c². Half way is background (D34)."""
    mean = sum(map(rational, values)) / rational(len(values))  # exact, so no order of summation
    return abs(mean - rational(model.foreground)) < abs(mean - rational(model.background))


def own_value(site: Site, problem: Problem) -> Real:
    """Return the value of the record element associated with a pixel."""
    r, c = problem.blur.own_element(site)
    return problem.record[r][c]


def threshold(problem: Problem) -> Omega1Image:
    """Return the image in which each pixel has the colour nearer to its own record element."""

    def colour(site: Site) -> int:
        nearer = nearer_foreground([own_value(site, problem)], problem.model)
        return FOREGROUND if nearer else BACKGROUND

    rows, cols = problem.blur.scene_shape
    states = [[colour((r, c)) for c in range(cols)] for r in range(rows)]
    return Omega1Image(states, margin=problem.blur.margin)
