"""Our versions of Figures 2, 3, 5 and 6, and the margin, each drawn from what it explains."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from spec.experiments.drawing import ACCENT, INK, draw_grid, draw_shape, panels, save
from subpixel_ref import Image, Model, Omega2Image, OmegaImage, Problem
from subpixel_ref.model.blur import Blur
from subpixel_ref.model.states import CORNERS, NW, OPPOSITE, STATES, end_colours
from subpixel_ref.posterior.flip import flipped
from subpixel_ref.stages import conversion, metropolis, start

STAGE_2 = Omega2Image([[15, 11, 0], [7, 1, 4], [0, 6, 11]])
PROBLEM = Problem(
    [[1, 0.7, 0.1], [0.8, 0.5, 0.4], [0.1, 0.6, 0.8]],
    Model(foreground=1, background=0, noise_sd=0.1, beta=5),
)


def states() -> Figure:
    figure, axes = panels([str(state) for state in STATES], (1, 1), 7, (7, 2.5))
    for ax, state in zip(axes, STATES, strict=True):
        draw_shape(ax, Omega2Image([[state]]))
    return figure


def _mark_length(ax: Axes, x: Image, site: tuple[int, int]) -> None:
    style = {"color": ACCENT, "linewidth": 2.5, "zorder": 4}
    for side, other in x.neighbours(site).items():
        ours, theirs = end_colours(x.state(site), side), end_colours(other, OPPOSITE[side])
        for half in (0, 1):
            if ours[half] != theirs[half]:
                points = [side.moved(*site).point((half + end) / 2) for end in (0, 1)]
                ax.plot(*np.transpose(points), dashes=(2.5, 1), **style)
    if vertices := x[site].vertices:
        ax.plot(*np.transpose([vertex.point for vertex in vertices]), ":", **style)


def lengths() -> Figure:
    stage_3 = conversion.convert(STAGE_2, PROBLEM)
    images = start.threshold(PROBLEM), STAGE_2, stage_3, metropolis.finish(stage_3, PROBLEM)
    titles = ["Stage 1, in Ω1", "Stage 2, in Ω2", "Stage 3, in Ω", "Stage 4, in Ω"]
    figure, axes = panels(titles, (3, 3), 4, (8.4, 2.4))
    for ax, x in zip(axes, images, strict=True):
        draw_shape(ax, x)
        draw_grid(ax, x.shape)
        _mark_length(ax, x, (1, 1))
    return figure


def _draw_corners(
    ax: Axes, grid: Sequence[Sequence[int]], labels: dict[str, tuple[int, int]]
) -> None:
    for (r, c), (bit, (dr, dc)) in product(np.ndindex(3, 3), CORNERS.items()):
        colour = INK if grid[r][c] & bit else "white"
        ax.plot(c + 0.12 + 0.76 * dc, r + 0.12 + 0.76 * dr, "o", ms=7, mfc=colour, mec=INK)
    for label, (r, c) in labels.items():
        ax.plot(c, r, "o", ms=30, mfc="none", mec=ACCENT, clip_on=False)
        ax.text(c + 0.3, r + 0.42, label, color=ACCENT, weight="bold", ha="center")


def converting() -> Figure:
    titles = ["Stage 2", "Its corners, and the record", "After Sweep 1", "After Sweep 2"]
    figure, axes = panels(titles, (3, 3), 4, (9.6, 2.9))
    lattice = conversion.first_sweep(STAGE_2, PROBLEM)
    agreed = [[conversion.state_from(lattice, (r, c)) for c in range(3)] for r in range(3)]
    draw_shape(axes[0], STAGE_2)
    _draw_corners(axes[1], STAGE_2.states, {"A": (0, 2), "B": (2, 2), "C": (2, 1)})
    for r, c in STAGE_2.sites:
        axes[1].text(c + 0.5, r + 0.6, PROBLEM.record[r][c], ha="center", va="center", size=8)
    _draw_corners(axes[2], agreed, {"1": (2, 2), "2": (3, 3)})
    draw_shape(axes[3], conversion.convert(STAGE_2, PROBLEM))
    for ax in axes:
        draw_grid(ax, (3, 3))
        ax.set(xlim=(-0.1, 3.4), ylim=(3.5, -0.3), frame_on=False)
    return figure


def _dimension(ax: Axes, name: str, start: tuple[float, float], end: tuple[float, float]) -> None:
    arrow = {"arrowstyle": "<->", "shrinkA": 0, "shrinkB": 0, "linewidth": 0.8}
    ax.annotate("", end, start, arrowprops=arrow, annotation_clip=False)
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    ax.text(*np.mean([start, end], axis=0), name, ha="center", va="center", bbox=box, zorder=6)


def sliding() -> Figure:
    x = OmegaImage([[12, 12]], [0.55, 0.75, 0.45])
    c, a, d = (vertex.point for vertex in x.vertices)
    b = x.with_theta(1, 0.3).vertices[1].point
    figure, [ax] = panels([""], (1, 2), 1, (5.6, 2.9))
    draw_shape(ax, x)
    draw_grid(ax, x.shape)
    for anchor, hatch in ((c, "//"), (d, "\\\\")):
        ax.fill(*np.transpose([anchor, a, b]), fill=False, hatch=hatch, edgecolor=ACCENT)
    for name, point, offset in zip("ABCD", (a, b, c, d), (-14, 6, -12, -12), strict=True):
        ax.plot(*point, "o", color=ACCENT, clip_on=False, zorder=5)
        shift = {"A": -4, "B": -12, "C": -12, "D": 5}[name], offset
        colour = "white" if name == "A" else "black"
        ax.annotate(name, point, shift, textcoords="offset points", color=colour, weight="bold")
    _dimension(ax, "θ", (0.84, 0), (0.84, b[1]))
    _dimension(ax, "θ₀", (1.12, 0), (1.12, a[1]))
    for number, (x, y), beside in (("₁", c, -0.16), ("₂", d, 2.16)):
        _dimension(ax, f"a{number}", (beside, 0), (beside, y))
        _dimension(ax, f"b{number}", (x, -0.1), (1, -0.1))
    for (x, y), to in ((b, 0.8), (a, 1.16), (c, -0.2), (d, 2.2), ((-0.2, 0), 2.2)):
        ax.plot([x, to], [y, y], color="black", linewidth=0.5)
    ax.set(xlim=(-0.25, 2.25), ylim=(1.03, -0.18), frame_on=False)
    return figure


def margin() -> Figure:
    blur = Blur([[(u, v) for v in range(5)] for u in range(3)], record_shape=(3, 4))
    (m, n), (rows, cols), (height, width) = blur.margin, blur.record_shape, blur.scene_shape
    figure, [ax] = panels([""], blur.scene_shape, 1, (5.8, 3.7))
    draw_grid(ax, blur.scene_shape)
    ax.add_patch(Rectangle((n, m), cols, rows, color=INK, alpha=0.25, linewidth=0))
    ax.add_patch(Rectangle((n, m), 1, 1, color=ACCENT, alpha=0.4, linewidth=0))
    ax.add_patch(Rectangle((0, 0), 2 * n + 1, 2 * m + 1, fill=False, color=ACCENT, lw=2, zorder=3))
    for (r, c), (u, v) in blur.row((0, 0)):
        ax.text(c + 0.5, r + 0.5, f"k[{u}, {v}]", ha="center", va="center", size=8)
    for name, row in (("record", m + rows - 0.5), ("margin", height - 0.5)):
        ax.text(width / 2 - 0.5, row, name, ha="center", va="center", size=9, style="italic")
    for name, low, high in (("n", 0, n), ("C", n, n + cols), ("n", n + cols, width)):
        _dimension(ax, name, (low, -0.3), (high, -0.3))
    for name, low, high in (("m", 0, m), ("R", m, m + rows), ("m", m + rows, height)):
        _dimension(ax, name, (-0.3, low), (-0.3, high))
    ax.set(xlim=(-0.55, width + 0.05), ylim=(height + 0.05, -0.55), frame_on=False)
    return figure


def flipping() -> Figure:
    slanted = OmegaImage([[0, 4], [4, 14]], [0.6, 0.3, 0.25, 0.45])
    blank, distances = OmegaImage([[0, 0], [0, 0]]), [0.15, 0.2, 0.5, 0.35]
    images = [x for start in (slanted, blank) for x in (start, flipped(start, (1, 1), distances))]
    titles = ["A boundary", "re-routed", "No boundary", "and a birth"]
    figure, axes = panels(titles, (2, 2), 4, (8.4, 2.4))
    for ax, x in zip(axes, images, strict=True):
        draw_shape(ax, x)
        draw_grid(ax, x.shape)
        for vertex in x.vertices:
            ax.plot(*vertex.point, "x", color=ACCENT, mew=2, zorder=4, clip_on=False)
        ax.plot(1, 1, "o", mfc=INK if x.state((1, 1)) & NW else "white", mec=ACCENT, ms=8, zorder=5)
    return figure


def draw(folder: Path) -> None:
    for number, make in {2: states, 3: lengths, 5: converting, 6: sliding}.items():
        save(make(), folder / f"figure-{number}.png")
    save(flipping(), folder / "flip.png")
    save(margin(), folder / "margin.png")
