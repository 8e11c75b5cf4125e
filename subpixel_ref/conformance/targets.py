"""The distribution φ^(1/T) that a sweep at a fixed temperature must leave unchanged.

Here an image is one row of numbers, with a *value* for each site: the state of a pixel in Stages 1
and 2, or the θ of a vertex in Stage 4. Arrays of such rows have the shape (images, sites).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count, product
from typing import Any

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.conformance.forms import Json, read_image, read_problem
from subpixel_ref.errors import InputError
from subpixel_ref.files.results import image_from_json
from subpixel_ref.model.arithmetic import Real
from subpixel_ref.model.energy import data_term
from subpixel_ref.model.image import Image, OmegaImage
from subpixel_ref.model.problem import Problem
from subpixel_ref.model.states import SOLID_STATES, STATES, Side
from subpixel_ref.stages.engine import in_omega
from subpixel_ref.stages.names import VERTICES, WHOLE_PIXELS
from subpixel_ref.stages.stream import uniform
from subpixel_ref.vectorised.edges import ARRAYS

NODES = 48  # of the midpoint rule along each θ


class Colourings:
    """Ω1 or Ω2 on a few pixels."""

    def __init__(self, stage: int, x: Image, problem: Problem) -> None:
        self.axis = np.array(SOLID_STATES if stage == WHOLE_PIXELS else STATES, float)
        self.sites = [{"row": r, "col": c} for r, c in x.sites]
        self._stage, self._shape = stage, x.shape
        grids = all_values(self).astype(int).reshape(-1, *x.shape)
        images = [type(x)(grid.tolist()) for grid in grids]
        self._terms = np.array([(x.edge_length(), data_term(x, problem)) for x in images])

    def terms(self, values: Floats) -> tuple[Floats, Floats]:
        places = len(self.axis) ** np.arange(len(self.sites))[::-1]
        length, misfit = self._terms[np.searchsorted(self.axis, values) @ places].T
        return length, misfit

    def write(self, row: Floats) -> Json:
        grid = row.astype(int).reshape(self._shape)
        return {"states": ["".join(f"{state:x}" for state in line) for line in grid]}

    def read(self, entry: Json) -> Floats:
        x = image_from_json(entry, self._stage, (0, 0))
        if x.states.shape != self._shape:
            raise InputError(f"the image has shape {x.states.shape}, not {self._shape}")
        return np.array(x.objects().states, float).ravel()


@dataclass(frozen=True, eq=False, repr=False)
class _Bundle(Image):
    """Many images on one route: each θ is an array, so the model's formulas give arrays."""

    thetas: dict[Side, Floats] = field(default_factory=dict)

    def theta(self, side: Side) -> Real:
        return self.thetas[side]


class Placings:
    """The images of Ω on one route, with the members of `Colourings`."""

    def __init__(self, entry: Json, problem: Problem) -> None:
        self._states, self._problem = entry["states"], replace(problem, arithmetic=ARRAYS)
        self._route: OmegaImage = read_image(entry, VERTICES)
        self.axis = (np.arange(NODES, dtype=float) + 0.5) / NODES
        self.sites = [{"vertex": i} for i in range(len(self._route.sides))]

    def terms(self, values: Floats) -> tuple[Floats, Floats]:
        x = _Bundle(self._route.states, dict(zip(self._route.sides, values.T, strict=True)))
        return x.edge_length(ARRAYS), data_term(x, self._problem)

    def write(self, row: Floats) -> Json:
        return {"states": self._states, "thetas": row.tolist()}

    def read(self, entry: Json) -> Floats:
        x = image_from_json(entry, VERTICES, (0, 0))
        if not np.array_equal(x.states, self._route.states):
            raise InputError("the route has changed")
        return np.array(in_omega(x.objects()).thetas)


def all_values(space: Colourings | Placings) -> Floats:
    return np.array(list(product(space.axis.tolist(), repeat=len(space.sites))))


class Target:
    """The distribution of a distribution case. `weights` goes with the rows of `support`."""

    def __init__(self, inputs: Json) -> None:
        self.stage, self._temperature = inputs["stage"], inputs["temperature"]
        problem = read_problem(inputs["model"], inputs["record"])
        self._beta = problem.beta
        self.space = (
            Placings(inputs["image"], problem)
            if self.stage == VERTICES
            else Colourings(self.stage, read_image(inputs["image"], self.stage), problem)
        )
        self.support = all_values(self.space)
        logs = self._log_density(self.support)
        self._peak = logs.max()
        self.weights: Floats = np.exp(logs - self._peak) / np.exp(logs - self._peak).sum()

    def _log_density(self, values: Floats) -> Floats:
        length, misfit = self.space.terms(values)
        logs: Floats = -(self._beta * length + misfit) / self._temperature
        return logs

    def draw(self, draws: int, seed: int) -> Floats:
        """Return independent images. They use stage 0 of the stream, which no sweep does."""

        def uniforms(batch: int, size: int, draw: int = 0) -> Any:
            return uniform(seed, 0, batch, np.arange(size, dtype=np.uint64), draw)

        if self.stage != VERTICES:
            chosen = np.searchsorted(self.weights.cumsum()[:-1], uniforms(0, draws))
            return np.asarray(self.support[chosen])
        ceiling = self._peak + 1  # the density is smooth, so between nodes it stays under this
        kept, batches = np.empty((0, len(self.space.sites))), count()
        while len(kept) < draws:
            batch = next(batches)
            offers = uniforms(batch, 2**15 * kept.shape[1]).reshape(2**15, -1)
            accepted = np.log(uniforms(batch, 2**15, 1)) < self._log_density(offers) - ceiling
            kept = np.concatenate([kept, offers[accepted]])
        return kept[:draws]

    def chance_of_change(self, site: int) -> float:
        """Return the probability that an update changes a site of an image drawn from here."""
        size = len(self.space.axis)
        weights = self.weights.reshape([size] * len(self.space.sites))
        lines = np.moveaxis(weights, site, 0).reshape(size, -1)
        if self.stage == VERTICES:  # from θ, the offer θ' is taken with probability min(1, φ' / φ)
            return float(sum(np.minimum(line, lines).sum() for line in lines) / size)
        return float(1 - (lines**2 / lines.sum(axis=0)).sum())

    def statistic(self, name: str, sites: Sequence[int], starts: Floats, ends: Floats) -> Floats:
        """Return one number for each chain."""
        if name in ("length", "misfit"):
            return self.space.terms(ends)[name == "misfit"]
        values = ends[:, sites[0]]
        if name == "difference":
            return abs(values - ends[:, sites[1]])
        return (values != starts[:, sites[0]]).astype(float) if name == "change" else values
