"""Whatever an adapter says, the runner gives a verdict and no traceback."""

import copy
import json
from dataclasses import asdict, replace
from functools import cache
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subpixel_ref import InputError
from subpixel_ref.conformance import reports
from subpixel_ref.conformance.adapter import ReferencePort
from subpixel_ref.conformance.cases import load_cases
from subpixel_ref.conformance.protocol import MAX_REPLY_BYTES, NoOutput, answer, parse_reply
from subpixel_ref.conformance.runner import Outcome, Run, run_in_process
from subpixel_ref.testing.cases import check_case, each_case

NASTY = [None, True, 0, -1, 0.5, 10**400, 1e308, 5e-324, "", "5", "g\0\ud800", [], {}, [[]], [None]]
VALUES = st.sampled_from(NASTY) | st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
GOOD = b'{"id": 1, "output": {"length": [4.5, "x"]}}\n'


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (b"\n", "malformed"),
        (b"starting up\n", "malformed"),
        (b"[1]", "malformed"),
        (b'{"id": 2, "output": {}}', "malformed"),
        (b'{"id": true, "output": {}}', "malformed"),
        (b'{"id": 1}', "malformed"),
        (b'{"id": 1, "output": 4}', "malformed"),
        (b'{"id": 1, "output": {}, "error": "x"}', "malformed"),
        (b'{"id": 1, "unsupported": false}', "malformed"),
        (b'{"id": 1, "output": {"length": NaN}}', "malformed"),
        (b'{"id": 1, "output": {"length": 1e999}}', "malformed"),
        (b'{"id": 1, "output": {"length": 1, "length": 4}}', "malformed"),
        (b'{"id": 1, "output": {"\xff": 1}}', "malformed"),
        pytest.param(b"[" * 10**6, "malformed", id="deep"),
        pytest.param(b"1" * 10**6, "malformed", id="long number"),
        pytest.param(GOOD + b" " * MAX_REPLY_BYTES, "oversized", id="long line"),
        (b'{"id": 1, "unsupported": true}', "unsupported"),
        (b'{"id": 1, "error": "\\u001b[2J"}', "error"),
    ],
)
def test_a_reply_without_an_output_gets_its_verdict(line, verdict):
    with pytest.raises(NoOutput) as caught:
        parse_reply(line, 1)
    assert caught.value.verdict == verdict
    assert str(caught.value).isprintable()


def test_a_reply_may_have_a_byte_order_mark_crlf_and_unknown_members():
    assert parse_reply(b'\xef\xbb\xbf{"id": 1.0, "ms": 3, "output": {}}\r\n', 1) == {}


@given(st.integers(0, len(GOOD)), st.integers(0, 9), st.binary(max_size=6))
def test_damaged_bytes_give_an_output_or_a_verdict(start, length, patch):
    try:
        assert isinstance(parse_reply(GOOD[:start] + patch + GOOD[start + length :], 1), dict)
    except NoOutput as missing:
        assert str(missing).isprintable()


def _quick(case):
    if case.op != "sample":
        return case
    return replace(case, input={**case.input, "draws": 3})


CASES = [
    _quick(case)
    for case in load_cases(
        id=[
            "gj97/model/predict-oblong",
            "gj97/model/validate-omega",
            "gj97/replay/stage-2-start-is-best",
            "gj97/replay/restore-plain",
            "gj97/distribution/stage-1-plain",
            "gj97/outcome/one-row",
            "na/replay/sweeps-scale-3",
            "na/outcome/steady-warm",
        ]
    )
]


@cache
def honest_output(op, inputs):
    request = {"id": 1, "op": op, "input": json.loads(inputs)}
    return json.loads(answer(ReferencePort(), request))["output"]


def damaged(value, data):
    """Replace or remove one part of a JSON value."""
    if not isinstance(value, list | dict) or not value or data.draw(st.integers(0, 7)) == 7:
        return data.draw(VALUES)
    value = copy.copy(value)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 7)) == 7:
        del value[key]
    else:
        value[key] = damaged(value[key], data)
    return value


def port_that(op, function):
    return type("Port", (), {op: staticmethod(function)})


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
@given(data=st.data())
def test_a_damaged_output_gets_a_verdict_that_every_report_can_hold(case, data):
    def function(**inputs):
        return damaged(honest_output(case.op, json.dumps(inputs)), data)

    outcome = run_in_process(case, port_that(case.op, function))
    assert outcome.verdict in ("passed", "failed", "malformed")
    run = Run(["port"], 0, [outcome])
    assert outcome.verdict == "passed" or case.id in reports.explanation(outcome).encode().decode()
    ElementTree.fromstring(reports.junit_report(run).encode())
    json.dumps(asdict(outcome.divergence) if outcome.divergence else 0, allow_nan=False)


@pytest.mark.parametrize("value", [None, True, "4", [4], 10**400, 4.000001, float("nan")])
def test_only_the_right_number_passes(value):
    [case] = load_cases(id="gj97/model/length-frame")
    check_case(case, port_that("length", lambda image: {"length": 4}))
    outcome = run_in_process(case, port_that("length", lambda image: {"length": value}))
    assert outcome.verdict in ("failed", "malformed")


def test_no_case_passes_on_an_empty_output_or_on_an_echo():
    for case in load_cases(level=["model", "step", "replay", "outcome"]):
        assert run_in_process(case, port_that(case.op, lambda **_: {})).verdict == "failed"
    for case in load_cases(level="outcome"):
        assert run_in_process(case, port_that(case.op, dict)).verdict == "failed"


@pytest.mark.parametrize(
    "end", [{"states": ["31"], "thetas": [0.5, 1, 0.5]}, {"states": ["33"]}, {"states": "31"}, 7]
)
def test_a_sample_outside_the_space_names_its_chain(end):
    case = _quick(*load_cases(id="gj97/distribution/stage-4-plain"))
    port = port_that("sample", lambda starts, **_: {"ends": [*starts[:2], end]})
    assert run_in_process(case, port).divergence.place == {"stage": 4, "chain": 2}


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        (["passed"], 0),
        ([], 3),
        (["passed", "unsupported"], 3),
        (["unsupported", "error"], 1),
        (["failed", "crashed", "not run"], 2),
    ],
)
def test_the_exit_status(verdicts, status):
    assert Run([], 0, [Outcome(CASES[0], verdict) for verdict in verdicts]).status == status


def test_in_pytest_a_missing_operation_fails_and_so_does_an_empty_selection():
    with pytest.raises(pytest.fail.Exception, match="UNSUPPORTED gj97/model/"):
        check_case(CASES[0], object())
    with pytest.raises(InputError, match="no case"):
        each_case(paper="na", level="distribution")
