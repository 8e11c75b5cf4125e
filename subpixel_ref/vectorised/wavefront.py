"""Many raster scans at once. It takes thousands of array steps, but never weighs a pixel twice.

Sweep k updates the pixel (row, col) at step col + skew (row + skew k). Two pixels that feel each
other are less than `skew` apart. So they never share a step, and their updates keep their order.
"""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from subpixel_ref.pieces import runs
from subpixel_ref.progress import Progress, part_of
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.blur import ArrayProblem
from subpixel_ref.vectorised.gibbs import BLOCK, GibbsChain
from subpixel_ref.vectorised.image import OUTSIDE, States

WAVE = 50  # sweeps in one wavefront; each keeps a byte for every pixel
COLD_WAVE = 8  # a finish seldom needs more
GAPS_PER_STEP = 5000  # looking at this many takes as long as one array step's overhead


def cost(problem: ArrayProblem, temperatures: Sequence[float]) -> float:
    """Return the time that one wavefront takes even if no pixel moves, in array steps."""
    (rows, cols), skew = problem.blur.scene_shape, max(problem.reach) + 1
    return cols + skew * rows + _wave(temperatures) * (skew**2 + rows * cols / GAPS_PER_STEP)


def _wave(temperatures: Sequence[float]) -> int:
    return WAVE if any(temperatures) else COLD_WAVE


def sweeps(
    chain: GibbsChain, temperatures: Sequence[float], done: int, progress: Progress
) -> Iterator[tuple[States, float]]:
    """Yield the states after each sweep past those `done`, and its rise in energy."""
    for run in runs(len(temperatures), _wave(temperatures), done):
        share = part_of(progress, run.start / len(temperatures), run.stop / len(temperatures))
        yield from _wavefront(chain, temperatures[run], run.start, share)


def _wavefront(
    chain: GibbsChain, temperatures: Sequence[float], done: int, progress: Progress
) -> Iterator[tuple[States, float]]:
    problem, grid, is_cold = chain.problem, chain.index.copy(), not any(temperatures)
    (rows, cols), skew = problem.blur.scene_shape, max(problem.reach) + 1
    # A line is one row in one sweep. They are in the order in which they begin.
    k, row = np.indices((len(temperatures), rows)).reshape(2, -1)
    order = np.argsort(row + skew * k, kind="stable")
    k, row = k[order], row[order]
    begins = skew * (row + skew * k)
    site_at_0 = (row + problem.reach[0]) * problem.width + problem.reach[1] - begins
    number_at_0 = row * cols - begins
    heat, sweep_number = np.array(temperatures)[k], (done + 1 + k).astype(np.uint64)
    steps = np.arange(begins[-1] + cols)
    lows, highs = (np.searchsorted(begins, edge, "right") for edge in (steps - cols, steps))

    moves = np.full((len(temperatures), len(grid)), OUTSIDE, np.uint8)
    rises = np.zeros(len(temperatures))
    for block in runs(len(steps), 1 + BLOCK // int((highs - lows).max())):
        progress(block.start / len(steps))
        first = int(lows[block.start])
        lines = slice(first, highs[block.stop - 1])
        numbers = (number_at_0[lines] + steps[block, None]).view(np.uint64)
        uniforms = uniform(chain.seed, chain.stage, sweep_number[lines], numbers)
        bounds, reaches = (lows[block].tolist(), highs[block].tolist()), chain.reach(uniforms, heat[lines])
        for step, low, high, u, reach in zip(count(block.start), *bounds, uniforms, reaches):
            sites, own = site_at_0[low:high] + step, slice(low - first, high - first)
            warmth = None if is_cold else heat[low:high]
            for which, chosen, rise in chain.moves(sites, u[own], reach[own], warmth):
                moved, sweep = sites.take(which), k[low:high].take(which)
                chain.move(moved, chosen)
                moves[sweep, moved] = chosen
                np.add.at(rises, sweep, rise)
    for index, rise in zip(moves, rises.tolist(), strict=True):
        np.copyto(grid, index, where=index != OUTSIDE)
        yield chain.states(grid), rise
