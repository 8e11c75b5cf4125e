import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import subpixel_ref as sr
from subpixel_ref.files.results import result_from_json, result_text
from subpixel_ref.reference.examples import EXAMPLE_5

VERSION_1 = Path(__file__).with_name("result_version_1.json")  # as first released: never rewrite


def small_result(**options):
    return sr.restore(EXAMPLE_5.record()[20:28, 3:10], sweeps=2, seed=2**64 - 1, **options)


@pytest.mark.parametrize("engine", ["vectorised", "plain"])
def test_a_result_loads_back_whole(tmp_path, engine):
    result = small_result(engine=engine, blur_sd=0.5)
    loaded = sr.load_result(sr.save_result(result, tmp_path / "result.json"))
    assert np.array_equal(loaded.record, result.record)
    for name in ("model", "schedule", "seed", "estimated", "image", "__geo_interface__"):
        assert getattr(loaded, name) == getattr(result, name)
    for a, b in zip(loaded.stages, result.stages, strict=True):
        assert (a.image, a.energy, a.sweep_energies) == (b.image, b.energy, b.sweep_energies)


def test_an_image_without_vertices_loads_back(tmp_path):
    result = sr.restore([[0]], foreground=1, background=0, sweeps=0)
    assert sr.load_result(sr.save_result(result, tmp_path / "r.json")).image == result.image


def test_version_1_opens_and_its_energies_hold():
    result = sr.load_result(VERSION_1)
    problem = sr.Problem(result.record.tolist(), result.model)
    assert [stage.number for stage in result.stages] == [1, 2, 3, 4]
    for stage in result.stages:
        assert stage.energy == pytest.approx(sr.energy(stage.image, problem), rel=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_saved_again_by_an_editor_is_the_same(tmp_path, encoding):
    text = json.dumps(json.loads(VERSION_1.read_text()), indent="\t", sort_keys=True)
    (tmp_path / "r.json").write_text(text, encoding, newline="\r\n")
    assert sr.load_result(tmp_path / "r.json").image == sr.load_result(VERSION_1).image


def test_another_program_need_give_only_stage_4():
    document = json.loads(VERSION_1.read_text())
    last = document["stages"][-1]
    del last["sweep_energies"], document["seed"], document["estimated"], document["program"]
    result = result_from_json(document | {"stages": [last]})
    assert (result.image, result.seed) == (sr.load_result(VERSION_1).image, None)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 2, "reads version 1"),
        (["format"], "other", "not a result file"),
        (["record", 0], [1], "record must be a rectangular"),
        (["model", "noise_sd"], "2", "noise_sd must be a finite number"),
        (["stages"], [], "end with Stage 4"),
        (["stages", 0, "image", "states", 0], "0", "equally long"),
        (["stages", 3, "image", "thetas", 0], 1, "vertex-interior"),
        (["stages", 3, "image", "thetas"], [0.5], "vertex-count"),
        (["stages", 1, "image", "thetas"], [0.5], "midpoints"),
        (["seed"], "-1", "seed must be"),
    ],
)
def test_a_malformed_result_names_the_file_and_the_cause(tmp_path, place, value, message):
    document = parent = json.loads(VERSION_1.read_text())
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(sr.InputError, match=rf"r\.json: .*{message}"):
        sr.load_result(tmp_path / "r.json")


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.sampled_from([0, -1, 4, 10**400, 1e308, 5e-324, 0.5])
    | st.text("05af\n", max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_result_is_refused_in_one_line_or_is_usable(data):
    document = parent = json.loads(VERSION_1.read_text())
    while True:
        key = data.draw(
            st.sampled_from(list(parent if type(parent) is dict else range(len(parent))))
        )
        if not (type(parent[key]) in (dict, list) and parent[key] and data.draw(st.integers(0, 3))):
            break
        parent = parent[key]
    if data.draw(st.integers(0, 4)):
        parent[key] = data.draw(JUNK)
    else:
        del parent[key]
    try:
        result = result_from_json(document)
    except sr.InputError as error:
        assert "\n" not in str(error)
    else:
        assert result_from_json(json.loads(result_text(result))).image == result.image
        assert "stage 4" in result.summary()
