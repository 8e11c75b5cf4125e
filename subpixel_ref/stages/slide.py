"""The energy as one vertex slides along its side and the others stay (GJ97 Figure 6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from subpixel_ref.model.arithmetic import Arithmetic, Real
from subpixel_ref.model.energy import Parabola, data_term_change
from subpixel_ref.model.image import OmegaImage
from subpixel_ref.model.pixel import sites_beside
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import State, crossed_sides, foreground_area


class Anchor(NamedTuple):
    """The fixed end of an edge, C or D in Figure 6, measured from the start of the moving side."""

    along: Real
    away: Real
    beta: Real  # the energy of one unit of this edge's length


@dataclass(frozen=True)
class Slide:
    """E as a function of one vertex's θ: two distances and a parabola, so it is convex."""

    theta: Real  # where the vertex is now: A in Figure 6
    anchors: Sequence[Anchor]  # two, or one on the frame (D31)
    data: Parabola
    arithmetic: Arithmetic

    def rise(self, theta: Real) -> Real:
        """Return the change in E if the vertex moves to `theta`: B in Figure 6."""
        distance, rise = self.arithmetic.distance, self.data.at(theta - self.theta)
        for along, away, beta in self.anchors:
            rise += beta * (distance(theta - along, away) - distance(self.theta - along, away))
        return rise

    def slope(self, theta: Real) -> Real:
        """Return dE/dθ at `theta`."""
        slope = self.data.slope + self.data.curvature * (theta - self.theta)
        for along, away, beta in self.anchors:
            slope += beta * (theta - along) / self.arithmetic.distance(theta - along, away)
        return slope


def pixel_terms(state: State, which: int, other_theta: Real) -> tuple[Real, Real, Real]:
    """Return the anchor's `along` and `away`, and dp¹/dθ, for vertex 0 or 1 of a pixel."""
    sides = crossed_sides(state)
    moving, fixed = sides[which], sides[1 - which]
    x, y = fixed.moved(-moving.row, -moving.col).point(other_theta)

    def area(theta: int) -> Real:
        return foreground_area(state, (other_theta, theta) if which else (theta, other_theta))

    along, away = (y, x) if moving.vertical else (x, y)
    return along, away, area(1) - area(0)  # p¹ is linear in one θ


def slide(x: OmegaImage, i: int, problem: Problem) -> Slide:
    """Return the energy as a function of θ_i."""
    side, arithmetic = x.sides[i], problem.arithmetic
    anchors, direction = [], {}
    for site in filter(x.has, sites_beside(side)):
        which = crossed_sides(x.state(site)).index(side.moved(-site[0], -site[1]))
        other_theta = x.thetas_at(site, arithmetic)[1 - which]
        along, away, direction[site] = pixel_terms(x.state(site), which, other_theta)
        anchors.append(Anchor(along, away, problem.beta))
    data = data_term_change(x, direction, problem)
    return Slide(arithmetic.number(x.thetas[i]), anchors, data, arithmetic)
