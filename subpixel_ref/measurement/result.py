"""What `measure` returns: the objects, and the model of the record that they were fitted with."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

from subpixel_ref.array_types import Floats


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


@dataclass(frozen=True, slots=True)
class MeasuredObject:
    """One object. Two that touch share their common boundary exactly, and none overlap.

    `polygon` is always in pixels: (x, y) with y down, pixel (r, c) covering [c, c+1] x [r, r+1].
    Every length and area, and the centroid, is in the measurement's unit.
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
    length: float  # of the ribbon with the same area and outline: for filaments
    mean_width: float  # of that ribbon
    holes: int
    touches_frame: bool  # cut by the frame or by masked pixels, so the true object may be larger
    brightness: float  # the object's own grey level
    misfit: float  # rms residual near its outline, over the pixel noise: 1 is perfect
    phase: int | None = None  # from 0 for the darkest, if `phases` was given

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
            elif column.name != "polygon":
                columns[column.name] = np.array(values, dtype=np.dtype(column.type))
        columns["unit"] = np.full(len(self.objects), self.unit)
        return columns

    def to_dataframe(self) -> Any:
        """Return `table()` as a pandas DataFrame. This alone needs pandas."""
        import pandas

        return pandas.DataFrame(self.table())

    def summary(self) -> str:
        """Return a few lines: how many objects of what size, the fitted model, and the notes."""
        count, model = len(self.objects), self.model
        kind = "" if self.phases else f"{model.polarity} "
        lines = [f"{count} {kind}object{'' if count == 1 else 's'}"]
        if count:
            areas = [o.area for o in self.objects]
            lines[0] += f", median area {np.median(areas):.4g} {self.unit}²"
        if count > 1:
            lines[0] += f" (from {min(areas):.4g} to {max(areas):.4g})"
        lines.append(
            f"foreground {model.foreground:.4g}, background {model.background:.4g}, "
            f"noise sd {model.noise_sd:.3g}, blur sd {model.blur_sd:.2f} px"
        )
        total = sum(o.area for o in self.objects)
        for phase in range(self.phases or 0):
            own = [o.area for o in self.objects if o.phase == phase]
            lines.append(
                f"phase {phase}: {sum(own) / (total or 1):.1%} of the area, count {len(own)}"
            )
        if self.reversible:
            other = "dark" if model.polarity == "bright" else "bright"
            lines.append(
                f"For the {other} parts instead, give objects='{other}' (--objects {other})."
            )
        return "\n".join([*lines, *self.notes])
