"""Draw the distributions of sizes and widths in a run."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.imaging.robust import weighted_median

BARS, ACCENT = "#7fb3d5", "#c0392b"
WIDE_RANGE = 20  # times, past which sizes go on a logarithmic axis


class Sizes(NamedTuple):
    """Those of all the objects that share a unit."""

    diameters: Floats  # equivalent ones
    widths: Floats  # of the branches of long objects, if these matter
    lengths: Floats  # of those branches


def distributions_png(by_unit: Mapping[str, Sizes]) -> bytes:
    """Return a PNG with a row of histograms for each unit."""
    from matplotlib.figure import Figure

    rows, columns = max(len(by_unit), 1), 2 + any(len(each.widths) for each in by_unit.values())
    figure = Figure(figsize=(4.6 * columns, 3.6 * rows))
    margins = {"left": 0.17 / columns, "right": 0.98, "bottom": 0.16 / rows, "top": 1 - 0.1 / rows}
    grid = figure.add_gridspec(rows, columns, wspace=0.25, hspace=0.4, **margins)
    if not by_unit:
        figure.text(0.5, 0.5, "No objects were found", ha="center")
    for row, (unit, (diameters, widths, lengths)) in enumerate(by_unit.items()):
        areas, size = np.pi * diameters**2 / 4, "equivalent diameter"
        panels = [
            (diameters, np.ones(len(areas)), size, "objects", f"{len(areas):,}"),
            (diameters, areas, size, f"area ({unit}²)", f"{areas.sum():.5g}"),
            (widths, lengths, "width of filaments", f"length ({unit})", f"{lengths.sum():.5g}"),
        ]
        for column, (values, weights, across, up, total) in enumerate(panels):
            if len(values):
                ax = figure.add_subplot(grid[row, column])
                median = _histogram(ax, values, weights)
                ax.set_xlabel(f"{across} ({unit})", parse_math=False)
                ax.set_ylabel(up, parse_math=False)
                ax.set_title(
                    f"{total} in all, half of it over {median:.3g} {unit}",
                    size=11,
                    parse_math=False,
                )
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100, metadata={"Software": MARK})
    return file.getvalue()


def _histogram(ax: Any, values: Floats, weights: Floats) -> float:
    """Draw it with a line at the weighted median, and return that."""
    low, high, median = values.min() / 1.05, values.max() * 1.05, weighted_median(values, weights)
    count, is_wide = int(np.clip(2 * np.sqrt(len(values)), 10, 50)), high > WIDE_RANGE * low
    edges = (np.geomspace if is_wide else np.linspace)(low, high, count + 1)
    ax.stairs(np.histogram(values, edges, weights=weights)[0], edges, fill=True, color=BARS)
    ax.axvline(median, color=ACCENT)
    ax.set_xscale("log" if is_wide else "linear")
    ax.spines[["top", "right"]].set_visible(False)
    return median
