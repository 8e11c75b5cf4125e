"""`challenge` and `grade`, from the folder to the verdict."""

import json
import shutil

import numpy as np
import pytest
import shapely

import subpixel_ref as sr
from spec.challenge import programs
from spec.challenge.programs import Program
from spec.challenge.records import RECIPES, RECORDS, RUNS
from subpixel_ref.cli.main import main
from subpixel_ref.conformance.energies import OUTLIER_SHARE, RISK, Trial, judge_energies
from subpixel_ref.conformance.grading.answers import read_answer
from subpixel_ref.conformance.grading.coordinates import REPAIRS
from subpixel_ref.conformance.grading.families import load_families, load_questions
from subpixel_ref.conformance.grading.grade import grade, grade_answers
from subpixel_ref.conformance.grading.outlines import rings_of
from tests.spec.pages import ROOT, code_blocks

FAMILIES = {family.name: family for family in load_families()}


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    """The challenge, answered by the loop in the guide."""
    guide = code_blocks((ROOT / "docs/porting.md").read_text("utf-8"))
    loop = next(code for _, _, code in guide if "cases.json" in code and "import" in code)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("graded"))
        assert main(["challenge", "-o", "trial"]) == 0
        exec(loop, {"__name__": "__main__"})
    return folder / "trial"


@pytest.fixture
def trial(answered, tmp_path):
    """A copy with two answers, which is quick to grade."""
    shutil.copytree(answered, tmp_path / "trial")
    for path in sorted(tmp_path.glob("trial/answers/*"))[2:]:
        path.unlink()
    return tmp_path / "trial"


def answers_of(program, questions):
    return {
        q: [ring.round(6) for ring in rings_of(program.run(q.record, q.model, seed=77))]
        for q in questions
    }


def test_our_engine_passes(answered, capsys, tmp_path):
    assert main(["grade", str(answered), "-o", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("\npassed") == 3 + len(FAMILIES)
    assert (tmp_path / "worst.png").read_bytes().startswith(b"\x89PNG")


def test_the_program_without_faults_is_restore():
    q = FAMILIES["cooling"].questions[0]
    options = {name: getattr(q.model, name) for name in vars(q.model)}
    assert Program().run(q.record, q.model, 5) == sr.restore(q.record, **options, seed=5).image


@pytest.mark.parametrize(
    ("recipe", "fault"),
    [pytest.param(recipe, fault, id=fault) for recipe in RECIPES for fault in recipe.shows],
)
def test_a_fault_fails_its_family(recipe, fault):
    report = grade_answers(answers_of(recipe.shows[fault], FAMILIES[recipe.name].questions))
    assert (report.status, report.failure.suspect) == (1, recipe.suspect)
    assert report.worst.name.startswith(recipe.name)


def test_a_wrong_beta_in_stage_4_is_measured():
    [program] = programs.VERTICES.values()
    report = grade_answers(answers_of(program, load_questions()[:3]))
    assert "βσ² were 1.10 times" in report.failure.suspect


@pytest.mark.parametrize(("stage", "said"), [(1, "whole pixels"), (3, "every vertex is midway")])
def test_an_earlier_stage_is_no_answer(stage, said):
    q = load_questions()[0]
    x = sr.run_stage(stage, None, q.record, q.model).image
    assert said in grade_answers({q: rings_of(x)}).failure.suspect


def test_one_answer_far_off_fails():
    q = FAMILIES["blurred"].questions[0]
    assert "far above" in str(grade_answers({q: []}))


@pytest.mark.parametrize(
    ("change", "number"),
    [
        (lambda xy: xy[:, ::-1], 0),
        (lambda xy: xy * (1, -1) + (0, 20), 1),
        (lambda xy: xy - 0.5, 2),
        (lambda xy: xy + 0.5, 3),
        (lambda xy: xy + 1, 4),
    ],
)
def test_other_coordinates_are_named(change, number, answered):
    questions = FAMILIES["noisy"].questions[:2]
    moved = {q: list(map(change, read_answer(answered / "answers", q.name))) for q in questions}
    assert grade_answers(moved).failure.suspect == f"the coordinates: {list(REPAIRS)[number]}"


def test_an_outline_of_the_background_is_named(answered):
    q, frame = FAMILIES["noisy"].questions[0], np.array([[0, 0], [26, 0], [26, 20], [0, 20]])
    report = grade_answers({q: [frame, *read_answer(answered / "answers", q.name)]})
    assert "enclose the background" in report.failure.suspect


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.name)
def test_the_stored_energies_are_not_stale(recipe):
    """Run `python -m spec.challenge`, and raise the challenge's VERSION if a record changed."""
    family = FAMILIES[recipe.name]
    assert [len(q.energies) for q in family.questions] == [RUNS] * RECORDS
    first = family.questions[0]
    assert (family.suspect, first.model) == (recipe.suspect, recipe.model)
    assert any(np.array_equal(recipe.record(n), first.record) for n in range(30))
    assert recipe.energies(first.record, range(3)) == pytest.approx(first.energies[:3], rel=1e-4)


def test_ranks_fail_just_where_the_stated_chance_is_passed():
    def fails(count):
        return bool(judge_energies("", [Trial(10, range(10), 1)] * count).divergence)

    highest = OUTLIER_SHARE + (1 - OUTLIER_SHARE) / 11
    assert [fails(n) for n in range(1, 12)] == [highest**n <= RISK for n in range(1, 12)]
    assert "lower than ours" in judge_energies("", [Trial(-1, range(10), 1)] * 11).note


def test_missing_answers_are_incomplete(trial, capsys):
    assert main(["grade", str(trial)]) == 3
    assert "missing 126 of 128 answers" in capsys.readouterr().out
    shutil.rmtree(trial / "answers")
    assert main(["grade", str(trial)]) == 3
    assert not (trial / "worst.png").exists()


SQUARE = [[1.5, 1], [2, 1.5], [1.5, 2], [1, 1.25]]
POLYGON = {"type": "Polygon", "coordinates": [SQUARE]}
FEATURE = {"type": "Feature", "geometry": POLYGON, "properties": None}
TABLE = "ring,x,y\n" + "".join(f"7,{x},{y}\n" for x, y in SQUARE)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("geojson", "\ufeff" + json.dumps(POLYGON)),
        ("geojson", json.dumps({"type": "FeatureCollection", "features": [FEATURE]})),
        ("geojson", json.dumps([FEATURE, FEATURE | {"geometry": None}])),
        ("geojson", json.dumps({"type": "LineString", "coordinates": [[*p, 0] for p in SQUARE]})),
        ("CSV", TABLE),
        ("csv", "\ufeffMy outlines\r\n\r\n" + TABLE.upper().replace("\n", "\r\n") + ",,\r\n"),
        ("csv", TABLE.replace(",", ";").replace(".", ",")),
        ("csv", "# " + TABLE.replace(",", " ")),
        ("csv", '"","y","x","ring"\n' + "".join(f'"1",{y},{x},a\n' for x, y in SQUARE)),
    ],
)
def test_an_answer_is_read_as_people_save_it(suffix, text, tmp_path):
    (tmp_path / f"a.{suffix}").write_bytes(text.encode())
    assert [ring.tolist() for ring in read_answer(tmp_path, "a")] == [SQUARE]


@pytest.mark.parametrize(
    ("suffix", "text"), [("csv", "ring,x,y"), ("geojson", shapely.to_geojson(shapely.Polygon()))]
)
def test_an_empty_foreground_is_an_answer(suffix, text, trial):
    (trial / f"answers/cooling-01.{suffix}").write_text(text)
    assert len(grade(trial).answers) == 3


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("answers/rod-01.geojson", "", "empty"),
        ("answers/rod-01.geojson", '{"rings": []}', "not a GeoJSON"),
        ("answers/rod-01.geojson", json.dumps(POLYGON | {"coordinates": SQUARE}), "a point"),
        ("answers/rod-01.csv", "0,1,2\n", "ring, x and y"),
        ("answers/rod-01.csv", "ring,x,y\n0,1,nan\n", "line 2"),
        ("answers/rod-01.csv", "ring,x,y\n0,1,5,2,25\n", "more cells"),
        ("answers/blurred-01.csv", TABLE, "the same case"),
        ("records/rod-01.csv", "1,2\n3,4\n", "has changed"),
        ("cases.json", '{"version": 1, "cases": []}', "has changed"),
        ("worst.png", "mine", "--overwrite"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(name, text, cause, trial, capsys):
    (trial / name).write_text(text)
    assert main(["grade", str(trial)]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert name.split("/")[-1] in line and cause in line
    assert (trial / name).read_text() == text


def test_the_challenge_keeps_answers_and_other_peoples_files(trial, tmp_path):
    assert main(["challenge", "-o", str(trial)]) == 0
    assert len(grade(trial).answers) == 2
    (tmp_path / "README.md").write_text("mine")
    assert main(["challenge", "-o", str(tmp_path)]) == 2
    assert not (tmp_path / "cases.json").exists()
