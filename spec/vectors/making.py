"""What the cases are made from: portable inputs, expected values and bounds."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from subpixel_ref.conformance.adapter import ReferencePort
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.forms import Json, read_problem
from subpixel_ref.exact.precision import multiprecision
from subpixel_ref.exact.values import term_sizes
from subpixel_ref.stages.stream import uniform

PLAIN = ReferencePort("plain")
EXACT = ReferencePort("plain", multiprecision())

RELATIVE = 1e-12  # of the largest terms: about 9,000 times the rounding of one double


@dataclass(frozen=True)
class Level:
    """Makes the cases of one paper and level. `about` is (equation, basis, slip)."""

    prefix: str

    def case(
        self,
        name: str,
        about: tuple[str, str, str],
        op: str,
        inputs: Json,
        tolerance: Mapping[str, float] | None = None,
        expected: Json | None = None,
    ) -> Case:
        """Without `expected`, that is the reference's output, in mpmath where it can be."""
        equation, basis, slip = about
        output = getattr(EXACT, op)(**inputs) if expected is None else expected
        return Case(
            id=f"{self.prefix}/{name}",
            equation=equation,
            slip=slip,
            basis=basis,
            op=op,
            input=plain_json(inputs),
            expected=plain_json(output),
            tolerance=dict(tolerance or {}),
        )


def plain_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda array: np.array(array, float).tolist()))


def numbers(seed: int, shape: tuple[int, ...], low: float, high: float, digits: int = 2) -> Any:
    """Return nested lists of short decimals, which are the same on every machine."""
    draws = [uniform(seed, 0, 0, i) for i in range(math.prod(shape))]
    return np.reshape([round(low + (high - low) * u, digits) for u in draws], shape).tolist()


def bound(size: float) -> float:
    """Return the tolerance for a value whose terms reach `size`, as a power of ten."""
    return float(f"1e{math.ceil(math.log10(RELATIVE * size))}")


def energy_size(inputs: Json) -> float:
    """Return a number above the energy of every image, however its terms cancel."""
    problem = read_problem(inputs["model"], inputs["record"])
    most_length = 3 * math.prod(problem.blur.scene_shape)
    return float(problem.beta * most_length + sum(s * s for s in term_sizes(problem).values()) / 2)


def model(kernel: Any = None, **levels: float) -> Json:
    """Return a soft model: sharp conditional distributions would hide most slips."""
    return {
        "foreground": 7,
        "background": 2,
        "noise_sd": 1.5,
        "beta": 0.8,
        "kernel": kernel or [[1]],
    } | levels


def image(rows: str, thetas: Any = None) -> Json:
    """Return the image whose rows of states stand between spaces."""
    return {"states": rows.split()} | ({} if thetas is None else {"thetas": thetas})


def posed(known: Json, x: Json, seed: int) -> Json:
    """Return a model and an image, with a record of the size that they imply."""
    rows, cols = len(x["states"]), len(x["states"][0])
    shape = rows + 1 - len(known["kernel"]), cols + 1 - len(known["kernel"][0])
    return {"model": known, "record": numbers(seed, shape, 1, 8), "image": x}


SYMMETRIC = [[0.05, 0.15, 0.05], [0.1, 0.3, 0.1], [0.05, 0.15, 0.05]]
LOPSIDED = [[0.02, 0.08, 0.05], [0.1, 0.35, 0.2], [0.03, 0.11, 0.06]]
WIDE = [[0.05, 0.15, 0.4, 0.3, 0.1]]

PATCHES = image("0ff00 f0ff0 00f0f ff000")  # of Ω1
#: An image of Ω2 with all 14 states, and a ring of Ω with all 12 split ones, clear of the frame.
MOSAIC = image("0123f 46789 bcde0 f0391")
RING = image("4ccc80 6b37d8 6dcef9 233331", numbers(1, (22,), 0.04, 0.96))
#: Boundaries that end on all four sides of the frame.
CORNERS = image("b1004 104ce 48233", numbers(2, (15,), 0.04, 0.96))
