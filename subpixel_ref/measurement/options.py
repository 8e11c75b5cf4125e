"""Checks on the arguments of `measure`."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from skimage.measure import label

from subpixel_ref import arguments
from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.errors import InputError
from subpixel_ref.imaging.labels import are_labels, is_label_image
from subpixel_ref.measurement.fit.blur import MOST_BLUR
from subpixel_ref.measurement.fit.scene import Given

MOST_PHASES = 5
MOST_PIECES = 3  # a grey image has more pieces for each value, and fewer pixels in a piece
EXTREME_SIZE = 1e50  # of a pixel, so that an object's second moments stay finite
MOST_OBLONG = 1000  # outlines grow as the square root of this, when their pixels are made square
LABEL_IMAGE = "looks like a label image: give it as `labels` (--labels)"


def usable(record: ArrayLike, mask: ArrayLike | None, phases: object) -> Floats:
    """Return the record as doubles, with NaN wherever it is not to be used."""
    values = arguments.real_array("record", record, (2,), allow_nan=True)
    if phases is None and is_label_image(values):
        raise InputError(f"record {LABEL_IMAGE}, beside the grey image that it was made from")
    if mask is not None:
        keep = arguments.real_array("mask", mask, (2,))
        if keep.shape != values.shape:
            raise InputError(f"mask has shape {keep.shape}, but record has {values.shape}")
        if np.ptp(keep[keep != 0] if keep.any() else 0) >= 1 and are_labels(keep, keep):
            raise InputError(f"mask {LABEL_IMAGE}, or give `mask != 0` to use the labelled pixels")
        values[keep == 0] = np.nan
    if np.isnan(values).all():
        raise InputError("record has no pixel to use: all are NaN or outside the mask")
    return values


def given(
    record: Floats,
    foreground: float | None,
    background: float | None,
    noise_sd: float | None,
    blur_sd: float | None,
    objects: str | None,
) -> Given:
    fixed = Given(
        None if foreground is None else arguments.finite("foreground", foreground),
        None if background is None else arguments.finite("background", background),
        None if noise_sd is None else arguments.non_negative("noise_sd", noise_sd),
        None if blur_sd is None else arguments.non_negative("blur_sd", blur_sd),
        quantum=float(((record == np.rint(record)) | np.isnan(record)).all()),
    )
    if fixed.blur_sd is not None and fixed.blur_sd > MOST_BLUR:
        raise InputError(f"blur_sd must be at most {MOST_BLUR:g} px, not {blur_sd}: bin the record")
    arguments.two_levels(fixed.foreground, fixed.background, objects)
    return fixed


def calibration(pixel_size: object, unit: object) -> tuple[tuple[float, float], str]:
    """Return a pixel's (height, width) and their unit."""
    if unit is not None and not (isinstance(unit, str) and unit):
        raise InputError(f"unit must be a name, such as 'µm', not {unit!r}")
    if pixel_size is None:
        if unit not in (None, "px"):
            raise InputError("unit needs pixel_size too: it is the unit of that size")
        return (1.0, 1.0), "px"
    sides = np.array(pixel_size, dtype=object)
    if sides.shape not in ((), (2,)):
        raise InputError(f"pixel_size must be one number or (height, width), not {pixel_size!r}")
    height, width = (arguments.positive("pixel_size", side) for side in np.broadcast_to(sides, 2))
    if not (min(height, width) > 1 / EXTREME_SIZE and max(height, width) < EXTREME_SIZE):
        raise InputError(f"pixel_size must be from {1 / EXTREME_SIZE:g} to {EXTREME_SIZE:g}")
    if max(height, width) > MOST_OBLONG * min(height, width):
        raise InputError(
            f"pixel_size's height and width must be within {MOST_OBLONG} times each other"
        )
    return (height, width), unit or ("px" if height == width == 1 else "units")


def label_image(labels: ArrayLike, shape: tuple[int, ...]) -> Ints:
    """Return the labels as whole numbers. In a mask with one value, each piece gets a number."""
    numbers = arguments.real_array("labels", labels, (2,))
    if numbers.shape != shape:
        raise InputError(f"labels has shape {numbers.shape}, but record has {shape}")
    for wrong, rule in (
        (numbers < 0, "not be negative"),
        (numbers != np.rint(numbers), "be whole numbers"),
        (numbers >= 2**53, "be under 2⁵³"),
    ):
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            raise InputError(f"labels must {rule}, but there is {numbers[place]:g} at {place}")
    pieces, count = label(numbers, return_num=True)
    distinct = np.count_nonzero(np.unique(numbers))
    if (
        count > max(MOST_PIECES * distinct, np.count_nonzero(numbers) / MOST_PIECES)
        and distinct > 1
    ):
        raise InputError("labels looks like a grey image: give that as the record")
    return np.asarray(pieces if distinct == 1 and count > 1 else numbers, np.intp)


def intensities(
    intensity: ArrayLike | Mapping[str, ArrayLike] | None, record: Floats
) -> tuple[Floats, dict[str, Floats]]:
    """Return the image for the plain intensity columns, and those that have names."""

    def checked(name: str, values: ArrayLike) -> Floats:
        image = arguments.real_array(name, values, (2,), allow_nan=True)
        if image.shape != record.shape:
            raise InputError(f"{name} has shape {image.shape}, but record has {record.shape}")
        return image

    if isinstance(intensity, Mapping):
        return record, {str(n): checked(f"intensity[{n!r}]", each) for n, each in intensity.items()}
    return record if intensity is None else checked("intensity", intensity), {}


def check_together(
    labels: object, phases: object, split: bool, fill_holes: bool, objects: object, fixed: Given
) -> None:
    """Refuse options that contradict each other."""
    if labels is not None and not split:
        raise InputError("labels keeps its objects as they are, so it cannot go with split=False")
    if phases is None:
        return
    arguments.whole("phases", phases, 2, MOST_PHASES)
    others = {"labels": labels, "objects": objects, "fill_holes": fill_holes or None}
    others |= {"foreground": fixed.foreground, "background": fixed.background}
    for name, value in others.items():
        if value is not None:
            raise InputError(f"phases makes every level an object, so it cannot go with {name}")
