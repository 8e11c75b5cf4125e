"""Choose a file's decoder, and turn whatever goes wrong in it into one line."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Stack

_SIGNATURE_BYTES = 32


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes | None  # a pattern for the first bytes, if the format has one
    module: str  # imported on first use, so that a command loads only the library that it needs
    decoder: str


_TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".qptiff", ".svs")
_JPEG_2000_SUFFIXES = (".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx")
_NETPBM_SUFFIXES = (".pgm", ".ppm", ".pbm", ".pnm", ".pfm")

TEXT = Format("text", (".csv", ".tsv", ".txt"), None, "grid", "read_grid")
JPEG = Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff", "photo", "read_still")
FORMATS = (
    Format("PNG", (".png", ".apng"), rb"\x89PNG", "photo", "read_png"),
    Format("TIFF", _TIFF_SUFFIXES, rb"II[*+]\0|MM\0[*+]", "tiff", "read_tiff"),
    JPEG,
    Format("BMP", (".bmp",), rb"BM", "photo", "read_still"),
    Format("GIF", (".gif",), rb"GIF8[79]a", "photo", "read_gif"),
    Format("WebP", (".webp",), rb"RIFF....WEBP", "photo", "read_webp"),
    Format("AVIF", (".avif",), rb"....ftyp(....)*avi[fs]", "photo", "read_avif"),
    Format("JPEG 2000", _JPEG_2000_SUFFIXES, rb"....jP  |\xffO\xffQ", "photo", "read_jpeg_2000"),
    Format("Netpbm", _NETPBM_SUFFIXES, rb"P[1-6Ff][\s#]", "netpbm", "read_netpbm"),
    Format("PCX", (".pcx",), rb"\n[\x00\x02-\x05]\x01", "photo", "read_pcx"),
    Format("QOI", (".qoi",), rb"qoif", "photo", "read_still"),
    Format("Sun raster", (".ras",), rb"\x59\xa6\x6a\x95", "photo", "read_still"),
    Format("TGA", (".tga",), None, "photo", "read_tga"),
    Format("NPY", (".npy",), rb"\x93NUMPY", "npy", "read_npy"),
    TEXT,
)
BY_SUFFIX = {suffix: kind for kind in FORMATS for suffix in kind.suffixes}


def decode(path: Path) -> list[Stack]:
    """Return the file's arrays. An `InputError` gives the cause, and the caller adds the name."""
    kind = format_of(path)
    decoder = getattr(import_module(f"subpixel_ref.files.read.{kind.module}"), kind.decoder)
    try:
        with _quietly():
            stacks: list[Stack] = decoder(path)
        if any(stack.samples.ndim != len(stack.axes) or not stack.samples.size for stack in stacks):
            raise ValueError("its pixels do not match its header")
    except InputError:
        raise
    except MemoryError:
        raise InputError("there is not enough memory to read it") from None
    except Exception as error:  # decoders fail on damaged bytes with errors of every type
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"the {kind.name} file is damaged or cut short ({cause})") from error
    return stacks


def format_of(path: Path) -> Format:
    """Return the format that the name and the first bytes agree on."""
    if not path.is_file():
        raise InputError("this is not a file" if path.exists() else "there is no such file")
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    if not start:
        raise InputError("the file is empty")
    named = BY_SUFFIX.get(path.suffix.lower())
    found = next((kind for kind in FORMATS if _signed_by(start, kind)), None)
    if named is None:
        if found is None:
            usual = " ".join(kind.suffixes[0] for kind in FORMATS)
            raise InputError(f"the format is not supported: use one of {usual}")
        return found
    if found is named or (found is None and named.signature is None):
        return named
    if named is TEXT and b"\0" not in start and start[:4].isascii():
        return named  # a title may start with "BM" or "P1"
    if found is None:
        raise InputError(f"the name ends in {path.suffix}, but this is not a {named.name} file")
    raise InputError(
        f"the name ends in {path.suffix}, but this is a {found.name} file: "
        f"rename it to end in {found.suffixes[0]}"
    )


def _signed_by(start: bytes, kind: Format) -> bool:
    return kind.signature is not None and re.match(kind.signature, start, re.DOTALL) is not None


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the decoders' remarks, mostly on cameras' odd private tags, off the terminal."""
    thread = threading.get_ident()

    def is_from_elsewhere(entry: logging.LogRecord) -> bool:
        return entry.thread != thread

    loggers = [logging.getLogger(name) for name in ("tifffile", "imagecodecs")]
    for logger in loggers:
        logger.addFilter(is_from_elsewhere)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_from_elsewhere)
