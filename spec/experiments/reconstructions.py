"""Our versions of Figures 1 and 4, and look-alikes of Examples 5 and 6."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from spec.experiments.drawing import ACCENT, draw_grid, draw_record, draw_shape, panels, save
from spec.experiments.scenes import run, truth
from subpixel_ref import restore, sample
from subpixel_ref.files.export.animation import annealing_gif
from subpixel_ref.files.export.posterior_pictures import draws_png
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5, EXAMPLE_6, Example


def benefits() -> Figure:
    result = run(EXAMPLE_3)
    titles = ["Scene", "Record", "Whole pixels", "Subpixel"]
    figure, axes = panels(titles, EXAMPLE_3.shape, 4, (9.6, 2.7))
    draw_shape(axes[0], truth(EXAMPLE_3))
    draw_record(axes[1], result.record)
    for ax, x in zip(axes[2:], (result.stages[0].image, result.image), strict=True):
        draw_shape(ax, x)
        draw_grid(ax, EXAMPLE_3.shape)
    return figure


def stages() -> Figure:
    result = run(EXAMPLE_3)
    titles = [f"Stage {stage.number}: E = {stage.energy:.0f}" for stage in result.stages]
    figure, axes = panels(titles, EXAMPLE_3.shape, 4, (9.6, 2.7))
    for ax, stage in zip(axes, result.stages, strict=True):
        draw_shape(ax, stage.image)
        draw_grid(ax, EXAMPLE_3.shape)
    return figure


def against_truth(example: Example, betas: Sequence[float], size: tuple[float, float]) -> Figure:
    figure, axes = panels(
        ["Record", *(f"β = {beta}" for beta in betas)], example.shape, len(betas) + 1, size
    )
    draw_record(axes[0], example.record())
    for ax, beta in zip(axes[1:], betas, strict=True):
        draw_shape(ax, run(example, beta=beta).image)
        draw_shape(ax, truth(example), ACCENT)
    return figure


def draw(folder: Path) -> None:
    figures = {
        "figure-1": benefits(),
        "figure-4": stages(),
        "example-5": against_truth(EXAMPLE_5, [50, 450], (10.5, 3.1)),
        "example-6": against_truth(EXAMPLE_6, [300], (10.5, 4.5)),
        "clinging": against_truth(EXAMPLE_3, [7, 25], (7.5, 2.8)),
    }
    for name, figure in figures.items():
        save(figure, folder / f"{name}.png")
    sweeps = []
    result = restore(EXAMPLE_3.record(), **EXAMPLE_3.options, watch=sweeps.append)
    (folder / "annealing.gif").write_bytes(annealing_gif(result, sweeps))
    (folder / "draws.png").write_bytes(draws_png(sample(result)))
