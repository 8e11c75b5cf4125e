"""Simulated micrographs of bright objects, with their labels on a grid twice as fine."""

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from scipy import ndimage

from benchmarks.finder import layouts
from benchmarks.finder.layouts import log_uniform
from subpixel_ref.measurement.find.network import FINE

KINDS = {"bodies": 0.45, "packed": 0.17, "strands": 0.27, "odd": 0.07, "nothing": 0.04}
SHADINGS = {"flat": 0.36, "dome": 0.17, "lit": 0.15, "rim": 0.17, "seam": 0.1, "cored": 0.05}
VISIBLE = 6  # standard errors, by which an object must stand out to be labelled
CAPTIONS = ("200 nm", "1 um", "(a)", "50 nm", "B", "(c)", "5.0kV x20k SE", "10 um", "d", "500 nm")


def blurred(image: np.ndarray, sd: float) -> np.ndarray:
    if sd > 6 and min(image.shape) > 8:
        small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        return cv2.resize(blurred(small, sd / 4), image.shape[::-1])
    return cv2.GaussianBlur(image, (0, 0), sd) if sd > 0.1 else image


def texture(rng: Generator, shape: tuple[int, ...], scale: float) -> np.ndarray:
    field = blurred(rng.standard_normal(shape, np.float32), scale)
    return (field - field.mean()) / (field.std() + 1e-9)


def _painted(shape: shapely.Geometry, cells: int) -> tuple[tuple[slice, slice], np.ndarray]:
    """Return a box of the fine grid, and the cells in it that the shape covers."""
    low, high = (np.reshape(shape.bounds, (2, 2)) * FINE + [[-1], [2]]).clip(0, cells).astype(int)
    x, y = ((np.arange(a, b) + 0.5) / FINE for a, b in zip(low, high, strict=True))
    return np.s_[low[1] : high[1], low[0] : high[0]], shapely.contains_xy(shape, x, y[:, None])


def _shading(kind: str, inside: np.ndarray, strength: float, sun: float) -> np.ndarray:
    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 3).clip(0, 1e3)
    outwards = 1 - (depth - 0.5).clip(0) / max(depth.max(), 1)
    height = np.sqrt(1 - outwards**2)
    match kind:
        case "dome":
            return 1 - strength + 1.2 * strength * height
        case "lit":
            down, across = (cv2.Sobel(depth, -1, dx, 1 - dx) / 8 for dx in (0, 1))
            facing = outwards * (down * np.sin(sun) + across * np.cos(sun))
            return 1 + strength * (0.5 * facing + 0.4 * (height - 0.7))
        case "rim":
            return 1 - 0.7 * strength * (1 - outwards**2) - 0.4 * np.exp(-depth)
        case "seam":
            return 1 - 0.8 * strength * np.exp(-depth / (1 + 0.1 * depth.max()))
        case "cored":
            return 0.6 + strength * (outwards < 0.4)
    return np.ones(inside.shape, np.float32)


def scene(rng: Generator, side: int, size: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Return a record, its labels and its objects' thickness, which is `size` for compact ones."""
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    foam = kind == "packed" and size > 9 and rng.random() < 0.3
    if kind == "strands":
        size = log_uniform(rng, max(1.3, size / 8), min(max(5, size / 1.5), 22))
        shapes = layouts.strands(rng, side, size)
    elif kind == "packed":
        shapes = layouts.packed(rng, side, size / 2, foam)
    else:
        size = max(size, 12) if kind == "odd" else size
        shapes = [] if kind == "nothing" else layouts.bodies(rng, side, size / 2, kind == "odd")
    grid = (FINE * side,) * 2
    plain = rng.random() < 0.2 or foam
    shading = "flat" if plain else rng.choice(list(SHADINGS), p=list(SHADINGS.values()))
    if kind == "strands" and size > 3.5 and rng.random() < 0.55 and not plain:
        shading = "rim"  # the walls of a tube
    strength, sun = rng.uniform(0.3, 1), rng.uniform(0, 7)
    spread = rng.choice([0, 0.08, 0.25, 0.5]) * (not foam)
    labels, light, soft = np.zeros(grid, np.int32), *np.zeros((2, *grid), np.float32)
    darkest = 3 if plain else 1  # in log contrast
    defocused = 0.3 * (rng.random() < 0.3 and not foam)
    for number, shape in enumerate(shapes, 1):
        box, inside = _painted(shape, grid[0])
        if inside.any():
            level = np.exp(rng.normal(0, spread) + (rng.random() < 0.03) * rng.uniform(-darkest, 3))
            labels[box][inside] = number
            light[box][inside] = level * _shading(shading, inside, strength, sun)[inside]
            soft[box][inside] = rng.random() < defocused
    cover = np.float32(labels > 0)
    if kind == "strands":
        labels = ndimage.label(labels)[0]
    else:  # what a heap leaves of an object may be too little to count
        labels[np.bincount(labels.ravel())[labels] < min(0.04 * (FINE * size) ** 2, 40)] = 0
    own = light
    if not plain:
        light = _with_detail(rng, light, cover, FINE * size)
    blur = FINE * rng.uniform(0, min(0.3 + 0.13 * size + 0.4 * (kind == "strands"), 2.4))
    light = light * (1 - soft) + blurred(light * soft, min(rng.uniform(0.15, 0.4) * size, 4) * FINE)
    if foam and cover.any():  # a foam, whose walls may fade
        depth = np.exp(rng.uniform(0, 0.8) * texture(rng, grid, 50)).clip(0.3, 3)
        light = np.median(own[own > 0]) + (light - np.median(own[own > 0])) * depth
    elif not plain:
        light += _surroundings(rng, cover, FINE * size)
        if rng.random() < 0.3:
            light += _shadows(rng, side, size, kind == "strands")
    record = cv2.resize(blurred(light, blur), (side, side), interpolation=cv2.INTER_AREA)
    noise_sd = log_uniform(rng, 0.001 if plain else 0.004, min(0.05 + 0.015 * size, 0.45))
    signals = np.abs(np.bincount(labels.ravel(), own.ravel())) / FINE**2
    areas = np.bincount(labels.ravel()) / FINE**2
    labels[(signals < VISIBLE * noise_sd * np.sqrt(areas))[labels]] = 0
    return _recorded(rng, record, noise_sd), labels, size


def _with_detail(rng: Generator, light: np.ndarray, cover: np.ndarray, size: float) -> np.ndarray:
    if rng.random() < 0.6:
        scale = log_uniform(rng, 1, max(3, size / 6))
        light = light * (1 + rng.uniform(0, 0.33) * texture(rng, light.shape, scale)).clip(0.1)
    if rng.random() < 0.22 and size > 24:
        depth = cv2.distanceTransform(np.uint8(cover), cv2.DIST_L2, 3)
        foci = texture(rng, light.shape, size * rng.uniform(0.04, 0.08)) > rng.uniform(1, 1.8)
        light = light * (1 + rng.choice([-0.6, 1, 2, 3.5]) * np.float32(foci & (depth > size / 12)))
    return light.astype(np.float32)


def _surroundings(rng: Generator, cover: np.ndarray, size: float) -> np.ndarray:
    """Return halos, uneven and textured ground, and things of the other polarity."""
    ground = np.zeros(cover.shape, np.float32)
    if rng.random() < 0.4:
        reach = log_uniform(rng, 2.5, 14 + size / 10)
        ground += rng.uniform(-2.2, 0.7) * blurred(cover, reach) * (1 - cover)
    if rng.random() < 0.5:
        scale = log_uniform(rng, 1.5, 20)
        ground += log_uniform(rng, 0.01, 0.12) * texture(rng, cover.shape, scale) * (1 - cover)
    if rng.random() < 0.5:
        ground += log_uniform(rng, 0.02, 0.7) * texture(
            rng, cover.shape, rng.uniform(25, 80) + size
        )
    if rng.random() < 0.15:
        patches = texture(rng, cover.shape, log_uniform(rng, 4, 25)) > rng.uniform(1.3, 2.2)
        ground -= rng.uniform(0.3, 2) * patches * (1 - cover)
    return ground


def _shadows(rng: Generator, side: int, size: float, strands: bool) -> np.ndarray:
    """Return the faint light of things so far out of focus that they are no objects."""
    size = min(size, 20)
    shapes = (
        layouts.strands(rng, side, 2 * size)[:3] if strands else layouts.bodies(rng, side, size)
    )
    cover = np.zeros((FINE * side,) * 2, np.float32)
    for shape in shapes[: rng.integers(1, 12)]:
        box, inside = _painted(shape, len(cover))
        cover[box][inside] = 1
    return rng.uniform(0.05, 0.4) * blurred(cover, FINE * (2 + size * rng.uniform(0.6, 1.2)))


def compressed(rng: Generator, record: np.ndarray) -> np.ndarray:
    """Return a record as a JPEG file of low contrast holds it."""
    greys = np.uint8((record - record.min()) / (np.ptp(record) + 1e-9) * rng.uniform(70, 255))
    _, saved = cv2.imencode(".jpg", greys, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])
    return np.float32(cv2.imdecode(saved, cv2.IMREAD_GRAYSCALE))


def _recorded(rng: Generator, light: np.ndarray, noise_sd: float) -> np.ndarray:
    noise = texture(rng, light.shape, rng.choice([0, 0, 0.5, 0.9]))
    record = light + noise_sd * noise * (np.sqrt(0.2 + light.clip(0)) if rng.random() < 0.4 else 1)
    if rng.random() < 0.15:
        record = record.clip(rng.choice([-9, 0]), rng.uniform(0.7, 1.5))
    return record


def captioned(rng: Generator, record: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Write a caption or a scale bar over a record and its labels, and return the ink's share."""
    ink, panel = np.zeros((2, *labels.shape), np.uint8)
    text, scale = rng.choice(CAPTIONS), log_uniform(rng, 0.25, 0.008 * len(labels) + 0.25)
    font, weight = int(rng.choice([0, 2, 3, 4])), max(1, round(scale * rng.uniform(1, 3)))
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    rows, cols = labels.shape
    x = int(rng.choice([4, cols - width - 6, rng.uniform(0, cols / 2)]))
    y = int(rng.choice([height + 4, rows - height, rows - height]))
    cv2.putText(ink, text, (x, y), font, scale, 1, weight)
    if len(text) > 3:
        ink[y + height // 3 :][: int(2 + 6 * scale * rng.random()), max(x, 0) : x + width] = 1
    if rng.random() < 0.3:
        across = np.s_[:] if rng.random() < 0.4 else np.s_[max(x - 4, 0) : x + width + 4]
        panel[max(y - height - 4, 0) : y + height, across] = 1
    reach = np.ptp(record) * rng.choice([0, 0, 0.2, 0.5, 10])
    levels = rng.permutation([record.min() - reach, record.max() + reach])
    for marked, level in zip((panel, ink), levels, strict=True):
        share = cv2.resize(np.float32(marked), record.shape[::-1], interpolation=cv2.INTER_AREA)
        record += share * (level - record)
    labels[panel > 0] = 0
    return share
