"""Read images from files. Every command reads through these three functions.

They share four options, each counted from 0:

- `channel`: a number, or "red", "green", "blue" or "alpha".
- `plane`: a number, or a place on some of a stack's axes such as "z=3" or "t=0,z=3".
- `axes`: a letter for each axis, such as "TYX" or "YXS", where the file does not say or is wrong.
- `crop`: X, Y, WIDTH and HEIGHT in pixels, as numbers or as text with commas.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref import limits
from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.memory import enough_memory
from subpixel_ref.files.read.crop import Crop, CropLike, Place, frame_range
from subpixel_ref.files.read.folders import PathLike, list_frames
from subpixel_ref.files.read.formats import decode
from subpixel_ref.files.read.planes import Plane, planes_of, with_axes
from subpixel_ref.files.read.stack import Samples, Stack, check_sample_count

_WITH_LESS_MEMORY = "crop it, or save its planes as separate files"


@dataclass(frozen=True, eq=False)
class Frames:
    """A burst of frames of one size."""

    values: Floats  # (frames, rows, cols), or (frames, rows, cols, 3) if colour was kept
    sources: list[tuple[str, str]]  # each frame's file name, and its position if in a stack
    paths: list[Path]  # the files that were read
    dtype: np.dtype[Any]  # as stored
    pixel_size: tuple[float, float] | None  # (height, width)
    unit: str | None
    skipped: dict[Path, str] = field(default_factory=dict)  # what else the folders held, and why
    missing: Bools | None = None  # (frames, rows, cols): transparent, or marked as having no data
    place: Place | None = None  # in the whole frames, if these are crops

    @property
    def names(self) -> list[str]:
        return [f"{file} {position}".strip() for file, position in self.sources]

    def as_stored(self) -> Samples:
        """Return the frames for `superresolve`, with the missing pixels masked.

        8- and 16-bit frames are in their own type, which tells it their range.
        """
        values: Samples = self.values
        if self.dtype.kind in "iu" and self.dtype.itemsize <= 2:
            stored = values.astype(self.dtype)
            values = stored if (stored == values).all() else values  # grey made from colour
        if self.missing is None:
            return values
        return np.ma.masked_array(values, np.broadcast_to(self.missing.T, values.T.shape).T)


def read_planes(
    path: PathLike,
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
) -> list[Plane]:
    """Return every plane of a file, or those that `channel` and `plane` choose."""
    path = Path(path)
    try:
        stacks = _decoded(path)
        planes: list[Plane] = []
        job = f"read its {sum(stack.samples.size for stack in stacks):,} values"
        with enough_memory(job, _WITH_LESS_MEMORY):
            for n, stack in enumerate(stacks):
                place = {"series": n} if len(stacks) > 1 else {}
                planes += planes_of(with_axes(stack, axes), path, place, channel)
        planes = planes if plane is None else _chosen(planes, str(plane))
        return planes if crop is None else [each.cropped(Crop.of(crop)) for each in planes]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_plane(
    path: PathLike,
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
) -> Plane:
    """Return the one plane of a file. For a stack, the options must choose one."""
    planes = read_planes(path, channel=channel, plane=plane, axes=axes, crop=crop)
    if len(planes) > 1:
        raise InputError(
            f"{path}: this is a stack of {len(planes)} planes ({_ranges(planes)}): "
            f"choose one with {_options_to_fix(list(_varying(planes)))}"
        )
    return planes[0]


def read_frames(
    paths: PathLike | Iterable[PathLike],
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
    frames: str = ":",
    colour: bool = False,
) -> Frames:
    """Return the frames in several files, a folder or a stack. `colour` keeps RGB frames RGB.

    Files keep the order given, unless it is that of a shell's `*` (1, 10, 2), which is mended.
    `frames` is "A:B", and counts through all the files.
    """
    listing = list_frames(paths)
    wanted, seen = frame_range(frames), 0
    expected = len(range(len(listing.files))[wanted.start : wanted.stop])
    _check_frame_count(expected, listing.files[-1])
    planes: list[Plane] = []
    for path in listing.files:
        held = _frames_in(read_planes(path, channel=channel, plane=plane, axes=axes, crop=crop))
        if chosen := [each for n, each in enumerate(held, seen) if n in wanted]:
            planes += chosen
            _check_burst(planes[0], chosen, expected=max(len(planes), expected))
        if (seen := seen + len(held)) >= wanted.stop:
            break
    if not planes:
        raise InputError(f"--frames {frames} chooses none of the {seen} frames, which count from 0")

    colour = colour and any(p.samples.ndim == 3 for p in planes)
    first = planes[0]
    rows, columns = first.samples.shape[:2]
    job = f"hold {len(planes):,} frames of {rows:,} rows of {columns:,} pixels"
    with enough_memory(job, "use fewer frames, or crop them"):
        values = np.empty((len(planes), rows, columns, *([3] if colour else [])))
        for frame, p in zip(values, planes, strict=True):
            frame[...] = np.atleast_3d(p.samples) if colour else p.record
    sources = [(p.path.name, p.label) for p in planes]
    dtype = np.result_type(*{p.dtype for p in planes})
    files, missing = [path for path, _ in groupby(p.path for p in planes)], None
    if any(p.mask is not None for p in planes):
        missing = np.array(
            [np.zeros((rows, columns), bool) if p.mask is None else ~p.mask for p in planes]
        )
    size = first.pixel_size
    return Frames(
        values, sources, files, dtype, size, first.unit, listing.skipped, missing, first.place
    )


def _decoded(path: Path) -> list[Stack]:
    try:
        return decode(path)
    except InputError as error:
        if not isinstance(error.__context__, MemoryError):
            raise
        with enough_memory(f"read it ({path.stat().st_size:,} bytes on disk)", _WITH_LESS_MEMORY):
            raise error.__context__ from None


def _frames_in(planes: list[Plane]) -> list[Plane]:
    """Return a file's planes if they run along one axis, and that is not its channels."""
    varying = list(_varying(planes))
    frames_axis = next((axis for axis in ("t", *varying) if axis in varying and axis != "c"), None)
    if others := [axis for axis in varying if axis != frames_axis]:
        hint = ", or call them frames with --axes TYX" if varying == ["c"] else ""
        raise InputError(
            f"{planes[0].path}: it is unclear which planes are the frames ({_ranges(planes)}): "
            f"choose with {_options_to_fix(others)}{hint}"
        )
    return planes


def _check_frame_count(count: int, path: Path) -> None:
    if count > limits.MAX_FRAMES:
        raise InputError(f"{path}: {count:,} frames are past the limit of {limits.MAX_FRAMES:,}")


def _check_burst(first: Plane, latest: list[Plane], expected: int) -> None:
    last = latest[-1]
    _check_frame_count(expected, last.path)
    for plane in latest:
        if plane.samples.shape[:2] != first.samples.shape[:2]:
            raise InputError(
                f"{plane.path}: its shape is {plane.samples.shape[:2]}, but that of "
                f"{first.path.name} is {first.samples.shape[:2]}: frames must be of one size"
            )
    try:
        check_sample_count(expected * first.samples.size)
    except InputError as error:
        raise InputError(f"{last.path}: over {expected} frames, {error}") from None


def _chosen(planes: list[Plane], choice: str) -> list[Plane]:
    if choice.isdecimal():
        chosen = planes[int(choice) :][:1]
    else:
        wanted = set(choice.lower().replace(" ", "").split(","))
        chosen = [plane for plane in planes if wanted <= set(plane.label.split(","))]
    if not chosen:
        held = f"{len(planes)} planes ({_ranges(planes)})" if len(planes) > 1 else "one plane"
        raise InputError(f"there is no plane {choice}: --plane counts from 0, among {held}")
    return chosen


def _varying(planes: list[Plane]) -> dict[str, int]:
    """Return the last index on each axis along which the planes differ."""
    indices: dict[str, set[int]] = {}
    for plane in planes:
        for axis, index in plane.position.items():
            indices.setdefault(axis, set()).add(index)
    return {axis: max(seen) for axis, seen in indices.items() if len(seen) > 1}


def _ranges(planes: list[Plane]) -> str:
    return ", ".join(f"{axis}=0..{last}" for axis, last in _varying(planes).items())


def _options_to_fix(axes: list[str]) -> str:
    place = ",".join(f"{axis}=0" for axis in axes if axis != "c")
    return " ".join(["--channel 0"] * ("c" in axes) + [f"--plane {place}"] * bool(place))
