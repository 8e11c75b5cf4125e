"""Draw images, records and outlines on matplotlib axes, and save them as small PNGs."""

import io
from collections.abc import Sequence
from pathlib import Path

import PIL.Image
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from shapely.plotting import patch_from_polygon

from subpixel_ref import Image
from subpixel_ref.array_types import Floats

INK, ACCENT, GRID = "#40566e", "#e8501e", "#b8b8b8"


def panels(
    titles: Sequence[str], shape: tuple[int, int], columns: int, size: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    """Return a figure whose panels each show `shape` pixels, with y running down."""
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(len(titles) // columns, columns, squeeze=False).flat)
    for ax, title in zip(axes, titles, strict=True):
        ax.set(xlim=(0, shape[1]), ylim=(shape[0], 0), xticks=[], yticks=[], aspect="equal")
        ax.set_title(title, fontsize=10)
    return figure, axes


def draw_grid(ax: Axes, shape: tuple[int, int]) -> None:
    ax.hlines(range(shape[0] + 1), 0, shape[1], GRID, linewidth=0.5, zorder=2)
    ax.vlines(range(shape[1] + 1), 0, shape[0], GRID, linewidth=0.5, zorder=2)


def draw_shape(ax: Axes, shape: shapely.Geometry | Image, outline: str | None = None) -> None:
    """Fill the foreground, or draw only its outline in the colour given."""
    for polygon in shapely.get_parts(shapely.orient_polygons(shapely.geometry.shape(shape))):
        style = {"fill": False, "edgecolor": outline} if outline else {"color": INK}
        width = 0.9 if outline else 0
        ax.add_patch(
            patch_from_polygon(polygon, linewidth=width, zorder=3 if outline else 1, **style)
        )


def draw_record(ax: Axes, record: Floats) -> None:
    """Show the higher level dark, as the foreground is in the other panels."""
    ax.imshow(
        record, "gray_r", extent=(0, record.shape[1], len(record), 0), interpolation="nearest"
    )


def save(figure: Figure, path: Path) -> None:
    file = io.BytesIO()
    figure.savefig(file, dpi=100)
    picture = PIL.Image.open(file).convert("RGB")
    picture.quantize(256, PIL.Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
