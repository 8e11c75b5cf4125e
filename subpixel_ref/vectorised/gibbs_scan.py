"""Stages 1 and 2 on arrays: the raster scans of `stages.gibbs`, solved as `scan` describes.

That takes a few array steps a sweep when few pixels move. But where many do under a blur, one wrong
guess upsets many others. Once guessing has wasted too much, the remaining sweeps run as a
`wavefront`. Either alone is two to three times slower on some ordinary scenes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from subpixel_ref.pieces import runs
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.vectorised import wavefront
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.gibbs import BLOCK, GibbsChain, Neighbours
from subpixel_ref.vectorised.image import States
from subpixel_ref.vectorised.scan import distinct

STRIP = 2**22  # pixels times their neighbours
COLD_SWEEPS = 1000  # at a time; a finish stops at the first that moves nothing
LEAST_UNIFORM = 2.0**-53
# The shares of a wavefront's steps that guessing may waste: at once, and then in each sweep. Waste
# falls as the image cools, so the share fades too. On trial scenes, this chose the faster way.
FIRST_PATIENCE, PATIENCE, FADE = 0.1, 0.5, 0.85
PIXELS_PER_STEP = 200  # weighing this many takes as long as one array step's overhead
AFFECTED_PER_STEP = 2000  # and so does bringing this many up to date


def sweeps(
    stage: int,
    states: States,
    problem: ArrayProblem,
    seed: int,
    temperatures: Sequence[float],
    progress: Progress = no_progress,
) -> Iterator[tuple[States, float]]:
    """Yield the states after each sweep, and its rise in energy. T = 0 is conditional modes."""
    chain, cost = GibbsChain(stage, states, problem, seed), wavefront.cost(problem, temperatures)
    patience = FIRST_PATIENCE * cost
    for t, temperature in enumerate(temperatures, start=1):
        allowance = (PATIENCE * FADE ** (t - 1) + 1 / wavefront.WAVE) * cost
        rise, patience = _guessed_sweep(chain, t, temperature, patience, allowance)
        if patience < 0:
            chain = GibbsChain(stage, states, problem, seed)
            yield from wavefront.sweeps(chain, temperatures, t - 1, progress)
            return
        states = chain.states(chain.index)
        progress(t / len(temperatures))
        yield states, rise


def finish(stage: int, states: States, problem: ArrayProblem) -> States:
    """Return the local optimum that `gibbs.finish` reaches."""
    while True:
        for after, rise in sweeps(stage, states, problem, seed=0, temperatures=[0.0] * COLD_SWEEPS):
            if rise == 0:
                return after
        states = after


def _guessed_sweep(
    chain: GibbsChain, t: int, temperature: float, patience: float, allowance: float
) -> tuple[float, float]:
    """Return the rise in energy and the patience left, in steps. Give up if that falls below 0."""
    widest_gap, middle = chain.crossable_gap(LEAST_UNIFORM, temperature), chain.problem.middle
    earlier = Neighbours(steps=np.s_[:middle], sides=np.s_[:2])
    later = Neighbours(steps=np.s_[middle + 1 :], sides=np.s_[2:])
    old, guess, rises = chain.index, chain.index.copy(), np.empty(len(chain.index))
    # Settling one strip before the next bounds the memory, and the work on wrong guesses.
    for strip in runs(len(old), STRIP // len(chain.problem.steps)):
        patience += allowance * (strip.stop - strip.start) / len(old)
        blocks = runs(strip.stop, BLOCK, strip.start)
        is_near = np.concatenate([chain.least_gap(block) <= widest_gap for block in blocks])
        sites, again = strip.start + is_near.nonzero()[0], False
        while len(sites):
            weighed, before = chain.weighed, guess.take(sites)
            guess[sites] = old.take(sites)
            for some in (sites[run] for run in runs(len(sites), BLOCK)):
                for which, chosen, rise in chain.decide(some, t, temperature):
                    guess[some[which]], rises[some[which]] = chosen, rise
            changed = (guess.take(sites) != before).nonzero()[0]
            affected = chain.propagate(
                later, sites[changed], before[changed], guess[sites[changed]]
            )
            waste = (chain.weighed - weighed) / PIXELS_PER_STEP + len(affected) / AFFECTED_PER_STEP
            patience -= 1 + (waste if again else 0)  # a wavefront would do the first round too
            if patience < 0:
                return 0, patience
            sites, again = distinct(affected[affected < strip.stop]), True
            sites = sites[(chain.least_gap(sites) <= widest_gap) | (guess[sites] != old[sites])]
        moved = strip.start + (guess[strip] != old[strip]).nonzero()[0]
        chain.propagate(earlier, moved, old[moved], guess[moved])
        chain.gap[moved] = -np.inf
    chain.index = guess
    return float(rises[guess != old].sum()), patience
