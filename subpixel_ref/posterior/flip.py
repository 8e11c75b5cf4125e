"""The flip: one lattice point changes colour, which re-routes, creates or deletes a boundary.

○───●───○        ○───●───○      The sides that meet at the point are its spokes. Those that
│   │   │        │   ×   │      held a vertex (×) lose it, and the others gain one. Nothing
○─×─●───●   ⇄    ○───○─×─●      outside the point's four pixels changes.
│   ×   │        │   │   │
○───○───○        ○───○───○
"""

from collections.abc import Sequence

from subpixel_ref.errors import InvariantError
from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.energy import data_term_change
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.pixel import Site, sites_beside
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import CORNERS, Side, inner_length
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.stages.conversion import LatticePoint

#: Up, left, right and down from the lattice point (0, 0), which is raster order.
SPOKES = (Side(-1, 0, True), Side(0, -1, False), Side(0, 0, False), Side(0, 0, True))
CERTAIN = 700  # e to this power outweighs any proposal ratio, and is still a double


def pixels_around(x: OmegaImage, point: LatticePoint) -> dict[Site, int]:
    """Return the pixels that meet at `point`, each with the bit of its corner there."""
    around = {(point[0] - dr, point[1] - dc): corner for corner, (dr, dc) in CORNERS.items()}
    return {site: corner for site, corner in around.items() if x.has(site)}


def from_point(spoke: Side, along: Real) -> Real:
    """Turn the θ on one of `SPOKES` into the distance from the point, or the distance into θ."""
    return 1 - along if spoke.row or spoke.col else along


def vertex_distances(x: OmegaImage, point: LatticePoint) -> list[Real]:
    """Return how far from `point` each vertex on its spokes is."""
    crossed = [spoke for spoke in SPOKES if spoke.moved(*point) in x.sides]
    return [from_point(spoke, x.theta(spoke.moved(*point))) for spoke in crossed]


def flipped(x: OmegaImage, point: LatticePoint, distances: Sequence[Real]) -> OmegaImage:
    """Return `x` with `point` in the other colour. `distances` has one entry for each of `SPOKES`.

    It raises `InvariantError` if the result is not in Ω, as when a pixel would be chequered.

    >>> print(flipped(OmegaImage([[0, 0], [0, 0]]), (1, 1), [0.5] * 4))
    ▗▖
    ▝▘
    """
    states = [list(row) for row in x.states]
    for (r, c), corner in pixels_around(x, point).items():
        states[r][c] ^= corner
    thetas = dict(zip(x.sides, x.thetas, strict=True))
    for spoke, distance in zip(SPOKES, distances, strict=True):
        side = spoke.moved(*point)
        if side in thetas:
            del thetas[side]
        elif any(map(x.has, sites_beside(side))):
            thetas[side] = from_point(spoke, distance)
    return OmegaImage(states, [thetas[side] for side in sorted(thetas)], margin=x.margin)


def energy_change(x: OmegaImage, after: OmegaImage, point: LatticePoint, problem: Problem) -> Real:
    """Return E(after) - E(x), for images that differ by a flip of `point`."""
    arithmetic, sites = problem.arithmetic, pixels_around(x, point)

    def length(image: OmegaImage) -> Real:
        return arithmetic.total(
            inner_length(image.state(j), image.thetas_at(j, arithmetic), arithmetic) for j in sites
        )

    growth = {j: after.proportion(j, arithmetic) - x.proportion(j, arithmetic) for j in sites}
    return problem.beta * (length(after) - length(x)) + data_term_change(x, growth, problem).at(1)


def offer(x: OmegaImage, point: LatticePoint, proposal: Proposal) -> Real:
    """Return how often `point` is offered a flip: always, unless that is the birth of a speck."""
    return 1 if vertex_distances(x, point) else proposal.birth


def acceptance(
    x: OmegaImage,
    after: OmegaImage,
    point: LatticePoint,
    temperature: Real,
    proposal: Proposal,
    problem: Problem,
) -> Real:
    """Return the probability that the flip from `x` to `after` is offered and accepted.

    α = min[q(x), q(x') exp(-ΔE / T) Π g(lost vertex) / Π g(new vertex)]
    """
    number = problem.arithmetic.number
    odds = number(offer(after, point, proposal))
    for lost in vertex_distances(x, point):
        odds *= proposal.density(number(lost))
    for new in vertex_distances(after, point):
        odds /= proposal.density(number(new))
    power = -energy_change(x, after, point, problem) / number(temperature)
    return min(
        number(offer(x, point, proposal)), odds * problem.arithmetic.exp(min(power, CERTAIN))
    )


def update(
    x: OmegaImage,
    point: LatticePoint,
    temperature: Real,
    uniforms: Sequence[Real],
    proposal: Proposal,
    problem: Problem,
) -> OmegaImage:
    """Return the image after a flip is tried. Four uniforms place vertices; a fifth decides."""
    *placing, u = uniforms
    if u >= offer(x, point, proposal):
        return x
    try:
        after = flipped(x, point, [proposal.distance(each) for each in placing])
    except InvariantError:  # outside Ω the posterior is 0
        return x
    return after if u < acceptance(x, after, point, temperature, proposal, problem) else x
