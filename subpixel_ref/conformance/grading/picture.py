"""A picture of one answer beside ours."""

import io
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from subpixel_ref.conformance.grading.families import Question
from subpixel_ref.conformance.grading.outlines import Outline, Rings, rings_of
from subpixel_ref.errors import InvariantError
from subpixel_ref.files.own_outputs import MARK
from subpixel_ref.reference.restoration import algorithm_1
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.vectorised.engine import VectorisedEngine

THEIRS, OURS = "#e8501e", "#1e9be8"  # both show on black and on white
FURTHEST = 1e6  # pixels; matplotlib cannot draw to any distance


def comparison_png(question: Question, rings: Rings) -> bytes:
    """Return a PNG of the record under the answer, under one run of ours, and under both."""
    engine = VectorisedEngine(question.record, question.model, seed=0)
    drawn = {THEIRS: rings, OURS: rings_of(algorithm_1(engine, Schedule())[-1].image)}
    energies = dict.fromkeys(drawn, "not in Ω")
    for colour, outline in drawn.items():
        with suppress(InvariantError):
            energies[colour] = f"energy {Outline(outline, engine.problem).energy:,.0f}"
    panels = {
        f"Yours: {energies[THEIRS]}": [THEIRS],
        f"Ours: {energies[OURS]}": [OURS],
        "Both": [OURS, THEIRS],
    }
    rows, cols = question.record.shape
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    span = f"{min(question.energies):,.0f} to {max(question.energies):,.0f}"
    figure.suptitle(f"{question.name}: our {len(question.energies)} runs end at {span}")
    for ax, (title, colours) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        ax.imshow(question.record, cmap="gray", extent=(0, cols, rows, 0))
        for colour in colours:
            for ring in drawn[colour]:
                closed = np.concatenate([ring, ring[:1]]).clip(-FURTHEST, FURTHEST)
                ax.plot(*closed.T, "-" if colour == colours[0] else ":", color=colour, linewidth=2)
        ax.set(title=title, xlim=(-1, cols + 1), ylim=(rows + 1, -1))
        ax.locator_params(integer=True)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100, metadata={"Software": MARK})
    return file.getvalue()
