"""Decode TIFF, with ImageJ's and OME's axes and calibration."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Samples, Stack, check_real, check_sample_count, check_size

Calibration = tuple[tuple[float, float], str] | tuple[None, None]

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_MICRONS = {"um", "μm", "micron", "microns", "micrometer", "micrometre"}
_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6, "nm": 1e-9, "Å": 1e-10, "pm": 1e-12}


def read_tiff(path: Path) -> list[Stack]:
    """Return each series of the file but its thumbnails."""
    with TiffFile(path) as tiff:
        ome = ElementTree.fromstring(tiff.ome_metadata or "<OME/>")
        if len({part.get("FileName") for part in ome.iterfind(".//{*}UUID")}) > 1:
            # Each file of a set stands for its own pages, or a batch would read all for each.
            vars(tiff).update(is_ome=False, is_mmstack=False)
        wanted = {n: s for n, s in enumerate(tiff.series) if n == 0 or not s.keyframe.is_reduced}
        if not wanted:
            raise InputError("the TIFF file is damaged or cut short: it holds no image")
        for series in wanted.values():
            check_real(series.keyframe.dtype)
            check_size(series.shape, series.axes)
        check_sample_count(sum(series.size for series in wanted.values()))
        calibrations = _ome_calibrations(ome)
        return [
            _stack(tiff, series, calibrations.get(n) or _imagej_calibration(tiff, series.keyframe))
            for n, series in wanted.items()
        ]


def _stack(tiff: TiffFile, series: TiffPageSeries, calibration: Calibration) -> Stack:
    page = series.keyframe
    # Told nothing, tifffile and scikit-image save a stack of 3 or 4 frames as planes of colour.
    if series.kind == "shaped" and page.photometric == PHOTOMETRIC.RGB and page.axes == "SYX":
        samples, axes = series.asarray(), "SYX".rjust(series.ndim, "Q")
        doubt = f"the axis before the rows in shape {series.shape} may be colour or frames"
    else:
        (samples, axes), doubt = _samples_and_axes(tiff, series), None
    no_data = page.tags.valueof("GDAL_NODATA")
    return Stack(
        samples,
        axes,
        int(page.tags.valueof("Orientation", 1)),
        pixel_size=calibration[0],
        unit=calibration[1],
        no_data=None if no_data is None else float(no_data),
        doubt=doubt,
    )


def _samples_and_axes(tiff: TiffFile, series: TiffPageSeries) -> tuple[Samples, str]:
    page = series.keyframe
    samples, axes = series.asarray().reshape(series.shape), series.axes
    if "S" not in axes:
        samples, axes = samples[..., None], axes + "S"
    samples, axes = np.moveaxis(samples, axes.index("S"), -1), axes.replace("S", "") + "S"
    # In ImageJ's files a palette or MinIsWhite only tints the display: the stored values are data.
    if not tiff.is_imagej:
        samples = _as_light(samples, page)
    extras = page.extrasamples
    if page.photometric == PHOTOMETRIC.MINISBLACK:
        is_alpha = page.samplesperpixel == 2 and extras and extras[0] in _ALPHA
        if samples.shape[-1] > 1 and not is_alpha:
            axes = axes.replace("C", "Q").replace("S", "C")
    elif samples.shape[-1] > 3:
        samples = samples[..., : 4 if extras and extras[0] in _ALPHA else 3]
    return samples, axes


def _as_light(samples: Samples, page: TiffPage) -> Samples:
    """Return grey or RGB samples that grow with brightness."""
    match page.photometric:
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.RGB | PHOTOMETRIC.CFA | PHOTOMETRIC.LINEAR_RAW:
            return samples
        case PHOTOMETRIC.YCBCR if page.compression in (6, 7):  # the JPEG decoder returns RGB
            return samples
        case PHOTOMETRIC.MINISWHITE:
            return np.concatenate([_inverted(samples[..., :1], page), samples[..., 1:]], axis=-1)
        case PHOTOMETRIC.PALETTE if page.colormap is not None:
            palette = page.colormap.T
            if np.all(palette % 257 == 0) or np.all(palette % 256 == 0):  # 8 bits, widened
                palette = (palette >> 8).astype(np.uint8)
            return np.take(palette, samples[..., 0], axis=0)
    name = getattr(page.photometric, "name", page.photometric)
    raise InputError(f"the colour model {name} is not supported: save the image as grey or RGB")


def _inverted(grey: Samples, page: TiffPage) -> Samples:
    if grey.dtype.kind == "u":
        return np.asarray(2**page.bitspersample - 1 - grey)
    return -grey if grey.dtype.kind == "f" else ~grey


def _imagej_calibration(tiff: TiffFile, page: TiffPage) -> Calibration:
    """A resolution counts only with ImageJ's unit: a bare 72 or 300 dpi describes a printout."""
    metadata = tiff.imagej_metadata or {}
    if "unit" not in metadata or "XResolution" not in page.tags:
        return None, None
    across, down = page.get_resolution()
    if not (across > 0 and down > 0):
        return None, None
    unit = metadata["unit"]
    return _calibration(1 / down, metadata.get("yunit", unit), 1 / across, unit)


def _ome_calibrations(ome: ElementTree.Element) -> dict[int, Calibration]:
    calibrations = {}
    for n, pixels in enumerate(ome.iterfind("{*}Image/{*}Pixels")):
        if width := pixels.get("PhysicalSizeX"):
            unit = pixels.get("PhysicalSizeXUnit", "µm")
            height = pixels.get("PhysicalSizeY", width)
            height_unit = pixels.get("PhysicalSizeYUnit", unit)
            calibrations[n] = _calibration(float(height), height_unit, float(width), unit)
    return calibrations


def _calibration(height: float, height_unit: str, width: float, unit: str) -> Calibration:
    height_unit, unit = _unit_name(height_unit), _unit_name(unit)
    if unit in ("", "pixel", "pixels") or not (0 < height < math.inf and 0 < width < math.inf):
        return None, None
    if height_unit != unit:
        if not {height_unit, unit} <= _METRES.keys():
            return None, None  # such as a kymograph, whose rows are seconds
        height *= _METRES[height_unit] / _METRES[unit]
    return (height, width), unit


def _unit_name(stored: object) -> str:
    r"""Undo ImageJ's escapes, as in \u00B5m, and spell the micrometre one way."""
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(stored).strip())
    return "µm" if name.lower() in _MICRONS else name
