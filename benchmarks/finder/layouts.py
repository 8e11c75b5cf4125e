"""Where the objects of a simulated scene lie: lists of shapes, of which later ones lie on top."""

import numpy as np
import shapely
from numpy.random import Generator
from shapely import LineString, Point, Polygon, affinity, box

MOST_OBJECTS = 260


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _polar(radii: np.ndarray, angles: np.ndarray) -> Polygon:
    return Polygon(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]))


def _body(rng: Generator, kind: str, aspect: float) -> Polygon:
    """Return one shape of about unit radius."""
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    disc = _polar(np.ones(48), turn)
    match kind:
        case "sphere":
            return disc
        case "blob":
            k = np.arange(2, 7)
            sizes = rng.normal(0, rng.uniform(0.05, 0.5) / k**1.5)
            shape = _polar(np.exp(np.cos(np.outer(turn, k) + 7 * rng.random(5)) @ sizes), turn)
        case "rod":
            return LineString([(0.7 - aspect**1.7, 0), (aspect**1.7 - 0.7, 0)]).buffer(0.7, 6)
        case "block":
            corner = rng.uniform(0.02, 0.4)
            shape = box(corner - 0.9, corner - 0.9, 0.9 - corner, 0.9 - corner).buffer(corner, 3)
        case "crystal":
            n = rng.integers(3, 8)
            shape = _polar(np.full(n, 1.2), 2 * np.pi * (np.arange(n) + rng.normal(0, 0.12, n)) / n)
        case "ring":
            return disc - Point(rng.normal(0, 0.04, 2)).buffer(rng.uniform(0.35, 0.8), 8)
        case "crescent":
            return disc - Point(rng.uniform(0.45, 1), 0).buffer(rng.uniform(0.6, 0.85), 8)
        case "star":
            n = rng.integers(4, 7)
            radii = np.tile([1.2, rng.uniform(0.5, 0.8)], n)
            shape = _polar(radii, np.pi * np.arange(2 * n) / n)
        case _:
            path = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])[: rng.integers(3, 5)]
            style = {"cap_style": "flat", "join_style": rng.choice(["mitre", "round"])}
            return LineString(0.8 * path).buffer(rng.uniform(0.12, 0.35), **style)
    return affinity.scale(shape.buffer(0), aspect**0.5, aspect**-0.5)


BODIES = {"sphere": 0.3, "blob": 0.33, "rod": 0.12, "block": 0.13, "crystal": 0.12}
ODD_BODIES = ("ring", "ring", "crescent", "star", "bracket")


def bodies(rng: Generator, side: int, radius: float, odd: bool = False) -> list[Polygon]:
    """Return objects of a kind, apart, in clumps or in heaps. Odd shapes never touch."""
    kind = rng.choice(list(BODIES), p=list(BODIES.values()))
    spread, aspect = rng.choice([0.03, 0.15, 0.35]), log_uniform(rng, 1, 2.2)
    clumping = 0 if odd else rng.choice([0, 0.5, 0.95])
    overlap = 0 if odd else rng.choice([0.01, 0.05, 0.12, 0.3])
    angle, disorder = rng.uniform(0, 360), rng.choice([4, 180, 180])
    wanted = min(log_uniform(rng, 0.02, 1) * side**2 / (np.pi * radius**2) + 1, MOST_OBJECTS)
    placed: list[Polygon] = []
    centres, sizes = np.empty((0, 2)), np.empty(0)
    for _ in range(int(3 * wanted) + 2):
        size = radius * np.exp(rng.normal(0, spread))
        centre = rng.uniform(-0.3 * radius, side + 0.3 * radius, 2)
        if placed and rng.random() < clumping:
            n, towards = rng.integers(len(placed)), rng.normal(size=2)
            apart = (sizes[n] + size) * rng.uniform(1 - 1.5 * overlap, 1.03)
            centre = centres[n] + towards / np.hypot(*towards) * apart
        gaps = np.hypot(*(centres - centre).T) / (sizes + size)
        if (gaps < 0.8 - overlap).any() or abs(centre - side / 2).max() > side / 2 + radius:
            continue
        chosen = rng.choice([*ODD_BODIES, kind]) if odd else kind
        theta = np.radians(angle + rng.normal(0, disorder))
        cos, sin = size * np.cos(theta), size * np.sin(theta)
        shape = _body(rng, chosen, aspect ** rng.uniform(0.6, 1.3))
        shape = affinity.affine_transform(shape, [cos, -sin, sin, cos, *centre]).buffer(0)
        near = [placed[n] for n in np.flatnonzero(gaps < 2.5)]
        covered = shapely.area(shapely.intersection(near, shape)).sum() if near else 0
        if covered > overlap * shape.area or (odd and shapely.dwithin(near, shape, 2).any()):
            continue
        placed.append(shape)
        centres, sizes = np.vstack([centres, centre]), np.append(sizes, size)
        if len(placed) >= wanted:
            break
    return placed


def packed(rng: Generator, side: int, radius: float, foam: bool) -> list[Polygon]:
    """Return the cells of a lattice: close-packed beads, cubes, a tissue or a foam."""
    radius = max(radius, side / 32)
    count = int(side / radius / 1.3) + 3
    rows, cols = np.indices((count, count)).reshape(2, -1) - count / 2
    square, jitter = rng.random() < 0.3, rng.choice([0.01, 0.05, 0.22])
    aspect = log_uniform(rng, 1, 2.5) if square and rng.random() < 0.5 else 1
    sites = cols * aspect + 1j * rows if square else cols + np.floor(rows) % 2 / 2 + 0.866j * rows
    sites = sites + jitter * (rng.normal(size=len(sites)) + 1j * rng.normal(size=len(sites)))
    sites = 2 * radius * sites * np.exp(7j * rng.random()) + side * (1 + 1j) * rng.uniform(0.4, 0.6)
    points = shapely.points(sites.real, sites.imag)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), ordered=True))
    frame = box(0, 0, side, side)
    keep = shapely.dwithin(points, frame, radius)
    keep &= rng.random(len(keep)) > rng.choice([0, 0.05, 0.3])
    if rng.random() < 0.35:
        keep &= abs(sites - side * (rng.random() + 1j * rng.random())) < side * rng.uniform(
            0.3, 0.8
        )
    reach = radius * aspect * rng.choice([rng.uniform(0.9, 1.12), 1.8])
    keep, reach = (
        (shapely.dwithin(points, frame, 2 * radius), 9 * radius) if foam else (keep, reach)
    )
    cells = shapely.intersection(cells[keep], shapely.buffer(points[keep], reach, quad_segs=10))
    wall, corner = radius * rng.choice([0, rng.uniform(0.02, 0.2)]), radius * rng.uniform(0, 0.5)
    wall, corner = (rng.uniform(0.5, 1 + radius / 10), corner / 3) if foam else (wall, corner)
    cells = shapely.buffer(shapely.buffer(cells, -wall - corner, quad_segs=4), corner, quad_segs=4)
    return list(rng.permutation(cells[~shapely.is_empty(cells)]))


def strands(rng: Generator, side: int, width: float) -> list[Polygon]:
    """Return filaments that branch and cross. Those that meet are one object."""
    bend, branching = log_uniform(rng, 0.01, 0.15), rng.choice([0, 0.02, 0.05])
    step, uneven = max(2, width), rng.choice([0.05, 0.4])
    lumpy = rng.choice([0, 0, 0.2])
    growing = [
        (rng.uniform(0, side, 2), rng.uniform(0, 7), side * log_uniform(rng, 0.2, 1.6), 1.0)
        for _ in range(int(log_uniform(rng, 1, 2 + side / width / 1.5)))
    ]
    shapes = []
    while growing and len(shapes) < 1.3 * side / width:
        start, heading, length, share = growing.pop(0)
        turns = np.convolve(rng.normal(0, bend, int(length / step) + 6), np.ones(5) / 2, "valid")
        angles = heading + turns.cumsum()
        path = step * np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0)
        path += start - path[len(path) // 2 if share == 1 else 0]
        radius = max(0.5, width / 2 * share * np.exp(rng.normal(0, uneven)))
        swellings = shapely.points(path[rng.random(len(path)) < lumpy])
        lumps = shapely.buffer(swellings, radius * rng.uniform(1, 1.8, len(swellings)), quad_segs=4)
        shapes.append(shapely.union_all([LineString(path).buffer(radius, 4), *lumps]))
        for n in np.flatnonzero(rng.random(len(path)) < branching):
            turn = rng.choice([-1, 1]) * rng.uniform(0.4, 1.5)
            growing.append(
                (path[n], angles[n] + turn, length * rng.uniform(0.1, 0.5), 0.85 * share)
            )
    return shapes
