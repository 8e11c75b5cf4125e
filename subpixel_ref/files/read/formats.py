"""The table of readers, and one line for whatever goes wrong in them."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from subpixel_ref.errors import InputError
from subpixel_ref.files.memory import enough_memory
from subpixel_ref.files.read.lazy import LazyArray
from subpixel_ref.files.read.stack import Stack

INSTALL_FORMATS = 'pip install ".[formats]"'
_SIGNATURE_BYTES = 256


@dataclass(frozen=True)
class Format:
    name: str
    endings: str
    #: "module.function", imported on first use so that a command loads only what it needs. It takes
    #: a path, and returns a list of `Stack` or a context manager for one.
    reader: str
    holds: str  # for the table in docs/files.md
    signature: bytes | None = None  # a pattern for the first bytes, if the format has one
    variants: bytes | None = None  # other first bytes, too common to count without the ending
    library: str | None = None  # the module in the `formats` extra that it needs

    @property
    def suffixes(self) -> tuple[str, ...]:
        return tuple(self.endings.split())


_STILL, _MOVING = "8 bits; grey, colour or palette", "alpha; the frames of an animation"
JPEG = Format(
    "JPEG",
    ".jpg .jpeg .jpe .jfif",
    "photo.read_jpeg",
    "8 to 16 bits; grey or colour",
    rb"\xff\xd8\xff",
)
TEXT = Format("text", ".csv .tsv .txt", "grid.read_grid", "[A grid of numbers](#text-grids)")
FORMATS = (
    Format(
        "PNG",
        ".png .apng",
        "photo.read_png",
        f"1 to 16 bits; grey, colour or palette; {_MOVING}",
        rb"\x89PNG",
    ),
    Format(
        "TIFF",
        ".tif .tiff .btf .tf2 .tf8 .lsm .stk .qptiff .svs",
        "tiff.open_tiff",
        "Integers of any depth and floats, in any usual compression; grey, RGB or palette; "
        "ImageJ, OME and Zeiss LSM stacks; electron micrographs",
        rb"II[*+]\0|MM\0[*+]",
    ),
    JPEG,
    Format("BMP", ".bmp", "photo.read_still", _STILL, rb"BM"),
    Format("GIF", ".gif", "photo.open_gif", f"8 bits; {_MOVING}", rb"GIF8[79]a"),
    Format("WebP", ".webp", "photo.open_webp", f"8 bits; {_MOVING}", rb"RIFF....WEBP"),
    Format(
        "AVIF",
        ".avif",
        "photo.read_avif",
        f"8 to 12 bits; {_MOVING}",
        rb"....ftyp(....){,5}avi[fs]",
    ),
    Format(
        "JPEG 2000",
        ".jp2 .j2k .j2c .jpc .jpf .jpx",
        "photo.read_jpeg_2000",
        "Any depth; grey or colour; alpha",
        rb"....jP  |\xffO\xffQ",
    ),
    Format(
        "Netpbm",
        ".pgm .ppm .pbm .pnm .pfm",
        "netpbm.read_netpbm",
        "1 to 16 bits or floats; binary or text; several pictures of one size",
        rb"P[1-6Ff][\s#]",
    ),
    Format("PCX", ".pcx", "photo.read_pcx", _STILL, rb"\n[\x00\x02-\x05]\x01"),
    Format("QOI", ".qoi", "photo.read_still", "8 bits; colour; alpha", rb"qoif"),
    Format("Sun raster", ".ras", "photo.read_still", _STILL, rb"\x59\xa6\x6a\x95"),
    Format("TGA", ".tga", "photo.read_tga", _STILL),
    Format(
        "NPY",
        ".npy",
        "npy.read_npy",
        "Real numbers with 2 to 5 axes. Pickled objects are never loaded",
        rb"\x93NUMPY",
    ),
    TEXT,
    Format(
        "video",
        ".mp4 .mov .avi .m4v",
        "video.open_video",
        "The frames of the first video track, in any codec of FFmpeg; 8 to 16 bits",
        rb"....ftyp(?!hei|mif1|avi[fs]|M4A|crx )|RIFF....AVI ",
        variants=rb"....(moov|mdat|wide|free|skip)",
        library="av",
    ),
    Format(
        "FITS",
        ".fits .fit .fts .fz .fits.gz .fit.gz .fts.gz",
        "fits.open_fits",
        "Images and cubes in any extension, scaled; compressed in tiles or with gzip",
        rb"SIMPLE  =",
        variants=rb"\x1f\x8b",
        library="astropy",
    ),
    Format(
        "CZI",
        ".czi",
        "czi.open_czi",
        "Each scene at full resolution, with its tiles put together",
        rb"ZISRAWFILE",
        library="czifile",
    ),
    Format(
        "ND2",
        ".nd2",
        "nd2.open_nd2",
        "Times, positions, slices and channels",
        rb"\xda\xce\xbe\x0a|....jP  ",
        library="nd2",
    ),
    Format(
        "LIF",
        ".lif",
        "lif.open_lif",
        "Each series, XZ scans included",
        rb"\x70\0\0\0....\x2a",
        library="liffile",
    ),
    Format(
        "MRC",
        ".mrc .mrcs",
        "mrc.read_mrc",
        "An image, a stack or a volume",
        rb".{208}MAP[ \0]",
        variants=rb".{12}([\0-\x10]\0\0\0|\0\0\0[\0-\x10])",  # before 2000: only the mode
        library="mrcfile",
    ),
    Format(
        "DigitalMicrograph",
        ".dm3 .dm4",
        "dm.read_dm",
        "Images and stacks, without the thumbnail",
        rb"\0\0\0(\x03.{4}|\x04.{8})\0\0\0\x01",
        library="ncempy",
    ),
)
USUAL_ENDINGS = " ".join(kind.suffixes[0] for kind in FORMATS)


@contextmanager
def opened(path: Path) -> Iterator[list[Stack]]:
    """Yield the file's arrays. An `InputError` gives the cause, and the caller adds the name."""
    kind = format_of(path)
    if kind.library and not find_spec(kind.library):
        raise InputError(
            f"{kind.name} files need the formats extra, subpixel_ref[formats]: "
            f"run {INSTALL_FORMATS} in the package's source folder"
        )
    module, function = kind.reader.split(".")
    reader = getattr(import_module(f"subpixel_ref.files.read.{module}"), function)
    with ExitStack() as files:
        with _decoding(kind, path):
            found = reader(path)
            is_open = isinstance(found, AbstractContextManager)
            stacks: list[Stack] = files.enter_context(found) if is_open else found
            if not stacks:
                raise InputError(f"the {kind.name} file holds no image")
            for stack in stacks:
                if len(stack.samples.shape) != len(stack.axes):
                    raise ValueError("its pixels do not match its header")
                if min(stack.samples.shape) < 1:
                    raise InputError(f"the image is empty: its shape is {stack.samples.shape}")
        guard = _decoding(kind, path)  # as a decorator, it is made afresh for each call
        yield [
            replace(stack, samples=LazyArray(stack.samples.shape, guard(stack.samples.__getitem__)))
            for stack in stacks
        ]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the cause of an error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def named_format(path: Path) -> Format | None:
    return next((kind for kind in FORMATS if path.name.lower().endswith(kind.suffixes)), None)


def format_of(path: Path) -> Format:
    """Return the format that the name and the first bytes agree on."""
    if not path.is_file():
        raise InputError("this is not a file" if path.exists() else "there is no such file")
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    if not start:
        raise InputError("the file is empty")
    named = named_format(path)
    if named and _matches(named.signature, start):
        return named
    found = next((kind for kind in FORMATS if _matches(kind.signature, start)), None)
    if named is None:
        if found is None:
            raise InputError(f"the format is not supported: use one of {USUAL_ENDINGS}")
        return found
    if found is None and (named.signature is None or _matches(named.variants, start)):
        return named
    if named is TEXT and b"\0" not in start and start[:4].isascii():
        return named  # a title may start with "BM" or "P1"
    if found is None:
        raise InputError(f"the name ends in {path.suffix}, but this is not a {named.name} file")
    raise InputError(
        f"the name ends in {path.suffix}, but this is a {found.name} file: "
        f"rename it to end in {found.suffixes[0]}"
    )


def _matches(pattern: bytes | None, start: bytes) -> bool:
    return pattern is not None and re.match(pattern, start, re.DOTALL) is not None


@contextmanager
def _decoding(kind: Format, path: Path) -> Iterator[None]:
    job = f"read it ({path.stat().st_size:,} bytes on disk)"
    try:
        with _quietly(), enough_memory(job, "crop it, or save its planes as separate files"):
            yield
    except InputError:
        raise
    except Exception as error:  # decoders fail on damaged bytes with errors of every type
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        detail = f" ({cause})" if cause and isinstance(error, ValueError | OSError) else ""
        raise InputError(f"the {kind.name} file is damaged or cut short{detail}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the decoders' remarks, mostly on cameras' odd private tags, off the terminal."""
    thread = threading.get_ident()

    def is_from_elsewhere(entry: logging.LogRecord) -> bool:
        return entry.thread != thread

    loggers = [
        logging.getLogger(name) for name in ("tifffile", "imagecodecs", "czifile", "liffile")
    ]
    for logger in loggers:
        logger.addFilter(is_from_elsewhere)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_from_elsewhere)
