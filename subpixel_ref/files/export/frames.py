"""A multi-frame result as files: the finer image and the table of shifts."""

import io
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from subpixel_ref.files.export.overlay import display_range, png_bytes
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.files.read.reading import Frames
from subpixel_ref.files.writing import csv_text
from subpixel_ref.imaging.burst import Reconstruction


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
