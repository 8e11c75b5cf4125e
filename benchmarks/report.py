"""Timing, peak memory and Markdown tables, for every section of the figures page."""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result and the CPU seconds."""
    start = time.process_time()
    return run(), time.process_time() - start


def best_time(run: Callable[[], Any], repeats: int = 3) -> float:
    return min(timed(run)[1] for _ in range(repeats))


def usual_time(run: Callable[[], Any]) -> float:
    """Return the median of five runs, or of fewer once they have taken ten seconds.

    The best of a few short runs would flatter them beside one long run.
    """
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 10:
        seconds.append(timed(run)[1])
    return statistics.median(seconds)


def peak_bytes(run: Callable[[], Any]) -> int:
    """Return the most that Python and numpy held at once, over what they held before."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
