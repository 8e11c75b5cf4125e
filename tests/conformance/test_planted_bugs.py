"""Each planted bug is caught and located, and each correct variant passes what it should."""

from types import SimpleNamespace

import numpy as np
import pytest

import subpixel_ref as sr
from spec.challenge.programs import COOLING, Program
from subpixel_ref.conformance.cases import load_cases
from subpixel_ref.conformance.forms import write_image
from subpixel_ref.conformance.reports import explanation
from subpixel_ref.conformance.runner import run_in_process
from subpixel_ref.conformance.scans import InterleavedScan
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


@each_case(id=["gj97/distribution/*", "gj97/outcome/[!e]*"])  # but for the long `energies-*`
def test_another_generator_and_a_shuffled_scan_pass(case):
    check_case(case, variant(**bugs.OWN_GENERATOR, **bugs.SHUFFLED))


def test_another_use_of_u_fails_only_conventions():
    def gibbs(self, *given):
        return Port.gibbs(self, *given[:-1], 1 - given[-1])

    def metropolis(self, *given):
        return Port.metropolis(self, *given[:-1], 1 - given[-1])

    port = variant(gibbs=gibbs, metropolis=metropolis)
    outcomes = [run_in_process(case, port) for case in load_cases(paper="gj97", level="step")]
    failed = [outcome for outcome in outcomes if outcome.verdict != "passed"]
    assert {(o.case.op, o.case.basis) for o in failed} == {
        ("gibbs_update", "convention"),
        ("metropolis_update", "convention"),
    }
    assert all(" u " in outcome.divergence.hint for outcome in failed)


@pytest.mark.parametrize(
    ("methods", "level", "hint"),
    [
        (bugs.scaled_beta(-1), "model", "βL has the wrong sign"),
        (bugs.scaled_beta(1.1), "model", ""),
        (
            {"weights": lambda s, energies, t: Port.weights(s, [-e for e in energies], t)},
            "step",
            "ΔE / T has the wrong sign",
        ),
        (bugs.BARKER, "step", "the rise is right, so look at how it becomes α"),
        (
            BUGS["a finish of one pass"][0],
            "replay",
            "every sweep and the best are right, so look at the finish",
        ),
    ],
)
def test_a_hint_follows_from_the_answer(methods, level, hint):
    cases = load_cases(paper="gj97", level=level)
    assert first_failure(variant(**methods), cases).divergence.hint == hint


def last_stage_alone(program):
    """A port that prints six decimals of Stage 4, and no energy."""

    def restore(model, record, schedule, seed):
        image = write_image(program.run(np.array(record), sr.Model(**model), int(seed)))
        return {"stages": [{"stage": 4, "image": image | {"thetas": np.round(image["thetas"], 6)}}]}

    return SimpleNamespace(restore=restore)


@pytest.mark.parametrize("fault", [None, *COOLING])
def test_the_outcome_level_shows_the_annealing(fault):
    [case] = load_cases(id="gj97/outcome/energies-cooling")
    outcome = run_in_process(case, last_stage_alone(COOLING.get(fault, Program(InterleavedScan))))
    assert outcome.verdict == ("failed" if fault else "passed")
    assert not fault or "annealing" in outcome.divergence.hint


def test_the_outcome_level_names_the_check_that_failed():
    def finish_pass(self, stage, *given):
        return stage != 2 and Port.finish_pass(self, stage, *given)

    port = variant(finish_pass=finish_pass, schedule=lambda s, **_: {"temperatures": []})
    outcome = first_failure(port, load_cases(id="gj97/outcome/ring"))
    assert "check      Stage 2 ends at a local optimum" in explanation(outcome)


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
