"""The model level of Gavin & Jennison: §2, and the energy (3.1)."""

from collections.abc import Iterator

from spec.vectors.making import (
    CORNERS,
    LOPSIDED,
    MOSAIC,
    RING,
    SYMMETRIC,
    WIDE,
    Level,
    bound,
    energy_size,
    image,
    model,
    numbers,
)
from subpixel_ref.conformance.cases import Case

case = Level("gj97/model").case


def cases() -> Iterator[Case]:
    yield from _validity()
    yield from _geometry()
    yield from _blur()
    yield from _energies()


def _validity() -> Iterator[Case]:
    diamond = "48 21"
    for name, stage, x, slip in [
        ("omega1", 1, image("0f0 f0f"), "asking neighbours to agree in Stage 1"),
        ("omega1-split-pixel", 1, image("0f0 f3f"), "a split pixel in Stage 1"),
        ("omega2", 2, MOSAIC, "asking neighbours to agree in Stage 2"),
        ("omega2-chequered", 2, image("0f3 1a0"), "16 states in place of 14"),
        ("omega", 4, RING, "miscounting vertices"),
        ("omega-on-frame", 4, CORNERS, "refusing a boundary that ends on the frame"),
        ("omega-blank", 4, image("fff fff", []), "refusing an image with no vertex"),
        ("omega-chequered", 4, image("25 06"), "two edges in one pixel"),
        ("omega-sideways", 4, image("3f"), "not comparing corners across a vertical side"),
        ("omega-downwards", 4, image("9 f"), "not comparing corners across a horizontal side"),
        ("omega-count", 4, image(diamond, [0.5] * 3), "not counting the thetas"),
        ("omega-theta-0", 4, image(diamond, [0.5, 0, 0.5, 0.5]), "an edge through a corner"),
        ("omega-first-theta", 4, image(diamond, [1.5, 0.5, 0.5, 0.5]), "the first θ unchecked"),
        ("omega-theta-1", 4, image(diamond, [0.5, 0.5, 0.5, 1]), "an edge through a corner"),
    ]:
        about = ("GJ97 §2.3, §3.1.1", "paper", slip)
        yield case(f"validate-{name}", about, "validate", {"stage": stage, "image": x})


def _geometry() -> Iterator[Case]:
    for name, x, basis, slip in [
        ("states", MOSAIC, "paper", "a wrong area for one of the 14 states"),
        ("vertices", RING, "convention", "theta from the wrong end, or sides in another order"),
        ("frame", CORNERS, "convention", "vertices on the frame left out of the order"),
    ]:
        about = ("GJ97 §2.4", basis, slip)
        yield case(
            f"proportions-{name}", about, "proportions", {"image": x}, {"proportions": 1e-12}
        )
    for name, x, slip in [
        ("whole-pixels", image("00000 0f0f0 00ff0 00000"), "diagonal pairs, or each pair twice"),
        ("frame", image("fff0 f000"), "the frame counted in L"),
        ("half-sides", image("0000 0370 0000"), "edges on the sides of pixels left out in Stage 2"),
        ("states", MOSAIC, "a wrong length for one of the 14 states, or for unlike halves"),
        ("vertices", RING, "vertices left at their midpoints"),
        ("vertices-on-frame", CORNERS, "the frame counted in L"),
    ]:
        about = ("GJ97 (2.2), Figure 3", "paper", slip)
        yield case(f"length-{name}", about, "length", {"image": x}, {"length": 1e-12})


def _blur() -> Iterator[Case]:
    for name, variance, radius, slip in [
        ("example-5", 0.75, 1, "variance taken for standard deviation, or no scaling to sum 1"),
        ("wide", 2.0, 2, "the Gaussian integrated over pixels"),
        ("one-weight", 0.3, 0, "a radius of 0 refused"),
    ]:
        about, inputs = ("GJ97 §4.1", "convention", slip), {"variance": variance, "radius": radius}
        yield case(f"kernel-{name}", about, "gaussian_kernel", inputs, {"kernel": 1e-12})
    for name, known, basis, slip in [
        ("no-blur", model(), "paper", "the two colours swapped, or the background taken as 0"),
        ("margin", model(SYMMETRIC), "paper", "a record as large as the scene"),
        ("convolution", model(LOPSIDED), "convention", "correlation for convolution"),
        ("oblong", model(WIDE), "convention", "one radius for both axes, or a transposed kernel"),
        ("tall", model([[w] for w in WIDE[0]]), "convention", "a margin of at most one row"),
        ("unscaled", model([[1], [2], [1]]), "convention", "the kernel scaled a second time"),
    ]:
        x = RING if len(known["kernel"]) < 5 else image("03f f90 4c8 0f0 6d1 f00")
        about, given = ("GJ97 (2.3)", basis, slip), {"model": known, "image": x}
        yield case(f"predict-{name}", about, "predict", given, {"record": bound(30)})


def _energies() -> Iterator[Case]:
    microscope = model(SYMMETRIC, foreground=240, background=30, noise_sd=2, beta=450)
    dark = model(foreground=-3, background=4)
    for name, known, x, shape, levels, slip in [
        ("data-term", model(beta=0), image("0f0 ff0"), (2, 3), (1, 8), "a missing 2 in 2σ²"),
        ("stage-1", model(), image("0f0 ff0"), (2, 3), (1, 8), "β or σ misapplied"),
        ("stage-2", model(), MOSAIC, (4, 5), (1, 8), "a split pixel given one colour"),
        ("stage-4", model(), CORNERS, (3, 5), (1, 8), "vertices left at their midpoints"),
        ("dark-objects", dark, RING, (4, 6), (-4, 5), "the foreground taken to be brighter"),
        ("blurred", microscope, RING, (2, 4), (30, 240), "the margin left out of L"),
    ]:
        inputs = {"model": known, "record": numbers(3, shape, *levels), "image": x}
        about, tolerance = ("GJ97 (3.1)", "paper", slip), {"energy": bound(energy_size(inputs))}
        yield case(f"energy-{name}", about, "energy", inputs, tolerance)
