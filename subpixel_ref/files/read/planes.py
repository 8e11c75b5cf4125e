"""Read one upright plane of a file's array, and make colour grey."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref import arguments, defaults
from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read import lazy
from subpixel_ref.files.read.colour_maps import is_colour_map
from subpixel_ref.files.read.crop import Crop, Place
from subpixel_ref.files.read.curves import SRGB, Curve
from subpixel_ref.files.read.layout import Layout, Turn
from subpixel_ref.files.read.lazy import Samples
from subpixel_ref.files.read.stack import Stack, check_size
from subpixel_ref.limits import MAX_PIXELS
from subpixel_ref.pieces import runs

_BAND_ROWS = 64  # are made grey at a time, so that colour needs no more memory than grey
_REFUTED = 0.05  # edges that fit this much worse under a curve were seldom encoded, in trials
_WITH_A_WHITE = (np.uint8, np.uint16)
_SAMPLE_NAMES = {
    1: ("grey",),
    2: ("grey", "alpha"),
    3: ("red", "green", "blue"),
    4: ("red", "green", "blue", "alpha"),
}


@dataclass(frozen=True, eq=False)
class Plane:
    """One upright image from a file."""

    path: Path
    position: dict[str, int]  # its place in a stack, such as {"z": 3, "c": 1}; empty if alone
    samples: Samples  # as stored: (rows, cols) of grey, or (rows, cols, 3) of RGB
    mask: Bools | None  # False where a pixel is transparent, has no data or is in a data bar
    pixel_size: tuple[float, float] | None  # (height, width)
    unit: str | None
    #: If a channel was chosen, all of them at this place: "c0", "c1"... or "red", "green", "blue".
    channels: dict[str, Samples] = field(default_factory=dict)
    place: Place | None = None  # in the whole image, if this is a crop
    layout: Layout = field(default_factory=Layout)
    curve: Curve | None = None  # the transfer curve that the file claims, or that `linear` undid
    indices: Samples | None = None  # the data behind the samples, if those are a colour map's
    notes: tuple[str, ...] = ()  # sentences on the readings that were chosen

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.samples.dtype

    @property
    def label(self) -> str:
        """The position in the form that `--plane` takes, such as "z=3,c=1"."""
        return label_of(self.position)

    @property
    def record(self) -> Floats:
        """The grey levels as doubles. Colour becomes 0.299 R + 0.587 G + 0.114 B."""
        with np.errstate(invalid="ignore", over="ignore"):  # the caller reports infinite values
            if self.samples.ndim == 2:
                return self.samples.astype(np.float64)
            grey = np.empty(self.samples.shape[:2])
            for rows in runs(len(grey), _BAND_ROWS):
                red, green, blue = np.moveaxis(self.samples[rows], -1, 0).astype(np.float64)
                # In this form, grey that was saved as RGB comes back exactly.
                grey[rows] = green + 0.299 * (red - green) + 0.114 * (blue - green)
            return grey

    def linear(self, curve: str = defaults.AUTO) -> "Plane":
        """Return the plane for `measure`, with a note on each reading that was chosen.

        A colour map gives way to its indices, and the transfer curve is undone if the edges show
        that it was applied. With `curve` as "srgb" or "none", the file and its edges have no say.
        """
        arguments.one_of("curve", curve, defaults.CURVES)
        plane, notes = self, self.notes
        if self.indices is not None:
            notes += ("The palette is a colour map, so its indices were taken for the data.",)
            plane = replace(self, samples=self.indices, indices=None, notes=notes)
        if curve == "srgb" and plane.dtype not in _WITH_A_WHITE:
            raise InputError(f"--curve srgb needs 8 or 16 bits without a sign, not {plane.dtype}")
        undone = SRGB if curve == "srgb" else plane.curve if curve != "none" else None
        if undone is None or plane.dtype not in _WITH_A_WHITE:
            return replace(plane, curve=None)
        if curve != "srgb" and not (gain := plane._gain_from(undone)) > undone.least_gain:
            if gain > -_REFUTED:
                notes += (
                    f"The edges cannot tell whether the {undone.name} transfer curve was applied, "
                    "so levels are as stored. For a photograph, give --curve srgb.",
                )
            return replace(plane, curve=None, notes=notes)
        white = np.iinfo(plane.dtype).max
        light = (white * undone.light(np.arange(white + 1) / white)).astype(np.float32)
        note = f"The {undone.name} transfer curve was undone, so grey levels are linear light."
        channels = {name: light[samples] for name, samples in plane.channels.items()}
        return replace(
            plane,
            samples=light[plane.samples],
            channels=channels,
            curve=undone,
            notes=(*notes, note),
        )

    def _gain_from(self, curve: Curve) -> float:
        if curve.least_gain == -math.inf:  # its stack has decided
            return 0
        from subpixel_ref.files.read.edge_symmetry import gain_from

        levels = self.record
        levels /= np.iinfo(self.dtype).max
        if self.mask is not None:
            levels[~self.mask] = np.nan
        return gain_from(curve, levels)


def label_of(position: dict[str, int]) -> str:
    return ",".join(f"{axis}={index}" for axis, index in position.items())


def upright_shape(stack: Stack) -> tuple[int, int]:
    rows, columns = stack.sizes["Y"], stack.sizes["X"]
    return (columns, rows) if Turn.of(stack.orientation).transposes else (rows, columns)


def stored_pixels(stack: Stack, index: tuple[int, ...], crop: Crop | None = None) -> Samples:
    """Return the upright (rows, cols, S) samples at an index, which has 0 along Y, X and S."""
    turn, shape = Turn.of(stack.orientation), upright_shape(stack)
    down, across = crop.box(shape) if crop else lazy.whole(shape)
    corners = np.array([[across.start, down.start], [across.stop, down.stop]])
    (left, top), (right, bottom) = np.sort(turn.stored_points(corners, shape), axis=0).tolist()
    parts = {"Y": slice(top, bottom), "X": slice(left, right)}
    parts["S"] = slice(0, stack.sizes.get("S", 1))
    box = tuple(parts.get(axis, slice(i, i + 1)) for axis, i in zip(stack.axes, index, strict=True))
    check_size(lazy.shape_of(box), stack.axes, ": choose a part with --crop")
    kept = [stack.axes.index(axis) for axis in "YXS" if axis in stack.axes]
    pixels = np.moveaxis(stack.samples[box], kept, range(len(kept)))
    return turn.upright(pixels.reshape(bottom - top, right - left, -1))


def shown_pixels(stack: Stack, stored: Samples) -> Samples:
    """Return grey or RGB, with any alpha, that grows with brightness."""
    if stack.palette is None:
        return stack.as_light(stored)
    return np.take(stack.palette, stored[..., 0], axis=0, mode="clip")


def plane_at(
    stack: Stack,
    index: tuple[int, ...],
    path: Path,
    position: dict[str, int],
    colour: int | str | None,
    crop: Crop | None,
) -> Plane:
    """Read one plane. `colour` chooses among the samples of its pixels."""
    shape = upright_shape(stack)
    count = stack.sizes.get("S", 1) if stack.palette is None else stack.palette.shape[1]
    # Only the whole plane shows whether its alpha means anything.
    is_cut_later = count % 2 == 0 and shape[0] * shape[1] <= MAX_PIXELS
    stored = stored_pixels(stack, index, None if is_cut_later else crop)
    pixels = shown_pixels(stack, stored)
    values, mask = _values_and_mask(pixels, colour, stack)
    if crop and is_cut_later:
        stored, pixels, values = map(crop.cut, (stored, pixels, values))
        mask = None if mask is None else crop.cut(mask)

    notes, top = stack.notes, crop.y if crop else 0
    if stack.picture_rows and top + len(values) > stack.picture_rows:
        mask = np.ones(values.shape[:2], bool) if mask is None else mask
        mask[max(stack.picture_rows - top, 0) :] = False
        notes += (
            f"The data bar from row {stack.picture_rows} is left out by measure and superresolve.",
        )
    channels = {}
    if colour is not None and pixels.shape[-1] >= 3:
        channels = dict(zip(_SAMPLE_NAMES[3], np.moveaxis(pixels, -1, 0), strict=False))
    is_mapped = colour is None and stack.palette is not None and is_colour_map(stack.palette)
    size = stack.calibration and stack.calibration[:2]
    return Plane(
        path,
        position,
        values,
        mask,
        size[::-1] if size and Turn.of(stack.orientation).transposes else size,
        stack.calibration and stack.calibration.unit,
        channels,
        crop and Place(crop, shape),
        _layout(stack, index),
        stack.curve if not is_mapped and str(colour).lower() not in ("alpha", "3") else None,
        stored[..., 0] if is_mapped else None,
        notes,
    )


def channel_index(channel: int | str, names: tuple[str, ...]) -> int:
    for index, name in enumerate(names):
        if str(channel).lower() in (name, str(index)):
            return index
    if names[0] == "grey" and str(channel).lower() in _SAMPLE_NAMES[3]:
        return 0  # the three colours of a grey image are equal
    raise InputError(f"there is no channel {channel}: --channel can be {', '.join(names)}")


def _layout(stack: Stack, index: tuple[int, ...]) -> Layout:
    places = zip(stack.axes, stack.samples.shape, index, strict=True)
    axes, shape, index = zip(*(place for place in places if place[0] != "S"), strict=True)
    return Layout("".join(axes), shape, index, stack.orientation, stack.viewing)


def _values_and_mask(
    pixels: Samples, channel: int | str | None, stack: Stack
) -> tuple[Samples, Bools | None]:
    names = _SAMPLE_NAMES[pixels.shape[-1]]
    colours = 3 if "red" in names else 1
    if channel is not None:
        chosen = channel_index(channel, names)
        values = pixels[..., chosen]
        if names[chosen] == "alpha":
            return values, None
    elif colours == 1 or (stack.grey_is_colour and (pixels[..., 1:3] == pixels[..., :1]).all()):
        values = pixels[..., 0]
    else:
        values = pixels[..., :3]

    mask = None
    if stack.no_data is not None:
        mask = np.any(pixels[..., :colours] != stack.no_data, axis=-1)
    elif "alpha" in names and np.any(pixels[..., -1] != pixels[0, 0, -1]):
        mask = pixels[..., -1] != 0
        visible = values[mask]
        if np.all(visible == visible[0]):
            raise InputError("the picture is all in its transparency: give --channel alpha")
    return values, None if mask is None or mask.all() else mask
