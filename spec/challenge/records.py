"""The families of records, and how their members are chosen.

The first three are so cold that annealing cannot matter, and only the ratio βσ² does. Each ratio
and size was found by trying a grid of them against the faults in `programs.py`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice, product
from random import Random
from typing import Any

import numpy as np

from spec.challenge.programs import (
    CONVERSION,
    COOLING,
    FIRST_STAGE,
    PRIOR,
    SECOND_STAGE,
    SPLITTING,
    Program,
)
from subpixel_ref.array_types import Floats
from subpixel_ref.conformance.energies import Trial
from subpixel_ref.conformance.grading.outlines import Outline, rings_of
from subpixel_ref.conformance.scans import SCANS
from subpixel_ref.conformance.stationarity import pixel_energy
from subpixel_ref.files.results import model_to_json
from subpixel_ref.model.blur import gaussian_kernel
from subpixel_ref.model.problem import Model
from subpixel_ref.reference.examples import Example, Stroke
from subpixel_ref.vectorised.blur import ArrayProblem

RECORDS = 16  # in a family
RUNS = 60  # of the reference on each record
PILOT_RUNS = 6  # by which a record is chosen; they are not among those
FIRST_PILOT, FAULTY_SEED = 1000, 2000
HIDDEN = 0.7  # a fault is hidden if its score among the pilot runs is within this, of ±1

Scene = Callable[[Random], Sequence[Stroke]]


def specks(least: float, most: float, length: float = 0) -> Scene:
    """Six discs or rods on 10x15 pixels, with radii in that range."""

    def one(x: float, y: float, random: Random) -> Stroke:
        x, y = x + random.uniform(-0.5, 0.5), y + random.uniform(-0.5, 0.5)
        angle = random.uniform(0, math.pi)
        dx, dy = length / 2 * math.cos(angle), length / 2 * math.sin(angle)
        return Stroke([(x - dx, y - dy), (x + dx, y + dy)], random.uniform(least, most))

    return lambda random: [one(x, y, random) for x, y in product((2.7, 7.5, 12.3), (2.7, 7.3))]


def arms(inset: float) -> Scene:
    """Four arms on 20x26 pixels, whose ends are at least `inset` from the border."""

    def end(random: Random) -> tuple[float, float]:
        return random.uniform(inset, 26 - inset), random.uniform(inset, 20 - inset)

    return lambda random: [
        Stroke([end(random), end(random)], random.uniform(0.7, 1.6)) for _ in range(4)
    ]


def cold(ratio: float) -> Model:
    """Return a model in which β is `ratio` times (contrast / σ)², which is 90,000."""
    return Model(foreground=240, background=30, noise_sd=0.7, beta=round(ratio * 90_000))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    suspect: str
    shape: tuple[int, int] = (10, 15)
    scene: Scene
    noise_sd: float  # of the record, which a model need not state truly
    model: Model
    shows: Mapping[str, Program] = field(default_factory=dict)
    hides: Mapping[str, Program] = field(default_factory=dict)  # lest they be blamed on `suspect`

    def record(self, number: int) -> Floats:
        options = model_to_json(self.model) | {"noise_sd": self.noise_sd}
        strokes = self.scene(Random(f"{self.name} {number}"))
        return Example(self.shape, strokes, options).record(number)

    def energy(self, program: Program, record: Floats, seed: int) -> float:
        rings = rings_of(program.run(record, self.model, seed))
        return float(f"{Outline(rings, ArrayProblem(record, self.model)).energy:.6g}")

    def energies(self, record: Floats, seeds: Sequence[int]) -> list[float]:
        return [self.energy(Program(SCANS[seed % len(SCANS)]), record, seed) for seed in seeds]

    def is_telling(self, record: Floats) -> bool:
        if not self.shows:
            return True
        pilot = self.energies(record, range(FIRST_PILOT, FIRST_PILOT + PILOT_RUNS))

        def score(program: Program) -> float:
            energy = self.energy(program, record, FAULTY_SEED)
            return Trial(energy, pilot, pixel_energy(self.model)).scores()[0] / PILOT_RUNS

        is_shown = all(abs(score(program)) == 1 for program in self.shows.values())
        return is_shown and all(abs(score(program)) < HIDDEN for program in self.hides.values())

    def questions(self) -> Iterator[dict[str, Any]]:
        for record in islice(filter(self.is_telling, map(self.record, count())), RECORDS):
            yield {"record": record.tolist(), "energies": self.energies(record, range(RUNS))}


RECIPES = [
    Recipe(
        name="conversion",
        suspect="Stage 3",
        scene=specks(1.1, 1.9),
        noise_sd=4,
        model=cold(0.25),
        shows=CONVERSION,
        hides=SPLITTING | PRIOR | COOLING,
    ),
    Recipe(
        name="splitting",
        suspect="Stage 2's split pixels",
        scene=specks(0.8, 1.1),
        noise_sd=4,
        model=cold(0.04),
        shows=SPLITTING,
        hides=PRIOR | COOLING,
    ),
    Recipe(
        name="prior",
        suspect="β or the edge length in the Gibbs sampler of Stages 1 and 2",
        scene=specks(0.9, 1.2),
        noise_sd=4,
        model=cold(0.1),
        shows=PRIOR,
        hides=COOLING,
    ),
    Recipe(
        name="cooling",
        suspect="the annealing of Stages 1 and 2: its temperatures, its sweeps or its draws",
        scene=specks(1.2, 1.8),
        noise_sd=0.1,
        model=Model(foreground=1, background=0, noise_sd=0.15, beta=20),
        shows=COOLING,
    ),
    Recipe(
        name="rod",
        suspect="the annealing of Stage 1",
        scene=specks(0.8, 1.1, length=2.5),
        noise_sd=0.1,
        model=Model(foreground=1, background=0, noise_sd=0.17, beta=15),
        shows=FIRST_STAGE,
        hides=SECOND_STAGE,
    ),
    Recipe(
        name="hair",
        suspect="the annealing of Stage 2",
        scene=specks(0.35, 0.5, length=3),
        noise_sd=0.03,
        model=Model(foreground=1, background=0, noise_sd=0.05, beta=20),
        shows=SECOND_STAGE,
    ),
    Recipe(
        name="noisy",
        suspect="the frame, or a foreground that is darker than the background, in Stages 1 to 3",
        shape=(20, 26),
        scene=arms(inset=-2),
        noise_sd=0.3,
        model=Model(foreground=0, background=1, noise_sd=0.3, beta=3),
    ),
    Recipe(
        name="blurred",
        suspect="the blur in Stages 1 to 3",
        shape=(20, 26),
        scene=arms(inset=4.5),  # how the margin starts is our convention, so it stays empty
        noise_sd=2,
        model=Model(
            foreground=240,
            background=30,
            noise_sd=2,
            beta=450,
            kernel=np.round(gaussian_kernel(0.75, 1), 12).tolist(),
        ),
    ),
]
