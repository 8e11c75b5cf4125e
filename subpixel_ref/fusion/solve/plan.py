"""What the solver is asked to do: which blurs to look through, and on which grid.

Time follows the number of cells, so the grid is only as fine as the frames can resolve. The limits
were set on drawn scenes and photographs. From eight frames, 8 cells would take four times as long
as 5, to gain nothing on photographs and 0.5 dB on sharp drawings, or 1.5 dB if they have no noise.
"""

import math
from typing import NamedTuple

#: Cells to a frame pixel's side, and the blur in pixels up to which that grid gains on the next.
GRIDS = {8: 0.3, 6: 0.4, 4: 0.65, 3: 1.2, 2: math.inf}
JITTER_AS_BLUR = 3  # how many times wider a blur would hide as much detail as jitter does
DRAFT_JITTER_AS_BLUR = 6.6  # the same for a draft, which may be coarser
#: For sharp frames: up to how many each grid and number of rounds is worth its time.
EFFORT = {8: (5, 4), 10: (6, 5), math.inf: (8, 7)}
WIDE_BLUR = 0.45  # pixels, from which a lens takes more steps to undo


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
    return Plan(_cells(DRAFT_JITTER_AS_BLUR * jitter, 4), rounds=2, steps=4, keeps_flux=False)


def trial_plan(blur_sd: float) -> Plan:
    """Return the plan for a quick trial of a blur, which starts from that of a narrower one."""
    cells = 4 if blur_sd < GRIDS[3] else 2  # a change of grid shows in the errors, so make just one
    return Plan(cells, rounds=4, steps=14, softening=0 if blur_sd else 2)


def final_plan(frames: int, blur: Blur, jitter: float) -> Plan:
    """Return the plan for the final image, from so many frames.

    It does not depend on the scale. Cells finer than the result let an edge fall inside a pixel.
    """
    finest, rounds = next(effort for most, effort in EFFORT.items() if frames <= most)
    cells = _cells(math.hypot(blur.total, JITTER_AS_BLUR * jitter), finest)
    if blur.lens >= WIDE_BLUR:
        return Plan(cells, max(rounds, 5), steps=10, softening=2)
    return Plan(cells, rounds, steps=7)


def _cells(blur_sd: float, most: int) -> int:
    return min(max(cells for cells, widest in GRIDS.items() if blur_sd < widest), most)
