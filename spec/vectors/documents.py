"""The content of each file in `conformance/vectors`."""

import json
from dataclasses import asdict
from typing import Any

from spec.vectors import gj97_chains, gj97_model, gj97_steps, na, posterior, schemas
from subpixel_ref.conformance.cases import EXTRA, FORMAT, VERSION


def documents() -> dict[str, dict[str, Any]]:
    papers = {
        "gj97": [*gj97_model.cases(), *gj97_steps.cases(), *gj97_chains.cases()],
        "na": list(na.cases()),
    }
    extra = {"gj97": posterior.cases(), "na": na.extra_cases()}
    heading = {"$schema": "vectors.schema.json", "format": FORMAT, "version": VERSION}
    return {
        **{
            f"{name}.json": {
                **heading,
                "cases": list(map(asdict, papers[name])),
                EXTRA: list(map(asdict, extra[name])),
            }
            for name in papers
        },
        "vectors.schema.json": schemas.vectors(),
        "protocol.schema.json": schemas.protocol(),
    }


def text(document: dict[str, Any]) -> str:
    """Return JSON with a line for each case or definition, so that a change is easy to review."""

    def line(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"))

    def lines(value: Any) -> str:
        if value and isinstance(value, list):
            return "[\n" + ",\n".join(map(line, value)) + "\n]"
        if isinstance(value, dict):
            return "{\n" + ",\n".join(f'"{name}":{line(value[name])}' for name in value) + "\n}"
        return line(value)

    return "{\n" + ",\n".join(f'"{name}":{lines(document[name])}' for name in document) + "\n}\n"
