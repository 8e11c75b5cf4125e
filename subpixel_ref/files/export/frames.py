"""A multi-frame result as files: the finer image and the table of shifts."""

import io
import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import tifffile
from PIL import Image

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
_MAX_DECADES = 9  # each way from 1, which such a fraction spans with nine digits


def image_tiff(result: Reconstruction, frames: Frames) -> bytes:
    """Return the image as a TIFF of floats at least as deep as the frames, with its pixel size."""
    calibration: dict[str, Any] = {}
    if frames.pixel_size and frames.unit:
        height, width = frames.pixel_size
        calibration = _calibration(height / result.scale, width / result.scale, frames.unit)
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        result.image.astype(np.result_type(frames.dtype, np.float32)),
        photometric="rgb" if result.image.ndim == 3 else "minisblack",
        software=MARK,
        metadata=None,
        **calibration,
    )
    return file.getvalue()


def image_png(result: Reconstruction, frames: Frames) -> bytes:
    """Return an 8-bit copy for viewers that cannot show floats. Deeper frames are stretched."""
    low, high = (0, 255) if frames.dtype == np.uint8 else display_range(result.image)
    levels = np.rint((result.image - low) / (high - low) * 255).clip(0, 255)
    return png_bytes(Image.fromarray(levels.astype(np.uint8)))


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


def _calibration(height: float, width: float, unit: str) -> dict[str, Any]:
    """Return ImageJ's tags for a pixel size, in another unit if TIFF cannot hold it in its own."""
    if not (0 < height < math.inf and 0 < width < math.inf):
        return {}
    decades = [math.log10(side) for side in (width, height)]
    if max(map(abs, decades)) > _MAX_DECADES:
        unit, power = _handier_unit(unit, sum(decades) / 2)
        decades = [side - power for side in decades]
        if max(map(abs, decades)) > _MAX_DECADES:
            return {}  # no one unit holds both sides
        width, height = (10**side for side in decades)
    escaped = "".join(c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in unit)
    return {
        "resolution": (_reciprocal(width), _reciprocal(height)),
        "resolutionunit": "NONE",
        "description": f"ImageJ=1.11a\nunit={escaped}\n",
    }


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
