"""Tell a text grid's pixels from its labels, and from tables that are no picture at all."""

import re
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.files.read.cells import number, shown

_MIN_RUN = 4  # fewer pixels than this are often evenly spaced or sorted by chance
_ROUNDING = 0.2  # of a step: how far printed coordinates may stray from even spacing
_MAX_LIST_WIDTH = 7  # a row number, x, y and four channels
_MIN_LIST_LENGTH = 6
_MIN_SPARSE_LIST_LENGTH = 16
_NAMES_SHOWN = 3
_COORDINATE_NAMES = ({"x", "y"}, {"row", "col"}, {"row", "column"})
_SAVE_AS_GRID = "save the image with a line for each row of pixels"


class NamedTableError(InputError):
    """The names of its columns show that the text was never meant as a picture."""


def check_names(header: list[str], last_row: list[str], line: int) -> None:
    """Refuse columns named for different quantities. A picture's are X0, X1... or A, B..."""
    names = [cell.strip() for cell in header if cell.strip()]
    width = sum(bool(cell.strip()) for cell in last_row)
    # Row numbers have a blank over them, or no cell at all where spaces part the cells.
    over_row_numbers = len(names) == width - 1 and (
        not header[0].strip() or (len(header) < len(last_row) and len(names) > 1)
    )
    if not (over_row_numbers or len(names) == width > 1):
        return
    if _is_series(names) or (not over_row_numbers and len(names) > 2 and _is_series(names[1:])):
        return
    listed = ", ".join(map(shown, names[:_NAMES_SHOWN])) + "..." * (len(names) > _NAMES_SHOWN)
    words = {word for name in names for word in re.findall(r"^[a-z]+", name.lower())}
    is_list = width <= _MAX_LIST_WIDTH and any(pair <= words for pair in _COORDINATE_NAMES)
    kind = "a list of points (x, y, value)" if is_list else "a table of measurements"
    raise NamedTableError(
        f"line {line} names the columns {listed}, so this is {kind} and not a picture: "
        f"{_SAVE_AS_GRID}, or delete that line if it is a title"
    )


def check_not_a_list(grid: Floats) -> None:
    """Refuse lines of x, y and value, which leave open which of the two runs across."""
    if len(grid) < _MIN_LIST_LENGTH or not 2 < grid.shape[1] <= _MAX_LIST_WIDTH:
        return
    if any(_are_places(first, second) for first, second in pairwise(grid.T)):
        raise InputError(
            "each line holds the coordinates of one pixel, so this is a list of points "
            f"(x, y, value) and not a picture: {_SAVE_AS_GRID}"
        )


def check_no_totals(pixels: Floats, last_line: int) -> None:
    for lines, place in (pixels, f"line {last_line}"), (pixels.T, "the last column"):
        above, last = lines[:-1], lines[-1]
        if min(lines.shape) < _MIN_RUN or np.count_nonzero(above.any(axis=1)) < _MIN_RUN - 1:
            continue
        with np.errstate(invalid="ignore", over="ignore"):
            if last.all() and np.allclose(above.sum(axis=0), last, atol=0):
                raise InputError(f"{place} holds the totals of the others: delete it")


def labels(grid: Floats, corner: str, header: list[str], first_line: int) -> tuple[int, int]:
    """Return how many rows and how many columns, 0 or 1, hold numbering or coordinates.

    `corner` is the text of the first cell, and `header` the line of words above it, if any.
    """
    if min(grid.shape) < 2:
        return 0, 0
    if np.isnan(grid[0, 0]) and _has_both_axes(grid, corner, first_line):
        return 1, 1
    is_unnamed = header and (not header[0].strip() or len(header) == grid.shape[1] - 1)
    if is_unnamed and (_counts(grid[:, 0]) or _is_axis(grid[:, 0], grid[:, 1])):
        return 0, 1
    for lines, place in (grid, f"line {first_line}"), (grid.T, "the first column"):
        # A corner between two axes holds anything, often 0 or a count.
        for start in (0, 1) if _is_even(lines[1:, 0]) else (0,):
            if _is_axis(lines[0, start:], lines[1, start:]):
                values = ", ".join(f"{value:g}" for value in lines[0, start : start + 3])
                raise InputError(
                    f"{place} counts {values}..., so it may be coordinates or pixels: "
                    "delete it if it is coordinates, or else save the image as .npy"
                )
    return 0, 0


def _has_both_axes(grid: Floats, corner: str, first_line: int) -> bool:
    across, down = grid[0, 1:], grid[1:, 0]
    if _counts(across) and _counts(down):
        return True
    if corner.strip() and number(corner) is not None:  # NaN, which may be a pixel of a ramp
        return _is_axis(across, grid[1, 1:]) and _is_even(down)
    if _is_even(across) and _is_even(down):
        return True
    if min(grid.shape) > _MIN_RUN and _is_monotonic(across) and _is_monotonic(down):
        place = "the first column" if _is_even(across) else f"line {first_line}"
        raise InputError(f"the coordinates in {place} are not evenly spaced, as pixels must be")
    return False


def _is_series(names: list[str]) -> bool:
    names = [name.lower() for name in names]
    stems = {re.sub(r"[-+]?[\d.,]*\d", "#", name) for name in names}
    is_numbered = len(stems) == 1 and "#" in min(stems)
    return is_numbered or all(map(str.__eq__, names, ascii_lowercase))


def _are_places(first: Floats, second: Floats) -> bool:
    """Whether two columns name each place once, and fill a lattice or go through it in order."""
    count = len(first)
    sides = [len(np.unique(column)) for column in (first, second)]
    if min(sides) < 2 or len(np.unique(np.stack([first, second]), axis=1).T) < count:
        return False
    if sides[0] * sides[1] == count:
        return True
    return count >= _MIN_SPARSE_LIST_LENGTH and any(
        2 * side <= count and _is_sorted(column)
        for side, column in zip(sides, (first, second), strict=True)
    )


def _is_sorted(values: Floats) -> bool:
    return bool(np.all(values[:-1] <= values[1:]) or np.all(values[:-1] >= values[1:]))


def _is_axis(values: Floats, beside: Floats) -> bool:
    """In a picture of a ramp, the line beside an evenly rising one rises too."""
    return len(values) >= _MIN_RUN and _is_even(values) and not _is_ramp(beside)


def _is_ramp(values: Floats) -> bool:
    """A short line may rise all the way by chance, so it must rise evenly."""
    return _is_even(values) or (len(values) >= 2 * _MIN_RUN and _is_monotonic(values))


def _is_even(values: Floats) -> bool:
    if not _is_monotonic(values):
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
        return bool(np.all(np.abs(values - even) <= _ROUNDING * abs(step)))


def _is_monotonic(values: Floats) -> bool:
    before, after = values[:-1], values[1:]
    return len(values) > 1 and bool(np.all(before < after) or np.all(before > after))


def _counts(values: Floats) -> bool:
    return values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
