"""The planes of an open file that the options choose. Each is read only when it is asked for."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subpixel_ref import limits
from subpixel_ref.errors import InputError
from subpixel_ref.files.memory import enough_memory
from subpixel_ref.files.read.axes import axis_names, plane_counts, with_axes
from subpixel_ref.files.read.crop import Crop, CropLike
from subpixel_ref.files.read.formats import naming, opened
from subpixel_ref.files.read.planes import (
    Plane,
    channel_index,
    label_of,
    plane_at,
    shown_pixels,
    stored_pixels,
)
from subpixel_ref.files.read.stack import Stack, check_size

_VOTERS = 3  # planes, spread through a stack, whose edges decide on its transfer curve


class _Run(NamedTuple):
    """The chosen planes of one stack, as a range along each of its axes."""

    stack: Stack
    series: dict[str, int]  # its own position, if the file has several
    ranges: list[range]
    names: list[str]

    @property
    def length(self) -> int:
        return math.prod(map(len, self.ranges))

    def place(self, number: int) -> tuple[int, ...]:
        steps = np.unravel_index(number, [len(along) for along in self.ranges])
        return tuple(along[n] for along, n in zip(self.ranges, steps, strict=True))

    def position(self, index: tuple[int, ...]) -> dict[str, int]:
        return self.series | {name: i for name, i in zip(self.names, index, strict=True) if name}

    def at(self, position: dict[str, int]) -> "_Run | None":
        """Return those of its planes that have this position, or None if none has."""
        ranges = list(self.ranges)
        for name, i in position.items():
            if name and name in self.names and i in ranges[axis := self.names.index(name)]:
                ranges[axis] = range(i, i + 1)
            elif self.series.get(name) != i:
                return None
        return self._replace(ranges=ranges)


class Selection:
    """The chosen planes, numbered from 0."""

    def __init__(
        self,
        path: Path,
        stacks: list[Stack],
        channel: int | str | None,
        plane: int | str | None,
        crop: Crop | None,
    ) -> None:
        self.path, self._channel, self._crop = path, channel, crop
        self._is_curved: dict[int | None, bool] = {}  # by series
        self.repeat_change = stacks[0].repeat_change
        self._runs = [
            _run(stack, {"series": n} if len(stacks) > 1 else {}, channel)
            for n, stack in enumerate(stacks)
        ]
        self._count()
        if plane is not None:
            self._runs = self._chosen(str(plane))
            self._count()

    def __len__(self) -> int:
        return int(self._starts[-1])

    def size(self) -> int:
        """Return how many values they hold in all."""
        crop, size = self._crop, 0
        for run in self._runs:
            sizes = run.stack.sizes
            pixels = crop.width * crop.height if crop else sizes["Y"] * sizes["X"]
            size += run.length * pixels * sizes.get("S", 1)
        return size

    def varying(self) -> dict[str, int]:
        """Return the last index on each axis along which the planes differ."""
        ends: dict[str, set[int]] = {}
        for run in self._runs:
            for number in 0, run.length - 1:
                for name, i in run.position(run.place(number)).items():
                    ends.setdefault(name, set()).add(i)
        return {name: max(seen) for name, seen in ends.items() if len(seen) > 1}

    def extent(self) -> str:
        return ", ".join(f"{axis}=0..{last}" for axis, last in self.varying().items())

    def labels(self) -> list[str]:
        if len(self) > limits.MAX_PLANES:
            raise InputError(
                f"{self.path}: {len(self):,} planes are past the limit of {limits.MAX_PLANES:,}: "
                "choose some with --plane"
            )
        places = ((run, run.place(n)) for run in self._runs for n in range(run.length))
        return [label_of(run.position(index)) for run, index in places]

    def read(self, number: int, *, with_channels: bool = True) -> Plane:
        run, index = self._located(number)
        stack, has_channels = run.stack, "c" in run.names
        job = f"read its {stack.sizes['Y']:,} rows of {stack.sizes['X']:,} pixels"
        with naming(self.path), enough_memory(job, "crop it"):
            colour = None if has_channels else self._channel
            plane = plane_at(stack, index, self.path, run.position(index), colour, self._crop)
            if not (with_channels and has_channels) or self._channel is None:
                return plane
            axis, channels = run.names.index("c"), {}
            count = stack.samples.shape[axis]
            check_size((*plane.samples.shape[:2], count), "YXC", ": choose a part with --crop")
            for n in range(count if plane.samples.ndim == 2 else 0):
                stored = stored_pixels(stack, (*index[:axis], n, *index[axis + 1 :]), self._crop)
                channels[f"c{n}"] = shown_pixels(stack, stored)[..., 0]
            return replace(plane, channels=channels)

    def read_for_measure(self, number: int) -> Plane:
        """Return a plane whose curve is settled for its whole stack, so that sizes cannot jump."""
        plane, (run, _) = self.read(number), self._located(number)
        stack = _run(run.stack, run.series, self._channel)
        if plane.curve is None or stack.length == 1:
            return plane
        if (series := run.series.get("series")) not in self._is_curved:
            votes = []
            for n in stack.length * np.arange(1, 2 * _VOTERS, 2) // (2 * _VOTERS):
                with naming(self.path):
                    voter = plane_at(
                        run.stack, stack.place(int(n)), self.path, {}, None, self._crop
                    )
                votes.append(voter.linear().curve is not None)
            self._is_curved[series] = 2 * sum(votes) > _VOTERS
        shown = plane.curve._replace(least_gain=-np.inf) if self._is_curved[series] else None
        return replace(plane, curve=shown)

    def _count(self) -> None:
        self._starts = np.cumsum([0, *(run.length for run in self._runs)])

    def _located(self, number: int) -> tuple[_Run, tuple[int, ...]]:
        n = int(np.searchsorted(self._starts, number, "right")) - 1
        return self._runs[n], self._runs[n].place(number - int(self._starts[n]))

    def _chosen(self, choice: str) -> list[_Run]:
        pairs = [part.split("=") for part in choice.lower().replace(" ", "").split(",")]
        runs: list[_Run | None] = []
        if choice.isdecimal() and int(choice) < len(self):
            run, index = self._located(int(choice))
            runs = [run.at(run.position(index))]
        elif all(len(pair) == 2 and pair[1].isdecimal() for pair in pairs):
            runs = list(self._runs)
            for name, i in pairs:
                runs = [run and run.at({name: int(i)}) for run in runs]
        if not any(runs):
            held = f"{len(self)} planes ({self.extent()})" if len(self) > 1 else "one plane"
            raise InputError(f"there is no plane {choice}: --plane counts from 0, among {held}")
        return [run for run in runs if run]


@contextmanager
def selected(
    path: Path,
    *,
    channel: int | str | None = None,
    plane: int | str | None = None,
    axes: str | None = None,
    crop: CropLike | None = None,
) -> Iterator[Selection]:
    """Open a file, and yield the planes that the options of `read_planes` choose."""
    with ExitStack() as files:
        with naming(path):
            stacks = [with_axes(stack, axes) for stack in files.enter_context(opened(path))]
            area = None if crop is None else Crop.of(crop)
            selection = Selection(path, stacks, channel, plane, area)
        yield selection


def _run(stack: Stack, series: dict[str, int], channel: int | str | None) -> _Run:
    names, ranges = axis_names(stack), list(map(range, plane_counts(stack)))
    if channel is not None and "c" in names:
        axis = names.index("c")
        chosen = channel_index(channel, tuple(map(str, ranges[axis])))
        ranges[axis] = range(chosen, chosen + 1)
    return _Run(stack, series, ranges, names)
