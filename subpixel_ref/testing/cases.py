"""The conformance cases as pytest tests, for a port written in Python.

@each_case(paper="gj97", level="model")
def test_conformance(case):
    check_case(case, my_port)
"""

from collections.abc import Collection

import pytest

from subpixel_ref.conformance.cases import Case, load_cases
from subpixel_ref.conformance.reports import explanation
from subpixel_ref.conformance.runner import run_in_process
from subpixel_ref.errors import InputError


def each_case(**filters: str | Collection[str]) -> pytest.MarkDecorator:
    """Run a test once for each `case`. The filters are `paper`, `level`, `basis` and `id`."""
    cases = load_cases(**filters)
    if not cases:  # pytest would skip the test, and the suite would pass
        raise InputError(f"no case passes the filters {filters}")
    return pytest.mark.parametrize("case", cases, ids=[case.id for case in cases])


def check_case(case: Case, port: object, *, seed: int = 0) -> None:
    """Fail the test unless `port` passes the case. An operation that it lacks is a failure too.

    The port is a module or an object with a function for each operation. The function takes the
    members of the input as keywords, and returns the output as a dictionary.
    """
    __tracebackhide__ = True
    outcome = run_in_process(case, port, seed=seed)
    if outcome.verdict != "passed":
        pytest.fail(explanation(outcome), pytrace=False)
