"""Whether final energies are like Algorithm 1's. `grade`, `outcome` and `verify` all ask here.

One energy can be shown wrong only if it is far above the reference's. Many, each from its own
record, can be ranked among the reference's runs, and the sum of their ranks shows a small shift.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.conformance.checks import Check
from subpixel_ref.conformance.divergence import Divergence
from subpixel_ref.stages.names import VERTICES

RISK = 5e-6  # that one test, on one side, fails an honest program
OUTLIER_SHARE = 0.1  # of an honest program's runs, which may be unlike ours in any way at all
TIE_WIDTH = 0.01  # of `pixel_energy`: energies this close are one optimum, but for the finish
FINISH_SLACK = 1e-4  # of `pixel_energy`: what a hundred vertices may keep after a good finish
RARE_RUN_COST = 4  # wrong pixels: the cost of a rare turn that none of the reference's runs took


class Trial(NamedTuple):
    """A program's final energy on one record, and the reference's on the same record."""

    energy: float
    reference: Sequence[float]
    pixel_energy: float

    @property
    def excess(self) -> float:
        """How far the energy is from the reference's median, in wrong pixels."""
        return (self.energy - float(np.median(self.reference))) / self.pixel_energy

    @property
    def is_reached(self) -> bool:
        """Whether one of the reference's runs ended as high."""
        return self.energy <= max(self.reference) + FINISH_SLACK * self.pixel_energy

    def far_above(self) -> Divergence | None:
        """Hold the energy to Student's prediction limit, which needs two runs."""
        from scipy.special import stdtrit  # scipy is slow to import

        n, mean = len(self.reference), float(np.mean(self.reference))
        spread = float(np.std(self.reference, ddof=1)) * math.sqrt(1 + 1 / n)
        bound = -float(stdtrit(n - 1, RISK)) * spread + RARE_RUN_COST * self.pixel_energy
        if self.is_reached or self.energy <= mean + bound:
            return None
        return Divergence("energy", mean, self.energy, bound, {"stage": VERTICES})

    def scores(self) -> Ints:
        """Return how many runs each is above, less how many it is below. The program's is first."""
        energies = np.array([self.energy, *self.reference])
        gaps = energies[:, None] - energies
        scores: Ints = (
            (np.sign(gaps) * (abs(gaps) > TIE_WIDTH * self.pixel_energy)).sum(1).astype(int)
        )
        return scores


def judge_energies(name: str, trials: Sequence[Trial]) -> Check:
    """Check that the energies are neither higher nor lower than the reference's, taken together."""
    scores = [trial.scores() for trial in trials]
    pairs, total = sum(len(trial.reference) for trial in trials), sum(s[0] for s in scores)
    least, most = -_limit([-s for s in scores]), _limit(scores)

    def percent(score: float) -> float:
        """Of the pairs of their run and ours, those in which theirs is higher. Ties count half."""
        return round(50 + 50 * float(score) / pairs, 1)

    note = (
        f"mean rank {percent(total):.0f}%, where {percent(least):.0f} to {percent(most):.0f} pass"
    )
    if not least <= total <= most:
        middle, bound = percent((least + most) / 2), 50 * (most - least) / pairs
        side = "higher" if total > most else "lower"
        found = Divergence("mean rank of the energies, in percent", middle, percent(total), bound)
        return Check(name, found, f"{side} than ours: {note}")
    for number, trial in enumerate(trials):
        if far := trial.far_above():
            return Check(name, far.within({"record": number}), "one is far above all of ours")
    return Check(name, note=note)


def _limit(scores: Sequence[Ints]) -> int:
    """Return the total that an honest program exceeds with a chance under `RISK`.

    Its run is as likely as any other to hold each score, or else is an outlier and the highest.
    """
    chances: Floats = np.ones(1)
    lowest = 0
    for record in scores:
        top = len(record) - 1
        one = np.bincount(record + top, minlength=2 * top + 1) * (1 - OUTLIER_SHARE) / len(record)
        one[-1] += OUTLIER_SHARE
        chances, lowest = np.convolve(chances, one), lowest - top
    at_least = chances[::-1].cumsum()[::-1]
    return lowest + int(np.flatnonzero(at_least > RISK)[-1])
