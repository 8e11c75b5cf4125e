"""Every feature through the library and through the command, from small inputs to large."""

import io
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from matplotlib.figure import Figure

import subpixel_ref as sr
from benchmarks.report import peak_bytes, table, timed, usual_time
from benchmarks.restore import SETTINGS
from subpixel_ref.files.export.exports import ENDINGS
from subpixel_ref.reference.parameters import choose_model
from tests import bursts
from tests.measurement import scenes

SIDES = (16, 64, 512, 2048)
PROGRAM = (sys.executable, "-m", "subpixel_ref")


def section() -> str:
    with tempfile.TemporaryDirectory() as folder:
        return "\n\n".join(["## Every feature", library(Path(folder)), commands(Path(folder))])


def _record(side: int) -> np.ndarray:
    mosaic = scenes.large(max(side, 64), "microscope", seed=7).record
    return mosaic if side >= 64 else mosaic[24 : 24 + side, 24 : 24 + side]


def _frames(side: int) -> np.ndarray:
    """Eight frames that give an image of this side at scale 4."""
    tile = bursts.make("leaves", 8, 4, 2, seed=7).frames
    return np.tile(tile, (1, 8, 8))[:, : side // 4, : side // 4]


def _draw(result: object) -> None:
    figure = Figure()
    sr.plot(result, figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


def _features(side: int, folder: Path) -> dict[str, partial]:
    record, frames, saved = _record(side), _frames(side), folder / "result.json"
    restored, measured = sr.restore(record, **SETTINGS["microscope"]), sr.measure(record)
    sr.save_result(restored, saved)
    tifffile.imwrite(image := folder / "record.tif", record.astype(np.float32), compression="zlib")
    held = restored.stages[-1].arrays
    blind = dict.fromkeys(["foreground", "background", "objects", "noise_sd", "blur_sd", "kernel"])
    return {
        "`restore`": partial(sr.restore, record, **SETTINGS["microscope"]),
        "`measure`": partial(sr.measure, record),
        "`mean_field`, 14 sweeps": partial(sr.mean_field, frames, 4, cooling=0.5),
        "`superresolve`": partial(sr.superresolve, frames, 4),
        "Estimates for `restore`": partial(choose_model, record, beta=None, **blind),
        "`Image` objects": partial(held.objects),
        "Their polygons": partial(restored.image.boundaries),
        "`read_plane`, TIFF": partial(sr.read_plane, image),
        "`plot`, drawn": partial(_draw, measured),
        "`save_result`": partial(sr.save_result, restored, saved),
        "`load_result`": partial(sr.load_result, saved),
        "`verify`, no reruns": partial(sr.verify, restored, seeds=0),
        **{
            f"Export: {kind}": partial(sr.export, measured, folder / f"out{ending}", kind)
            for kind, ending in ENDINGS.items()
        },
    }


def library(folder: Path) -> str:
    seconds: dict[str, list[float]] = {}
    memory: dict[str, list[int]] = {}
    for side in SIDES:
        for name, run in _features(side, folder).items():
            seconds.setdefault(name, []).append(usual_time(run))
            if side >= 512:
                memory.setdefault(name, []).append(peak_bytes(run))
    rows = [
        (
            name,
            *(f"{t:.3f}" if t < 1 else f"{t:.1f}" for t in times),
            f"{times[-1] / times[-2]:.1f}",
            f"{memory[name][1] / memory[name][0]:.1f}",
        )
        for name, times in seconds.items()
    ]
    return (
        "Median seconds in the library, on the microscope mosaic, or on 8 frames that give an "
        "image of that side at scale 4. The last two columns are 2048 over 512, which has a "
        "sixteenth of the pixels.\n\n"
        + table(("Feature", *map(str, SIDES), "Time ratio", "Memory ratio"), rows)
    )


def _command_time(*line: object) -> float:
    def once() -> float:
        before = os.times()
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        with tempfile.TemporaryDirectory() as fresh:  # a used folder would keep its results
            subprocess.run(
                list(map(str, line)), check=True, capture_output=True, env=one_thread, cwd=fresh
            )
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])

    first = once()
    return first if first > 5 else min(first, once(), once())


def commands(folder: Path) -> str:
    record, frames, out = _record(512), _frames(2048), "out"
    sr.save_result(sr.restore(record), saved := folder / "record.json")
    np.save(image := folder / "record.npy", record)
    np.save(stack := folder / "frames.npy", frames)
    paper = ("--method", "mean-field", "--cooling", 0.5)
    jobs = {
        "restore": (("restore", image, "-o", out), partial(sr.restore, record)),
        "measure": (("measure", image, "-o", out), partial(sr.measure, record)),
        "superresolve": (("superresolve", stack, "-o", out), partial(sr.superresolve, frames)),
        "superresolve --method mean-field": (
            ("superresolve", stack, "-o", out, *paper),
            partial(sr.mean_field, frames, cooling=0.5),
        ),
        "verify": (("verify", saved), partial(sr.verify, saved)),
    }
    rows = []
    for name, (line, call) in jobs.items():
        whole, inner = _command_time(*PROGRAM, *line), timed(call)[1]
        rows.append((f"`{name}`", f"{whole:.2f}", f"{inner:.2f}"))
    numpy_alone = _command_time(sys.executable, "-c", "import numpy")
    help_ratio = _command_time(*PROGRAM, "--help") / numpy_alone
    return (
        "Each command on a 512 × 512 file with its defaults, beside its library call. "
        f'`--help` takes {help_ratio:.1f} times as long as `python -c "import numpy"`.\n\n'
        + table(("Command", "Seconds", "Library call"), rows)
    )
