import re

import pytest

from tests.spec.pages import PAGES, ROOT, SPEC, name_of, prose


def anchors(page):
    """The anchors that GitHub makes of a page's headings, and those that are written out."""
    text, found = prose(page), set()
    for heading in re.findall(r"^#+ +(.*)", text, re.MULTILINE):
        slug = re.sub(r"[^\w\- ]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        repeats = (f"{slug}-{n}" for n in range(1, len(found) + 1))
        found.add(next(name for name in (slug, *repeats) if name not in found))
    return found | set(re.findall(r'<a (?:name|id)="(.*?)"', text))


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if ":" not in link and not resolves(page, link)] == []


def test_a_broken_link_is_noticed():
    page = SPEC / "README.md"
    assert resolves(page, "decisions.md#d1")
    assert not resolves(page, "decisions.md#d0")
    assert not resolves(page, "missing.md")


def test_every_figure_is_shown_on_a_page():
    text = "".join(map(prose, PAGES))
    unused = [path for path in SPEC.glob("figures/*") if f"figures/{path.name}" not in text]
    assert [path.relative_to(ROOT) for path in unused] == []
