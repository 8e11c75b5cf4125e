"""The Fourier coefficients of a few well-textured patches that many frames share."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from subpixel_ref.arguments import Floats, Ints
from subpixel_ref.fusion.stack import Stack

Complexes = NDArray[np.complex128]

MOST_FRAMES = 16  # the likelihood's cost is cubic in their number
MOST_PATCHES = 4
COEFFICIENTS = 9000  # about as many as are used, over all frames and patches
SIDE = 64
TAPER = 6  # pixels over which a patch fades in at each side


@dataclass(frozen=True, eq=False)
class Patches:
    members: Ints  # (P,): which frames of the stack
    fractions: Floats  # (P, 2): their shifts, as far as known
    pixels: Floats  # (patches, P, rows, cols)
    chosen: tuple[Ints, Ints]  # the rows and columns of the coefficients in use

    @classmethod
    def of(cls, stack: Stack) -> Self:
        members, rows, cols = _shared_view(stack)
        view = stack.part(members, rows, cols)
        pixels = _best_textured(view)
        return cls(members, view.fractions, pixels, _spread_of_frequencies(pixels.shape))

    @property
    def frequencies(self) -> Floats:
        """Return the (F, 2) frequencies of `coefficients`, in cycles per frame pixel."""
        axes = zip(self.pixels.shape[2:], self.chosen, strict=True)
        return np.tile(np.stack([fft.fftfreq(n)[k] for n, k in axes], 1), (len(self.pixels), 1))

    def above(self, frequency: float) -> Self:
        """Return the patches without the coefficients below this frequency."""
        high = np.hypot(*self.frequencies[: len(self.chosen[0])].T) > frequency
        return replace(self, chosen=(self.chosen[0][high], self.chosen[1][high]))

    def coefficients(self, shifts: Floats) -> Complexes:
        """Return the (F, P) coefficients, with the plain phase ramp of each shift taken out.

        Each frame's taper moves with its shift, so that all frames show the same tapered scene.
        White noise keeps its variance.
        """
        _, count, rows, cols = self.pixels.shape
        taper = _taper(rows, shifts[:, 0])[:, :, None] * _taper(cols, shifts[:, 1])[:, None]
        means = (self.pixels * taper).sum(axis=(2, 3)) / taper.sum(axis=(1, 2))
        spectra = fft.fft2((self.pixels - means[..., None, None]) * taper)
        z = spectra[:, :, *self.chosen].swapaxes(1, 2).reshape(-1, count)
        ramps = np.exp(-2j * np.pi * self.frequencies @ shifts.T)
        coefficients: Complexes = z * ramps / math.sqrt((taper**2).sum() / count)
        return coefficients


def _taper(size: int, shifts: Floats) -> Floats:
    inside = size / 2 - abs(np.arange(size) + shifts[:, None] - (size - 1) / 2)
    taper: Floats = np.sin(np.pi / 2 * np.clip(inside / min(TAPER, size / 2), 0.01, 1)) ** 2
    return taper


def _shared_view(stack: Stack) -> tuple[Ints, slice, slice]:
    """Return the most complete frames, and the rectangle that all of them see."""
    used = stack.weights > 0
    spoilt = (stack.seen & ~used).mean(axis=(1, 2))
    candidates = np.flatnonzero(used.any(axis=(1, 2)))
    acceptable = np.sort(spoilt[candidates])[: max(len(candidates) // 2 + 1, 4)][-1] + 0.002
    candidates = candidates[spoilt[candidates] <= acceptable]
    # Frames that reach nearly as far as one another keep their order.
    reach = stack.seen[candidates].mean(axis=(1, 2)).round(1)
    members: list[int] = []
    shared = np.ones(used.shape[1:], bool)
    for i in candidates[np.argsort(-reach, kind="stable")]:
        smaller = shared & stack.seen[i]
        if smaller.mean() > (0.4 if len(members) > 3 else 0.1) or not members:
            members, shared = [*members, i], smaller
        if len(members) == MOST_FRAMES:
            break
    rows, cols = (np.flatnonzero(shared.any(axis=axis)) for axis in (1, 0))
    return np.sort(members), slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)


def _best_textured(view: Stack) -> Floats:
    """Return the patches with the most contrast between neighbours, and the least left out."""
    _, rows, cols = view.frames.shape
    starts = (
        np.linspace(0, max(n - SIDE, 0), max(round(n / SIDE), 1), dtype=int) for n in (rows, cols)
    )
    patches = [
        view.part(slice(None), slice(top, top + SIDE), slice(left, left + SIDE))
        for top, left in product(*starts)
    ]

    def merit(patch: Stack) -> float:
        mean = patch.mean()
        contrast = abs(np.diff(mean, axis=0)).sum() + abs(np.diff(mean, axis=1)).sum()
        return float(contrast * (patch.weights > 0).mean() ** 20)

    best = sorted(patches, key=merit, reverse=True)[:MOST_PATCHES]
    return np.stack([patch.frames for patch in best])


def _spread_of_frequencies(shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Return an even sample of half the plane, which the other half mirrors.

    The lowest frequencies are left out, and the next are all kept: a blurred scene has no others.
    """
    patches, frames, rows, cols = shape
    y, x = np.meshgrid(fft.fftfreq(rows, 1 / rows), fft.fftfreq(cols, 1 / cols), indexing="ij")
    radius = np.hypot(y, x)
    half = ((x > 0) | ((x == 0) & (y > 0))) & (radius > min(1.5, min(rows, cols) / 8))
    every = math.ceil(patches * half.sum() * frames / COEFFICIENTS)
    down, across = np.nonzero(half & ((radius < 6) | ((x + 3 * y) % every == 0)))
    return down, across
