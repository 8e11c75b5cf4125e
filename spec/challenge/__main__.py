"""Rewrite `conformance/grading/families.json`. Then run `spec.vectors`, which reads it."""

import json

from spec.challenge.records import RECIPES, Recipe
from subpixel_ref.conformance.grading.families import FILE
from subpixel_ref.files.results import model_to_json
from subpixel_ref.files.writing import write_whole


def family_text(recipe: Recipe) -> str:
    """Return JSON with a line for each record."""
    print(f"running {recipe.name}", flush=True)
    about = {"name": recipe.name, "suspect": recipe.suspect, "model": model_to_json(recipe.model)}
    lines = [json.dumps(question, separators=(",", ":")) for question in recipe.questions()]
    return json.dumps(about)[:-1] + ', "questions": [\n' + ",\n".join(lines) + "\n]}"


if __name__ == "__main__":
    print(write_whole(FILE, "[\n" + ",\n".join(map(family_text, RECIPES)) + "\n]\n"))
