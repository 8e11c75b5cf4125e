"""Look-alikes of the examples in GJ97, whose own data are not public, and inputs for the rest.

Each scene is drawn with round-tipped strokes, so its true outline is known.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.model.blur import gaussian_kernel
from subpixel_ref.stages.stream import uniform

CELLS = 16  # along each side of a pixel, when a scene is drawn


class Stroke(NamedTuple):
    """All points within `radius` of a path of (x, y) points. A path of one point is a disc."""

    path: Sequence[tuple[float, float]]
    radius: float
    foreground: bool = True


@dataclass(frozen=True)
class Example:
    """A scene and its settings: `restore(example.record(), **example.options)`."""

    shape: tuple[int, int]
    strokes: Sequence[Stroke]  # later ones cover earlier ones
    options: dict[str, Any]

    def truth(self, margin: tuple[int, int] = (0, 0)) -> Bools:
        """Return the scene on a grid of `CELLS` cells to a pixel's side."""
        y, x = (
            (np.arange(-extra * CELLS, (n + extra) * CELLS) + 0.5) / CELLS
            for n, extra in zip(self.shape, margin, strict=True)
        )
        scene = np.zeros((len(y), len(x)), bool)
        for path, radius, colour in self.strokes:
            for (x0, y0), (x1, y1) in pairwise([path[0], *path]):
                rows = slice(*np.searchsorted(y, (min(y0, y1) - radius, max(y0, y1) + radius)))
                cols = slice(*np.searchsorted(x, (min(x0, x1) - radius, max(x0, x1) + radius)))
                u, v, dx, dy = x[cols] - x0, y[rows, None] - y0, x1 - x0, y1 - y0
                t = np.clip((u * dx + v * dy) / (dx * dx + dy * dy or 1), 0, 1)
                scene[rows, cols][(u - t * dx) ** 2 + (v - t * dy) ** 2 < radius**2] = colour
        return scene

    def labels(self) -> Ints:
        """Return a rough label image: the number of the stroke at each pixel's top left corner."""
        alone = (
            replace(self, strokes=[stroke]).truth()[::CELLS, ::CELLS] for stroke in self.strokes
        )
        return np.asarray(np.max([n * covered for n, covered in enumerate(alone, 1)], axis=0))

    def record(self, seed: int = 0) -> Floats:
        """Return y = K h + noise, rounded to three decimals so that all machines agree on it."""
        kernel = np.array(self.options["kernel"], float)
        truth = self.truth((len(kernel) // 2, kernel.shape[1] // 2))
        shares = truth.reshape(len(truth) // CELLS, CELLS, -1, CELLS).mean(axis=(1, 3))
        windows = np.lib.stride_tricks.sliding_window_view(shares, kernel.shape)
        blurred = (windows * kernel[::-1, ::-1]).sum(axis=(2, 3))
        c1, c2 = self.options["foreground"], self.options["background"]
        return _noisy(c2 + (c1 - c2) * blurred, self.options["noise_sd"], seed)


def _noisy(clean: Floats, noise_sd: float, seed: int) -> Floats:
    normal = NormalDist(0, noise_sd)
    noise = [normal.inv_cdf(uniform(seed, 0, 0, i)) for i in range(clean.size)]
    noisy: Floats = (clean + np.reshape(noise, clean.shape)).round(3)
    return noisy


def _hypha(x: float, y: float, degrees: float, length: int, bend: float, width: float) -> Stroke:
    """Return a filament that sets out in a direction and wavers by `bend` radians."""
    path = [(x, y)]
    for step in range(length):
        angle = math.radians(degrees) + bend * math.sin(step / 6)
        path.append((path[-1][0] + math.cos(angle), path[-1][1] + math.sin(angle)))
    return Stroke(path, width / 2)


def _branches(parent: Stroke, depth: int) -> list[Stroke]:
    """Return a filament with thinner ones that branch off it to either side in turn."""
    strokes = [parent]
    for n, at in enumerate(range(12, len(parent.path) - 4, 17) if depth else ()):
        (x0, y0), (x, y) = parent.path[at - 1 : at + 1]
        degrees = math.degrees(math.atan2(y - y0, x - x0)) + (65 if n % 2 else -60)
        child = _hypha(x, y, degrees, len(parent.path) // 3, 0.3, 1.75 * parent.radius)
        strokes += _branches(child, depth - 1)
    return strokes


_MICROSCOPE = {
    "foreground": 240,
    "background": 30,
    "noise_sd": 2,
    "kernel": gaussian_kernel(variance=0.75, radius=1),
    "sweeps": 100,
}

#: §1.1 and §3.3: a disc inside a ring that runs close to the frame.
EXAMPLE_3 = Example(
    (16, 16),
    [Stroke([(8.1, 7.8)], 7.4), Stroke([(8.1, 7.8)], 5.3, False), Stroke([(8.6, 8.2)], 2.7)],
    {"foreground": 1, "background": 0, "noise_sd": 0.1, "kernel": [[1]], "beta": 25, "sweeps": 50},
)

#: §4.1: two long arms, and specks a few pixels in size. The paper also runs it with β = 50.
EXAMPLE_5 = Example(
    (41, 51),
    [
        _hypha(-2, 8.3, 12, 58, 0.35, 3.0),
        _hypha(9.4, 43, -38, 44, -0.3, 2.6),
        Stroke([(7.3, 24.6)], 2.2),
        Stroke([(38.2, 33.4), (42.5, 35.1)], 1.6),
        Stroke([(30.6, 4.4)], 1.3),
        Stroke([(44.4, 6.7)], 0.8),
    ],
    {**_MICROSCOPE, "beta": 450},
)

#: §4.2: a larger network of arms 2 to 3 pixels wide.
EXAMPLE_6 = Example(
    (80, 100),
    [
        *_branches(_hypha(-2, 22, 4, 106, 0.3, 3), 2),
        *_branches(_hypha(8, 83, -22, 98, -0.25, 3), 1),
    ],
    {**_MICROSCOPE, "beta": 300},
)


def _spiral(count: int, pitch: float, x: float, y: float) -> list[complex]:
    """Return points that are evenly but not regularly spread, as a sunflower's seeds are."""
    golden_angle = math.pi * (3 - math.sqrt(5))
    return [
        complex(x, y) + cmath.rect(pitch * math.sqrt(n + 0.5), n * golden_angle)
        for n in range(count)
    ]


def _grain(centre: complex, half_axis: complex, radius: float) -> Stroke:
    return Stroke(
        [(end.real, end.imag) for end in (centre - half_axis, centre + half_axis)], radius
    )


_CAMERA = {**_MICROSCOPE, "noise_sd": 6, "beta": 30}
_DARK = {**_CAMERA, "foreground": 40, "background": 200}

#: One dark disc, 8 pixels across.
DISC = Example((32, 40), [Stroke([(17.3, 14.6)], 4)], {**_DARK, "noise_sd": 1.5})

#: Oval nuclei, most of which touch.
NUCLEI = Example(
    (96, 96),
    [_grain(z, cmath.rect(1.2, 2 * n), 7.2) for n, z in enumerate(_spiral(16, 9.2, 48, 48))],
    _CAMERA,
)

#: Dark grains from 4 to 14 pixels long.
PARTICLES = Example(
    (112, 112),
    [
        _grain(z, cmath.rect(n % 3, n), 2 + n * 7 % 10 / 3)
        for n, z in enumerate(_spiral(24, 10, 56, 56))
    ],
    _DARK,
)

#: A mat of fibres, 3 and 6 pixels wide.
FIBRES = Example(
    (112, 112),
    [
        _hypha(-4, 14, 20, 135, 0.1, 3),
        _hypha(-4, 88, -12, 130, 0.1, 6),
        _hypha(18, -4, 80, 130, 0.1, 6),
        _hypha(96, -4, 115, 140, 0.1, 3),
        _hypha(56, -4, 66, 140, 0.1, 3),
    ],
    _CAMERA,
)

#: Dark pores in a solid, some of which run into each other.
PORES = Example(
    (96, 112),
    [
        _grain(z, cmath.rect(n * 5 % 9, n * n), 3 + n * 3 % 5)
        for n, z in enumerate(_spiral(26, 11.5, 56, 48))
    ],
    _DARK,
)


def shifted_frames(seed: int = 0) -> tuple[Floats, Floats]:
    """Return eight noisy 32 x 32 frames of `FIBRES`, and the (dy, dx) by which each is shifted."""
    shifts = np.array([(0, 0), (0, 2), (2, 0), (2, 2), (1, 3), (3, 1), (1, 1), (3, 3)]) / 4
    scene, side, cells = FIBRES.truth(), 32, 3 * CELLS
    views = [scene[y:, x:][: side * cells, : side * cells] for y, x in (shifts * cells).astype(int)]
    shares = np.reshape(views, (-1, side, cells, side, cells)).mean(axis=(2, 4))
    return _noisy(30 + 190 * shares, 2, seed), shifts
