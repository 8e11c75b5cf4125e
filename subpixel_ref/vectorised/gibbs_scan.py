"""Stages 1 and 2 on arrays: two ways to run the raster scans of `stages.gibbs` exactly.

Guessing (see `scan`) takes a few array steps a sweep when few pixels move. But under a wide blur,
one wrong guess can upset many others. Once guessing has wasted too much, the remaining sweeps run
as a wavefront, which takes thousands of steps but never weighs a pixel twice.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from subpixel_ref.pieces import runs
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.gibbs import FROZEN, GibbsChain
from subpixel_ref.vectorised.image import OUTSIDE, States
from subpixel_ref.vectorised.scan import distinct

WAVE = 50  # sweeps in one wavefront; each keeps a byte for every pixel
COLD_WAVE = 8  # a finish seldom needs more
STRIP = 2**21  # pixels times their neighbours
FIRST_PATIENCE = 0.25  # the share of a wavefront's steps that guessing may waste at the start
PIXELS_PER_STEP = 200  # weighing this many takes as long as one array step's overhead
GAPS_PER_STEP = 10_000  # and so does looking at this many gaps


def sweeps(
    stage: int,
    states: States,
    problem: ArrayProblem,
    seed: int,
    temperatures: Sequence[float],
    progress: Progress = no_progress,
) -> Iterator[tuple[States, float]]:
    """Yield the states after each sweep, and its rise in energy. T = 0 is conditional modes.

    A wavefront yields nothing until it ends, so meanwhile it tells `progress` how far it is.
    """
    chain = GibbsChain(stage, states, problem, seed)
    rows, cols = states.shape
    skew, wave = max(problem.reach) + 1, WAVE if any(temperatures) else COLD_WAVE
    # What one wavefront would cost, in steps. It also looks at every pixel's gap in every sweep.
    cost = cols + skew * rows + wave * (skew**2 + states.size / GAPS_PER_STEP)
    patience, done = FIRST_PATIENCE * cost, 0
    for temperature in temperatures:
        patience += cost / wave
        rise, patience = _guessed_sweep(chain, done + 1, temperature, patience)
        if patience < 0:
            chain = GibbsChain(stage, states, problem, seed)
            break
        states, done = problem.from_grid(chain.old).copy(), done + 1
        progress(done / len(temperatures))
        yield states, rise
    for run in runs(len(temperatures), wave, done):
        yield from _wavefront(chain, temperatures, run, skew, progress)


def finish(stage: int, states: States, problem: ArrayProblem) -> States:
    """Return the local optimum that `gibbs.finish` reaches."""
    while True:
        for after, rise in sweeps(stage, states, problem, seed=0, temperatures=[0.0] * 1000):
            if rise == 0:
                return after
        states = after


def _guessed_sweep(
    chain: GibbsChain, t: int, temperature: float, patience: float
) -> tuple[float, float]:
    """Return the rise in energy and the patience left, in steps. Give up if that falls below 0."""
    rise, thawed = 0.0, FROZEN * temperature
    # Settling one strip before the next bounds the memory, and the work on wrong guesses.
    for strip in runs(len(chain.old), STRIP // len(chain.problem.steps)):
        sites, again = strip.start + (chain.gap[strip] <= thawed).nonzero()[0], False
        while len(sites):
            weighed = chain.weighed
            chosen = [chain.decide(sites[run], t, temperature) for run in runs(len(sites), 2**14)]
            reached = chain.guess(sites, np.concatenate(chosen))
            patience -= 1 + again * (chain.weighed - weighed + len(reached) / 10) / PIXELS_PER_STEP
            if patience < 0:
                return rise, patience
            unsure = (reached < strip.stop) & (chain.gap[reached] <= thawed)
            sites, again = distinct(reached[unsure]), True
        moved = strip.start + (chain.new[strip] != chain.old[strip]).nonzero()[0]
        chain.commit(moved)
        rise += chain.rise[moved].sum()
    return float(rise), patience


def _wavefront(
    chain: GibbsChain, schedule: Sequence[float], run: slice, skew: int, progress: Progress
) -> Iterator[tuple[States, float]]:
    """Run several sweeps at once. Sweep k updates (row, col) at step col + skew (row + skew k).

    Two pixels that feel each other are less than `skew` apart. So they never share a step, and
    their updates keep the order that raster scans give them.
    """
    problem, grid, temperatures = chain.problem, chain.old.copy(), schedule[run]
    rows, cols = problem.blur.scene_shape
    k, row = np.indices((len(temperatures), rows)).reshape(2, -1)
    order = np.argsort(row + skew * k, kind="stable")
    k, row = k[order], row[order]
    begins = skew * (row + skew * k)  # the step at which each row of each sweep begins
    origin = (row + problem.reach[0]) * problem.width + problem.reach[1] - begins
    heat, number = np.array(temperatures)[k], (run.start + 1 + k).astype(np.uint64)
    thawed, cold = FROZEN * heat, not any(temperatures)
    steps = np.arange(begins[-1] + cols)
    lows, highs = (
        np.searchsorted(begins, edge, "right").tolist() for edge in (steps - cols, steps)
    )

    moves = np.full((len(temperatures), len(grid)), OUTSIDE, np.uint8)
    rises = np.zeros(len(temperatures))
    for step, (low, high) in enumerate(zip(lows, highs, strict=True)):
        if step % 100 == 0:
            progress((run.start + len(temperatures) * step / len(steps)) / len(schedule))
        lines = low + (chain.gap.take(origin[low:high] + step) <= thawed[low:high]).nonzero()[0]
        if len(lines):
            sites = origin[lines] + step
            chosen = chain.decide(sites, number[lines], 0.0 if cold else heat[lines])
            moved = (chosen != chain.old.take(sites)).nonzero()[0]
            if len(moved):
                sites, chosen, sweep = sites[moved], chosen[moved], k[lines[moved]]
                chain.move(sites, chosen)
                moves[sweep, sites] = chosen
                np.add.at(rises, sweep, chain.rise[sites])
    for states, rise in zip(moves, rises.tolist(), strict=True):
        np.copyto(grid, states, where=states != OUTSIDE)
        yield problem.from_grid(grid).copy(), rise
