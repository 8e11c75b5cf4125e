"""Read images from files. Every command reads through these three functions.

They share four options, each counted from 0:

- `channel`: a number, or "red", "green", "blue" or "alpha".
- `plane`: a number, or a place on some of a stack's axes such as "z=3" or "t=0,z=3".
- `axes`: a letter for each axis, such as "TYX" or "YXS", where the file does not say or is wrong.
- `crop`: X, Y, WIDTH and HEIGHT in pixels, as numbers or as text with commas.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref import limits
from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.memory import enough_memory
from subpixel_ref.files.read.crop import CropLike, Place, frame_range
from subpixel_ref.files.read.folders import PathLike, list_frames
from subpixel_ref.files.read.lazy import Samples
from subpixel_ref.files.read.planes import Plane
from subpixel_ref.files.read.repeats import without_repeats
from subpixel_ref.files.read.selection import Selection, selected

_USUAL_BURST = 16  # frames, for an example


@dataclass(frozen=True, eq=False)
class Frames:
    """A burst of frames of one size."""

    samples: Samples  # (frames, rows, cols), or (frames, rows, cols, 3) if colour was kept
    sources: list[tuple[str, str]]  # each frame's file name, and its position if in a stack
    paths: list[Path]  # the files that were read
    dtype: np.dtype[Any]  # as stored, which `samples` has too unless colour was made grey
    pixel_size: tuple[float, float] | None  # (height, width)
    unit: str | None
    skipped: dict[Path, str] = field(default_factory=dict)  # what else the folders held, and why
    missing: Bools | None = None  # (frames, rows, cols): the pixels that a plane's mask leaves out
    place: Place | None = None  # in the whole frames, if these are crops
    notes: tuple[str, ...] = ()  # sentences on the readings that were chosen

    @cached_property
    def values(self) -> Floats:
        """The samples as doubles."""
        return self.samples.astype(np.float64, copy=False)

    @property
    def names(self) -> list[str]:
        return [f"{file} {position}".strip() for file, position in self.sources]

    def as_stored(self) -> Samples:
        """Return the frames for `superresolve`, with the missing pixels masked.

        8- and 16-bit frames are in their own type, which tells it their range.
        """
        samples = self.samples
        if self.dtype.kind not in "iu" or self.dtype.itemsize > 2:
            samples = self.values
        elif samples.dtype != self.dtype and (samples == np.rint(samples)).all():
            samples = samples.astype(self.dtype)  # grey that was saved as colour
        if self.missing is None:
            return samples
        return np.ma.masked_array(samples, np.broadcast_to(self.missing.T, samples.T.shape).T)


def read_planes(
    path: PathLike,
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
) -> list[Plane]:
    """Return every plane of a file, or those that `channel` and `plane` choose."""
    with selected(Path(path), channel=channel, plane=plane, axes=axes, crop=crop) as planes:
        count = len(planes.labels())
        if count > 1 and (values := planes.size()) > limits.MAX_SAMPLES:
            raise InputError(
                f"{path}: {values:,} values in all are past the limit of {limits.MAX_SAMPLES:,}: "
                "choose some with --plane, or a part with --crop"
            )
        return [planes.read(number) for number in range(count)]


def read_plane(
    path: PathLike,
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
) -> Plane:
    """Return the one plane of a file. For a stack, the options must choose one."""
    with selected(Path(path), channel=channel, plane=plane, axes=axes, crop=crop) as planes:
        if len(planes) > 1:
            raise InputError(
                f"{path}: this is a stack of {len(planes)} planes ({planes.extent()}): "
                f"choose one with {_options_to_fix(list(planes.varying()))}"
            )
        return planes.read(0)


def read_frames(
    paths: PathLike | Iterable[PathLike],
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
    frames: str | slice = ":",
    colour: bool = False,
) -> Frames:
    """Return the frames in several files, a folder or a stack. `colour` keeps RGB frames RGB.

    It is meant for `superresolve`, and so also takes a colour map's indices for the data.

    A video's repeated frames count once.
    Files keep the order given, unless it is that of a shell's `*` (1, 10, 2), which is mended.
    `frames` is "A:B", and counts through all the files.
    """
    listing = list_frames(paths)
    options = {"channel": channel, "plane": plane, "axes": axes, "crop": crop}
    planes = _burst(listing.files, frames, options)
    if colour:
        planes = [each.linear(curve="none") for each in planes]
    colour = colour and any(p.samples.ndim == 3 for p in planes)
    first, dtype = planes[0], np.result_type(*{p.dtype for p in planes})
    rows, columns = first.samples.shape[:2]
    job = f"hold {len(planes):,} frames of {rows:,} rows of {columns:,} pixels"
    with enough_memory(job, "use fewer frames, or crop them"):
        is_made_grey = not colour and any(p.samples.ndim == 3 for p in planes)
        shape = (len(planes), rows, columns, *([3] if colour else []))
        samples = np.empty(shape, np.float64 if is_made_grey else dtype)
        for frame, p in zip(samples, planes, strict=True):
            frame[...] = (
                p.record if is_made_grey else np.atleast_3d(p.samples) if colour else p.samples
            )
    missing = None
    if any(p.mask is not None for p in planes):
        missing = np.array(
            [np.zeros((rows, columns), bool) if p.mask is None else ~p.mask for p in planes]
        )
    return Frames(
        samples,
        [(p.path.name, p.label) for p in planes],
        [path for path, _ in groupby(p.path for p in planes)],
        dtype,
        first.pixel_size,
        first.unit,
        listing.skipped,
        missing,
        first.place,
        tuple(dict.fromkeys(note for p in planes for note in p.notes)),
    )


def _burst(files: list[Path], frames: str | slice, options: dict[str, Any]) -> list[Plane]:
    """Read the frames that are wanted, and refuse too many as soon as their number is known."""
    wanted, seen = frame_range(frames), 0
    least = len(range(len(files))[wanted.start : wanted.stop])
    _check_room(least, 0, files[-1])
    planes: list[Plane] = []
    for path in files:
        with selected(path, **options) as held:
            _check_one_axis(held)
            numbers = range(len(held))[max(wanted.start - seen, 0) : wanted.stop - seen]
            start, count = len(planes), max(len(planes) + len(numbers), least)
            for number in numbers:
                planes.append(held.read(number, with_channels=False))
                _check_same_size(planes[0], planes[-1])
                _check_room(count, planes[-1].samples.size, path)
        if held.repeat_change is not None:
            planes[start:] = without_repeats(planes[start:], held.repeat_change)
        if (seen := seen + len(held)) >= wanted.stop:
            break
    if not planes:
        raise InputError(f"--frames {frames} chooses none of the {seen} frames, which count from 0")
    return planes


def _check_one_axis(planes: Selection) -> None:
    """Refuse planes that do not run along one axis, or that run along the channels."""
    varying = list(planes.varying())
    frames_axis = next((axis for axis in ("t", *varying) if axis in varying and axis != "c"), None)
    if others := [axis for axis in varying if axis != frames_axis]:
        hint = ", or call them frames with --axes TYX" if varying == ["c"] else ""
        raise InputError(
            f"{planes.path}: it is unclear which planes are the frames ({planes.extent()}): "
            f"choose with {_options_to_fix(others)}{hint}"
        )


def _check_room(count: int, size: int, path: Path) -> None:
    most = min(limits.MAX_FRAMES, limits.MAX_SAMPLES // max(size, 1))
    if count > most:
        limit = f"{most:,}" + (f" of {size:,} values each" if most < limits.MAX_FRAMES else "")
        raise InputError(
            f"{path}: {count:,} frames are past the limit of {limit}: "
            f"choose some with --frames, such as --frames 0:{min(most, _USUAL_BURST)}"
        )


def _check_same_size(first: Plane, plane: Plane) -> None:
    if plane.samples.shape[:2] != first.samples.shape[:2]:
        raise InputError(
            f"{plane.path}: its shape is {plane.samples.shape[:2]}, but that of "
            f"{first.path.name} is {first.samples.shape[:2]}: frames must be of one size"
        )


def _options_to_fix(axes: list[str]) -> str:
    place = ",".join(f"{axis}=0" for axis in axes if axis != "c")
    return " ".join(["--channel 0"] * ("c" in axes) + [f"--plane {place}"] * bool(place))
