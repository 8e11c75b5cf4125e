"""Plot a result with matplotlib, for notebooks and figures."""

from typing import TYPE_CHECKING, Any

import numpy as np

from subpixel_ref.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERS = 200  # more would hide the picture


def plot(result: Any, ax: "Axes | None" = None) -> Any:
    """Draw a result of `restore`, `measure`, `mean_field` or `superresolve`.

    Outlines are drawn over their record, on `ax` or in a new figure, and the axes are returned.
    """
    if hasattr(result, "shifts"):
        from subpixel_ref.files.frame_pictures import plot_frames

        return plot_frames(result)
    if not (hasattr(result, "record") and hasattr(type(result), "__geo_interface__")):
        raise InputError(
            "result must come from restore, measure, mean_field or superresolve, "
            f"but is a {type(result).__name__}"
        )
    return _plot_outlines(result, ax)


def _plot_outlines(result: Any, ax: "Axes | None") -> "Axes":
    from matplotlib import colormaps, pyplot
    from matplotlib.collections import LineCollection

    from subpixel_ref.files import overlay
    from subpixel_ref.files.geometry import as_shapes, rings_of

    if ax is None:
        _, ax = pyplot.subplots(layout="constrained")
    record = np.asarray(result.record, dtype=np.float64)
    rows, columns = record.shape
    low, high = overlay.display_range(record)
    height, width = getattr(result, "pixel_size", None) or (1, 1)
    ax.imshow(
        record,
        cmap=colormaps["gray"].with_extremes(bad=overlay.MISSING_COLOUR),
        vmin=low,
        vmax=high,
        extent=(0, columns, rows, 0),
        aspect=height / width,
    )
    polygons = as_shapes(result)
    rings = [ring for rings in rings_of(polygons) for ring in rings]
    ax.add_collection(
        LineCollection(rings, colors=overlay.OUTLINE_COLOUR, linewidths=1), autolim=False
    )
    if hasattr(result, "objects") and 0 < len(polygons) <= _MOST_NUMBERS:
        for found, (x, y) in zip(result.objects, overlay.number_places(polygons), strict=True):
            label = ax.text(x, y, str(found.number), color=overlay.NUMBER_COLOUR, size="x-small")
            label.set(clip_on=True, va="bottom", bbox={"color": "black", "alpha": 0.5, "pad": 0.5})
    ax.set(xlabel="x (pixels)", ylabel="y (pixels)")
    return ax
