"""Run cases against an adapter, or against a Python port in this process."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from subpixel_ref import arguments, defaults
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.divergence import Divergence, shown
from subpixel_ref.conformance.forms import Ask, Json
from subpixel_ref.conformance.judges import judge
from subpixel_ref.conformance.process import AdapterProcess, CannotStart
from subpixel_ref.conformance.protocol import (
    FAULTS,
    PROTOCOL,
    NoOutput,
    answer,
    parse_reply,
    request_line,
)
from subpixel_ref.progress import Progress, no_progress

MAX_SEED = 2**31 - 1  # fits the seed of any generator


@dataclass(frozen=True)
class Outcome:
    """`verdict` is "passed", "failed", "error", "unsupported", "not run" or one of `FAULTS`."""

    case: Case
    verdict: str
    cause: str = ""
    divergence: Divergence | None = None


@dataclass(frozen=True)
class Run:
    command: Sequence[str]
    seed: int
    outcomes: Sequence[Outcome]

    @property
    def status(self) -> int:
        """0 if all passed, 2 after a fault, 1 after a wrong answer, and 3 if any is missing."""
        verdicts = {outcome.verdict for outcome in self.outcomes}
        if verdicts.intersection(FAULTS):
            return 2
        if verdicts & {"failed", "error"}:
            return 1
        return 0 if verdicts == {"passed"} else 3


def conform(
    command: Sequence[str],
    cases: Sequence[Case],
    *,
    seed: int = defaults.SEED,
    timeout: float = defaults.TIMEOUT,
    progress: Progress = no_progress,
) -> Run:
    """Start the adapter `command` and put each case to it. A fault ends the run."""
    seed = arguments.whole("seed", seed, 0, MAX_SEED)
    outcomes: list[Outcome] = []
    try:
        adapter = AdapterProcess(command, timeout)
    except CannotStart as error:
        if not cases:
            raise
        outcomes.append(Outcome(cases[0], "crashed", str(error)))
        return _ended(command, seed, cases, outcomes)
    with adapter:

        def greet_and_ask(op: str, inputs: Json) -> Json:
            _greet(adapter.ask)
            return adapter.ask(op, inputs)

        for case in cases:
            outcomes.append(_outcome(case, adapter.ask if outcomes else greet_and_ask, seed))
            progress(len(outcomes) / len(cases))
            if outcomes[-1].verdict in FAULTS:
                break
    return _ended(command, seed, cases, outcomes)


def _ended(command: Sequence[str], seed: int, cases: Sequence[Case], done: list[Outcome]) -> Run:
    rest = [Outcome(case, "not run") for case in cases[len(done) :]]
    return Run(list(command), seed, done + rest)


def run_in_process(case: Case, port: object, *, seed: int = defaults.SEED) -> Outcome:
    """Put one case to a Python port, as `protocol.answer` describes."""

    def ask(op: str, inputs: Json) -> Json:
        request = json.loads(request_line(1, op, inputs))  # a copy, which the port may change
        return parse_reply(answer(port, request).encode(), 1)

    return _outcome(case, ask, arguments.whole("seed", seed, 0, MAX_SEED))


def _greet(ask: Ask) -> None:
    try:
        spoken = ask("hello", {}).get("protocol")
    except NoOutput as missing:
        verdict = missing.verdict if missing.verdict in FAULTS else "malformed"
        raise NoOutput(verdict, f"at hello: {missing}") from None
    if spoken != PROTOCOL:
        raise NoOutput("malformed", f"at hello: protocol is {shown(spoken)}, not {PROTOCOL}")


def _outcome(case: Case, ask: Ask, seed: int) -> Outcome:
    try:
        divergence = judge(case, ask, seed)
    except NoOutput as missing:
        return Outcome(case, missing.verdict, str(missing))
    if divergence:
        return Outcome(case, "failed", str(divergence), divergence)
    return Outcome(case, "passed")
