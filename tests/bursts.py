"""Synthetic bursts with known truth, and their scores.

A scene is a square of cells that covers SPAN frame pixels a side, and frame 0 sees its middle.
Frames are exact area means of the cells, so shifts are any reals and nothing wraps around:
frame_i(y, x) = scene(y + dy_i, x + dx_i). None of this calls the package's own sensor model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from subpixel_ref.array_types import Floats

SIZE = 64  # the largest frame side, in frame pixels
MARGIN = 8  # scene beyond frame 0 on every side, and so the largest shift
SPAN = SIZE + 2 * MARGIN
CELLS = 13  # per frame pixel in drawn scenes; a prime, so that no method's grid lines up with them
SAMPLES = 6  # to a pixel's side, in frames that do more than shift
PHOTOGRAPHS = ("camera", "astronaut", "brick", "grass", "moon", "coffee", "chelsea", "coins")

#: Takes points of a frame to points of the scene, each as x + iy from the centre.
Move = Callable[[NDArray[np.complex128]], NDArray[np.complex128]]


@dataclass(frozen=True)
class Burst:
    frames: Floats  # (P, rows, cols), whole grey levels in 0..255
    shifts: Floats  # (P, 2) as (dy, dx) in frame pixels; the first is (0, 0)
    truth: Floats  # (scale * rows, scale * cols): the unblurred scene on frame 0's fine grid
    scale: int


def make(
    scene: str,
    frames: int,
    scale: int,
    noise_sd: float,
    seed: int,
    blur_sd: float = 0,
    max_shift: float = 1.0,
    shape: tuple[int, int] = (SIZE, SIZE),
) -> Burst:
    """Return a burst with shifts uniform in ±max_shift and a Gaussian lens blur of blur_sd px."""
    if not 0 <= max_shift <= MARGIN or max(shape) > SIZE:
        raise ValueError(f"max_shift may be at most {MARGIN}, and a frame's side at most {SIZE}")
    rng = np.random.default_rng(seed)
    shifts = rng.uniform(-max_shift, max_shift, (frames, 2))
    shifts[0] = 0
    sharp = cells(scene)
    seen = ndimage.gaussian_filter(sharp, blur_sd * len(sharp) / SPAN) if blur_sd else sharp
    clean = np.stack([view(seen, shape, shift) for shift in shifts])
    noisy = np.rint(clean + rng.normal(0, noise_sd, clean.shape)).clip(0, 255)
    return Burst(noisy, shifts, view(sharp, shape, shifts[0], scale), scale)


def filmed(
    scene: str | Floats,
    moves: Sequence[Move],
    seed: int,
    noise_sd: float = 2,
    shape: tuple[int, int] = (SIZE, SIZE),
) -> Burst:
    """Return a burst for scale 2 in which frame i sees at z what the scene has at moves[i](z)."""
    rng, sharp = np.random.default_rng(seed), cells(scene) if isinstance(scene, str) else scene
    per_pixel = len(sharp) / SPAN
    smooth = ndimage.gaussian_filter(sharp, 0.4 * per_pixel / SAMPLES)
    y, x = ((np.arange(n * SAMPLES) + 0.5) / SAMPLES - n / 2 for n in shape)

    def binned(move: Move, scale: int) -> Floats:
        z = (move(x + 1j * y[:, None]) + SPAN / 2 * (1 + 1j)) * per_pixel
        fine = ndimage.map_coordinates(smooth, [z.imag - 0.5, z.real - 0.5], order=1, mode="mirror")
        return fine.reshape(shape[0] * scale, -1, shape[1] * scale, SAMPLES // scale).mean((1, 3))

    clean = np.stack([binned(move, 1) for move in moves])
    centres = np.array([move(np.zeros((1, 1), complex)).item() for move in moves])
    noisy = np.rint(clean + rng.normal(0, noise_sd, clean.shape)).clip(0, 255)
    return Burst(noisy, np.c_[centres.imag, centres.real], binned(moves[0], 2), 2)


def hand_held(motion: str, frames: int, seed: int) -> list[Move]:
    """Return random moves of one kind, of which the first is none.

    All shift by up to 1.5 px. Affine ones turn by up to 3° and zoom by up to 2%, perspective ones
    also tilt, and local ones shift and ripple by 0.4 px with wavelengths of 30 px or more.
    """
    rng = np.random.default_rng(seed)

    def move() -> Move:
        shift, tilt = (complex(*rng.uniform(-size, size, 2)) for size in (1.5, 1e-3))
        turn = np.exp(rng.uniform(-0.02, 0.02) + 1j * np.radians(rng.uniform(-3, 3)))
        waves = [
            (complex(*rng.uniform(-0.15, 0.15, 2)), *rng.uniform(0, 2 * np.pi, 2)) for _ in range(7)
        ]
        return {
            "shift": lambda z: z + shift,
            "affine": lambda z: z * turn + shift,
            "perspective": lambda z: z * turn / (1 + (z * tilt).real) + shift,
            "local": lambda z: (
                z
                + shift
                + 0.3 * sum(np.exp(1j * a) * np.sin((z * k).real + b) for k, a, b in waves)
            ),
        }[motion]

    return [lambda z: z, *(move() for _ in range(frames - 1))]


def psnr(image: Floats, burst: Burst, border: int = 4) -> float:
    """Return the PSNR in dB for a peak of 255, leaving out `border` frame pixels on each side."""
    edge = border * burst.scale
    error = (image.clip(0, 255) - burst.truth)[edge : -edge or None, edge : -edge or None]
    return float(10 * np.log10(255**2 / np.mean(error**2)))


def shift_error(shifts: Floats, burst: Burst) -> float:
    """Return the RMS error per coordinate, in frame pixels, of the shifts from frame 0."""
    return float(np.sqrt(np.mean((shifts - shifts[0] - burst.shifts)[1:] ** 2)))


def view(scene: Floats, shape: tuple[int, int], shift: Floats, scale: int = 1) -> Floats:
    """Return the scene's means over the pixels of a shifted frame, each cut in scale × scale."""

    def means(pixels: int, offset: float) -> Floats:
        edges = (SPAN - pixels) / 2 + offset + np.arange(pixels * scale + 1) / scale
        covered = np.clip(edges[:, None] * len(scene) / SPAN - np.arange(len(scene)), 0, 1)
        weights = np.diff(covered, axis=0)
        return weights / weights.sum(axis=1, keepdims=True)

    return means(shape[0], shift[0]) @ scene @ means(shape[1], shift[1]).T


@cache
def cells(scene: str) -> Floats:
    """Return the cells of one of SCENES. The photographs, which are coarser, need scikit-image."""
    if scene not in SCENES:
        raise ValueError(f"scene must be one of {', '.join(SCENES)}, not {scene!r}")
    return _DRAWN[scene]() if scene in _DRAWN else _photograph(scene)


def _text() -> Floats:
    page = Image.new("L", (SPAN * CELLS,) * 2, 225)
    line = "Pack my box with 5 dozen LIQUOR jugs, said the 38 wizards; "
    top = 2.0
    for row, height in enumerate((6, 12, 9, 7, 6, 5, 4, 3.5, 3, 2.5, 2, 6)):
        words = (line * 4)[11 * row % len(line) :]
        font = ImageFont.load_default(height * CELLS)
        ImageDraw.Draw(page).text((2 * CELLS, top * CELLS), words, fill=30, font=font)
        top += 1.12 * height
    return np.asarray(page, dtype=float)


def _star(spokes: int = 36) -> Floats:
    n = SPAN * CELLS
    y, x = np.ogrid[: 2 * n, : 2 * n]
    bright = np.sin(spokes * np.arctan2(y - n + 0.5, x - n + 0.5)) > 0
    return 30 + 195 * bright.reshape(n, 2, n, 2).mean(axis=(1, 3))


def _leaves() -> Floats:
    """Discs of every size that hide one another, a common stand-in for natural scenes."""
    rng = np.random.default_rng(0)
    page = Image.new("L", (SPAN * CELLS,) * 2, 128)
    for _ in range(3000):
        radius = min(0.7 / np.sqrt(rng.uniform()), 12) * CELLS
        centre = tuple(rng.uniform(0, SPAN * CELLS, 2))
        ImageDraw.Draw(page).circle(centre, radius, fill=int(rng.integers(30, 226)))
    return np.asarray(page, dtype=float)


def _photograph(name: str) -> Floats:
    from skimage import color, data

    photo = getattr(data, name)()
    grey = 255 * color.rgb2gray(photo) if photo.ndim == 3 else photo.astype(float)
    side = min(grey.shape)
    return 10 + grey[:side, :side] * (235 / 255)  # headroom, so that noise is not clipped


_DRAWN = {"text": _text, "star": _star, "leaves": _leaves}
SCENES = (*_DRAWN, *PHOTOGRAPHS)
