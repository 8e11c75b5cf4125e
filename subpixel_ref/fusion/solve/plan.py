"""What the solver is asked to do: which blurs to look through, and on which grids."""

import math
from typing import NamedTuple

COARSE_JITTER = 0.1  # pixels, from which the finest grid gains nothing


class Blur(NamedTuple):
    """Two Gaussian blurs, as sds in frame pixels. The solver seeks a sharp image behind both."""

    lens: float = 0  # stays undone
    softness: float = 0  # is the scene's own, and is put back

    @property
    def total(self) -> float:
        return math.hypot(self.lens, self.softness)


class Level(NamedTuple):
    cells: int  # per frame pixel, along each axis
    rounds: int  # each updates the prior's weights and then the image
    steps: int  # of conjugate gradients in each round
    softening: float = 0  # how much steeper an edge must be in the first round; it halves in each


def trial_levels(blur_sd: float) -> list[Level]:
    """Return the plan for a quick trial of a blur, which starts from that of a narrower one."""
    cells = 4 if blur_sd < 1.1 else 2
    return [Level(cells, rounds=4, steps=14, softening=0 if blur_sd else 2)]


def final_levels(scale: int, blur: Blur, jitter: float) -> list[Level]:
    """Return the plan for the final image.

    Cells several times finer than the result let an edge fall inside one of its pixels. A blurred
    scene gains nothing from that, nor do frames with much jitter. Undoing a blur takes more steps.
    """

    def at_least(cells: int) -> int:
        return scale * math.ceil(cells / scale)

    if blur.lens >= 1.5:
        return [Level(2, rounds=8, steps=20, softening=2), Level(at_least(2), rounds=2, steps=10)]
    if blur.lens >= 0.45:
        return [Level(2, rounds=3, steps=12, softening=2), Level(at_least(4), rounds=7, steps=20)]
    if blur.total >= 0.45 or jitter > COARSE_JITTER:
        return [Level(at_least(3), rounds=5, steps=10, softening=0.5)]
    return [Level(4, rounds=2, steps=8, softening=0.5), Level(at_least(7), rounds=6, steps=8)]
