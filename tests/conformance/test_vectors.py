import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from scipy.stats import binom

from spec.vectors.documents import documents
from spec.vectors.gj97_chains import FALSE_ALARM, MARGIN, check_margin
from spec.vectors.making import image, model
from spec.vectors.schemas import OPERATIONS
from subpixel_ref import InputError
from subpixel_ref.conformance import targets
from subpixel_ref.conformance.adapter import ReferencePort
from subpixel_ref.conformance.cases import FOLDER, OPT_IN, export_vectors, load_cases
from subpixel_ref.conformance.distribution import Limits
from subpixel_ref.conformance.divergence import divergences
from subpixel_ref.conformance.forms import read_image, read_problem
from subpixel_ref.conformance.protocol import answer
from subpixel_ref.conformance.runner import run_in_process
from subpixel_ref.exact.enumeration import distribution
from subpixel_ref.model.image import Omega1Image
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.stages.stream import uniform
from subpixel_ref.testing.cases import check_case, each_case
from tests.spec.pages import SPEC

CASES, POSTERIOR = load_cases(), load_cases(level="posterior")


def stored(name):
    return json.loads((FOLDER / name).read_text())


def test_the_files_are_not_stale():
    """Run `python -m spec.vectors`, and raise VERSION if a case changed."""
    fresh = documents()
    assert sorted(fresh) == sorted(path.name for path in FOLDER.iterdir())
    for name, document in fresh.items():
        old = stored(name)
        lists = ([*each.get("cases", ()), *each.get("extra", ())] for each in (document, old))
        for new, before in zip(*lists, strict=True):
            # The last digits of exp and pow differ from one machine to the next.
            rounding = {member: bound / 10 for member, bound in new["tolerance"].items()}
            rounding["probability"] = 1.5e-6
            both = new.pop("expected"), before.pop("expected")
            assert [*divergences(*both, rounding), *divergences(*both[::-1], rounding)] == []
        assert document == old


def test_exported_vectors_match_their_schema(tmp_path):
    files = {path.name: json.loads(path.read_text()) for path in export_vectors(tmp_path / "kit")}
    Draft202012Validator.check_schema(files["vectors.schema.json"])
    validator = Draft202012Validator(files["vectors.schema.json"])
    validator.validate(files["gj97.json"])
    validator.validate(files["na.json"])
    broken = files["gj97.json"]["cases"][0] | {"input": {"stage": 1, "image": {"states": ["0g"]}}}
    assert not validator.is_valid(files["gj97.json"] | {"cases": [broken]})


def test_requests_and_replies_match_their_schema():
    schema = stored("protocol.schema.json")
    lines = Draft202012Validator(schema)
    inputs = {case.op: case.input for case in reversed(CASES + POSTERIOR)} | {"hello": {}}
    sample = inputs["sample"]
    inputs["sample"] = {**sample, "seed": "0", "starts": [sample["image"]]}
    del inputs["sample"]["image"], inputs["sample"]["draws"]
    assert set(inputs) == set(OPERATIONS)
    for op, given in inputs.items():
        request = {"id": 1, "op": op, "input": given}
        reply = json.loads(answer(ReferencePort(), request))
        lines.validate(request)
        lines.validate(reply)
        assert set(given) == set(schema["$defs"][f"{op}.input"]["required"])
        output = {"$ref": f"#/$defs/{op}.output", "$defs": schema["$defs"]}
        Draft202012Validator(output).validate(reply["output"])
    assert not lines.is_valid({"id": 1, "output": {}, "error": "both"})


def test_the_specification_names_every_operation_and_member():
    named = set(re.findall(r'[`"](\w+)[`"]', (SPEC / "conformance.md").read_text("utf-8")))
    members = {
        re.split("[?:]", m)[0] for pair in OPERATIONS.values() for m in " ".join(pair).split()
    }
    assert (members | set(OPERATIONS)) - named == set()


def test_ids_are_distinct_and_filters_combine():
    assert len({case.id for case in CASES}) == len(CASES)
    chosen = load_cases(paper="na", level=["model", "step"], basis="paper", id="*/pixel-*")
    assert {(c.paper, c.level, c.basis, c.op) for c in chosen} == {
        ("na", "step", "paper", "pixel_mean")
    }
    for filters in {"id": "gj97/model/nothing"}, {"level": "steps"}, {"paper": "gj"}:
        with pytest.raises(InputError):
            load_cases(**filters)


@pytest.mark.parametrize("level", OPT_IN)
def test_an_opt_in_level_runs_only_when_it_is_named(level):
    assert not [case for case in CASES + load_cases(id="*/*") if case.level == level]
    assert load_cases(id=f"*/{level}/*") == load_cases(level=level) != []


def test_each_operation_of_the_posterior_level_catches_a_dropped_proposal_ratio(monkeypatch):
    monkeypatch.setattr(Proposal, "density", lambda self, distance: 1 + 0 * distance)
    outcomes = [run_in_process(case, ReferencePort()) for case in POSTERIOR]
    caught = {outcome.case.op for outcome in outcomes if outcome.verdict == "failed"}
    assert caught == {"flip", "chain", "posterior_means"}


@each_case(level=["model", "step", "replay", "outcome", *OPT_IN])
def test_the_vectorised_engine_passes(case):
    check_case(case, ReferencePort())


@each_case(id="gj97/distribution/stage-2-plain")
def test_the_vectorised_engine_samples(case):
    check_case(case, ReferencePort())


@each_case(id=["gj97/step/gibbs-*", "gj97/step/metropolis-*"])
def test_no_single_decision_is_a_near_tie(case):
    for u in case.input["u"] - MARGIN, case.input["u"] + MARGIN:
        check_case(replace(case, input={**case.input, "u": u}), ReferencePort())


def test_a_replay_with_a_near_tie_is_refused():
    u = uniform(0, 1, 1, 0)  # a lone pixel is background with probability 1 / (1 + exp(y - ½))
    known = model(foreground=1, background=0, noise_sd=1)
    inputs = {"model": known, "record": [[0.5 + math.log(1 / u - 1)]], "seed": "0"}
    with pytest.raises(ValueError, match="near tie"):
        check_margin(1, image("0"), [1], inputs)


def test_the_false_alarm_rate_is_as_stated():
    chance = 0
    for case in load_cases(level="distribution"):
        n, events = case.input["draws"], case.expected["events"]
        allowance, risk = case.tolerance["probability"], case.tolerance["false_alarm"] / len(events)
        for q in (event["probability"] for event in events):
            least, most = Limits.of(n, q, allowance, risk)
            chance += binom.cdf(least - 1, n, max(q - allowance, 0))
            chance += binom.sf(most, n, min(q + allowance, 1))
    assert FALSE_ALARM / 4 < chance < FALSE_ALARM


def test_a_target_is_the_enumerated_distribution():
    [case] = load_cases(id="gj97/distribution/stage-1-blur")
    problem = read_problem(case.input["model"], case.input["record"])
    exact = distribution(Omega1Image, problem, case.input["temperature"])
    target = targets.Target(case.input)
    images = [read_image(target.space.write(row), 1) for row in target.support]
    wanted = [exact[x.with_margin(problem.blur.margin)] for x in images]
    assert target.weights == pytest.approx(wanted, rel=1e-9)


@each_case(id="gj97/distribution/stage-4-*")
def test_the_quadrature_is_within_its_allowance(case, monkeypatch):
    coarse = targets.Target(case.input)
    monkeypatch.setattr(targets, "NODES", 2 * targets.NODES)
    fine = targets.Target(case.input)
    # The sampler by rejection allows the density to rise by a factor e between nodes.
    assert 8 * fine.weights.max() < 1.5 * coarse.weights.max()
    whole = dict(zip(("length", "misfit"), fine.space.terms(fine.support), strict=True))
    for event in case.expected["events"]:
        name, sites, above = event["statistic"], event["sites"], event["above"]
        if name == "change":
            chance = fine.chance_of_change(*sites)
        else:
            values = fine.statistic(name, sites, None, fine.support) if sites else whole[name]
            # A fine node can lie on a threshold, and then counts for half.
            chance = fine.weights @ (np.sign((values - above).round(5)) + 1) / 2
        assert abs(chance - event["probability"]) < 0.6 * case.tolerance["probability"], event
