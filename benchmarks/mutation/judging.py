"""Put cases to a mutated copy of the package. The judge is the package as it stands. POSIX only."""

import gc
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.mutation.mutants import PACKAGE, Mutant
from benchmarks.report import timed
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.runner import run_in_process

PATIENCE = 100  # times what a case takes, and one second more; then the mutant has timed out
LONGEST = 10  # seconds, for any case
MEMORY = 2**31  # bytes


class Profiled(NamedTuple):
    case: Case
    seconds: float
    lines: frozenset[tuple[str, int]]  # that the plain engine runs for it

    def reaches(self, mutant: Mutant) -> bool:
        if mutant.in_function:
            return (str(mutant.path), mutant.line) in self.lines
        return mutant.is_mean_field == (self.case.paper == "na")


@cache
def _compiled(path: str) -> CodeType:
    with open(path, encoding="utf-8") as file:
        return compile(file.read(), path, "exec")


def _plain_port(mutant: Mutant | None = None) -> object:
    """Import the package a second time, and then put the first back."""

    def get_code(loader: SourceFileLoader, _: str) -> CodeType:
        if mutant and loader.path == str(mutant.path):
            return compile(mutant.source(), loader.path, "exec")
        return _compiled(loader.path)

    first = {
        name: sys.modules.pop(name) for name in [*sys.modules] if name.startswith(PACKAGE.name)
    }
    try:
        with patch.object(SourceFileLoader, "get_code", get_code):
            return import_module("subpixel_ref.conformance.adapter").ReferencePort("plain")
    finally:
        sys.modules.update(first)


def profiled(cases: Sequence[Case]) -> list[Profiled]:
    """Return the cases, quickest first."""
    port, found = _plain_port(), []
    caches = [item for item in gc.get_objects() if type(item) is type(_compiled)]
    caches = [item for item in caches if item.__module__.startswith(PACKAGE.name)]
    for case in cases:
        lines: set[tuple[str, int]] = set()
        outcome, seconds = timed(partial(run_in_process, case, port))
        if outcome.verdict != "passed":
            raise AssertionError(f"the plain engine fails {case.id}: {outcome.cause}")
        for function in caches:  # a cache would hide lines
            function.cache_clear()

        def trace(frame: FrameType, *_: object, lines: Any = lines) -> Any:
            lines.add((frame.f_code.co_filename, frame.f_lineno))
            return trace if frame.f_code.co_filename.startswith(str(PACKAGE)) else None

        sys.settrace(trace)
        run_in_process(case, port)
        sys.settrace(None)
        found.append(Profiled(case, seconds, frozenset(lines)))
    return sorted(found, key=lambda entry: entry.seconds)


def first_failure(mutant: Mutant, cases: Sequence[Profiled]) -> str:
    """Return the id of the first case that the mutant fails, or how it ended, or else ""."""

    def work() -> str:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        signal.setitimer(signal.ITIMER_PROF, LONGEST)  # its signal ends the process
        port = _plain_port(mutant)
        for case, seconds, _ in reaching:
            signal.setitimer(signal.ITIMER_PROF, min(1 + PATIENCE * seconds, LONGEST))
            if run_in_process(case, port).verdict != "passed":
                return case.id
        return ""

    reaching = [entry for entry in cases if entry.reaches(mutant)]
    return _in_a_child(work) if reaching else ""


def _in_a_child(work: Callable[[], str]) -> str:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writing, pickle.dumps(work()))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        reply = pipe.read()
    os.waitpid(child, 0)
    with suppress(EOFError):
        return str(pickle.loads(reply))
    return "a crash or a time-out"
