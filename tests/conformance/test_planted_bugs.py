"""Each planted bug is caught and located, and each correct variant passes what it should."""

import pytest

from subpixel_ref.conformance.cases import load_cases
from subpixel_ref.conformance.runner import run_in_process
from subpixel_ref.testing.cases import check_case, each_case
from tests.conformance import bugs
from tests.conformance.bugs import BUGS, BURST_BUGS, burst_variant, variant
from tests.conformance.port import Port
from tests.conformance.port_na import BurstPort

CASES = load_cases()


def first_failure(port, cases):
    outcomes = (run_in_process(case, port) for case in cases)
    return next(outcome for outcome in outcomes if outcome.verdict != "passed")


@pytest.mark.parametrize("name", BUGS | BURST_BUGS)
def test_a_planted_bug_is_caught_and_located(name):
    methods, case_id, place = (BUGS | BURST_BUGS)[name]
    level = case_id.rpartition("/")[0]
    # In the quick levels, no earlier case may raise a false alarm.
    prefix = case_id if level.endswith(("distribution", "outcome")) else level
    port = variant(**methods) if name in BUGS else burst_variant(**methods)
    outcome = first_failure(port, [case for case in CASES if case.id.startswith(prefix)])
    assert (outcome.case.id, outcome.verdict) == (case_id, "failed")
    assert place in outcome.divergence.where


@pytest.mark.parametrize(
    ("stage", "sweep", "site", "place"),
    [(1, 3, 7, {"row": 1, "col": 2}), (2, 2, 13, {"row": 2, "col": 3}), (4, 2, 11, {"vertex": 11})],
)
def test_one_wrong_update_is_traced_to_its_stage_sweep_and_site(stage, sweep, site, place):
    def with_uniform(wrong):
        def u(self, seed, *at):
            if at[:3] != (stage, sweep, site):
                return Port.u(self, seed, *at)
            return 1e-300 if at[3] else wrong  # draw 1 then accepts the wrong proposal

        [case] = load_cases(id=f"gj97/replay/stage-{stage}-plain")
        return run_in_process(case, variant(u=u)).divergence

    found = with_uniform(1e-9) or with_uniform(1 - 1e-9)  # one of them may draw the right state
    assert found.place == {"stage": stage, "sweep": sweep, **place}


@each_case(paper="gj97", level=["model", "step", "replay"])
def test_another_order_of_summation_passes(case):
    check_case(case, variant(**bugs.OTHER_SUMS))


@each_case(paper="gj97", level=["distribution", "outcome"])
def test_another_generator_and_a_shuffled_scan_pass(case):
    check_case(case, variant(**bugs.OWN_GENERATOR, **bugs.SHUFFLED))


def test_a_checkerboard_passes_where_there_is_no_blur():
    [case] = load_cases(id="gj97/distribution/stage-1-plain")
    check_case(case, variant(**bugs.CHECKERBOARD), seed=1)


@pytest.mark.parametrize("methods", [bugs.OWN_GENERATOR, bugs.BACKWARDS], ids=["generator", "scan"])
def test_those_variants_cannot_claim_a_replay(methods):
    assert first_failure(variant(**methods), load_cases(level="replay")).verdict == "failed"


@each_case(paper="na", level=["model", "step", "replay"])
def test_mean_field_by_matrices_passes(case):
    check_case(case, BurstPort())


@each_case(paper="na", level="outcome")
def test_mean_field_in_another_order_settles(case):
    check_case(case, burst_variant(**bugs.BACKWARDS, axes=(0, 1)))
