"""Decode TIFF, with ImageJ's, OME's and Zeiss LSM's axes and calibration."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Samples, Stack, check_real, check_sample_count, check_size
from subpixel_ref.files.read.tiff_structure import check_directories, check_series
from subpixel_ref.files.read.units import METRES

Calibration = tuple[tuple[float, float], str] | tuple[None, None]

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_MICRONS = {"um", "μm", "micron", "microns", "micrometer", "micrometre"}


def read_tiff(path: Path) -> list[Stack]:
    """Return each series of the file but its thumbnails."""
    with TiffFile(path) as tiff:
        check_directories(tiff)
        ome = ElementTree.fromstring(tiff.ome_metadata or "<OME/>")
        if len({part.get("FileName") for part in ome.iterfind(".//{*}UUID")}) > 1:
            # Each file of a set stands for its own pages, or a batch would read all for each.
            vars(tiff).update(is_ome=False, is_mmstack=False)
        wanted = {n: s for n, s in enumerate(tiff.series) if n == 0 or not s.keyframe.is_reduced}
        if not wanted:
            raise ValueError("it holds no image")
        for series in wanted.values():
            check_real(series.keyframe.dtype)
            check_size(series.shape, series.axes)
        check_sample_count(sum(series.size for series in wanted.values()))
        for series in wanted.values():
            check_series(tiff, series)
        calibrations = _lsm_calibrations(tiff) or _ome_calibrations(ome)
        return [
            _stack(tiff, series, calibrations.get(n) or _imagej_calibration(tiff, series.keyframe))
            for n, series in wanted.items()
        ]


def _stack(tiff: TiffFile, series: TiffPageSeries, calibration: Calibration) -> Stack:
    page, stored = series.keyframe, series.asarray().reshape(series.shape)
    codes = doubt = None
    # Told nothing, tifffile and scikit-image save a stack of 3 or 4 frames as planes of colour.
    if series.kind == "shaped" and page.photometric == PHOTOMETRIC.RGB and page.axes == "SYX":
        samples, axes = stored, "SYX".rjust(series.ndim, "Q")
        doubt = f"the axis before the rows in shape {series.shape} may be colour or frames"
    else:
        stored, axes = _with_samples_last(stored, series.axes)
        # In these files a palette or MinIsWhite only tints the display: the stored values are data.
        samples = stored if tiff.is_imagej or tiff.is_lsm else _as_light(stored, page)
        samples, axes = _with_extra_samples_sorted(samples, axes, page)
        # tifffile marks a boolean array as MinIsWhite unasked, so that True shows black.
        is_boolean_array = series.kind == "shaped" and stored.dtype == bool
        if page.samplesperpixel == 1 and (
            page.photometric == PHOTOMETRIC.PALETTE or is_boolean_array
        ):
            codes = stored
    no_data = page.tags.valueof("GDAL_NODATA")
    return Stack(
        samples,
        axes,
        int(page.tags.valueof("Orientation", 1)),
        pixel_size=calibration[0],
        unit=calibration[1],
        no_data=None if no_data is None else float(no_data),
        doubt=doubt,
        codes=codes,
    )


def _with_samples_last(samples: Samples, axes: str) -> tuple[Samples, str]:
    if "S" not in axes:
        return samples[..., None], axes + "S"
    return np.moveaxis(samples, axes.index("S"), -1), axes.replace("S", "") + "S"


def _with_extra_samples_sorted(samples: Samples, axes: str, page: TiffPage) -> tuple[Samples, str]:
    """Alpha stays. Other extra samples are channels beside grey, and are dropped beside colour."""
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


def _lsm_calibrations(tiff: TiffFile) -> dict[int, Calibration]:
    if not (metadata := tiff.lsm_metadata):
        return {}
    height, width = (float(metadata[f"VoxelSize{axis}"]) / METRES["µm"] for axis in "YX")
    return {0: _calibration(height, "µm", width, "µm")}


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
        if not {height_unit, unit} <= METRES.keys():
            return None, None  # such as a kymograph, whose rows are seconds
        height *= METRES[height_unit] / METRES[unit]
    return (height, width), unit


def _unit_name(stored: object) -> str:
    r"""Undo ImageJ's escapes, as in \u00B5m, and spell the micrometre one way."""
    name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(stored).strip())
    return "µm" if name.lower() in _MICRONS else name
