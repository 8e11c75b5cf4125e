"""Small bursts, and the baseline that no result may fall below."""

from dataclasses import replace

import numpy as np
from PIL import Image

from tests import bursts


def small(scene="leaves", frames=8, *, scale=2, noise_sd=2, seed=5, shape=(32, 28), **options):
    return bursts.make(scene, frames, scale, noise_sd, seed, shape=shape, **options)


def drawn(formula, frames=8, *, shape=(32, 28), max_shift=1, noise_sd=2):
    """Return a burst of the scene formula(y, x), in frame pixels from the scene's centre."""
    rng = np.random.default_rng(1)
    scene = formula(*(np.indices((7 * bursts.SPAN,) * 2) + 0.5) / 7 - bursts.SPAN / 2)
    shifts = rng.uniform(-max_shift, max_shift, (frames, 2))
    shifts[0] = 0
    clean = np.stack([bursts.view(scene, shape, shift) for shift in shifts])
    noisy = clean + rng.normal(0, noise_sd, clean.shape)
    return bursts.Burst(noisy, shifts, bursts.view(scene, shape, shifts[0], 2), 2)


def filmed(motion, frames=8, *, shape=(40, 36), seed=1):
    return bursts.filmed("leaves", bursts.hand_held(motion, frames, seed), seed, shape=shape)


def with_frames(burst, change):
    """Return the burst after `change` has edited a copy of its frames in place."""
    frames = burst.frames.copy()
    change(frames)
    return replace(burst, frames=frames)


def psnr(result, burst):
    return bursts.psnr(result.image, burst, border=1)


def bicubic_psnr(burst):
    first = Image.fromarray(burst.frames[0].astype(np.float32))
    enlarged = first.resize(burst.truth.shape[::-1], Image.Resampling.BICUBIC)
    return bursts.psnr(np.asarray(enlarged), burst, border=1)
