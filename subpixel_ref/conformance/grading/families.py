"""The records of the challenge, with the reference's energies. `spec.challenge` writes the file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.conformance.energies import Trial
from subpixel_ref.conformance.stationarity import pixel_energy
from subpixel_ref.files.json_text import read_json
from subpixel_ref.files.results import model_from_json
from subpixel_ref.model.problem import Model

FILE = Path(__file__).with_name("families.json")


@dataclass(frozen=True, eq=False)
class Question:
    """One record. Every question has the paper's schedule."""

    name: str
    record: Floats
    model: Model
    energies: Sequence[float]  # of the outlines that the reference's runs end with

    def trial(self, energy: float) -> Trial:
        return Trial(energy, self.energies, pixel_energy(self.model))


@dataclass(frozen=True)
class Family:
    """Records on which one more part of Algorithm 1 matters than on the families before."""

    name: str
    suspect: str  # that part
    questions: Sequence[Question]


@cache
def load_families() -> Sequence[Family]:
    families = []
    for entry in read_json(FILE):
        name, model = entry["name"], model_from_json(entry["model"])
        questions = [
            Question(f"{name}-{n:02}", np.array(q["record"], float), model, q["energies"])
            for n, q in enumerate(entry["questions"], start=1)
        ]
        families.append(Family(name, entry["suspect"], questions))
    return families


def load_questions() -> list[Question]:
    return [question for family in load_families() for question in family.questions]
