"""The files of a multi-frame result: the finer image, the table of shifts and a picture."""

import csv
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.export.frame_pictures import before_after_png
from subpixel_ref.files.export.overlay import display_range, png_bytes
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.files.read.folders import PathLike
from subpixel_ref.files.read.reading import Frames
from subpixel_ref.files.writing import OutputFolder, csv_text
from subpixel_ref.imaging.burst import Reconstruction

IMAGE, VIEWABLE, SHIFTS, PICTURE = "image.tif", "image.png", "shifts.csv", "before-after.png"
NAMES = IMAGE, VIEWABLE, SHIFTS, PICTURE

_MAX_TABLE_BYTES = 2**20


def write_reconstruction(result: Reconstruction, frames: Frames, folder: OutputFolder) -> None:
    """Write the files in `NAMES`."""
    folder.write(IMAGE, image_tiff(result, frames))
    folder.write(VIEWABLE, image_png(result, frames))
    folder.write(SHIFTS, shifts_csv(result, frames))
    folder.write(PICTURE, before_after_png(result))


def image_tiff(result: Reconstruction, frames: Frames) -> bytes:
    """Return the image as a TIFF of floats at least as deep as the frames, with its pixel size."""
    calibration: dict[str, Any] = {}
    if frames.pixel_size and frames.unit:
        height, width = frames.pixel_size
        unit = "".join(c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in frames.unit)
        calibration = {
            "resolution": (result.scale / width, result.scale / height),
            "resolutionunit": "NONE",
            "description": f"ImageJ=1.11a\nunit={unit}\n",
        }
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
    columns = {
        "file": [file for file, _ in frames.sources],
        "plane": [plane for _, plane in frames.sources],
    }
    return csv_text(columns | {name: column.tolist() for name, column in result.table().items()})


def read_shifts(path: PathLike) -> Floats:
    """Return the (P, 2) columns `dy` and `dx` of a table such as `shifts_csv` writes."""
    if Path(path).stat().st_size > _MAX_TABLE_BYTES:
        raise InputError(f"{path}: a table of shifts may have at most {_MAX_TABLE_BYTES:,} bytes")
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace").lower()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    table = csv.DictReader(io.StringIO(text), delimiter=delimiter, restval="", restkey="surplus")
    try:
        table.fieldnames = [name.strip() for name in table.fieldnames or ()]
        rows = [(row["dy"], row["dx"], row.get("surplus")) for row in table]
    except (KeyError, csv.Error):
        raise InputError(f"{path}: the first line must name the columns dy and dx") from None
    if any("".join(surplus or ()).strip() for _, _, surplus in rows):
        raise InputError(f"{path}: a line has more cells than the first line has names")
    shifts = [(_number(dy, path), _number(dx, path)) for dy, dx, _ in rows if (dy + dx).strip()]
    return np.array(shifts).reshape(-1, 2)


def _number(cell: str, path: PathLike) -> float:
    try:
        number = float(cell.replace(",", "."))  # a comma within a cell is a decimal mark
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{path}: {cell[:40]!r} is not a shift")
    return number
