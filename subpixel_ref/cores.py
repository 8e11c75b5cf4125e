"""Sharing one large job among the cores. numpy, scipy and OpenCV let threads run side by side."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from typing import Any, TypeVar

import cv2

THREADS = "SUBPIXEL_REF_THREADS"  # the variable by which a batch shares cores among its workers

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Return how many cores this process may run on, or has been given."""
    if os.environ.get(THREADS, "").isdecimal():
        return max(int(os.environ[THREADS]), 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of each item, in order, with a thread for each core.

    Within such a thread the cores are already taken, so it does the items itself.
    """
    pending = list(items)
    threads = min(usable_cores(), len(pending))
    if threads <= 1 or threading.current_thread().name.startswith(__name__):
        return [function(item) for item in pending]
    pool = ThreadPoolExecutor(threads, thread_name_prefix=__name__)
    try:
        return list(pool.map(function, pending))
    finally:
        # After an error or Ctrl-C, the items that have not started are dropped.
        pool.shutdown(cancel_futures=True)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _NoLibraryThreads(ContextDecorator):
    """A block in which BLAS and OpenCV keep to the calling thread.

    Their own threads would fight `in_threads` for the cores, and their number would change how sums
    are rounded. The limit is the whole process's, so the last block to end lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._blocks = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
                self._opencv_threads = cv2.getNumThreads()
                cv2.setNumThreads(0)
            self._blocks += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._limit.restore_original_limits()
                cv2.setNumThreads(self._opencv_threads)


no_library_threads = _NoLibraryThreads()
