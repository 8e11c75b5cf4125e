"""The names on the pages of spec/ exist, and the index leaves nothing out."""

import ast
import pkgutil
import re

import pytest

from tests.spec.pages import PAGES, ROOT, SPEC, name_of, prose

CODE = re.compile(r"`(subpixel_ref(?:\.\w+)+)`")
TESTS = re.compile(r"`(tests/[\w/]+\.py)(?:::(\w+))?`")
NORMATIVE = [
    path for layer in ("model", "stages") for path in ROOT.glob(f"subpixel_ref/{layer}/*.py")
]
SOURCE = "".join(path.read_text("utf-8") for path in NORMATIVE)
INVARIANTS = sorted(set(re.findall(r'InvariantError\(\s*"([\w-]+)"', SOURCE)))
NUMBERED = [
    *(f"({number})" for number in ("2.1", "2.2", "2.3", "2.4", "2.5", "3.1", "3.2", "3.3")),
    *(f"Algorithm {number}" for number in (1, 2, 3)),
]


def stale_names(text):
    for name in CODE.findall(text):
        try:
            pkgutil.resolve_name(name)
        except (ImportError, AttributeError):
            yield name
    for file, test in TESTS.findall(text):
        if not (ROOT / file).exists():
            yield file
        elif test:
            body = ast.parse((ROOT / file).read_text("utf-8")).body
            if test not in [getattr(node, "name", None) for node in body]:
                yield f"{file}::{test}"


@pytest.mark.parametrize("page", [page for page in PAGES if SPEC in page.parents], ids=name_of)
def test_every_function_and_test_that_a_page_names_exists(page):
    assert list(stale_names(prose(page))) == []


def test_a_stale_name_is_noticed():
    names = [
        "subpixel_ref.model.energy.gone",
        "tests/gone.py",
        "tests/spec/test_index.py::test_gone",
    ]
    assert list(stale_names(" ".join(f"`{name}`" for name in names))) == names


@pytest.mark.parametrize("entry", [*NUMBERED, *(f"`{rule}`" for rule in INVARIANTS)])
def test_the_index_gives_a_function_and_a_test_for(entry):
    rows = [row for row in prose(SPEC / "index.md").splitlines() if row.startswith(f"| {entry}")]
    assert rows
    assert all(CODE.search(row) and "::test_" in row for row in rows)


def test_the_invariants_on_the_page_are_those_in_the_code():
    listed = re.findall(r"^\| `([a-z-]+)` \|", prose(SPEC / "images.md"), re.MULTILINE)
    assert sorted(listed) == INVARIANTS


def test_every_decision_that_is_cited_exists():
    defined = re.findall(r'<a name="d(\d+)"></a>D\1 ', prose(SPEC / "decisions.md"))
    assert defined == [str(number) for number in range(1, len(defined) + 1)]
    cited = set(re.findall(r"\bD(\d+)\b", SOURCE))
    assert cited
    assert cited <= set(defined)
    for page in PAGES:
        for shown, target in re.findall(r"\[D(\d+)\]\(\S*decisions\.md#d(\d+)\)", prose(page)):
            assert shown == target, name_of(page)
