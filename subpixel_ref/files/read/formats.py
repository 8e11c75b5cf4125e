"""Choose a file's decoder, and turn whatever goes wrong in it into one line."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.stack import Stack


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...]
    module: str  # imported on first use, so that a command loads only the library that it needs
    decoder: str


TEXT = Format("text", (".csv", ".tsv", ".txt"), (), "grid", "read_grid")
FORMATS = (
    Format("PNG", (".png",), (b"\x89PNG",), "photo", "read_png"),
    Format(
        "TIFF",
        (".tif", ".tiff"),
        (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
        "tiff",
        "read_tiff",
    ),
    Format("JPEG", (".jpg", ".jpeg"), (b"\xff\xd8\xff",), "photo", "read_jpeg"),
    Format("BMP", (".bmp",), (b"BM",), "photo", "read_bmp"),
    Format("NPY", (".npy",), (b"\x93NUMPY",), "npy", "read_npy"),
    TEXT,
)
BY_SUFFIX = {suffix: kind for kind in FORMATS for suffix in kind.suffixes}


def decode(path: Path) -> list[Stack]:
    """Return the file's arrays. An `InputError` gives the cause, and the caller adds the name."""
    kind = _format_of(path)
    decoder = getattr(import_module(f"subpixel_ref.files.read.{kind.module}"), kind.decoder)
    try:
        with _logged_damage_raised():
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


def _format_of(path: Path) -> Format:
    if not path.is_file():
        raise InputError("this is not a file" if path.exists() else "there is no such file")
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError("the file is empty")
    named = BY_SUFFIX.get(path.suffix.lower())
    found = next((kind for kind in FORMATS if start.startswith(kind.signatures)), None)
    if named is None:
        if found is None:
            raise InputError(f"the format is not supported: use one of {' '.join(BY_SUFFIX)}")
        return found
    if found is named or (named is TEXT and (found is None or start.isascii())):
        return named
    if found is None:
        raise InputError(f"the name ends in {path.suffix}, but this is not a {named.name} file")
    raise InputError(
        f"the name ends in {path.suffix}, but this is a {found.name} file: "
        f"rename it to end in {found.suffixes[0]}"
    )


@contextmanager
def _logged_damage_raised() -> Iterator[None]:
    """Raise the damage that tifffile only logs, and keep the decoders' remarks off the terminal.

    Left alone, it returns the first planes of a stack that is cut short, or fills in zeros.
    """
    thread = threading.get_ident()
    damage = []

    def intercept(entry: logging.LogRecord) -> bool:
        if entry.thread != thread:
            return True
        message = entry.getMessage()
        about_one_tag = "TiffTag" in message  # cameras write odd private tags
        if not about_one_tag and (entry.levelno >= logging.ERROR or _loses_pixels(message)):
            damage.append(message.rpartition("> ")[2])
        return False

    loggers = [logging.getLogger(name) for name in ("tifffile", "imagecodecs")]
    for logger in loggers:
        logger.addFilter(intercept)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(intercept)
    if damage:
        raise ValueError(damage[0])


def _loses_pixels(message: str) -> bool:
    return any(word in message.lower() for word in ("missing", "corrupt", "failed to", "zeroed"))
