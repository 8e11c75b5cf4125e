"""The formulas and numbers printed in spec/ are the code's."""

import re
from fractions import Fraction

import numpy as np
import pytest

from spec.experiments import minimum_cut, worked
from spec.experiments.pages import filled
from subpixel_ref import Model, Omega1Image, OmegaImage, Problem, energy
from subpixel_ref.exact.enumeration import optima
from subpixel_ref.model.arithmetic import RATIONAL
from subpixel_ref.model.states import BOTTOM, LEFT, RIGHT, STATES, TOP
from tests.spec.pages import SPEC

SIDE_NAMES = {TOP: "top", LEFT: "left", RIGHT: "right", BOTTOM: "bottom"}


def evaluate(formula, s, t):
    return eval(
        formula.translate({ord("−"): "-", ord("·"): "*", ord("²"): "**2"}), {"s": s, "t": t}
    )


def test_the_table_of_states_gives_the_codes_areas_and_lengths():
    pattern = r"^\| (\d+) \| `(.)` \| ([a-z, ]+) \| `(.*?)` \| `(.*?)` \| (\S+) \| (\S+) \|"
    rows = re.findall(pattern, (SPEC / "images.md").read_text("utf-8"), re.MULTILINE)
    assert tuple(int(row[0]) for row in rows) == STATES
    s, t = Fraction(2, 7), Fraction(9, 11)
    for state, glyph, sides, area, square, midway_area, midway_length in rows:
        midway = OmegaImage([[int(state)]])
        x = OmegaImage(midway.states, (s, t)[: len(midway.sides)])
        assert (str(x), ", ".join(map(SIDE_NAMES.get, x.sides)) or "none") == (glyph, sides)
        assert x.area(RATIONAL) == evaluate(area, s, t)
        assert x.edge_length() ** 2 == pytest.approx(float(evaluate(square, s, t)))
        assert midway.area() == Fraction(midway_area)
        assert midway.edge_length() == pytest.approx(
            {"0": 0, "1": 1, "√½": 0.5**0.5}[midway_length]
        )


def test_the_worked_example_is_up_to_date():
    text = (SPEC / "worked-example.md").read_text("utf-8")
    assert filled(text, worked.blocks()) == text, "run python -m spec.experiments"


@pytest.mark.parametrize("seed", range(4))
def test_the_minimum_cut_is_the_enumerated_optimum(seed):
    record = np.random.default_rng(seed).integers(0, 100, (2, 4)) / 100
    model = Model(foreground=1, background=0, noise_sd=0.25, beta=1 + seed / 2)
    problem = Problem(record.tolist(), model)
    least = energy(optima(Omega1Image, problem)[0], problem)
    assert energy(minimum_cut.optimum(record, model), problem) == pytest.approx(least)
