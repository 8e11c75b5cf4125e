"""Cut a file's arrays into upright planes, and make colour grey."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from subpixel_ref.array_types import Bools, Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.crop import Crop, Place
from subpixel_ref.files.read.stack import Samples, Stack, check_size

#: For each Exif orientation: whether to transpose, then the steps down and across.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_AS_STORED = (False, 1, 1)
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
    mask: Bools | None  # False where a pixel is transparent or has no data; None if none is
    pixel_size: tuple[float, float] | None  # (height, width)
    unit: str | None
    #: If a channel was chosen, all of them at this place: "c0", "c1"... or "red", "green", "blue".
    channels: dict[str, Samples] = field(default_factory=dict)
    place: Place | None = None  # in the whole image, if this is a crop

    def cropped(self, crop: Crop) -> "Plane":
        return replace(
            self,
            samples=crop.cut(self.samples),
            mask=None if self.mask is None else crop.cut(self.mask),
            channels={name: crop.cut(samples) for name, samples in self.channels.items()},
            place=Place(crop, self.samples.shape[:2]),
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.samples.dtype

    @property
    def label(self) -> str:
        """The position in the form that `--plane` takes, such as "z=3,c=1"."""
        return ",".join(f"{axis}={index}" for axis, index in self.position.items())

    @property
    def record(self) -> Floats:
        """The grey levels as doubles. Colour becomes 0.299 R + 0.587 G + 0.114 B."""
        with np.errstate(invalid="ignore", over="ignore"):  # the caller reports infinite values
            if self.samples.ndim == 2:
                return self.samples.astype(np.float64)
            red, green, blue = np.moveaxis(self.samples, -1, 0)
            grey = green.astype(np.float64)
            # In this form, grey that was saved as RGB comes back exactly.
            return np.asarray(grey + 0.299 * (red - grey) + 0.114 * (blue - grey))


def with_axes(stack: Stack, axes: str | None) -> Stack:
    """Return the stack with the axes that the user names, which a doubtful stack must have."""
    if axes is None:
        if stack.doubt and not is_grey_as_colour(stack):
            leading = "TZIJ"[: len(stack.axes) - 3]
            as_colour, as_stack = leading + stack.axes[-3:], "TZIJ"[: len(leading) + 1] + "YX"
            raise InputError(
                f"{stack.doubt}: give --axes {as_colour} for colour, "
                f"or --axes {as_stack} for a stack"
            )
        return stack
    axes = axes.upper()
    if stack.samples.squeeze().ndim <= 2 < len(axes):
        return stack  # a plain image in a batch of stacks
    samples = stack.samples if stack.samples.ndim == len(axes) else stack.samples.squeeze()
    if not (samples.ndim == len(axes) == len(set(axes)) and {"X", "Y"} <= set(axes)):
        raise InputError(
            f"--axes {axes} must give one letter to each axis of shape {samples.shape}, "
            "with Y for rows and X for columns"
        )
    if "S" in axes and samples.shape[axes.index("S")] > 4:
        raise InputError(f"--axes {axes} makes more than 4 colours of shape {samples.shape}")
    check_size(samples.shape, axes)
    return replace(stack, samples=samples, axes=axes)


def is_grey_as_colour(stack: Stack) -> bool:
    """Whether the three colours are equal, and any alpha constant."""
    red, *others = np.moveaxis(stack.samples, stack.axes.index("S"), 0)
    return (
        len(others) >= 2
        and all(np.array_equal(red, other, equal_nan=True) for other in others[:2])
        and all(alpha.min() == alpha.max() for alpha in others[2:])
    )


def upright(stack: Stack) -> Samples:
    """Return the samples as a viewer shows them, with Y, X and S as the last axes."""
    samples, axes = stack.samples, stack.axes
    if "S" not in axes:
        samples, axes = samples[..., None], axes + "S"
    samples = np.moveaxis(samples, [axes.index(axis) for axis in "YXS"], [-3, -2, -1])
    transpose, down, across = _UPRIGHT.get(stack.orientation, _AS_STORED)
    return (samples.swapaxes(-3, -2) if transpose else samples)[..., ::down, ::across, :]


def planes_of(
    stack: Stack, path: Path, place: dict[str, int], channel: int | str | None
) -> Iterator[Plane]:
    """Yield the planes in stored order. `place` is the stack's own position in its file."""
    samples, axes, size = upright(stack), stack.axes, stack.pixel_size
    transpose, _, _ = _UPRIGHT.get(stack.orientation, _AS_STORED)
    if size and transpose:
        size = size[1], size[0]

    lengths = samples.shape[:-3]
    names = _distinct([axis.lower() for axis in axes if axis not in "YXS"], lengths)
    channels = lengths[names.index("c")] if "c" in names else 1
    wanted = None
    if channel is not None and channels > 1:
        wanted, channel = _channel_index(channel, tuple(map(str, range(channels)))), None
    for index in np.ndindex(lengths):
        position = {name: i for name, i in zip(names, index, strict=True) if name}
        if wanted in (None, position.get("c")):
            values, mask = _values_and_mask(samples[index], channel, stack.no_data)
            beside = {}
            if wanted is not None and values.ndim == 2:
                axis = names.index("c")
                column = samples[(*index[:axis], slice(None), *index[axis + 1 :])]
                beside = {f"c{n}": each[..., 0] for n, each in enumerate(column)}
            elif channel is not None and samples.shape[-1] >= 3:
                beside = dict(
                    zip(_SAMPLE_NAMES[3], np.moveaxis(samples[index], -1, 0), strict=False)
                )
            yield Plane(path, place | position, values, mask, size, stack.unit, beside)


def _distinct(letters: list[str], lengths: tuple[int, ...]) -> list[str]:
    """Name the axes that vary. Those that the file leaves unnamed are i, j, k..."""
    spare = (letter for letter in "ijklmnopq" if letter in "iq" or letter not in letters)
    return [
        "" if length == 1 else next(spare) if letter in "iq" else letter
        for letter, length in zip(letters, lengths, strict=True)
    ]


def _values_and_mask(
    pixels: Samples, channel: int | str | None, no_data: float | None
) -> tuple[Samples, Bools | None]:
    names = _SAMPLE_NAMES[pixels.shape[-1]]
    colours = 3 if "red" in names else 1
    if channel is not None:
        chosen = _channel_index(channel, names)
        values = pixels[..., chosen]
        if names[chosen] == "alpha":
            return values, None
    else:
        values = pixels[..., :3] if colours == 3 else pixels[..., 0]

    mask = None
    if no_data is not None:
        mask = np.any(pixels[..., :colours] != no_data, axis=-1)
    elif "alpha" in names and np.any(pixels[..., -1] != pixels[0, 0, -1]):
        mask = pixels[..., -1] != 0
        visible = values[mask]
        if np.all(visible == visible[0]):
            raise InputError("the picture is all in its transparency: give --channel alpha")
    return values, None if mask is None or mask.all() else mask


def _channel_index(channel: int | str, names: tuple[str, ...]) -> int:
    for index, name in enumerate(names):
        if str(channel).lower() in (name, str(index)):
            return index
    if names[0] == "grey" and str(channel).lower() in _SAMPLE_NAMES[3]:
        return 0  # the three colours of a grey image are equal
    raise InputError(f"there is no channel {channel}: --channel can be {', '.join(names)}")
