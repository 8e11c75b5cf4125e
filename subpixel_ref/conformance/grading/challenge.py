"""Write the folder of records that a program is to restore, and recognise it afterwards."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref.conformance.divergence import divergences
from subpixel_ref.conformance.grading.families import Question, load_questions
from subpixel_ref.errors import InputError
from subpixel_ref.files.json_text import read_json
from subpixel_ref.files.read.reading import read_plane
from subpixel_ref.files.results import model_to_json
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Key

VERSION = 1  # rises whenever a record or a parameter changes
CASES, ANSWERS = "cases.json", "answers"

README = """\
# A challenge for programs that follow Gavin & Jennison (1997)

1. Run Algorithm 1 once on each case in `cases.json`, with any seed.
2. Write each final foreground to `answers/NAME.geojson` or `answers/NAME.csv`.
3. Run `subpixel-ref grade` with this folder's path.

| Member of a case | Is |
|---|---|
| `name` | NAME |
| `record` | A file of numbers, one row of the record to a line, with commas between them |
| `foreground`, `background` | The two grey levels. The foreground may be the darker |
| `noise_sd`, `beta` | Sigma, which is not squared, and beta. Use them as they are given |
| `kernel` | The blur's weights, as rows. It is symmetric, and `[[1]]` is no blur |
| `sweeps`, `start_temperature`, `end_temperature` | The schedule of Stages 1, 2 and 4 |

x runs right and y runs down. The record's element in row r and column c, counted from 0, covers
x from c to c + 1 and y from r to r + 1. A 3x3 kernel adds a margin of one pixel, so the scene then
starts at (-1, -1). Close a boundary that meets the scene's frame along that frame.

GeoJSON may be a geometry, a feature or a collection. A table has a line for each point:

    ring,x,y
    0,2.25,1
    0,2,1.5
    0,1.75,1
    0,2,0.5

The foreground is what an odd number of rings enclose, so a hole is one more ring. Rings may be open
or closed, and run either way. With no foreground, write the heading alone, or an empty collection.
Print at least three decimals.
"""


def write_challenge(folder: str | os.PathLike[str], *, overwrite: bool = False) -> int:
    """Write the records, `cases.json`, a README and a folder for answers. Return how many cases."""
    questions = load_questions()
    cases = ",\n".join(json.dumps(_case(question)) for question in questions)
    contents = {CASES: f'{{"version": {VERSION}, "cases": [\n{cases}\n]}}\n', "README.md": README}
    contents |= {_case(question)["record"]: _grid_text(question) for question in questions}
    task, answers = Task(Key("challenge"), [*contents]), Path(folder, ANSWERS)
    with OutputFolder(folder, overwrite=overwrite) as output:
        output.check(task)
        if os.path.lexists(answers) and not answers.is_dir():
            raise InputError(f"{answers}: the answers must go here, but this is not a folder")
        output.save(task, contents)
        (output.path / ANSWERS).mkdir(exist_ok=True)
    return len(questions)


def check_unchanged(folder: Path) -> None:
    """Refuse a folder in which the program was asked something else than `grade` assumes."""
    path, again = folder / CASES, "write the challenge again, and answer that"
    if not path.exists():
        raise InputError(f"{path} is missing: name a folder that `subpixel-ref challenge` wrote")
    wanted = {"version": VERSION, "cases": list(map(_case, load_questions()))}
    if found := next(divergences(wanted, read_json(path), {}), None):
        change = f"{found.quantity} is {found.got}, not {found.wanted}"
        raise InputError(f"{path}: this has changed ({change}): {again}")
    for question in load_questions():
        path = folder / _case(question)["record"]
        is_as_written = not path.exists() or path.read_bytes() == _grid_text(question).encode()
        if not (is_as_written or np.array_equal(read_plane(path).record, question.record)):
            raise InputError(f"{path}: this record has changed: {again}")


def _case(question: Question) -> dict[str, Any]:
    schedule = Schedule()
    return {
        "name": question.name,
        "record": f"records/{question.name}.csv",
        **model_to_json(question.model),
        "sweeps": schedule.sweeps,
        "start_temperature": schedule.start,
        "end_temperature": schedule.end,
    }


def _grid_text(question: Question) -> str:
    return "".join(",".join(f"{y:.3f}" for y in row) + "\n" for row in question.record)
