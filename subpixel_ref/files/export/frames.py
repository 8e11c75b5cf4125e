"""A multi-frame result as files: the finer image and the table of shifts."""

import io
import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export.overlay import display_range, png_bytes
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.files.read.reading import Frames
from subpixel_ref.files.read.shifts import file_labels
from subpixel_ref.files.read.units import METRES
from subpixel_ref.files.writing import csv_text
from subpixel_ref.fusion.result import Superresolution
from subpixel_ref.imaging.burst import Reconstruction
from subpixel_ref.imaging.motion import translation

_MAX_TERM = 2**31 - 1  # of the fraction that holds a resolution; some readers take it as signed
_MOST_ROUNDING = 2**-16  # of the image's range, which leaves it 16 bits
_MAX_DECADES = 9  # each way from 1, which such a fraction spans with nine digits


def image_tiff(result: Reconstruction, frames: Frames) -> bytes:
    """Return the image as ImageJ saves floats, with colour as three channels."""
    image, lines, resolution = result.image, ["ImageJ=1.11a"], None
    if image.ndim == 3:
        image = np.moveaxis(image, -1, 0)
        lines += ["images=3", "channels=3", "mode=composite"]
    if frames.pixel_size and frames.unit:
        height, width = (side / result.scale for side in frames.pixel_size)
        if calibration := _calibration(height, width, frames.unit):
            resolution, unit = calibration
            lines.append(f"unit={unit}")
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        image.astype(np.float32 if _fits_singles(image, frames) else np.float64, order="C"),
        photometric="minisblack",
        software=MARK,
        description="\n".join(lines) + "\n",
        resolution=resolution,
        resolutionunit="NONE",
        metadata=None,
    )
    return file.getvalue()


def _fits_singles(image: Floats, frames: Frames) -> bool:
    """ImageJ opens no doubles, so they are kept only where singles would lose the picture."""
    if np.result_type(frames.dtype, np.float32) == np.float32:
        return True
    with np.errstate(over="ignore"):
        rounding = np.abs(image.astype(np.float32) - image).max()
    return bool(rounding <= _MOST_ROUNDING * (np.ptp(image) or np.abs(image).max()))


def image_png(result: Reconstruction, frames: Frames) -> bytes:
    """Return an 8-bit copy for viewers that cannot show floats. Deeper frames are stretched."""
    low, high = (0, 255) if frames.dtype == np.uint8 else display_range(result.image)
    levels = np.empty(result.image.shape, np.uint8)
    for row, values in zip(levels, result.image, strict=True):
        row[...] = np.rint((values - low) / (high - low) * 255).clip(0, 255)
    return png_bytes(Image.fromarray(levels))


def shifts_csv(result: Reconstruction, frames: Frames) -> str:
    """Return a row for each frame: its file, its plane in a stack, (dy, dx) and any flags."""
    if frames.place and isinstance(result, Superresolution):
        x, y = frames.place.crop[:2]
        whole = translation(x, y) @ result.transforms @ translation(-x, -y)
        result = replace(result, transforms=whole / whole[:, 2:, 2:])
    columns = {
        "file": file_labels(frames),
        "plane": [plane for _, plane in frames.sources],
    }
    return csv_text(columns | {name: column.tolist() for name, column in result.table().items()})


def _calibration(height: float, width: float, unit: str) -> tuple[Any, str] | None:
    """Return a resolution and ImageJ's unit, which changes if TIFF cannot hold the size in it."""
    if not (0 < height < math.inf and 0 < width < math.inf):
        return None
    decades = [math.log10(side) for side in (width, height)]
    if max(map(abs, decades)) > _MAX_DECADES:
        unit, power = _handier_unit(unit, sum(decades) / 2)
        decades = [side - power for side in decades]
        if max(map(abs, decades)) > _MAX_DECADES:
            return None  # no one unit holds both sides
        width, height = (10**side for side in decades)
    escaped = "".join(c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in unit)
    return (_reciprocal(width), _reciprocal(height)), escaped


def _handier_unit(unit: str, decades: float) -> tuple[str, int]:
    """Return a unit near 10**decades of the given one, and the power of ten between the two."""
    if unit in METRES:
        powers = {name: round(math.log10(size / METRES[unit])) for name, size in METRES.items()}
        nearest = min(("km", "m", "mm", "µm", "nm", "pm"), key=lambda n: abs(powers[n] - decades))
        if abs(powers[nearest] - decades) < _MAX_DECADES:
            return nearest, powers[nearest]
    return f"1e{round(decades)} {unit}", round(decades)


def _reciprocal(size: float) -> tuple[int, int]:
    """Return the numerator and the denominator of the nearest fraction that TIFF can hold."""
    if size >= 1:
        return (1 / Fraction(size)).limit_denominator(_MAX_TERM).as_integer_ratio()
    numerator, denominator = Fraction(size).limit_denominator(_MAX_TERM).as_integer_ratio()
    return denominator, numerator
