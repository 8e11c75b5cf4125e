"""What `measure` returns: the objects, and the model of the record that they were fitted with."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiLineString, MultiPolygon, Polygon

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.robust import weighted_median

LONG = 4  # widths in the length of a filament, a tree or a mat
FIBROUS = 0.25  # the share of the objects' area in long ones, for the summary to describe those


@dataclass(frozen=True, slots=True)
class FittedModel:
    """How the scene became the record, in the record's grey levels and pixels."""

    foreground: float  # the level of a typical object
    background: float  # the mean level of the background
    noise_sd: float
    blur_sd: float  # of the optics, before a pixel averages the light

    @property
    def polarity(self) -> str:
        """Whether the objects are "bright" or "dark" against the background."""
        return "bright" if self.foreground >= self.background else "dark"


class Intensity(NamedTuple):
    mean: float
    total: float


@dataclass(frozen=True, slots=True)
class Totals:
    """Sums over objects, in the measurement's unit."""

    count: int
    area: float
    area_fraction: float  # of the part of the image that was used
    length: float


@dataclass(frozen=True, slots=True)
class MeasuredObject:
    """One object. Two that touch share their common boundary exactly, and none overlap.

    `polygon` and `centreline` are always in pixels: (x, y) with y down, pixel (r, c) covering
    [c, c+1] x [r, r+1]. Every length and area, and the centroid, is in the measurement's unit.
    """

    number: int  # from 1, in reading order of the objects' topmost points; or the given label
    polygon: Polygon | MultiPolygon = field(repr=False)  # only a given label can have several parts
    area: float
    area_sd: float  # the standard error of `area`
    perimeter: float  # holes included, the frame and the edges of masked pixels left out
    centroid: tuple[float, float]  # (x, y)
    equivalent_diameter: float  # of the disc with the same area
    major_diameter: float  # of the ellipse with the same second moments
    minor_diameter: float
    angle: float  # of the major axis: degrees anticlockwise from the x axis as seen, in [0, 180)
    circularity: float  # 4π area / (whole outline)², 1 for a disc
    length: float  # of the centreline, with all its branches
    mean_width: float  # the inscribed diameter, along the centreline
    holes: int
    touches_frame: bool  # cut by the frame or by masked pixels, so the true object may be larger
    brightness: float  # the object's own grey level
    misfit: float  # rms residual near its outline, over the pixel noise: 1 is perfect
    feret_max: float  # the greatest distance between parallel tangents
    feret_min: float
    solidity: float  # the area over that of the convex hull
    centreline: MultiLineString = field(repr=False)  # a line for each branch, or the long axis
    tips: int  # ends of the centreline, but for those that leave the view
    forks: int  # a crossing is one
    mean_intensity: float  # of the pixels, each weighted by the share of it that is covered
    total_intensity: float  # their weighted sum
    doubtful: bool  # its error bar is wide, or the model fits it far worse than the others
    phase: int | None = None  # from 0 for the darkest, if `phases` was given
    channels: dict[str, Intensity] = field(default_factory=dict, hash=False)  # those given by name

    @property
    def is_long(self) -> bool:
        """Whether it is a filament, a tree or a mat, whose centreline is worth drawing."""
        return self.length > LONG * self.mean_width

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return dict(self.polygon.__geo_interface__)


@dataclass(frozen=True, slots=True, eq=False)
class Measurement:
    """The objects found in one record. `notes` say in plain words what deserves a second look."""

    record: Floats = field(repr=False)  # NaN where a pixel was not used
    objects: tuple[MeasuredObject, ...] = field(repr=False)
    model: FittedModel
    pixel_size: tuple[float, float] = (1.0, 1.0)  # (height, width), in `unit`
    unit: str = "px"
    notes: tuple[str, ...] = ()
    phases: int | None = None  # as given
    reversible: bool = False  # whether what lies between the objects might as well be the objects
    area_in_view: float = 0.0  # of the part of the image that was used
    channels: tuple[str, ...] = ()  # the names in `intensity`
    #: Columns with a row for each line of each object's `centreline`, in the same order.
    branches: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    _stretches: Floats = field(default_factory=lambda: np.empty((2, 0)), repr=False)

    @property
    def totals(self) -> Totals:
        return self._totals(self.objects)

    @property
    def phase_totals(self) -> tuple[Totals, ...]:
        """The totals of each phase, from the darkest. It is empty without `phases`."""
        phases = range(self.phases or 0)
        return tuple(self._totals([o for o in self.objects if o.phase == n]) for n in phases)

    def _totals(self, objects: Sequence[MeasuredObject]) -> Totals:
        area, length = math.fsum(o.area for o in objects), math.fsum(o.length for o in objects)
        return Totals(len(objects), area, area and min(area / self.area_in_view, 1.0), length)

    def widths(self) -> tuple[Floats, Floats]:
        """Return the width at each short stretch of every centreline, and that stretch's length.

        The run on to a tip is left out. `np.histogram(widths, weights=lengths)` is the distribution.
        """
        widths, lengths = self._stretches.copy()
        return widths, lengths

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The union of the objects as one valid MultiPolygon, in pixels."""
        parts = shapely.get_parts(np.array([o.polygon for o in self.objects], object))
        whole = MultiPolygon(list(parts))
        if not whole.is_valid:  # some touch
            whole = MultiPolygon(list(shapely.get_parts(shapely.union_all(parts))))
        return dict(whole.__geo_interface__)

    def table(self) -> dict[str, NDArray[Any]]:
        """Return the measurements as columns of equal length, with one row for each object."""
        columns: dict[str, NDArray[Any]] = {}
        for column in fields(MeasuredObject):
            values = [getattr(o, column.name) for o in self.objects]
            if column.name == "centroid":
                columns["centroid_x"], columns["centroid_y"] = np.reshape(values, (-1, 2)).T
            elif column.name == "phase":
                columns |= {"phase": np.array(values, int)} if self.phases else {}
            elif column.name == "channels":
                for name in self.channels:
                    means, totals = np.reshape([each[name] for each in values], (-1, 2)).T
                    columns |= {f"mean_intensity_{name}": means, f"total_intensity_{name}": totals}
            elif column.repr:  # the others are geometries
                columns[column.name] = np.array(values, dtype=np.dtype(column.type))
        columns["unit"] = np.full(len(self.objects), self.unit)
        return columns

    def to_dataframe(self) -> Any:
        """Return `table()` as a pandas DataFrame. This alone needs pandas."""
        import pandas

        return pandas.DataFrame(self.table())

    def summary(self) -> str:
        """Return a few lines: how many objects of what size, the fitted model, and the notes."""
        model = self.model
        lines = [*self._sizes_in_words()]
        lines.append(
            f"foreground {model.foreground:.4g}, background {model.background:.4g}, "
            f"noise sd {model.noise_sd:.3g}, blur sd {model.blur_sd:.2f} px"
        )
        for phase, totals in enumerate(self.phase_totals):
            lines.append(
                f"phase {phase}: {totals.area_fraction:.1%} of the area, count {totals.count}"
            )
        if self.reversible:
            other = "dark" if model.polarity == "bright" else "bright"
            lines.append(
                f"For the {other} parts instead, give objects='{other}' (--objects {other})."
            )
        return "\n".join([*lines, *self.notes])

    def _sizes_in_words(self) -> Iterator[str]:
        """The typical size is weighted by area, so that specks cannot drown it."""
        totals, unit = self.totals, self.unit
        kind = "" if self.phases else f"{self.model.polarity} "
        counted = f"{totals.count} {kind}object{'' if totals.count == 1 else 's'}"
        if not totals.count:
            yield counted
            return
        yield f"{counted}, total area {totals.area:.6g} {unit}² ({totals.area_fraction:.1%} of the image)"
        areas = np.array([o.area for o in self.objects])
        if totals.count > 1:
            yield (
                f"half of that is in objects of {weighted_median(areas, areas):.4g} {unit}² or more "
                f"(median {np.median(areas):.4g}, from {areas.min():.4g} to {areas.max():.4g})"
            )
        long = [o for o in self.objects if o.is_long]
        if not self.phases and sum(o.area for o in long) > FIBROUS * totals.area:
            yield (
                f"total length {totals.length:.6g} {unit}, median width "
                f"{weighted_median(*self.widths()):.3g} {unit}, "
                f"tips {sum(o.tips for o in long)}, forks {sum(o.forks for o in long)} in long objects"
            )
