"""Write generated tables into the pages, between their markers."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

SPEC = Path(__file__).resolve().parents[1]


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def filled(text: str, blocks: Mapping[str, str]) -> str:
    for name, block in blocks.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, after = text[: text.index(begin)], text[text.index(end) :]
        text = f"{before}{begin}\n\n{block}\n\n{after}"
    return text


def fill(page: str, blocks: Mapping[str, str]) -> None:
    path = SPEC / page
    path.write_text(filled(path.read_text("utf-8"), blocks), "utf-8")
