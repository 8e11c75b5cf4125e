"""How bold the chain's proposals are. This sets how fast it mixes, and never what it samples.

The same lines serve a number and an array.
"""

import math
from typing import NamedTuple

from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.problem import Model

# In widths. Of the values tried on three of `examples`, these gave the least correlated draws.
STEP = 5.0
SPREAD = 2.0
LONGEST_STEP = 0.6  # a longer one mostly leaves the side
# A speck has a prior mass of order β⁻⁴, so past this β most births would be refused anyway.
BIRTH_BETA = 4.0
RAREST_BIRTH = 1 / 32  # an object that the record insists on still appears within a warm-up


class Proposal(NamedTuple):
    step: Real  # a slide offers a θ within this distance
    spread: Real  # s: about half of a flip's new vertices lie this near to its point
    birth: Real  # q: how often a point that no boundary passes is offered a flip

    @classmethod
    def at(cls, temperature: float, model: Model) -> "Proposal":
        """Return proposals of about the width over which one θ varies at this temperature."""
        signal = float((model.foreground - model.background) / model.noise_sd)
        gain = math.fsum(weight * weight for row in model.kernel for weight in row)
        width = math.sqrt(temperature / (1 + model.beta + signal * signal * gain))
        birth = max(1 / (1 + (model.beta / BIRTH_BETA) ** 2), RAREST_BIRTH)
        return cls(min(STEP * width, LONGEST_STEP), SPREAD * width, float(birth))

    def slid(self, theta: Real, u: Real) -> Real:
        """Return the θ that the uniform u offers to a vertex at `theta`."""
        return theta + self.step * (2 * u - 1)

    def density(self, distance: Real) -> Real:
        """Return g(d) = s (1 + s) / (s + d)², the density on (0, 1) of a new vertex's distance."""
        s = self.spread
        return s * (1 + s) / ((s + distance) * (s + distance))

    def distance(self, u: Real) -> Real:
        """Return the d below which g has the mass u.

        >>> Proposal(step=0.1, spread=0.25, birth=1).distance(0.625)
        0.25
        """
        return self.spread * u / (1 + self.spread - u)
