"""The files that the `restore` command writes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref.errors import InputError
from subpixel_ref.files.export.exports import ENDINGS, rendered
from subpixel_ref.files.export.geometry import as_shapes
from subpixel_ref.files.export.overlay import overlay_png
from subpixel_ref.files.read.planes import Plane
from subpixel_ref.files.results import load_result, result_text
from subpixel_ref.reference.results import Restoration
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Entry, Key, Record
from subpixel_ref.workflows.sources import Source, stored_options
from subpixel_ref.workflows.stems import Stems, preferred_stems

COMMAND = "restore"
_ENDINGS = (".json", ENDINGS["geojson"], ENDINGS["overlay"])


def produce_restoration(
    folder: OutputFolder, plane: Plane, options: Mapping[str, Any], work: Callable[[], Restoration]
) -> str:
    """Write the result file, the GeoJSON and the overlay unless they are there, and report."""
    source = replace(Source.of(plane.path, folder.path), plane=plane.label)
    stems = Stems(COMMAND, may_claim=lambda stem: _is_of(plane, folder.path / f"{stem}.json"))
    stored = stored_options(options)
    wanted = Entry(COMMAND, source, preferred_stems([plane.path])[0])

    def planned(record: Record) -> tuple[Entry, Task]:
        entry = stems.entry_for(wanted, record)
        names = [entry.stem + ending for ending in _ENDINGS]
        return entry, Task(Key(COMMAND, entry.stem), names, [source], stored)

    with folder.record() as record:
        entry, task = planned(record)
        if report := folder.report_if_done(task):
            record.put_entry(entry)  # the input may have moved
            return report
    result = work()
    shapes = as_shapes(result)
    outlines = rendered(result, "geojson", plane=plane)
    contents = result_text(result), outlines, overlay_png(result.record, shapes)
    with folder.record(writing=True) as record:
        entry, task = planned(record)  # another command may have taken the stem meanwhile
        record.put_entry(entry)
        return folder.save_and_report(task, contents, result.summary())


def _is_of(plane: Plane, result_file: Path) -> bool:
    try:
        return np.array_equal(load_result(result_file).record, plane.record)
    except InputError:
        return False
