import copy
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import subpixel_ref as sr
from subpixel_ref.cli.main import main
from subpixel_ref.conformance.compare import compare_results
from subpixel_ref.conformance.verify import verify
from subpixel_ref.files.results import result_to_json
from subpixel_ref.reference.examples import EXAMPLE_3
from tests.conformance import bugs
from tests.conformance.port import Port
from tests.conformance.test_replies import damaged
from tests.spec.pages import ROOT

RECORD = EXAMPLE_3.record()[4:13, 4:14]
OPTIONS = {**EXAMPLE_3.options, "beta": 8, "sweeps": 8}


@pytest.fixture(scope="module")
def honest():
    return result_to_json(sr.restore(RECORD, **OPTIONS))


@pytest.fixture
def document(honest):
    return copy.deepcopy(honest)


@pytest.fixture
def command(tmp_path, capsys):
    """Save results as files, run `verify` on the first, and return the status and the output."""

    def run(document, *options, against=None):
        (tmp_path / "a.json").write_text(json.dumps(document))
        if against:
            (tmp_path / "b.json").write_text(json.dumps(against))
            options = ("--against", str(tmp_path / "b.json"), *options)
        status = main(["verify", str(tmp_path / "a.json"), *options])
        return status, "".join(capsys.readouterr())

    return run


SMALL = RECORD[:4, :5]
HONEST = {
    "estimated": (RECORD, {}),
    "one pixel": ([[0.7]], OPTIONS),
    "one column": (RECORD[:, 3:4], OPTIONS),
    "flat": (np.zeros((3, 4)), OPTIONS),
    "ties": (np.eye(4), {**OPTIONS, "beta": 0}),
    "no sweeps": (SMALL, {**OPTIONS, "sweeps": 0}),
    "lopsided blur": (SMALL, {**OPTIONS, "kernel": [[1, 4, 2]]}),
    "far from zero": (SMALL + 1e9, {**OPTIONS, "foreground": 1e9 + 1, "background": 1e9}),
    "almost no noise": (np.eye(3).repeat(2, 1), {**OPTIONS, "noise_sd": 1e-7, "beta": 1e12}),
}


@pytest.mark.parametrize("name", HONEST)
@pytest.mark.parametrize("engine", ["vectorised", "plain"])
def test_honest_results_pass(name, engine):
    record, options = HONEST[name]
    record = record[:5, :5] if name == "estimated" and engine == "plain" else record
    result = sr.restore(record, **{"sweeps": 5, **options}, seed=99, engine=engine)
    assert verify(result_to_json(replace(result, seed=None)), seeds=2)


def test_a_file_of_version_1_passes():
    assert verify(ROOT / "tests/files/result_version_1.json")


def test_another_programs_last_stage_alone_passes(document, command):
    document |= {"record": SMALL.tolist(), "seed": None}
    document["model"]["kernel"] = [[0.25, 0.5, 0.125]]  # a file's kernel need not sum to 1
    inputs = {name: document[name] for name in ("model", "record", "schedule")}
    port = bugs.variant(**bugs.OWN_GENERATOR, **bugs.BACKWARDS)
    document["stages"] = port.restore(**inputs, seed=5)["stages"][3:]
    status, text = command(document)
    assert (status, "from the best of 3" in text) == (0, True)


def recoloured(stage, r, c, digit):
    rows = stage["image"]["states"]
    rows[r] = rows[r][:c] + digit + rows[r][c + 1 :]


def with_true_energies(document):
    for stage in document["stages"]:
        stage |= Port().energy(document["model"], document["record"], stage["image"])


def nudged(document, by=0.02):
    thetas = document["stages"][3]["image"]["thetas"]
    i = min(range(len(thetas)), key=lambda i: abs(thetas[i] - 0.5))
    thetas[i] += by
    return i


def erased(document, keep):
    document["stages"] = document["stages"][keep]
    document["stages"][-1]["image"] = {"states": ["0" * 10] * 9}


def without_stage_3(document):
    erased(document, slice(1, None, 2))


#: name: (the change, whether the energies are then made true, what the report says)
TAMPERING = {
    "energy": (lambda d: d["stages"][3].update(energy=1.0), False, "energy at stage 4"),
    "early energy": (lambda d: d["stages"][0].update(energy=1.0), False, "energy at stage 1"),
    "record": (lambda d: d["record"][2].__setitem__(3, 0.5), False, "energy at stage 1"),
    "beta": (lambda d: d["model"].update(beta=8.001), False, "energy at stage 4"),
    "theta": (nudged, True, "gain from moving one vertex at stage 4, vertex"),
    "theta on a corner": (lambda d: nudged(d, 1), False, "invariant vertex-interior"),
    "a theta lost": (lambda d: d["stages"][3]["image"]["thetas"].pop(), False, "vertex-count"),
    "corner": (lambda d: recoloured(d["stages"][3], 4, 4, "e"), False, "invariant corners-agree"),
    "chequer": (lambda d: recoloured(d["stages"][1], 4, 4, "5"), False, "invariant one-edge"),
    "pixel": (lambda d: recoloured(d["stages"][0], 4, 4, "0"), True, "stage 1, row 4, col 4"),
    "route": (lambda d: erased(d, slice(None)), True, "FAILED  Stage 4 keeps Stage 3's route"),
    "conversion": (without_stage_3, True, "FAILED  Stage 4 has Algorithm 2's route"),
    "midpoints": (
        lambda d: d["stages"][2].update(image=d["stages"][3]["image"]),
        True,
        "thetas at stage 3, vertex 0",
    ),
    "everything": (lambda d: erased(d, slice(3, None)), True, "FAILED  near the reference"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_a_tampered_result_fails(name, document, command):
    change, covered_up, said = TAMPERING[name]
    change(document)
    if covered_up:
        with_true_energies(document)
    status, text = command(document, "--seeds", "1" if name == "everything" else "0")
    assert status == 1
    assert said in text


@pytest.mark.parametrize("form", [".6f", ".4f", ".3f", "g"])
def test_printed_precision_is_allowed_for(form, honest, document):
    last = document["stages"][3]["image"]
    assert min(last["thetas"]) < 1e-8
    last["thetas"] = [float(format(theta, form)) for theta in last["thetas"]]
    for stage in document["stages"]:
        stage["energy"] = float(format(stage["energy"], form))
    assert verify(document, seeds=1)
    assert compare_results(document, honest)
    nudged(document)
    assert "FAILED  Stage 4 ends at a local optimum" in str(verify(document, seeds=0))


def test_the_energy_is_optional(honest, document, command):
    for stage in document["stages"]:
        del stage["energy"]
    status, text = command(document, against=honest)
    assert (status, text.count("no verdict"), "nan" in text) == (
        0,
        5,
        False,
    )  # four, and one in comparing


@pytest.mark.parametrize(("grey", "is_tied"), [(0.2, True), (0.201, False)])
def test_a_near_tie_in_stage_3_may_go_either_way(grey, is_tied):
    """The doubles 0.2 and 0.8 add up to just over 1, but to 1 once the sum is rounded."""
    model = {"foreground": 1, "background": 0, "noise_sd": 0.1, "beta": 1, "kernel": [[1]]}
    document = result_to_json(sr.restore([[grey, 0.8]], **model, sweeps=0))
    for route, wanted in (("6f", True), ("06", is_tied)):
        images = {2: "0f", 4: route}
        document["stages"] = [{"stage": n, "image": {"states": [images[n]]}} for n in images]
        assert ("passed  Stage 4 has Algorithm 2's" in str(verify(document, seeds=0))) == wanted


def test_an_energy_that_no_run_of_ours_reaches_does_not_pass():
    record = sr.examples.EXAMPLE_5.record()[:12, :14]
    options = {**sr.examples.EXAMPLE_5.options, "sweeps": 5}
    result = sr.restore(record, **options)
    thetas = result.stages[3].arrays.thetas
    worse = result.stages[3].arrays._replace(thetas=0.8 * thetas + 0.1)
    result = replace(result, stages=[replace(result.stages[3], held=worse)])
    assert str(verify(result).checks[-1]).startswith("no verdict  near the reference: +")


def test_a_small_lie_about_the_energy_fails(document):
    document["stages"][3]["energy"] -= 1e-5
    assert not verify(document, seeds=0)


@pytest.mark.parametrize(
    "change", [{"version": 2}, {"stages": []}, {"record": [[1]]}, {"model": None}, {"format": 1}]
)
def test_a_malformed_result_is_bad_input(change, document, command):
    status, text = command(document | change)
    assert (status, text.count("\n"), "a.json" in text) == (2, 1, True)


@given(data=st.data())
def test_a_damaged_result_gets_a_report_or_one_line(honest, data):
    document = damaged(honest, data)
    assume(not isinstance(document, str))  # which would be a path
    try:
        assert str(verify(document, seeds=0))
        assert str(compare_results(document, honest))
    except sr.InputError as error:
        assert "\n" not in str(error)


def test_the_engines_give_the_same_run():
    runs = [sr.restore(SMALL, **OPTIONS, engine=engine) for engine in ("plain", "vectorised")]
    assert compare_results(*runs)


def test_a_result_is_the_same_as_its_last_stage(honest, document, command):
    document["stages"] = document["stages"][3:]
    assert command(document, "--theta-tolerance", "0", against=honest)[0] == 0


def test_another_seed_is_traced_to_the_first_sweep_that_differs(honest, command):
    other = result_to_json(sr.restore(RECORD, **OPTIONS, seed=1))
    energies = [
        (stage["stage"], t, energy)
        for stage, theirs in zip(honest["stages"], other["stages"], strict=True)
        for t, energy in enumerate(stage["sweep_energies"], start=1)
        if abs(energy - theirs["sweep_energies"][t - 1]) > 1e-3
    ]
    status, text = command(other, against=honest)
    first = next(line for line in text.splitlines() if line.startswith("FAILED"))
    assert status == 1
    assert "at stage {}, sweep {}: wanted {}".format(*energies[0]) in first


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("record", "record at row 2, col 3"),
        ("beta", "beta: wanted 8.0, got 8.001"),
        ("pixel", "states at stage 1, row 4, col 4: wanted 15, got 0; 1 of 90 differ"),
        ("energy", "FAILED  Stage 4's energy, in the result"),
        ("theta", "FAILED  Stage 4 ends at a local optimum, in the result"),
        ("corner", "invariant corners-agree"),
    ],
)
def test_a_comparison_says_where_results_differ(name, said, honest, document):
    TAMPERING[name][0](document)
    report = compare_results(document, honest)
    assert not report
    assert said in str(report)


def test_finishes_may_differ_unless_a_tolerance_is_given(honest, document):
    i = nudged(document, 1e-5)
    with_true_energies(document)
    assert compare_results(document, honest)
    assert f"vertex {i}:" in str(compare_results(document, honest, theta_tolerance=1e-6))


def test_results_of_different_sizes_differ(honest):
    assert "shape of record" in str(compare_results(sr.restore(SMALL, **OPTIONS), honest))


def test_vertices_that_all_rest_at_corners_excuse_no_wrong_energy():
    record = np.repeat([[1.0], [0.0]], 3, axis=0) * np.ones(8)
    options = {"foreground": 1, "background": 0, "noise_sd": 0.02, "beta": 5, "blur_sd": 0}
    document = result_to_json(sr.restore(record, **options, sweeps=5))
    assert sr.verify(document, seeds=0)
    document["stages"][3]["energy"] += 0.1
    assert not sr.verify(document, seeds=0)
