"""End an adapter's process group when the runner ends, even if the runner is killed outright."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Its stdin closes when the runner ends, however that comes about.
_PROGRAM = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


@contextmanager
def watching(group: int) -> Iterator[None]:
    """Keep a process that kills the group if this one dies within the block."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _PROGRAM, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
