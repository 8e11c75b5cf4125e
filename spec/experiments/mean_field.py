"""Our version of Numnonda & Andrews's Figure 2: a frame, two reconstructions, and their spectra."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from spec.experiments.drawing import save
from subpixel_ref import mean_field
from subpixel_ref.array_types import Floats
from tests import bursts


def draw(folder: Path) -> None:
    frames = bursts.make("text", frames=16, scale=1, noise_sd=2, seed=0).frames
    images = {1: frames[0]} | {scale: mean_field(frames, scale).image for scale in (2, 4)}
    titles = "(a) one of 16 frames", "(c) scale 2", "(e) scale 4"

    figure = Figure(figsize=(9, 6.2), layout="constrained")
    columns = figure.subplots(2, 3).T
    for (above, below), (scale, image), title, letter in zip(
        columns, images.items(), titles, "bdf", strict=True
    ):
        above.imshow(image, "gray", vmin=0, vmax=255, interpolation="nearest")
        above.set(title=f"{title}, {len(image)} × {len(image)}", xticks=[], yticks=[])
        nyquist = scale / 2
        below.imshow(
            log_spectrum(image), "gray", vmin=-2.5, vmax=0.5, extent=(-nyquist, nyquist) * 2
        )
        below.set(title=f"({letter}) its spectrum", xlabel="cycles per frame pixel")
        below.set(xlim=(-2, 2), ylim=(-2, 2), xticks=range(-2, 3), yticks=range(-2, 3))
    save(figure, folder / "mean-field-figure-2.png")


def log_spectrum(image: Floats) -> Floats:
    """Return log10 of each frequency's amplitude in grey levels, with zero frequency central."""
    return np.log10(abs(np.fft.fftshift(np.fft.fft2(image, norm="forward"))) + 1e-9)
