"""A batch's work on one image. It touches no file, so it can run on any machine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref.errors import InputError
from subpixel_ref.files.export.exports import ENDINGS, Exports
from subpixel_ref.files.memory import enough_memory
from subpixel_ref.files.read.crop import Place
from subpixel_ref.files.read.curves import Curve
from subpixel_ref.files.read.planes import Plane
from subpixel_ref.measurement.measure import measure
from subpixel_ref.progress import Progress, no_progress
from subpixel_ref.workflows.workers import WorkerDied

_WITH_LESS_MEMORY = "crop or bin the image, or use fewer --jobs"


@dataclass(frozen=True)
class ImageReport:
    """What became of one plane, or of a file that could not be read."""

    path: Path
    plane: str = ""  # its position in a stack, such as "z=3,c=1"
    error: str = ""  # one line that names the file and the cause; empty if all went well
    summary: str = ""
    table: dict[str, list[Any]] = field(default_factory=dict, repr=False)  # a row for each object
    model: dict[str, Any] = field(default_factory=dict, repr=False)  # this image's own row
    kept: bool = False  # whether an earlier run had finished it
    replaced_version: str = ""  # that of the package, if earlier results were replaced
    removed: tuple[str, ...] = ()  # their exports that were not asked for again, within the folder
    branches: dict[str, list[Any]] = field(default_factory=dict, repr=False)  # a row for each

    @property
    def title(self) -> str:
        return f"{self.path} {self.plane}".strip()

    def failed(self, error: Exception) -> "ImageReport":
        match error:
            case InputError():
                cause = str(error).removeprefix(f"{self.path}: ")
            case OSError(filename=str()):
                cause = f"{error.filename}: {error.strerror}"
            case WorkerDied():
                cause = f"{error}. If memory ran out, {_WITH_LESS_MEMORY}"
            case _:
                cause = f"{type(error).__name__}: {error}"
        return ImageReport(self.path, self.plane, " ".join(f"{self.title}: {cause}".splitlines()))


#: A report, and the content of each export by the ending of its name.
Outcome = tuple[ImageReport, dict[str, bytes | str]]


@dataclass(frozen=True)
class Job:
    """One plane of a batch, or a file that could not be read."""

    report: ImageReport  # names it, and is its whole outcome if there is no work
    span: tuple[float, float]  # the share of the batch that is done before it, and after it
    planes: Collection[str] = ()  # all that were read from its file
    work: Callable[..., Outcome] | None = None
    size: int = 0  # the samples that the work holds


def measure_plane(
    plane: Plane,
    options: Mapping[str, Any],
    kinds: Sequence[str],
    curve: str,
    progress: Progress = no_progress,
) -> Outcome:
    """Measure one plane, with the file's calibration unless `options` gives one."""
    rows, columns = plane.samples.shape[:2]
    with enough_memory(f"measure {rows:,} rows of {columns:,} pixels", _WITH_LESS_MEMORY):
        linear = plane.linear(curve)
        levels = _in_linear_light(options, linear.curve, plane) if linear.curve else {}
        return _measured(linear, {**options, **levels}, kinds, progress)


def _measured(
    plane: Plane, options: dict[str, Any], kinds: Sequence[str], progress: Progress
) -> Outcome:
    if options.get("pixel_size") is None and options.get("unit") is None:
        options |= {"pixel_size": plane.pixel_size, "unit": plane.unit}
    record = plane.samples if plane.samples.ndim == 2 else plane.record  # `measure` makes a copy
    if plane.mask is not None:
        record = np.ma.masked_array(record, ~plane.mask)
    if plane.channels and options.get("intensity") is None:
        options["intensity"] = plane.channels
    result = measure(record, **_cropped(options, plane.place), progress=progress)
    result = replace(result, notes=(*plane.notes, *result.notes))

    (height, width), totals = result.pixel_size, result.totals
    model = {
        "objects": len(result.objects),
        "total_area": totals.area,
        "area_fraction": totals.area_fraction,
        "total_length": totals.length,
        **{
            f"phase_{phase}_{name}": value
            for phase, own in enumerate(result.phase_totals)
            for name, value in asdict(own).items()
        },
        **asdict(result.model),
        "pixel_height": height,
        "pixel_width": width,
        "unit": result.unit,
        "notes": " ".join(result.notes),
    }
    exports = Exports(result, plane)
    table, branches = (
        {name: column.tolist() for name, column in columns.items()}
        for columns in (exports.table, exports.branches)
    )
    title = f"{plane.path.name} {plane.label}".strip()
    report = ImageReport(
        plane.path, plane.label, "", result.summary(), table, model, branches=branches
    )
    return report, {ENDINGS[kind]: exports.content(kind, title) for kind in kinds}


def _in_linear_light(options: Mapping[str, Any], curve: Curve, stored: Plane) -> dict[str, float]:
    """Return the grey levels among the options, which the user read off the stored picture."""
    white = np.iinfo(stored.dtype).max

    def light(level: float) -> float:
        return float(white * curve.light(np.array(level / white)))

    names = [name for name in ("foreground", "background") if options.get(name) is not None]
    levels = {name: light(options[name]) for name in names}
    if noise := options.get("noise_sd"):
        usual = float(np.median(stored.samples))
        levels["noise_sd"] = light(usual + noise) - light(usual)
    return levels


def _cropped(options: Mapping[str, Any], place: Place | None) -> dict[str, Any]:
    """Return the options with each mask, label or intensity image of the whole cut to the crop."""

    def cut(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: cut(each) for name, each in value.items()}
        is_whole = place and getattr(value, "shape", None) == place.whole_shape
        return place.crop.cut(value) if place and is_whole else value

    return dict(cut(options))
