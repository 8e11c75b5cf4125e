"""Talk to an adapter in another process, without letting it hold up or outlast the run."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

from subpixel_ref import arguments
from subpixel_ref.conformance.protocol import MAX_REPLY_BYTES, NoOutput, parse_reply, request_line
from subpixel_ref.conformance.watchdog import watching
from subpixel_ref.errors import InputError

GRACE = 1.0  # seconds for an adapter to end by itself once its stdin has closed
_POLL = 0.1  # seconds between looks at an adapter that has not replied


class CannotStart(InputError):
    """The adapter's program is missing, or cannot be run."""


class AdapterProcess:
    """A running adapter. Leaving the `with` block ends it and its children.

    `timeout` is the seconds allowed for each reply. The adapter's stderr is ours.
    """

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.timeout = arguments.positive("timeout", timeout)
        if isinstance(command, str) or not command:
            raise InputError("the adapter's command must be a list: a program and its arguments")
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            raise CannotStart(f"cannot start the adapter {command[0]}: {error.strerror}") from None
        self._watchdog = ExitStack()
        if hasattr(os, "killpg"):
            self._watchdog.enter_context(watching(self._process.pid))
        self._asked = 0
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._relay, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def ask(self, op: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return the adapter's output, or raise `NoOutput`."""
        self._asked += 1
        self._requests.put(request_line(self._asked, op, inputs))
        line = self._reply()
        if not line:
            status = self._wait()
            how = "closed its stdout" if status is None else f"ended with status {status}"
            raise NoOutput("crashed", f"the adapter {how} without replying")
        return parse_reply(line, self._asked)

    def _reply(self) -> bytes:
        """Return the next line, or nothing if the adapter has gone."""
        deadline = time.monotonic() + self.timeout
        while (left := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                return self._replies.get(timeout=min(left, _POLL))
            # A child may keep stdout open after a crash. After status 0 it may be the real adapter.
            if self._process.poll():
                deadline = min(deadline, time.monotonic() + GRACE)
        if self._process.poll() is not None:
            return b""
        cause = f"no reply in {self.timeout:g} s: is each reply ended by a newline and flushed?"
        raise NoOutput("timed out", cause)

    def _relay(self) -> None:
        """Do all that can block, so that `ask` can give up. An empty request ends this."""
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        with suppress(OSError), stdout, stdin:
            while request := self._requests.get():
                with suppress(OSError):  # an adapter that has gone is found by reading
                    stdin.write(request)
                    stdin.flush()
                self._replies.put(stdout.readline(MAX_REPLY_BYTES + 1))

    def _wait(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE)
        return self._process.returncode

    def __exit__(self, *exception: object) -> None:
        try:
            self._requests.put(b"")
            self._wait()
        finally:
            if hasattr(os, "killpg"):
                with suppress(ProcessLookupError, PermissionError):  # none of them is left
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._watchdog.close()
            self._process.kill()
            self._process.wait()
