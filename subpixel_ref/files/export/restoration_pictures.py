"""A picture of the four stages of Algorithm 1, in the manner of GJ97 Figures 1 and 4."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from subpixel_ref.array_types import Bools
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.model.image import Image
from subpixel_ref.reference.results import Restoration

_TITLES = {1: "whole pixels (Ω1)", 2: "14 states (Ω2)", 3: "converted (Ω)", 4: "vertices moved (Ω)"}


def draw_image(ax: Axes, x: Image) -> None:
    """Draw the foreground black, on the record's coordinates, under the grid of pixels."""
    rings = [ring for region in x.boundaries() for ring in (region.outer, *region.holes)]
    outline = Path.make_compound_path(*(Path(np.array(r, float), closed=True) for r in rings))
    ax.add_artist(PathPatch(outline, facecolor="black", linewidth=0))
    (rows, cols), (top, left) = x.shape, x.margin
    xs, ys = np.arange(cols + 1) - left, np.arange(rows + 1) - top
    if max(rows, cols) <= 64:
        ax.vlines(xs, ys[0], ys[-1], colors="0.7", linewidth=0.4)
        ax.hlines(ys, xs[0], xs[-1], colors="0.7", linewidth=0.4)
    ax.set(xlim=(xs[0], xs[-1]), ylim=(ys[-1], ys[0]), aspect="equal", xticks=[], yticks=[])


def stages_png(result: Restoration, truth: Bools) -> bytes:
    """Return a PNG of the true scene, given on any finer grid, the record and each stage."""
    figure = Figure(figsize=(10, 7.4), layout="constrained")
    first, second, *others = figure.subplots(2, 3, subplot_kw={"xticks": [], "yticks": []}).flat
    first.imshow(truth, cmap="gray_r")
    first.set_title("True scene")
    is_bright = result.model.foreground > result.model.background
    second.imshow(result.record, cmap="gray_r" if is_bright else "gray")
    second.set_title("Record")
    for ax, stage in zip(others, result.stages, strict=True):
        draw_image(ax, stage.image)
        ax.set_title(f"Stage {stage.number}: {_TITLES[stage.number]}")
        ax.set_xlabel(f"energy {stage.energy:.1f}")
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100, metadata={"Software": MARK})
    return file.getvalue()
