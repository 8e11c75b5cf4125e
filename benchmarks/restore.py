"""`restore`: its two engines, and its time and memory on several kinds of scene."""

from functools import partial

import numpy as np
from scipy import ndimage
from skimage import segmentation

import subpixel_ref as sr
from benchmarks.report import best_time, peak_bytes, table, timed
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5
from tests.measurement import scenes

#: The settings of the paper's Examples 3 and 6, for scenes with levels 0 and 1.
LEVELS = {"foreground": 1, "background": 0}
SETTINGS = {
    "sharp": LEVELS | {"noise_sd": 0.1, "beta": 25, "blur_sd": 0},
    "microscope": LEVELS
    | {"noise_sd": 2 / 210, "beta": 300, "kernel": sr.gaussian_kernel(0.75, 1)},
}


def section() -> str:
    sr.restore(EXAMPLE_3.record(), **EXAMPLE_3.options)  # so that no row pays for imports
    return "\n\n".join(["## Restore", engines(), sizes(), kinds_of_scene()])


def engines() -> str:
    rows = []
    for name, example in (("Example 3", EXAMPLE_3), ("Example 5", EXAMPLE_5)):
        run = partial(sr.restore, example.record(), **example.options)
        (plain, slow), (fast, quick) = timed(partial(run, engine="plain")), timed(run)
        same = plain.stages[3].annealed.image == fast.stages[3].annealed.image
        times = f"{slow:.1f}", f"{quick:.2f}", f"{slow / quick:.0f}"
        rows.append(
            (name, *times, "yes" if same else "no", f"{abs(plain.energy - fast.energy):.0e}")
        )
    header = "Scene", "Plain, s", "Vectorised, s", "Ratio", "Same vertices", "Final energies differ"
    return (
        "Both engines on look-alikes of the paper's examples. Vertices are compared after "
        "Stage 4's annealing, and energies after its finish.\n\n" + table(header, rows)
    )


def sizes() -> str:
    rows = []
    for condition, options in SETTINGS.items():
        for side in (64, 512):
            record = scenes.large(side, condition, seed=7).record
            run = partial(sr.restore, record, **options)
            seconds = best_time(run)
            peer = f"{seconds / best_time(partial(segmentation.chan_vese, record), 1):.2f}"
            rows.append(
                (condition, side, f"{seconds:.2f}", peer, f"{peak_bytes(run) / side**2:.0f}")
            )
    return (
        "Mosaics of small shapes, with the settings of Example 3 (sharp) and Example 6 "
        "(microscope) and 50 sweeps. scikit-image's `chan_vese`, with its defaults, also lowers a "
        "length plus a two-level misfit.\n\n"
    ) + table(("Scene", "Side", "Seconds", "Over `chan_vese`", "Peak bytes a pixel"), rows)


def kinds_of_scene() -> str:
    rng, side = np.random.default_rng(7), 512
    radius = np.hypot(*np.indices((side, side)) - side / 2)
    maze = ndimage.gaussian_filter(rng.normal(size=(side, side)), 2) > 0
    records = {
        name: ndimage.gaussian_filter(1.0 * scene, 0.85) + rng.normal(0, 0.02, scene.shape)
        for name, scene in (("one huge disc", radius < 0.4 * side), ("dense maze", maze))
    }
    records |= {f"{c} mosaic": scenes.large(side, c, seed=7).record for c in scenes.CONDITIONS}
    rows = []
    for name, record in records.items():
        result, seconds = timed(partial(sr.restore, record))
        model, vertices = result.model, len(result.stages[3].arrays.thetas)
        kernel = f"{len(model.kernel)} × {len(model.kernel)}"
        rows.append((name, kernel, f"{model.beta:.0f}", f"{vertices:,}", f"{seconds:.1f}"))
    return (
        "512 × 512 with every parameter estimated. A wide kernel costs time, and so does a β near "
        "the starting temperature of 5, at which most pixels move in the first sweeps.\n\n"
    ) + table(("Scene", "Kernel", "β", "Vertices", "Seconds"), rows)
