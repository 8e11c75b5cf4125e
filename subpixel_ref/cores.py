"""Sharing one large job among the cores. numpy, scipy and OpenCV let threads run side by side."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Return how many cores this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of each item, in order, with a thread for each core."""
    pending = list(items)
    threads = min(usable_cores(), len(pending))
    if threads <= 1:
        return [function(item) for item in pending]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, pending))
    finally:
        # After an error or Ctrl-C, the items that have not started are dropped.
        pool.shutdown(cancel_futures=True)
