"""What the solver is asked to do: which blurs to look through, and on which grid.

Time follows the number of cells, so the grid is only as fine as the frames can resolve. The limits
were set on drawn scenes and photographs, where the next finer grid then gained 0.2 dB or less.
"""

import math
from typing import NamedTuple

COARSE_JITTER = 0.1  # pixels, from which a fine grid gains nothing
WIDE_BLUR = 0.45  # pixels: the same for a blur
DEEP = 10  # frames over one place, from which 8 cells gain on 6
CELLS_TO_BLUR = 2.2  # how many cells the sd of a wide blur should span


class Blur(NamedTuple):
    """Two Gaussian blurs, as sds in frame pixels. The solver seeks a sharp image behind both."""

    lens: float = 0  # stays undone
    softness: float = 0  # is the scene's own, and is put back

    @property
    def total(self) -> float:
        return math.hypot(self.lens, self.softness)


class Plan(NamedTuple):
    cells: int  # per frame pixel, along each axis
    rounds: int  # each updates the prior's weights and then the image
    steps: int  # of conjugate gradients in each round
    softening: float = 0  # how much steeper an edge must be in the first round; it halves in each
    keeps_flux: bool = True  # whether light that the fit has lost is put back


def draft_plan(jitter: float) -> Plan:
    """Return the plan for a draft, which starts from the one before."""
    return Plan(cells=3 if jitter >= COARSE_JITTER else 4, rounds=2, steps=4, keeps_flux=False)


def trial_plan(blur_sd: float) -> Plan:
    """Return the plan for a quick trial of a blur, which starts from that of a narrower one."""
    return Plan(cells=4 if blur_sd < 1.1 else 2, rounds=4, steps=14, softening=0 if blur_sd else 2)


def final_plan(depth: float, blur: Blur, jitter: float) -> Plan:
    """Return the plan for the final image, from `depth` frames.

    Cells finer than the result let an edge fall inside one of its pixels. Undoing a blur takes
    more steps.
    """
    deep = depth >= DEEP
    cells = 8 if deep else 6
    if blur.total >= WIDE_BLUR or jitter >= COARSE_JITTER:
        cells = min(max(round(CELLS_TO_BLUR / max(blur.total, WIDE_BLUR)), 2), 4)
    if blur.lens >= WIDE_BLUR:
        return Plan(cells, rounds=7 if deep else 5, steps=10, softening=2)
    return Plan(cells, rounds=7 if deep else 4, steps=7)
