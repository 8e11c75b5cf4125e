"""The files that the `restore` and `sample` commands write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref.errors import InputError
from subpixel_ref.files.export.exports import ENDINGS, rendered
from subpixel_ref.files.export.geometry import as_shapes
from subpixel_ref.files.export.overlay import overlay_png
from subpixel_ref.files.export.posterior_pictures import draws_png
from subpixel_ref.files.read.planes import Plane
from subpixel_ref.files.results import load_result, result_text
from subpixel_ref.files.writing import csv_text
from subpixel_ref.reference.rerouting import Rerouting
from subpixel_ref.reference.results import Restoration
from subpixel_ref.reference.sampling import Posterior
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Entry, Key, Record
from subpixel_ref.workflows.sources import Source, stored_options
from subpixel_ref.workflows.stems import Stems, preferred_stems

Written = tuple[Sequence[bytes | str], str]  # the files' contents, and a summary


def produce_restoration(
    folder: OutputFolder,
    plane: Plane,
    options: Mapping[str, Any],
    work: Callable[[], tuple[Restoration, Rerouting | None]],
) -> str:
    """Write the result file, the GeoJSON and the overlay unless they are there, and report."""

    def written() -> Written:
        result, rerouted = work()
        shapes = as_shapes(rerouted or result)
        outlines = rendered(rerouted or result, "geojson", plane=plane)
        summary = "\n".join(each.summary() for each in (result, rerouted) if each)
        return (result_text(result), outlines, overlay_png(result.record, shapes)), summary

    stems = Stems("restore", may_claim=lambda stem: _is_of(plane, folder.path / f"{stem}.json"))
    endings = ".json", ENDINGS["geojson"], ENDINGS["overlay"]
    return _produce(folder, plane, options, stems, endings, written)


def produce_posterior(
    folder: OutputFolder, plane: Plane, options: Mapping[str, Any], work: Callable[[], Posterior]
) -> str:
    """Write the traces and the picture of the draws unless they are there, and report."""

    def written() -> Written:
        posterior = work()
        chain, draw = np.indices(posterior.traces["area"].shape)
        columns: dict[str, Any] = {"chain": chain, "draw": draw, **posterior.traces}
        table = csv_text({name: np.ravel(values).tolist() for name, values in columns.items()})
        return (table, draws_png(posterior)), posterior.summary()

    return _produce(folder, plane, options, Stems("sample"), (".traces.csv", ".draws.png"), written)


def _produce(
    folder: OutputFolder,
    plane: Plane,
    options: Mapping[str, Any],
    stems: Stems,
    endings: Sequence[str],
    written: Callable[[], Written],
) -> str:
    source = replace(Source.of(plane.path, folder.path), plane=plane.label)
    stored = stored_options(options)
    wanted = Entry(stems.command, source, preferred_stems([plane.path])[0])

    def planned(record: Record) -> tuple[Entry, Task]:
        entry = stems.entry_for(wanted, record)
        names = [entry.stem + ending for ending in endings]
        return entry, Task(Key(stems.command, entry.stem), names, [source], stored)

    with folder.record() as record:
        entry, task = planned(record)
        if report := folder.report_if_done(task):
            record.put_entry(entry)  # the input may have moved
            return report
    contents, summary = written()
    with folder.record(writing=True) as record:
        entry, task = planned(record)  # another command may have taken the stem meanwhile
        record.put_entry(entry)
        return folder.save_and_report(task, contents, summary)


def _is_of(plane: Plane, result_file: Path) -> bool:
    try:
        return np.array_equal(load_result(result_file).record, plane.record)
    except InputError:
        return False
