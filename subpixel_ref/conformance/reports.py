"""A run as text, as JSON and as JUnit XML."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from subpixel_ref.conformance import cases
from subpixel_ref.conformance.runner import Outcome, Run

_STATUS = {
    0: "passed",
    1: "FAILED",
    2: "FAULT: the adapter broke the protocol",
    3: "INCOMPLETE",
}


def explanation(outcome: Outcome) -> str:
    """Return what went wrong, and what the case is about."""
    case, found = outcome.case, outcome.divergence
    fields = {"equation": f"{case.equation} ({case.basis})", "operation": case.op}
    if found:
        bound = "must be equal" if found.bound is None else f"{found.bound:.3g}"
        fields |= {"check": found.check, "at": found.where, "wanted": found.wanted}
        fields |= {"got": found.got, "bound": bound, "hint": found.hint}
    else:
        fields["cause"] = outcome.cause
    lines = [f"  {name:<10} {value}" for name, value in fields.items() if value != ""]
    return "\n".join([f"{outcome.verdict.upper()} {case.id}", *lines])


def rerun_command(run: Run, outcome: Outcome) -> str:
    seed = ["--seed", str(run.seed)] if run.seed else []
    words = ["subpixel-ref", "conform", "--id", outcome.case.id, *seed, "--", *run.command]
    return shlex.join(words).encode(errors="backslashreplace").decode()


def _in_full(run: Run, outcome: Outcome) -> str:
    return f"{explanation(outcome)}\n  {'rerun':<10} {rerun_command(run, outcome)}"


def claims(run: Run) -> list[dict[str, Any]]:
    """Return the tally of each level. One is claimed only if all its cases were run and passed."""
    every = cases.load_cases(level=[*cases.LEVELS, *cases.OPT_IN])
    totals = Counter((case.paper, case.level) for case in every)
    tallies: dict[tuple[str, str], dict[str, str]] = {}
    for outcome in run.outcomes:
        case = outcome.case
        tallies.setdefault((case.paper, case.level), {})[case.id] = outcome.verdict
    return [
        {
            "paper": paper,
            "level": level,
            "claimed": list(verdicts.values()) == ["passed"] * totals[paper, level],
            "cases": totals[paper, level],
            "verdicts": Counter(verdicts.values()),
        }
        for (paper, level), verdicts in tallies.items()
    ]


def _tally(run: Run, failures: Sequence[Outcome]) -> str:
    asked = Counter(outcome.case.op for outcome in run.outcomes)
    counts = Counter(outcome.case.op for outcome in failures)
    lines = [f"  {op:<18} {count} of {asked[op]}" for op, count in counts.items()]
    return "\n".join(["cases that did not pass, by operation:", *lines])


def text_report(run: Run) -> str:
    """Only the first failure is in full, since later cases build on earlier ones."""
    quiet = ("passed", "unsupported", "not run")
    failures = [outcome for outcome in run.outcomes if outcome.verdict not in quiet]
    blocks = [_in_full(run, outcome) for outcome in failures[:1]]
    if len(failures) > 1:
        blocks.append(_tally(run, failures))
    missing = {
        outcome.case.op: None for outcome in run.outcomes if outcome.verdict == "unsupported"
    }
    if missing:
        blocks.append(f"unsupported operations: {', '.join(missing)}")
    lines = [
        f"{claim['paper']:<5} {claim['level']:<13} {'claimed' if claim['claimed'] else '-':<8} "
        + ", ".join(f"{count} {verdict}" for verdict, count in claim["verdicts"].items())
        + f" of {claim['cases']}"
        for claim in claims(run)
    ]
    lines = lines or ["no case passes the filters"]
    lines.append(f"{_STATUS[run.status]} (vectors {cases.VERSION}, seed {run.seed})")
    return "\n\n".join([*blocks, "\n".join(lines)])


def json_report(run: Run) -> str:
    entries = [
        {
            "id": outcome.case.id,
            "equation": outcome.case.equation,
            "basis": outcome.case.basis,
            "verdict": outcome.verdict,
            "cause": outcome.cause,
            "divergence": outcome.divergence and asdict(outcome.divergence),
            "rerun": rerun_command(run, outcome),
        }
        for outcome in run.outcomes
    ]
    report = {
        "format": "subpixel-ref/conformance-report",
        "version": 1,
        "vectors": cases.VERSION,
        "command": run.command,
        "seed": run.seed,
        "status": run.status,
        "levels": claims(run),
        "cases": entries,
    }
    return json.dumps(report, indent=1) + "\n"


def junit_report(run: Run) -> str:
    """A case without an answer is an error and not a skip, so that no dashboard shows it green."""
    root = ElementTree.Element("testsuites")
    for name, outcomes in groupby(run.outcomes, lambda o: f"{o.case.paper}.{o.case.level}"):
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        for outcome in outcomes:
            test = ElementTree.SubElement(suite, "testcase", classname=name, name=outcome.case.id)
            if outcome.verdict != "passed":
                tag = "failure" if outcome.verdict == "failed" else "error"
                mark = ElementTree.SubElement(test, tag, type=outcome.verdict)
                mark.set("message", _printable(outcome.cause or outcome.verdict))
                mark.text = _printable(_in_full(run, outcome))
        suite.set("tests", str(len(suite)))
        for tag in ("failure", "error"):
            suite.set(f"{tag}s", str(len(suite.findall(f"*/{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
