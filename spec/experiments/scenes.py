"""Scenes with known outlines, and how far a reconstruction is from them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from subpixel_ref import Image, restore
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5, EXAMPLE_6, Example, Stroke
from subpixel_ref.reference.results import Restoration
from subpixel_ref.stages.stream import uniform


def changed(example: Example, **options: Any) -> Example:
    return replace(example, options=example.options | options)


PAPER_RUNS = {
    "Example 3, β = 25": EXAMPLE_3,
    "Example 5, β = 50": changed(EXAMPLE_5, beta=50),
    "Example 5, β = 450": EXAMPLE_5,
    "Example 6, β = 300": EXAMPLE_6,
}


def run(example: Example, seed: int = 0, **options: Any) -> Restoration:
    """Restore a record of the example. `options` change the model but not the record."""
    return restore(example.record(seed), seed=seed, **example.options | options)


def frame(example: Example) -> shapely.Polygon:
    return shapely.box(0, 0, example.shape[1], example.shape[0])


def truth(example: Example) -> shapely.Geometry:
    """Return the true foreground inside the record."""
    scene = shapely.Polygon()
    for path, radius, foreground in example.strokes:
        stroke = shapely.LineString([path[0], *path]).buffer(radius, quad_segs=32)
        scene = scene | stroke if foreground else scene - stroke
    return scene & frame(example)


def found(x: Image, example: Example) -> shapely.Geometry:
    """Return an image's foreground inside the record."""
    parts = shapely.get_parts(shapely.geometry.shape(x) & frame(example))
    return shapely.multipolygons(parts[shapely.area(parts) > 0]) or shapely.MultiPolygon()


def length_on_frame(shape: shapely.Geometry, example: Example) -> float:
    return (shape & frame(example).exterior).length


def inner_length(shape: shapely.Geometry, example: Example) -> float:
    return shape.length - length_on_frame(shape, example)


def boundary_error(x: Image, example: Example) -> float:
    """Return the wrongly coloured area for each unit of true boundary, in pixels."""
    true = truth(example)
    return (true ^ found(x, example)).area / inner_length(true, example)


def discs(radius: float, across: int, spacing: int, options: dict[str, Any]) -> Example:
    """Return a square array of discs, each placed anywhere within a pixel of its cell's centre."""
    strokes = [
        Stroke([tuple((cell + 0.5) * spacing + [uniform(1, 0, 0, n, d) for d in (0, 1)])], radius)
        for n, cell in enumerate(map(np.array, np.ndindex(across, across)))
    ]
    return Example((across * spacing,) * 2, strokes, options)


def areas_near_strokes(x: Image, example: Example) -> Iterator[float]:
    """Yield the area of foreground within 2 pixels of each disc."""
    shape = found(x, example)
    for [centre], radius, _ in example.strokes:
        yield (shape & shapely.Point(centre).buffer(radius + 2)).area
