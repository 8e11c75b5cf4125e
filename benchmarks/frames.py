"""`superresolve`: accuracy and speed beside tuned peers, what faults cost, and how it scales."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import frame_peers
from benchmarks.report import peak_bytes, table, timed
from subpixel_ref import defaults, superresolve
from subpixel_ref.array_types import Floats
from tests import bursts

SEED = 20


def section() -> str:
    return "\n\n".join(["## Superresolve", beside_peers(), motion(), faults(), scaling()]) + "\n"


def beside_peers() -> str:
    rows, scores = [], []
    for n, (scene, scale) in enumerate((s, k) for s in frame_peers.WEIGHTS for k in (2, 4)):
        burst = bursts.make(scene, 16, scale, 2, SEED + n)
        result, seconds = timed(partial(superresolve, burst.frames, scale))
        psnrs = [bursts.psnr(result.image, burst)]
        for peer in "bicubic", "tikhonov", "bilateral_tv":
            run = partial(frame_peers.run, peer, burst.frames, scene, scale)
            (image, shifts), peer_seconds = timed(run)
            psnrs.append(bursts.psnr(image, burst))
        ours, theirs = (bursts.shift_error(s, burst) for s in (result.shifts, shifts))
        scores.append((*psnrs, np.log(ours), np.log(theirs), np.log(peer_seconds / seconds)))
        rows.append((scene, scale, *_comparison(scores[-1])))
    rows.append(("**Mean**", "", *_comparison(np.mean(scores, axis=0))))
    header = ("Scene", "Scale", "PSNR, dB", "Over bicubic", "Over Tikhonov", "Over bilateral TV")
    header += ("Shift error, px", "Peers' shift error", "Speed over bilateral TV")
    return (
        "Each burst is 16 frames of 64 × 64 with noise of sd 2 and shifts within ±1 pixel. "
        "`superresolve` is told only the scale. The peers register with OpenCV's ECC or "
        "pystackreg, then solve by Tikhonov regularisation (PyLops) or bilateral total variation "
        "on 8 cells a pixel, with settings tuned against the truth for each kind of scene. The "
        "means of shift errors and speeds are geometric.\n\n"
    ) + table(header, rows)


def _comparison(score: Floats) -> list[str]:
    psnr, *peers = score[:4]
    ours, theirs, speed = np.exp(score[4:])
    gains = (f"{psnr - peer:+.1f}" for peer in peers)
    return [f"{psnr:.1f}", *gains, f"{ours:.4f}", f"{theirs:.4f}", f"{speed:.1f}×"]


def motion() -> str:
    rows = []
    for kind in defaults.MOTIONS:
        cells, scores = [], []
        for n, scene in enumerate(("text", "camera", "brick")):
            burst = bursts.filmed(scene, bursts.hand_held(kind, 12, SEED + n), SEED + n)
            result = superresolve(burst.frames)
            cells.append(f"{bursts.psnr(result.image, burst):.1f} ({result.motion})")
            scores.append(((result.shifts - burst.shifts)[1:], result.shift_sd[1:]))
        errors, sds = np.moveaxis(scores, 1, 0)
        spreads = (np.sqrt(np.mean(each**2)) for each in (errors, errors / sds))
        rows.append((kind, *cells, *(f"{spread:.2g}" for spread in spreads)))
    header = ("Motion", "Text", "Camera", "Brick", "Shift error, px", "In standard errors")
    return (
        "### Motion\n\nPSNR in dB from 12 frames at scale 2, with the kind of motion that was "
        "chosen. Affine frames turn by up to 3° and zoom by up to 2%, perspective ones also tilt, "
        "and local ones ripple by 0.4 px. Shift errors are RMS.\n\n"
    ) + table(header, rows)


def faults() -> str:
    def psnr(burst: bursts.Burst, **options: float) -> float:
        return bursts.psnr(superresolve(burst.frames, **options).image, burst)

    rows = []
    for scene in "text", "camera", "brick":
        sound, blurred = (bursts.make(scene, 16, 2, 2, SEED, blur_sd=sd) for sd in (0, 0.5))
        covered = sound.frames.copy()
        covered[0, 12:44, 20:52] = 128
        gains = np.append(1, np.random.default_rng(SEED).normal(1, 0.04, 15))[:, None, None]
        best = psnr(sound, blur_sd=0)
        costs = (
            best - psnr(replace(sound, frames=covered)),
            best - psnr(replace(sound, frames=np.rint(sound.frames * gains).clip(0, 255))),
            psnr(blurred, blur_sd=0.5) - psnr(blurred),
            best - psnr(sound),
        )
        rows.append((scene, *(f"{round(cost, 2) + 0:.2f}" for cost in costs)))
    header = ("Scene", "A quarter of frame 0 covered", "Exposure jitter of 4%")
    header += ("Blur of 0.5 px not stated", "Absence of blur not stated")
    return "### What faults cost\n\nLoss of PSNR in dB, at scale 2.\n\n" + table(header, rows)


def scaling() -> str:
    rows = []
    for count, side in (4, 64), (16, 64), (100, 64), (4, 256), (8, 512), (4, 1024):
        frames = _large_burst(count, side)
        peak, seconds = timed(partial(peak_bytes, partial(superresolve, frames)))
        cost = f"{seconds:.1f}", f"{peak / 1e6:.0f}"
        each = f"{1e6 * seconds / frames.size:.0f}", f"{peak / frames.size:.0f}"
        rows.append((count, f"{side} × {side}", *cost, *each))
    header = ("Frames", "Size", "CPU s", "Peak MB", "µs a frame pixel", "Bytes a frame pixel")
    return "### Time and memory\n\nAt scale 2, timed while tracing memory.\n\n" + table(
        header, rows
    )


def _large_burst(count: int, side: int) -> Floats:
    """Return frames of a photograph mirrored over and over, with shifts in quarters of a pixel."""
    rng, photo = np.random.default_rng(SEED), bursts.cells("camera")
    scene = np.pad(photo, (0, max(4 * side + 8 - len(photo), 0)), "symmetric")
    views = (scene[y:, x:][: 4 * side, : 4 * side] for y, x in rng.integers(8, size=(count, 2)))
    clean = np.stack([view.reshape(side, 4, side, 4).mean(axis=(1, 3)) for view in views])
    return np.rint(clean + rng.normal(0, 2, clean.shape))
