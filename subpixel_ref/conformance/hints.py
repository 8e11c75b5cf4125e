"""What can be deduced from a wrong answer. Where nothing follows, there is no hint."""

import math
from itertools import product

import numpy as np

from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.divergence import Divergence, is_number
from subpixel_ref.conformance.forms import Json, read_image

FACTORS = (1, -1, 0, 2, 0.5)  # what a slip of the pen multiplies a term by
CLOSE = 1e-6  # relative: closer than a coincidence would be

#: An output's members are compared in the order of computing them, so all before these were right.
_FIRST_WRONG = {
    ("gibbs_update", "state"): "the probabilities are right, so look at how u draws from them",
    ("metropolis_update", "acceptance"): "the rise is right, so look at how it becomes α",
    ("metropolis_update", "theta"): "α is right, so look at how u is compared with it",
    ("anneal", "best"): "every sweep is right, so look at how the best image is chosen",
    ("anneal", "finished states"): "every sweep and the best are right, so look at the finish",
}


def hint(case: Case, output: Json, found: Divergence) -> str:
    if not is_number(found.got):
        return ""
    if deduced := _FIRST_WRONG.get((case.op, found.quantity)):
        return deduced
    if case.op == "energy":
        return _terms(case.input, found)
    if case.op == "gibbs_update":
        return _odds(case.expected["probabilities"], output["probabilities"])
    if found.bound is not None:
        for factor in filter(None, FACTORS[1:]):
            if math.isclose(found.got, factor * found.wanted, rel_tol=CLOSE):
                return _times("this value", factor)
    return ""


def _terms(inputs: Json, found: Divergence) -> str:
    prior = inputs["model"]["beta"] * read_image(inputs["image"]).edge_length()
    terms = {"βL": prior, "the data term": found.wanted - prior}
    for (name, term), factor in product(terms.items(), FACTORS[1:]):
        if term and math.isclose(found.got - found.wanted, (factor - 1) * term, rel_tol=CLOSE):
            return _times(name, factor)
    return ""


def _odds(wanted: list[float], got: list[object]) -> str:
    """The log of a probability is -ΔE / T and a constant, so a slope shows a wrong factor."""
    if not all(is_number(p) and p > 0 for p in [*wanted, *got]):
        return ""
    ours, theirs = (logs - logs.mean() for logs in np.log(np.array([wanted, got], float)))
    for factor in FACTORS:
        if np.allclose(theirs, factor * ours, rtol=CLOSE, atol=0):
            return _times("ΔE / T", factor) if factor != 1 else ""
    return ""


def _times(name: str, factor: float) -> str:
    if factor == 0:
        return f"{name} is left out"
    return f"{name} has the wrong sign" if factor == -1 else f"{name} is {factor:g} times ours"
