"""The size of a TIFF's pixels, in the words of whichever program or instrument wrote it."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from tifffile import RESUNIT, TiffFile, TiffPage

from subpixel_ref.files.read.units import METRES, Calibration, calibration, from_metres

_ZEISS_COLUMNS = 1024  # of the screen for which a Zeiss SEM gives its pixel size
_DM_UNITS, _DM_SIZES = (65004, 65003), (65010, 65009)  # DigitalMicrograph's tags, for Y and X
_MAX_COMPANION_BYTES = 2**28


class Ome:
    """What a file's OME metadata says, which in a set may be in one of the other files."""

    def __init__(self, tiff: TiffFile, path: Path) -> None:
        root = ElementTree.fromstring(tiff.ome_metadata or "<OME/>")
        self._names = root.get("UUID"), path.name
        self._sizes = _ome_calibrations(root)
        self.notes: tuple[str, ...] = ()
        files = {part.get("FileName") for part in root.iterfind(".//{*}UUID")}
        pointer = root.find("{*}BinaryOnly")
        self.is_part_of_set = len(files) > 1 or pointer is not None
        if pointer is not None:
            name = PureWindowsPath(pointer.get("MetadataFile", "")).name  # never another folder's
            try:
                companion = path.parent / name
                self._sizes = _companion_calibrations(companion, companion.stat().st_mtime_ns)
            except (OSError, ValueError, ElementTree.ParseError):
                self.notes = (f"Its pixel size is in {name}, which is missing or unreadable.",)

    def calibration(self, series: int) -> Calibration | None:
        keys = (*self._names, 0) if self.is_part_of_set else (series,)
        return next((self._sizes[key] for key in keys if key in self._sizes), None)


#: For each image, by its number and by the name and the UUID of each of its files.
_Sizes = dict[int | str | None, Calibration | None]


@lru_cache(1)  # every file of a set asks for the same
def _companion_calibrations(path: Path, _modified: int) -> _Sizes:
    if not path.is_file() or path.stat().st_size == 0:
        raise ValueError("it is no file")
    if path.suffix.lower() in (".ome", ".xml"):
        with path.open("rb") as file:
            return _ome_calibrations(ElementTree.fromstring(file.read(_MAX_COMPANION_BYTES)))
    with TiffFile(path) as tiff:
        return _ome_calibrations(ElementTree.fromstring(tiff.ome_metadata or ""))


def _ome_calibrations(root: ElementTree.Element) -> _Sizes:
    sizes: _Sizes = {}
    for n, pixels in enumerate(root.iterfind("{*}Image/{*}Pixels")):
        down = "Y" if pixels.get("PhysicalSizeY") else "X"
        height, width = (float(pixels.get(f"PhysicalSize{axis}") or 0) for axis in (down, "X"))
        units = (pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in ("X", down))
        sizes[n] = calibration(height, width, *units)
        for file in pixels.iterfind("{*}TiffData/{*}UUID"):
            sizes |= dict.fromkeys(filter(None, (file.text, file.get("FileName"))), sizes[n])
    return sizes


def from_tags(tiff: TiffFile, page: TiffPage) -> Calibration | None:
    """Return the first calibration that is there. A bare 72 or 300 dpi describes a printout."""
    for source in (_lsm, _imagej, _fei, _zeiss, _olympus, _tvips, _digital_micrograph):
        with suppress(LookupError, TypeError, ValueError, ZeroDivisionError):  # it lacks the tags
            if found := source(tiff, page):
                return found
    return None


def notes(tiff: TiffFile) -> tuple[str, ...]:
    """Return a sentence if ImageJ's unit and the TIFF's own disagree, and ImageJ ignores one."""
    page = tiff.pages.first
    found = from_tags(tiff, page) if tiff.is_imagej and not tiff.is_ome else None
    if found and _is_per_centimetre(page) and found.unit != "cm" and _imagej_unit(tiff) != "um":
        return (
            f"The resolution is per centimetre, but was read per {found.unit} as ImageJ reads it.",
        )
    return ()


def _is_per_centimetre(page: TiffPage) -> bool:
    return page.resolutionunit == RESUNIT.CENTIMETER


def _imagej_unit(tiff: TiffFile) -> object:
    return (tiff.imagej_metadata or {}).get("unit", "")


def _imagej(tiff: TiffFile, page: TiffPage) -> Calibration | None:
    if "XResolution" not in page.tags:
        return None
    (across, down), unit = page.get_resolution(), _imagej_unit(tiff)
    # ImageJ converts this one pair of units. For any other, its own unit replaces the TIFF's.
    length = METRES["cm"] / METRES["µm"] if unit == "um" and _is_per_centimetre(page) else 1
    height_unit = (tiff.imagej_metadata or {}).get("yunit")
    return calibration(length / down, length / across, unit, height_unit)


def _lsm(tiff: TiffFile, _: TiffPage) -> Calibration | None:
    metadata = tiff.lsm_metadata or {}
    return from_metres(metadata["VoxelSizeY"], metadata["VoxelSizeX"], "µm")


def _fei(tiff: TiffFile, _: TiffPage) -> Calibration | None:
    metadata = tiff.fei_metadata or {}
    scan = metadata.get("Scan") or metadata.get("EScan") or metadata["IScan"]
    return from_metres(scan["PixelHeight"], scan["PixelWidth"], "µm")


def _zeiss(tiff: TiffFile, page: TiffPage) -> Calibration | None:
    """The fourth of the unnamed numbers is the "Pixel Size" tag in metres, with more digits."""
    size = (tiff.sem_metadata or {})[""][3] * _ZEISS_COLUMNS / page.imagewidth
    return from_metres(size, size, "nm")


def _olympus(tiff: TiffFile, _: TiffPage) -> Calibration | None:
    metadata = tiff.sis_metadata or {}
    if metadata["pixelsizex"] == 1:  # metre, which stands for no calibration
        return None
    return from_metres(metadata["pixelsizey"], metadata["pixelsizex"], "µm")


def _tvips(tiff: TiffFile, _: TiffPage) -> Calibration | None:
    metadata = tiff.tvips_metadata or {}
    return calibration(metadata["PixelSizeY"], metadata["PixelSizeX"], "nm")


def _digital_micrograph(_: TiffFile, page: TiffPage) -> Calibration | None:
    height, width = (page.tags[code].value for code in _DM_SIZES)
    height_unit, unit = (page.tags[code].value for code in _DM_UNITS)
    return calibration(height, width, unit, height_unit) if isinstance(unit, str) else None
