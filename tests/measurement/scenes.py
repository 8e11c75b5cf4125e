"""Synthetic two-colour scenes whose continuous boundary is known exactly.

Coordinates are (x, y), x to the right and y down; the pixel in row r and
column c covers [c, c + 1] x [r, r + 1].
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtr
from shapely import MultiPolygon, Polygon, affinity
from shapely.geometry.base import BaseGeometry

from tests.measurement.other_shapes import OTHER_FAMILIES

Array = NDArray[np.float64]

SIZE = 64
CLEARANCE = 3.0  # least distance to the frame, and between separate objects
STEP = 0.1  # spacing of the vertices along a curved boundary

#: name -> (blur_sd, noise_sd)
CONDITIONS: dict[str, tuple[float, float]] = {
    "sharp": (0.0, 0.1),
    "microscope": (0.8, 2 / 210),
    "dim": (0.8, 0.1),
    "defocused": (1.5, 0.03),
}


@dataclass(frozen=True)
class Case:
    """A record and the scene it shows. `blur_sd` excludes the pixel's own box."""

    record: Array
    truth: MultiPolygon
    noise_sd: float
    blur_sd: float
    foreground: float = 1.0
    background: float = 0.0


def make(family: str, condition: str, seed: int) -> Case:
    """A 64 x 64 case. The scene depends on family and seed, not on condition."""
    truth = scene(family, seed)
    blur_sd, noise_sd = CONDITIONS[condition]
    rng = np.random.default_rng([seed, *f"{family}/{condition}".encode()])
    clean = render(truth, (SIZE, SIZE), blur_sd)
    return Case(clean + rng.normal(0, noise_sd, clean.shape), truth, noise_sd, blur_sd)


def large(size: int, condition: str, seed: int) -> Case:
    """A size x size mosaic of ten scenes, two per family, under fresh noise."""
    if size <= 0 or size % SIZE:
        raise ValueError(f"size must be a positive multiple of {SIZE}")
    blur_sd, noise_sd = CONDITIONS[condition]
    rng = np.random.default_rng([seed, size, *condition.encode()])
    pad = int(np.ceil(6 * blur_sd))  # blur spills into the neighbouring tiles
    side = SIZE + 2 * pad
    pool = [scene(family, 2 * seed + k) for k in (0, 1) for family in FAMILIES]
    tiles = [render(affinity.translate(s, pad, pad), (side, side), blur_sd) for s in pool]
    clean = np.zeros((size + 2 * pad, size + 2 * pad))
    parts: list[Polygon] = []
    for y in range(0, size, SIZE):
        for x in range(0, size, SIZE):
            k = rng.integers(len(pool))
            clean[y : y + side, x : x + side] += tiles[k]
            parts.extend(affinity.translate(pool[k], x, y).geoms)
    record = clean[pad : pad + size, pad : pad + size] + rng.normal(0, noise_sd, (size, size))
    return Case(record, MultiPolygon(parts), noise_sd, blur_sd)


def scene(family: str, seed: int) -> MultiPolygon:
    """The foreground alone: shapes of one family, dropped wherever they fit."""
    draw, count = (FAMILIES | OTHER_FAMILIES)[family]
    rng = np.random.default_rng([seed, *family.encode()])
    placed: list[BaseGeometry] = []
    for _ in range(10 * count):
        shape = draw(rng)
        low = CLEARANCE - np.array(shape.bounds[:2])
        high = SIZE - CLEARANCE - np.array(shape.bounds[2:])
        for _ in range(30 if (low < high).all() else 0):
            moved = affinity.translate(shape, *rng.uniform(low, high))
            if not shapely.dwithin(placed, moved, CLEARANCE).any():
                shapely.prepare(moved)
                placed.append(moved)
                break
        if len(placed) == count:
            break
    return MultiPolygon(list(shapely.get_parts(placed)))


def render(geometry: BaseGeometry, shape: tuple[int, int], blur_sd: float) -> Array:
    """The noise-free record: Gaussian blur of the scene, averaged over each pixel.

    A pixel weighs the scene by k(x - c) k(y - r), with k the blurred unit box, so
    Green's theorem turns its value into the boundary integral of K(x - c) k(y - r) dy,
    with K' = k. No raster is involved, and without blur the result is exact.
    """
    rows, cols = np.arange(shape[0] + 1), np.arange(shape[1] + 1)
    image = np.zeros(shape)
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(geometry))):
        points = _cut_at_grid(shapely.get_coordinates(ring.segmentize(STEP / 2)))
        middle = (points[1:] + points[:-1]) / 2
        u, v = middle[:, :1] - cols, middle[:, 1:] - rows
        if blur_sd > 0:
            z = u / blur_sd
            ramp = u * ndtr(z) + blur_sd * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
            step = ndtr(v / blur_sd)
        else:
            ramp, step = np.maximum(u, 0), np.heaviside(v, 1)
        image += (np.diff(step).T * np.diff(points[:, 1])) @ np.diff(ramp)
    return image


def _cut_at_grid(points: Array) -> Array:
    """Add a vertex wherever a path of segments shorter than a pixel meets the grid."""
    index = np.arange(len(points), dtype=float)
    knots = [index]
    for w in points.T:
        i = np.flatnonzero(np.diff(np.floor(w)))
        knots.append(i + (np.floor(np.maximum(w[i], w[i + 1])) - w[i]) / (w[i + 1] - w[i]))
    t = np.unique(np.concatenate(knots))
    return np.column_stack([np.interp(t, index, w) for w in points.T])


def _polar(radius: Array | float, angle: Array) -> Array:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _turn(count: float) -> Array:
    return np.linspace(0, 2 * np.pi, int(count), endpoint=False)


def _circle(radius: float) -> Polygon:
    return Polygon(_polar(radius, _turn(2 * np.pi * radius / STEP)))


def _disc(rng: Generator) -> BaseGeometry:
    """Radius 1.5 to 8, uniform in its logarithm."""
    return _circle(1.5 * (8 / 1.5) ** rng.random())


def _ring(rng: Generator) -> BaseGeometry:
    """An annulus 2 to 4 px thick, around an off-centre disc if there is room."""
    outer = rng.uniform(6, 13)
    inner = outer - rng.uniform(2, 4)
    ring = _circle(outer) - _circle(inner)
    if inner < 5:
        return ring
    core = _circle(rng.uniform(2, inner - 3))  # leaves a gap of at least 2.2 px
    return ring | affinity.translate(core, *rng.uniform(-0.55, 0.55, 2))


def _blob(rng: Generator) -> BaseGeometry:
    """Log radius is a random Fourier series with harmonics 2 to 6."""
    radius = rng.uniform(4, 11)
    angle = _turn(3 * np.pi * radius / STEP)
    k = np.arange(2, 7)
    waves = np.cos(np.outer(angle, k) + rng.uniform(0, 2 * np.pi, k.size))
    return Polygon(_polar(radius * np.exp(waves @ rng.normal(0, 0.55 / k**1.5)), angle))


def _filament(rng: Generator) -> BaseGeometry:
    """A curved stem with two or three side branches, each 2 to 3 px wide."""

    def grow(start: Array, heading: float, length: float) -> tuple[Array, Array]:
        s = np.arange(0, length, 2 * STEP)
        wave = np.sin(s / rng.uniform(4, 9) + rng.uniform(0, 2 * np.pi))
        angle = heading + rng.normal(0, 0.015) * s + rng.uniform(0.2, 0.5) * (wave - wave[0])
        return start + np.cumsum(_polar(2 * STEP, angle), axis=0), angle

    stem, angle = grow(np.zeros(2), rng.uniform(0, 2 * np.pi), rng.uniform(25, 55))
    paths, side = [stem], rng.choice([-1, 1])
    for place in np.linspace(0.25, 0.75, rng.integers(2, 4)):
        i, side = int(place * len(stem)), -side
        paths.append(grow(stem[i], angle[i] + side * rng.uniform(0.8, 1.4), rng.uniform(7, 18))[0])
    return shapely.union_all([shapely.LineString(p).buffer(rng.uniform(1, 1.5)) for p in paths])


def _polygon(rng: Generator) -> BaseGeometry:
    """A rectangle, a triangle or a star, at a random orientation."""
    kind = rng.integers(3)
    if kind == 0:
        shape = shapely.box(0, 0, *rng.uniform(4, 18, 2))
    elif kind == 1:
        shape = Polygon(_polar(rng.uniform(5, 11), _turn(3) + rng.uniform(-0.35, 0.35, 3)))
    else:
        radii = rng.uniform(7, 12) * np.tile([1, rng.uniform(0.45, 0.6)], rng.integers(4, 7))
        shape = Polygon(_polar(radii, _turn(radii.size)))
    return affinity.rotate(shape, rng.uniform(0, 360))


#: name -> (draws one shape, most shapes in a scene)
FAMILIES: dict[str, tuple[Callable[[Generator], BaseGeometry], int]] = {
    "discs": (_disc, 12),
    "rings": (_ring, 4),
    "blobs": (_blob, 5),
    "filaments": (_filament, 3),
    "polygons": (_polygon, 6),
}
