"""The picture that sums up a folder's tables."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence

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
    rows = defaultdict(list)
    for row in csv.DictReader(io.StringIO(table, newline="")):
        if not only or row[only] == "True":
            rows[row["unit"]].append([row[column] for column in columns])
    return {unit: np.array(cells, float).T for unit, cells in rows.items()}
