"""Run a batch's jobs in this process or on an executor, and hand them back in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial

from subpixel_ref import limits
from subpixel_ref.progress import Progress, part_of
from subpixel_ref.workflows.batch_image import Job, Outcome
from subpixel_ref.workflows.workers import Workers

_LEAST_WEIGHT = 2**18  # samples; even a small image has outputs to hold
_PER_WORKER = 4  # planes, so that one slow image does not soon leave the other workers idle

#: Each job, with a function that returns its outcome if it has work to do.
Runs = Generator[tuple[Job, Callable[[], Outcome] | None], None, None]


def in_turn(jobs: Iterable[Job], progress: Progress) -> Runs:
    for job in jobs:
        yield job, job.work and partial(job.work, progress=part_of(progress, *job.span))


def ahead(jobs: Iterable[Job], executor: Executor) -> Runs:
    """Keep the workers busy, but hold few more planes than they can work on."""
    waiting: deque[tuple[Job, Future[Outcome] | None]] = deque()
    held = 0
    # Another executor's size is unknown, so only the planes' weight bounds them.
    most = _PER_WORKER * executor.count if isinstance(executor, Workers) else limits.MAX_PLANES

    def outcome(work: Callable[[], Outcome], future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except BrokenExecutor:  # one death fails all of the pool's calls, so try each alone
            return spare.submit(work).result()

    def first() -> tuple[Job, Callable[[], Outcome] | None]:
        job, future = waiting[0]
        return job, partial(outcome, job.work, future) if job.work and future else None

    with Workers(1) as spare:
        try:
            for job in jobs:
                waiting.append((job, _submitted(executor, job.work) if job.work else None))
                held += max(job.size, _LEAST_WEIGHT)
                while waiting and (
                    held > limits.MAX_SAMPLES or len(waiting) > most or _is_ready(waiting[0][1])
                ):
                    yield first()
                    held -= max(waiting.popleft()[0].size, _LEAST_WEIGHT)
            while waiting:
                yield first()
                waiting.popleft()
        finally:
            for _, future in waiting:
                if future:
                    future.cancel()


def _is_ready(future: Future[Outcome] | None) -> bool:
    return future is None or future.done()


def _submitted(executor: Executor, work: Callable[[], Outcome]) -> Future[Outcome]:
    try:
        return executor.submit(work)
    except BrokenExecutor as error:
        failed: Future[Outcome] = Future()
        failed.set_exception(error)
        return failed
