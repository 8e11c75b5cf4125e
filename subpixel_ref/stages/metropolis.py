"""Stage 4: Algorithm 3, which moves vertices along a fixed route, and its finish (GJ97 §3.6.3)."""

from collections.abc import Iterable

from subpixel_ref.model.arithmetic import FLOAT, Arithmetic, Real
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.problem import Problem
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.stages.slide import Slide, slide

CLEARANCE = 1e-9  # θ lies in the open (0, 1), so the finish stops this far short of a corner (D11)
ESCAPE = 1e-3  # see `leaves_corner`
HALVINGS = 44  # places θ to within 1e-13


def acceptance(rise: Real, temperature: Real, arithmetic: Arithmetic = FLOAT) -> Real:
    """Return α = min[1, (φ(x')/φ(x))^(1/T)] for a move that adds `rise` to E, from (3.3).

    At T = 1 this is (3.2).

    >>> round(acceptance(1.0, temperature=2.0), 4)
    0.6065
    """
    if rise <= 0:
        return arithmetic.number(1)
    return arithmetic.exp(-rise / arithmetic.number(temperature))


def update(
    x: OmegaImage, i: int, temperature: Real, proposal: Real, u: Real, problem: Problem
) -> OmegaImage:
    """Return the image after vertex i is offered `proposal`, which u < α accepts (D20)."""
    rise = slide(x, i, problem).rise(problem.arithmetic.number(proposal))
    return x.with_theta(i, proposal) if u < acceptance(rise, temperature, problem.arithmetic) else x


def sweep(
    x: OmegaImage, temperature: Real, uniforms: Iterable[tuple[Real, Real]], problem: Problem
) -> OmegaImage:
    """Return the image after Algorithm 3, with one (proposal, u) for each vertex (D29, D30)."""
    for i, (proposal, u) in zip(range(len(x.thetas)), uniforms, strict=True):
        x = update(x, i, temperature, proposal, u, problem)
    return x


def best_theta(path: Slide) -> Real:
    """Return the θ of least energy, by bisection: the slope of a convex function only rises."""
    low, width = CLEARANCE, 1 - 2 * CLEARANCE
    for _ in range(HALVINGS):
        width /= 2
        low += width * (path.slope(low + width) < 0)
    return low


def leaves_corner(old: Real, new: Real) -> Real:
    """Return whether a move takes a vertex 0.1% further from the corners, going by θ(1 - θ).

    An edge that has shrunk into a corner can grow back only by a factor in each sweep. The first
    gains are far below a tie, and the finish must not mistake them for convergence (D27).
    """
    return new * (1 - new) > (1 + ESCAPE) * old * (1 - old)


def uphill_pass(x: OmegaImage, problem: Problem) -> tuple[OmegaImage, bool]:
    """Return the image with each θ minimised in turn (D26), and whether it has settled (D27)."""
    tie, settled = tie_tolerance(problem.model), True
    for i in range(len(x.thetas)):
        path = slide(x, i, problem)
        theta = best_theta(path)
        gain = -path.rise(theta)
        if gain > 0:
            settled &= gain < tie and not leaves_corner(path.theta, theta)
            x = x.with_theta(i, theta)
    return x, settled


def finish(x: OmegaImage, problem: Problem) -> OmegaImage:
    """Return the image reached by going uphill in φ until no vertex gains (§4.1, D25)."""
    settled = False
    while not settled:
        x, settled = uphill_pass(x, problem)
    return x
