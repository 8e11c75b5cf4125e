"""Judge a sampler that has its own generator and its own order of sites.

If the starts are independent draws from φ^(1/T), then so are the ends of one sweep, whatever the
order. Each update also meets an image of that distribution, which fixes how often it changes its
site, and so exposes a sampler that stands still. Every count is therefore binomial.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from subpixel_ref.array_types import Floats
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.divergence import Divergence, shown
from subpixel_ref.conformance.forms import Ask
from subpixel_ref.conformance.targets import Target
from subpixel_ref.errors import InputError


class Limits(NamedTuple):
    """The counts that a correct sampler gives, but for a chance that is stated."""

    least: int
    most: int

    @classmethod
    def of(cls, draws: int, probability: float, allowance: float, risk: float) -> "Limits":
        """`probability` may be out by `allowance`. Half the `risk` goes to each side."""
        counts = np.arange(draws + 1)
        low, high = max(probability - allowance, 0), min(probability + allowance, 1)
        usual = (bdtr(counts, draws, low) > risk / 2) & (bdtrc(counts - 1, draws, high) > risk / 2)
        return cls(int(counts[usual][0]), int(counts[usual][-1]))


def judge_sampler(case: Case, ask: Ask, seed: int) -> Divergence | None:
    """Return the event whose count is furthest outside its limits, if there is one."""
    target, draws = Target(case.input), case.input["draws"]
    starts = target.draw(draws, seed)
    request = {name: case.input[name] for name in ("stage", "model", "record", "temperature")}
    images = [target.space.write(row) for row in starts]
    ends = ask(case.op, {**request, "seed": str(seed), "starts": images}).get("ends")
    if not isinstance(ends, list) or len(ends) != draws:
        return Divergence("ends", f"a list of {draws}", shown(ends))
    rows = []
    for chain, end in enumerate(ends):
        try:
            rows.append(target.space.read(end))
        except InputError as error:
            wanted, got = "an image of the stage's space", shown(str(error), 200)
            return Divergence("ends", wanted, got, place={"chain": chain})
    return judge_counts(case, target, starts, np.array(rows))


def judge_counts(case: Case, target: Target, starts: Floats, ends: Floats) -> Divergence | None:
    events, draws = case.expected["events"], len(starts)
    risk = case.tolerance["false_alarm"] / len(events)
    worst, excess = None, 0.0
    for event in events:
        name, sites, above = event["statistic"], event["sites"], event["above"]
        count = int((target.statistic(name, sites, starts, ends) > above).sum())
        least, most = Limits.of(draws, event["probability"], case.tolerance["probability"], risk)
        beyond = max(least - count, count - most) / (most - least)
        if beyond > excess:
            place = dict(target.space.sites[sites[0]]) if sites else {}
            for site in sites[1:]:
                place |= {f"other {axis}": at for axis, at in target.space.sites[site].items()}
            what = "a change" if name == "change" else f"{name} above {above:g}"
            quantity = f"number of {draws} chains with {what}"
            middle, bound = (least + most) / 2, (most - least) / 2
            worst, excess = Divergence(quantity, middle, count, bound, place), beyond
    return worst
