"""Settle what a stack's axes are, and name them as `--plane` does."""

from dataclasses import replace

import numpy as np

from subpixel_ref.errors import InputError
from subpixel_ref.files.read.planes import stored_pixels
from subpixel_ref.files.read.stack import Stack


def with_axes(stack: Stack, axes: str | None) -> Stack:
    """Return the stack with the axes that the user names, which a doubtful stack must have."""
    if axes is None:
        if stack.doubt and not is_grey_as_colour(stack):
            leading = "TZIJ"[: len(stack.axes) - 3]
            as_colour, as_stack = leading + stack.axes[-3:], "TZIJ"[: len(leading) + 1] + "YX"
            raise InputError(
                f"{stack.doubt}: give --axes {as_colour} for colour, "
                f"or --axes {as_stack} for a stack"
            )
        return stack
    axes, shape = axes.upper(), stack.samples.shape
    # Grey frames need no letter for the colours that hold them, and a letter for none is no harm.
    kept = "S" if stack.grey_is_colour and "S" not in axes else ""
    shape = shape[: len(shape) - len(kept)]
    long = tuple(length for length in shape if length > 1)
    if len(long) <= 2 < len(axes):
        return stack  # a plain image in a batch of stacks
    if "S" not in stack.axes and len(axes) > len(shape):
        axes = axes.removesuffix("S")
    named = shape if len(shape) == len(axes) else long
    if not (len(named) == len(axes) == len(set(axes)) and {"X", "Y"} <= set(axes)):
        raise InputError(
            f"--axes {axes} must give one letter to each axis of shape {named}, "
            "with Y for rows and X for columns"
        )
    if "S" in axes and named[axes.index("S")] > (4 if stack.palette is None else 1):
        raise InputError(f"--axes {axes} makes more than 4 colours of shape {named}")
    letters = iter(axes)
    return replace(stack, axes="".join(next(letters) if n in named else "Q" for n in shape) + kept)


def plane_counts(stack: Stack) -> tuple[int, ...]:
    """Return the number of planes along each axis, which is 1 along Y, X and S."""
    lengths = zip(stack.axes, stack.samples.shape, strict=True)
    return tuple(1 if axis in "YXS" else length for axis, length in lengths)


def axis_names(stack: Stack) -> list[str]:
    """Name the axes along which planes vary. Those that the file leaves unnamed are i, j, k..."""
    letters = stack.axes.lower()
    spare = (letter for letter in "ijklmnopq" if letter in "iq" or letter not in letters)
    return [
        "" if count == 1 else next(spare) if letter in "iq" else letter
        for letter, count in zip(letters, plane_counts(stack), strict=True)
    ]


def is_grey_as_colour(stack: Stack) -> bool:
    """Whether the three colours are equal, and any alpha constant."""
    alphas = set()
    for index in np.ndindex(plane_counts(stack)):
        red, *others = np.moveaxis(stored_pixels(stack, index), -1, 0)
        alphas |= {end for alpha in others[2:] for end in (alpha.min(), alpha.max())}
        equal = [np.array_equal(red, other, equal_nan=True) for other in others[:2]]
        if equal != [True, True] or len(alphas) > 1:
            return False
    return True
