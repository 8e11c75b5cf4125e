"""Measure every figure again and rewrite docs/figures.md. Name topics to redo only those."""

import argparse
import os
import platform
import re
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from cpuinfo import get_cpu_info
from threadpoolctl import threadpool_limits

TOPICS = (
    *("labelled", "outlines", "centrelines", "frames", "restore", "posterior", "mean_field"),
    *("conformance", "grading", "mutation", "interfaces"),
)
PAGE = Path(__file__).parent.parent / "docs" / "figures.md"


def header() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-image"))
    return (
        "# Figures\n\n"
        "`make figures` measures everything on this page again but the real images, and "
        "`python -m benchmarks TOPIC` one section. "
        "Times are CPU seconds, summed over any threads, and each ratio comes from a single run. "
        "`pytest benchmarks` times every stage of both engines. The papers' own claims are "
        "measured in [the specification](../spec/claims.md).\n\n"
        f"Hardware: {get_cpu_info()['brand_raw']}, {os.cpu_count()} cores, {platform.system()}. "
        f"Python {platform.python_version()}, {libraries}.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    pieces = re.split(r"\n<!-- (\w+) -->\n", PAGE.read_text("utf-8"))
    sections = dict(zip(pieces[1::2], pieces[2::2], strict=True))
    for topic in parser.parse_args().topics or TOPICS:
        module = import_module(f"benchmarks.{topic}")
        with threadpool_limits(1):
            text = module.section()
        if text is None:  # it needs data that is not at hand, so the figures stay
            continue
        sections[topic] = text.strip() + "\n"
        print(sections[topic], flush=True)
        body = "".join(f"\n<!-- {t} -->\n{sections[t]}" for t in TOPICS if t in sections)
        PAGE.write_text(header() + body, "utf-8")


main()
