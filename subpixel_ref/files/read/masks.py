"""Read the images that say which pixels to use, and which object each pixel is in."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from subpixel_ref.array_types import Bools
from subpixel_ref.errors import InputError
from subpixel_ref.files.read import mask_levels
from subpixel_ref.files.read.axes import is_grey_as_colour, plane_counts, with_axes
from subpixel_ref.files.read.folders import PathLike
from subpixel_ref.files.read.formats import JPEG, format_of, naming, opened
from subpixel_ref.files.read.lazy import Samples, whole
from subpixel_ref.files.read.planes import shown_pixels, stored_pixels, upright_shape
from subpixel_ref.files.read.stack import Stack
from subpixel_ref.imaging.labels import are_labels

_EXACT_IN_DOUBLES = 2**53


@dataclass(frozen=True)
class _Drawing:
    """One upright picture, which is 0 wherever it is transparent, NaN or has no data."""

    colours: Samples  # (rows, cols, 1) of grey, or (rows, cols, 3)
    opaque: Bools
    codes: Samples | None  # (rows, cols): the indices behind a palette's colours
    is_lossy: bool

    @property
    def is_stencil(self) -> bool:
        """Whether all that shows is black, so that the shape is in the transparency alone."""
        return not self.opaque.all() and not self.colours.any()


def read_mask(path: PathLike) -> Bools:
    """Return where the pixels are to be used: where the picture is not black or transparent.

    A soft edge is cut at half its height.
    """
    drawing = _read_drawing(Path(path), "a mask")
    if drawing.codes is not None and drawing.codes.dtype == bool:
        return drawing.codes
    if drawing.is_stencil:
        return drawing.opaque
    levels = _numbered(drawing.colours)
    marked = levels[levels != 0]
    if not marked.size or marked.min() == marked.max():
        return np.asarray(levels != 0)
    brightness = drawing.colours.max(axis=-1)  # so that red paint counts as much as white
    if not drawing.is_lossy and are_labels(levels, brightness):
        raise InputError(
            f"{path}: this is a label image with {len(np.unique(marked)):,} labels, not a mask: "
            "--labels takes a label image, and --mask a picture in black and white"
        )
    threshold = mask_levels.half_height(brightness)
    if threshold is None:
        raise InputError(
            f"{path}: this picture has many grey levels, so it is not a mask: "
            "make it white where the pixels are to be used, and black elsewhere"
        )
    return np.asarray(brightness >= threshold)


def read_labels(path: PathLike) -> Samples:
    """Return a label image's (rows, cols) numbers, with 0 for the background.

    A palette gives its indices, and colour a number for each colour but black. The numbers are
    integers, unless the file holds fractions.
    """
    drawing = _read_drawing(Path(path), "a label image")
    if drawing.is_lossy:
        raise InputError(f"{path}: JPEG blurs the numbers of a label image: save it as PNG or TIFF")
    if drawing.is_stencil:
        return drawing.opaque.astype(np.int64)
    if drawing.codes is None:
        return _as_integers(_numbered(drawing.colours))
    labels = np.where(drawing.opaque, drawing.codes, 0).astype(np.int64)
    if not drawing.opaque.all():  # then the background is not index 0, which may be an object
        labels[(labels == 0) & drawing.colours.any(axis=-1)] = labels.max() + 1
    return labels


def _read_drawing(path: Path, role: str) -> _Drawing:
    with naming(path), opened(path) as stacks:
        stack = _one_plane(stacks, role)
        stored = stored_pixels(stack, (0,) * len(stack.axes))
    pixels, is_lossy = shown_pixels(stack, stored), format_of(path) is JPEG
    has_alpha = pixels.shape[-1] in (2, 4)
    colours = pixels[..., :-1] if has_alpha else pixels
    has_data = ~np.isnan(colours).any(axis=-1)
    if stack.no_data is not None:
        has_data &= (colours != stack.no_data).any(axis=-1)
    alpha = pixels[..., -1] if has_alpha else np.ones(has_data.shape)
    opaque = alpha >= alpha.max() / 2
    colours = np.where((has_data & opaque)[..., None], colours, 0)
    codes = None if stack.palette is None else stored[..., 0] * has_data
    return _Drawing(colours, opaque, codes, is_lossy)


def _one_plane(stacks: list[Stack], role: str) -> Stack:
    stack = stacks[0]
    long = [length for length in stack.samples.shape if length > 1]
    if (stack.doubt or 1 in upright_shape(stack)) and len(long) == 2:
        return with_axes(stack, "YX")  # such as ilastik's (1, rows, cols, 1, 1)
    planes = sum(math.prod(plane_counts(each)) for each in stacks)
    if stack.doubt and not _is_colour(stack):
        planes *= stack.sizes["S"]
    if planes > 1:
        raise InputError(f"{role} must be one plane, but this file holds {planes:,}")
    return stack


def _is_colour(stack: Stack) -> bool:
    """Whether an array that leaves its axes open is laid out as a picture in colour is."""
    is_bytes = stack.samples[whole((1,) * len(stack.axes))].dtype == np.uint8
    is_bytes_last = is_bytes and stack.axes.endswith("S") and stack.sizes["S"] > 2
    return is_bytes_last or is_grey_as_colour(stack)


def _numbered(colours: Samples) -> Samples:
    """Return grey as it is, or else 0 for black and 1, 2, 3... for the other colours."""
    if np.all(colours == colours[..., :1]):
        return colours[..., 0]
    is_black = ~colours.any(axis=-1)
    numbers = np.zeros(np.count_nonzero(~is_black), np.int64)
    for channel in colours[~is_black].T:  # far quicker than `np.unique` along an axis
        values, ranks = np.unique(channel, return_inverse=True)
        _, numbers = np.unique(numbers * len(values) + ranks, return_inverse=True)
    numbered = np.zeros(is_black.shape, np.int64)
    numbered[~is_black] = numbers + 1
    return numbered


def _as_integers(labels: Samples) -> Samples:
    if labels.dtype.kind == "f":
        labels = labels.astype(np.float64)
        if not np.all((np.abs(labels) <= _EXACT_IN_DOUBLES) & (labels == np.rint(labels))):
            return labels
    return labels.astype(np.int64)
