"""The files of a multi-frame result: the finer image, the table of shifts and a picture."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from subpixel_ref.files.export.frame_pictures import before_after_png
from subpixel_ref.files.export.frames import image_png, image_tiff, shifts_csv
from subpixel_ref.files.read.folders import OWN_OUTPUT, Listing
from subpixel_ref.files.read.reading import Frames
from subpixel_ref.fusion.result import Superresolution
from subpixel_ref.reference.mean_field import MeanFieldResult
from subpixel_ref.workflows.first_release_burst import shows_one_of
from subpixel_ref.workflows.output_folder import OutputFolder, Task
from subpixel_ref.workflows.record import Key
from subpixel_ref.workflows.sources import Source, stored_options

KEY = Key("superresolve")
NAMES = "image.tif", "image.png", "shifts.csv", "before-after.png"


def without_own_outputs(listing: Listing, folder: OutputFolder) -> Listing:
    """Leave out the files that this run itself writes, as a shell's `*` names on a second run."""
    own = {path: OWN_OUTPUT for path in listing.files if folder.owner_of_input(path) == KEY}
    return listing.without(own) if len(own) < len(listing.files) else listing


def produce_reconstruction(
    folder: OutputFolder,
    frames: Frames,
    options: Mapping[str, Any],
    work: Callable[[], Superresolution | MeanFieldResult],
) -> str:
    """Write the files in `NAMES` unless they are there, and return a report."""
    stored = stored_options({**options, "frames": frames.names})
    may_claim = cache(lambda: shows_one_of(folder.path / NAMES[-1], frames.values))
    task = Task(KEY, NAMES, _sources(frames, folder.path), stored, may_claim)
    if report := folder.report_if_done(task):
        return report
    result = work()
    contents = [render(result, frames) for render in (image_tiff, image_png, shifts_csv)]
    # The summary gives only the numbers of these frames.
    doubtful = [f"  frame {i} is {frames.names[i]}" for i in result.doubtful_frames]
    summary = "\n".join([result.summary(), *doubtful, *frames.notes])
    return folder.save_and_report(task, [*contents, before_after_png(result)], summary)


def _sources(frames: Frames, output: Path) -> list[Source]:
    """Return one for each file, with the place of its first frame if that is in a stack."""
    first_places = dict(reversed(frames.sources))
    return [
        replace(Source.of(path, output), plane=first_places[path.name]) for path in frames.paths
    ]
