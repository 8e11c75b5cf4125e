"""The opt-in level `posterior`: the flip, our chain, and the means that any sampler must find."""

from collections.abc import Iterator

from spec.vectors.making import (
    CORNERS,
    LOPSIDED,
    PLAIN,
    RING,
    WIDE,
    Level,
    bound,
    energy_size,
    image,
    model,
    posed,
)
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.forms import read_problem
from subpixel_ref.exact.posterior import posterior

case = Level("gj97/posterior").case

DRAWS = 10_000
#: Each mean's sd is at most 1 for one draw, so this is five standard errors of 1,000 good draws.
MEAN_TOLERANCE = 0.16


def cases() -> Iterator[Case]:
    yield from _flips()
    yield from _chains()
    yield from _means()


def _flips() -> Iterator[Case]:
    empty, speck = image("000 000"), image("480 210", [0.7, 0.9, 0.15, 0.2])
    for name, known, x, point, temperature, slip in [
        ("two-for-two", model(), RING, (1, 3), 1, "g left out, or its ratio upside down"),
        ("three-for-one", model(), RING, (2, 2), 0.6, "θ taken for the distance from the point"),
        ("blur", model(LOPSIDED), RING, (3, 5), 1.6, "the four pixels taken apart"),
        ("frame", model(), CORNERS, (0, 2), 2.5, "a vertex on a spoke beyond the frame"),
        ("corner", model(), CORNERS, (3, 0), 2.5, "a corner of the frame never flipped"),
        ("birth", model(beta=0), empty, (1, 1), 9, "q left out of a birth"),
        ("death", model(beta=0), speck, (1, 1), 9, "q left out of a death"),
        ("chequered", model(), speck, (0, 0), 1, "a flip that leaves Ω"),
    ]:
        inputs = {**posed(known, x, 21), "point": point, "distances": [0.12, 0.3, 0.07, 0.55]}
        inputs |= {"temperature": temperature, "spread": 0.2, "birth": 0.01}
        size = energy_size(inputs)
        tolerance = {"thetas": 1e-12, "rise": bound(size), "acceptance": bound(size / temperature)}
        yield case(f"flip-{name}", ("the flip", "convention", slip), "flip", inputs, tolerance)


def _chains() -> Iterator[Case]:
    for name, known, x, slip in [
        ("plain", model(), CORNERS, "another order, or other uniforms"),
        ("blur", model(WIDE, beta=3), RING, "the phases of the two axes swapped"),
        ("stiff", model(beta=40, noise_sd=0.2), CORNERS, "other proposals"),
    ]:
        inputs = {**posed(known, x, 22), "temperatures": [1, 1, 2.5, 0.4], "seed": "11"}
        tolerance = {"thetas": 1e-12, "energy": bound(energy_size(inputs))}
        about = ("the sweep on Ω", "convention", slip)
        yield case(f"chain-{name}", about, "chain", inputs, tolerance, PLAIN.chain(**inputs))


def _means() -> Iterator[Case]:
    for name, record, start in [("pixel", [[2.2]], "0"), ("pair", [[6.8, 2.3]], "00")]:
        known = model(noise_sd=0.4, beta=1.5)  # sharp, so that g is far from uniform
        means = posterior(read_problem(known, record)).means
        expected = {each: round(means[each], 4) for each in ("area", "edge_length", "vertices")}
        inputs = {"model": known, "record": record, "image": image(start)}
        inputs |= {"draws": DRAWS, "seed": "0"}
        about = ("GJ97 (2.5)", "convention", "a proposal ratio left out, or another measure μ")
        tolerance = dict.fromkeys(expected, MEAN_TOLERANCE)
        yield case(f"means-{name}", about, "posterior_means", inputs, tolerance, expected)
