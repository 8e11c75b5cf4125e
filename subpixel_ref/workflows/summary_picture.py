"""The picture that sums up a folder's tables."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.files.export.distributions import Sizes, distributions_png
from subpixel_ref.measurement.result import FIBROUS


def summary_png(objects: str, branches: str) -> bytes:
    """Return the picture for the text of `objects.csv` and of `branches.csv`."""
    strands, by_unit = _by_unit(branches, ["mean_width", "length"], only="is_long"), {}
    for unit, (diameters, areas) in _by_unit(objects, ["equivalent_diameter", "area"]).items():
        widths, lengths = strands.get(unit, np.empty((2, 0)))
        shown = slice(None if widths @ lengths > FIBROUS * areas.sum() else 0)
        by_unit[unit] = Sizes(diameters, widths[shown], lengths[shown])
    return distributions_png(by_unit)


def _by_unit(table: str, columns: Sequence[str], only: str = "") -> dict[str, Floats]:
    """Return these columns' rows that hold sizes. An old table may have been edited by hand."""
    rows = defaultdict(list)
    for row in csv.DictReader(io.StringIO(table, newline="")):
        with suppress(KeyError, ValueError):
            sizes = [float(row[column]) for column in columns]
            if all(0 < size < math.inf for size in sizes) and (not only or row[only] == "True"):
                rows[row["unit"]].append(sizes)
    return {unit: np.transpose(sizes) for unit, sizes in rows.items()}
