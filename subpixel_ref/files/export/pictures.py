"""Plot a result with matplotlib, for notebooks and figures."""

from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from subpixel_ref.errors import InputError
from subpixel_ref.files.export import colours, overlay
from subpixel_ref.files.export.frame_pictures import plot_frames
from subpixel_ref.files.export.geometry import Outlined, as_shapes, centrelines_of, rings_of
from subpixel_ref.files.export.posterior_pictures import OPACITY, drawn_rings
from subpixel_ref.imaging.burst import Reconstruction
from subpixel_ref.measurement.result import Measurement
from subpixel_ref.reference.sampling import Posterior

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERS = 200  # more would hide the picture


def plot(result: Outlined | Posterior | Reconstruction, ax: "Axes | None" = None) -> Any:
    """Draw a result of `restore`, `reroute`, `sample`, `measure`, `mean_field` or `superresolve`.

    Outlines are drawn over their record, on `ax` or in a new figure, and the axes are returned.
    """
    if isinstance(result, Reconstruction):
        return plot_frames(result)
    if not isinstance(result, Outlined | Posterior):
        raise InputError(
            "result must come from restore, reroute, sample, measure, mean_field or superresolve, "
            f"but is a {type(result).__name__}"
        )
    return _plot_outlines(result, ax)


def _plot_outlines(result: Outlined | Posterior, ax: "Axes | None") -> "Axes":
    from matplotlib import colormaps, pyplot
    from matplotlib.collections import LineCollection, PathCollection
    from matplotlib.path import Path

    if ax is None:
        _, ax = pyplot.subplots(layout="constrained")
    record = np.asarray(result.record, dtype=np.float64)
    rows, columns = record.shape
    low, high = overlay.display_range(record)
    height, width = result.pixel_size if isinstance(result, Measurement) else (1, 1)
    ax.imshow(
        record,
        cmap=colormaps["gray"].with_extremes(bad=colours.MISSING),
        vmin=low,
        vmax=high,
        extent=(0, columns, rows, 0),
        aspect=height / width,
    )
    ax.set(xlabel="x (pixels)", ylabel="y (pixels)")
    if isinstance(result, Posterior):
        drawn = [ring for own in drawn_rings(result) for ring in own]
        lines = LineCollection(drawn, colors=colours.DRAWS, alpha=OPACITY, linewidths=0.5)
        ax.add_collection(lines, False)
        return ax
    polygons = as_shapes(result)
    # Holes must run the other way round, to stay empty.
    rings = rings_of(shapely.orient_polygons(polygons))
    paths = [Path.make_compound_path(*(Path(ring, closed=True) for ring in own)) for own in rings]
    edges = [colours.COLOURS[colour] for colour in colours.colours_of(result)]
    faces = [(edge, colours.TINT) for edge in edges]
    branches = [branch for own in centrelines_of(result).values() for branch in own]
    ax.add_collection(
        PathCollection(paths, facecolors=faces, edgecolors=edges, linewidths=1), False
    )
    ax.add_collection(LineCollection(branches, colors=colours.CENTRELINE, linewidths=1), False)
    if isinstance(result, Measurement) and 0 < len(polygons) <= _MOST_NUMBERS:
        for name, (x, y) in zip(
            colours.names_of(result), overlay.number_places(polygons), strict=True
        ):
            label = ax.text(x, y, name, color=colours.NUMBER, size="x-small")
            label.set(clip_on=True, va="bottom", bbox={"color": "black", "alpha": 0.5, "pad": 0.5})
    return ax
