"""Every Python example in the pages runs. pytest itself collects those in docstrings."""

import doctest
import sys

import pytest

from tests.spec.pages import PAGES, code_blocks, name_of

SCRIPTS, SESSIONS = ("python", "py"), ("pycon",)


def has_examples(page):
    blocks = code_blocks(page.read_text("utf-8"))
    return any(language in SCRIPTS + SESSIONS for language, _, _ in blocks)


def run_examples(text, name):
    """Run a page's examples in order, in one namespace."""
    namespace = {"__name__": "example"}
    for language, line, code in code_blocks(text):
        if language in SCRIPTS:
            exec(compile("\n" * line + code, name, "exec"), namespace)
        elif language in SESSIONS:
            session, report = doctest.DocTestParser().get_doctest(code, {}, name, name, line), []
            session.globs = namespace
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
            outcome = runner.run(session, out=report.append, clear_globs=False)
            assert outcome.attempted, f"{name}:{line} has no >>> prompt"
            assert not outcome.failed, f"{name}:{line} prints something else\n" + "".join(report)


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_on_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        run_examples(page.read_text("utf-8"), str(page))
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")


def test_a_wrong_example_fails():
    with pytest.raises(AssertionError, match="prints something else"):
        run_examples("```python\nx = 1\n```\n- item\n\n  ```pycon\n  >>> x\n  2\n  ```\n", "page")
    with pytest.raises(NameError):
        run_examples("```python\nmissing\n```\n", "page")
