import ast
import inspect

import pytest

import subpixel_ref as sr
from tests.docs.reference_pages import DOCS, GROUPS, PAGES


@pytest.mark.parametrize("file", PAGES)
def test_the_page_is_what_the_code_gives(file):
    assert (DOCS / file).read_text("utf-8") == PAGES[file](), "python -m tests.docs.reference_pages"


def test_every_top_level_name_is_documented_and_known_to_type_checkers():
    listed = {place for places in GROUPS.values() for place in places.split() if ":" not in place}
    nodes = ast.walk(ast.parse(inspect.getsource(sr)))
    typed = {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname}
    assert listed == typed == set(sr.__all__)
