"""`mean_field`: its accuracy, its speed, and the paper's claim against simulated annealing."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from benchmarks import frame_peers
from benchmarks.report import peak_bytes, table, timed
from benchmarks.simulated_annealing import Annealer
from subpixel_ref import mean_field
from subpixel_ref.multiframe.annealing import START_LEVEL, Schedule, anneal
from subpixel_ref.multiframe.energy import Problem, energy
from subpixel_ref.multiframe.means import shift_candidates
from subpixel_ref.multiframe.sensor import Sensor
from subpixel_ref.vectorised.mean_field import ArrayField
from tests import bursts

SEEDS = range(3)


def section() -> str:
    parts = ["## Mean field annealing", accuracy(), speed(), against_simulated_annealing()]
    return "\n\n".join(parts) + "\n"


def accuracy() -> str:
    rows = []
    for scene, scale, lambda_ in [
        ("text", 2, 0.0001),
        ("text", 4, 0.0001),
        ("camera", 4, 0.0001),
        ("camera", 4, 0.002),
    ]:
        scores = []
        for seed in SEEDS:
            burst = bursts.make(scene, 16, scale, 2, seed)
            result, seconds = timed(partial(mean_field, burst.frames, scale, lambda_=lambda_))
            peer = timed(partial(frame_peers.run, "bilateral_tv", burst.frames, scene, scale))[1]
            first = Image.fromarray(burst.frames[0].astype(np.float32))
            bicubic = np.asarray(first.resize(burst.truth.shape[::-1], Image.Resampling.BICUBIC))
            psnrs = bursts.psnr(result.image, burst), bursts.psnr(bicubic, burst)
            scores.append((*psnrs, bursts.shift_error(result.shifts, burst), seconds / peer))
        ours, enlarged, error, ratio = np.mean(scores, axis=0)
        rows.append(
            (
                scene,
                scale,
                lambda_,
                f"{ours:.1f}",
                f"{enlarged:.1f}",
                f"{error:.3f}",
                f"{ratio:.2f}",
            )
        )
    return (
        "Each burst is 16 frames of 64 × 64 with noise of sd 2 and shifts within ±1 pixel. "
        f"Figures are means over {len(SEEDS)} seeds. The paper's λ is 0.0001.\n\n"
    ) + table(
        (
            "Scene",
            "Scale",
            "λ",
            "PSNR, dB",
            "Bicubic, dB",
            "Shift error, px RMS",
            "Time over bilateral TV",
        ),
        rows,
    )


def speed() -> str:
    rows = []
    tile = bursts.make("leaves", 16, 2, 2, seed=0).frames
    for engine, side in ("plain", 16), *(("vectorised", n) for n in (16, 32, 128, 512)):
        frames = np.tile(tile, (1, 8, 8))[:, :side, :side]
        run = partial(mean_field, frames, 2, engine=engine)
        peak = peak_bytes(partial(run, cooling=1e-9))
        result, seconds = timed(partial(run, cooling=0.5))
        rows.append((engine, side, f"{1000 * seconds / result.sweeps:.1f}", f"{peak / 1e6:.1f}"))
    return (
        "### Engines and sizes\n\n"
        "16 square frames at scale 2, on one thread. The paper's schedule has 188 sweeps.\n\n"
    ) + table(("Engine", "Frame side", "CPU ms a sweep", "Peak MB"), rows)


def against_simulated_annealing() -> str:
    scores: dict[tuple[str, int], list[tuple[float, ...]]] = {}
    colder = Schedule(t_min=0.001)
    for seed in SEEDS:
        burst = bursts.make("text", 16, 2, 2, seed, shape=(32, 32))
        problem = Problem(burst.frames, Sensor(32, 32, scale=2, pad=3), c=0.001, lambda_=0.0001)
        start = np.full(problem.sensor.fine_shape, START_LEVEL), np.zeros((16, 2))
        means = ArrayField(problem, *start, shift_candidates(1.5, 1 / 64))
        runs = [("Mean field", means, Schedule())]
        runs += [
            ("Simulated", Annealer(problem, seed), replace(colder, sweeps=n)) for n in (1, 4, 16)
        ]
        for name, field, schedule in runs:
            sweeps, seconds = timed(partial(anneal, field, schedule))
            u = energy(problem, field.image.tolist(), field.shifts.tolist())
            image, shifts = ArrayField(problem, field.image, field.shifts, []).on_first_frame()
            score = seconds, u, bursts.psnr(image, burst), bursts.shift_error(shifts, burst)
            scores.setdefault((name, sweeps), []).append(score)
    rows = []
    for (name, sweeps), score in scores.items():
        seconds, u, psnr, error = np.mean(score, axis=0)
        rows.append((name, sweeps, f"{seconds:.1f}", f"{u:.0f}", f"{psnr:.1f}", f"{error:.3f}"))
    return (
        "### Mean field against simulated annealing\n\n"
        "Both lower the energy (6) of 16 frames of 32 × 32 text at scale 2, from the same start. "
        "A sweep visits each pixel and shift once, so sweeps measure work whatever the code. "
        "The simulated annealer cools ten times further, to shed its thermal noise, with 1, 4 or "
        f"16 sweeps at each temperature. Figures are means over {len(SEEDS)} seeds.\n\n"
    ) + table(("Annealing", "Sweeps", "CPU s", "Energy", "PSNR, dB", "Shift error, px RMS"), rows)
