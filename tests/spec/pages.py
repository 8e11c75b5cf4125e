"""The project's Markdown pages, and their parts."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SPEC = ROOT / "spec"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *SPEC.glob("**/*.md")])

_FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def code_blocks(text):
    """Yield (language, number of the line before the code, code)."""
    for fence in _FENCE.finditer(text):
        yield fence[2], text.count("\n", 0, fence.start(3)), textwrap.dedent(fence[3])


def prose(page):
    return _FENCE.sub("", page.read_text("utf-8"))
