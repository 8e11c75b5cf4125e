"""An executor of processes, in which a worker's death fails only the call that it was making.

The standard library's pool fails every waiting call instead, has at most 61 workers on Windows,
and leaves them running if their parent is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from subpixel_ref.cores import THREADS, usable_cores

T = TypeVar("T")

# Ctrl-C is left to the parent, whose search path finds the same copy of the package.
_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    f"from {__name__} import serve; serve()"
)


class WorkerDied(Exception):
    """The process that was making a call ended without an answer."""


class Workers(ThreadPoolExecutor):
    """Each thread hands its calls to a process of its own. Leaving the `with` block ends them."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by thread
        self._starting = threading.Lock()
        self._has_ended = False

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._call, (fn, args, kwargs))

    def __exit__(self, *exception: object) -> None:
        with self._starting:
            self._has_ended = True
            for process in self._processes.values():
                process.kill()
        self.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _reap(process)

    def _call(self, call: object) -> Any:
        request = pickle.dumps(call)
        process = self._process()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            error, value = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerDied(f"its worker ended with status {_reap(process)}") from None
        if error:
            raise error
        return value

    def _process(self) -> "subprocess.Popen[bytes]":
        with self._starting:
            if self._has_ended:
                raise WorkerDied("the workers have been ended")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                if process:
                    _reap(process)
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    # The workers fill the cores between them.
                    env={
                        "OMP_NUM_THREADS": "1",
                        THREADS: str(usable_cores() // self.count),
                        **os.environ,
                    },
                )
            return process


def _reap(process: "subprocess.Popen[bytes]") -> int:
    with suppress(OSError), process:  # this closes its pipes, and so ends it
        pass
    return process.wait()


def serve() -> None:
    """Be a worker: answer the calls on stdin until it closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not garble the answers
    calls: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(1)  # the parent has gone, however it ended, so stop even in mid-call

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, args, kwargs = calls.get()
        try:
            answer = pickle.dumps((None, function(*args, **kwargs)))
        except Exception as error:  # the caller decides what it means
            answer = pickle.dumps((error, None))
        with suppress(OSError):  # the listener is about to find that the parent has gone
            answers.write(answer)
            answers.flush()
