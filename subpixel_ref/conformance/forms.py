"""From the JSON in a request to the reference's objects, and back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from subpixel_ref.files.results import image_from_json, image_to_json, model_from_json
from subpixel_ref.model.arithmetic import FLOAT, Arithmetic
from subpixel_ref.model.problem import Problem
from subpixel_ref.reference.results import HeldImage, Snapshot
from subpixel_ref.stages.names import SPLIT_PIXELS, VERTICES

Json: TypeAlias = Mapping[str, Any]
Rows: TypeAlias = Sequence[Sequence[float]]
#: Takes an operation and its input, and returns the port's output.
Ask: TypeAlias = Callable[[str, Json], Json]


def read_image(entry: Json, stage: int | None = None) -> Any:
    """Return an image of a stage's space. With no stage it is of Ω if it has thetas, else of Ω2."""
    return image_from_json(
        entry, stage or (VERTICES if "thetas" in entry else SPLIT_PIXELS), (0, 0)
    ).objects()


def write_image(x: HeldImage) -> dict[str, Any]:
    return image_to_json(Snapshot(x, 0).arrays)


def read_problem(model: Json, record: Rows, arithmetic: Arithmetic = FLOAT) -> Problem:
    return Problem(record, model_from_json(model), arithmetic)
