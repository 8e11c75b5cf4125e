"""Recognise outlines that are right but for their coordinates."""

from collections.abc import Callable, Mapping
from itertools import islice

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.conformance.grading.families import Question
from subpixel_ref.conformance.grading.outlines import Outline, Rings
from subpixel_ref.errors import InvariantError
from subpixel_ref.vectorised.blur import ArrayProblem

TRIED = 8  # answers that a repair must all mend

Repair = Callable[[Rings, ArrayProblem], Rings]


def _moving(move: Callable[[Floats, ArrayProblem], Floats]) -> Repair:
    return lambda rings, problem: [move(ring, problem) for ring in rings]


def _inverted(rings: Rings, problem: ArrayProblem) -> Rings:
    frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.flip(problem.blur.scene_shape)
    return [*rings, frame - np.flip(problem.blur.margin)]


REPAIRS: Mapping[str, Repair] = {
    "x and y are swapped": _moving(lambda xy, _: xy[:, ::-1]),
    "y runs up, and must run down": _moving(lambda xy, p: xy * (1, -1) + (0, len(p.record))),
    "the first pixel's centre is at 0, and must be at 0.5": _moving(lambda xy, _: xy + 0.5),
    "the first pixel's centre is at 1, and must be at 0.5": _moving(lambda xy, _: xy - 0.5),
    "the first pixel's corner is at 1, and must be at 0": _moving(lambda xy, _: xy - 1),
    "the margin starts at 0, where the record must": _moving(
        lambda xy, p: xy - np.flip(p.blur.margin)
    ),
    "they enclose the background, and must enclose the foreground": _inverted,
}


def wrong_coordinates(failed: Mapping[Question, Rings]) -> str:
    """Return what is wrong, if one change of coordinates makes failed outlines stationary."""

    def mends(repair: Repair, question: Question) -> bool:
        problem = ArrayProblem(question.record, question.model)
        try:
            outline = Outline(repair(failed[question], problem), problem)
        except InvariantError:
            return False
        return not outline.vertices().check("").divergence

    for fault, repair in REPAIRS.items():
        if all(mends(repair, question) for question in islice(failed, TRIED)):
            return fault
    return ""
