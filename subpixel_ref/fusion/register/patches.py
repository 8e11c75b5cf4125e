"""The Fourier coefficients of a few well-textured patches that many frames share."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.fusion.stack import Stack

Complexes = NDArray[np.complex128]

MOST_FRAMES = 16  # the likelihood's cost is cubic in their number
MOST_PATCHES = 4
SIDE, LEAST_SIDE = 64, 4


@dataclass(frozen=True, eq=False)
class Patches:
    members: Ints  # (P,): which frames of the stack
    fractions: Floats  # (P, 2): their shifts, as far as known
    pixels: Floats  # (patches, P, rows, cols)
    taper: float = 6  # pixels over which a patch fades in at each side
    budget: int = 9000  # about as many coefficients as are used, over all frames and patches
    lowest: float = 0  # cycles per pixel below which no coefficient is used

    @classmethod
    def of(cls, stack: Stack) -> Self:
        members, rows, cols = _shared_view(stack)
        view = stack.part(members, rows, cols)
        return cls(members, view.fractions, _best_textured(view))

    @cached_property
    def chosen(self) -> tuple[Ints, Ints]:
        """Return the rows and columns of an even sample of half the plane, which the rest mirrors.

        The lowest frequencies are left out, and the next all kept: a blurred scene has no others.
        """
        patches, frames, rows, cols = self.pixels.shape
        y, x = np.meshgrid(fft.fftfreq(rows, 1 / rows), fft.fftfreq(cols, 1 / cols), indexing="ij")
        waves = np.hypot(y, x)
        wanted = ((x > 0) | ((x == 0) & (y > 0))) & (waves > min(1.5, min(rows, cols) / 8))
        wanted &= np.hypot(y / rows, x / cols) > self.lowest
        every = math.ceil(patches * wanted.sum() * frames / self.budget)
        down, across = np.nonzero(wanted & ((waves < 6) | (np.rint(x + 3 * y) % every == 0)))
        return down, across

    @property
    def frequencies(self) -> Floats:
        """Return the (F, 2) frequencies of `coefficients`, in cycles per frame pixel."""
        axes = zip(self.pixels.shape[2:], self.chosen, strict=True)
        return np.tile(np.stack([fft.fftfreq(n)[k] for n, k in axes], 1), (len(self.pixels), 1))

    def coefficients(self, shifts: Floats) -> Complexes:
        """Return the (F, P) coefficients, with the plain phase ramp of each shift taken out.

        Each frame's taper moves with its shift, so that all frames show the same tapered scene.
        White noise keeps its variance.
        """
        _, count, rows, cols = self.pixels.shape
        taper = self._fade(rows, shifts[:, 0])[:, :, None] * self._fade(cols, shifts[:, 1])[:, None]
        means = (self.pixels * taper).sum(axis=(2, 3)) / taper.sum(axis=(1, 2))
        spectra = fft.fft2((self.pixels - means[..., None, None]) * taper)
        z = spectra[:, :, *self.chosen].swapaxes(1, 2).reshape(-1, count)
        ramps = np.exp(-2j * np.pi * self.frequencies @ shifts.T)
        coefficients: Complexes = z * ramps / math.sqrt((taper**2).sum() / count)
        return coefficients

    def _fade(self, size: int, shifts: Floats) -> Floats:
        inside = size / 2 - abs(np.arange(size) + shifts[:, None] - (size - 1) / 2)
        fade: Floats = np.sin(np.pi / 2 * np.clip(inside / min(self.taper, size / 2), 0.01, 1)) ** 2
        return fade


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
    return np.sort(members), _extent(shared), _extent(shared.T)


def _extent(inside: Bools) -> slice:
    """Return the rows that hold a True, or all rows if those are too few to have a spectrum."""
    run = np.flatnonzero(inside.any(axis=1))
    return slice(run[0], run[-1] + 1) if len(run) >= LEAST_SIDE else slice(None)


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
