"""The step level of Gavin & Jennison: each piece of §3, once."""

from collections.abc import Iterator
from dataclasses import replace

from spec.vectors.making import (
    CORNERS,
    LOPSIDED,
    MOSAIC,
    PATCHES,
    RING,
    SYMMETRIC,
    WIDE,
    Level,
    bound,
    energy_size,
    image,
    model,
    numbers,
    posed,
)
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.forms import Json

case = Level("gj97/step").case

UNIT = {"foreground": 1, "background": 0}


def cases() -> Iterator[Case]:
    yield from _schedules()
    yield from _thresholds()
    yield from _gibbs_updates()
    yield from _mode_updates()
    yield from _conversions()
    yield from _metropolis_updates()


def _with_draw(whole: Case, drawn: str) -> Iterator[Case]:
    """Yield a case in which u decides. How it does so is ours (D1, D20), so that is a convention.

    If the paper settles the rest, a case without the member `drawn` comes first.
    """
    if whole.basis == "paper":
        expected = {name: value for name, value in whole.expected.items() if name != drawn}
        yield replace(whole, id=f"{whole.id}-chances", expected=expected)
        whole = replace(whole, basis="convention", slip="u used in another way")
    yield whole


def _schedules() -> Iterator[Case]:
    for name, sweeps, basis, slip in [
        ("geometric", 8, "paper", "t / N for (t - 1) / (N - 1), or a linear fall"),
        ("two-sweeps", 2, "paper", "a guard for N = 1 that catches N = 2"),
        ("one-sweep", 1, "convention", "0 / 0 when N = 1"),
        ("no-sweep", 0, "convention", "a sweep when N = 0"),
    ]:
        about, inputs = ("GJ97 §3.6.1", basis, slip), {"sweeps": sweeps, "start": 5, "end": 0.1}
        yield case(f"schedule-{name}", about, "schedule", inputs, {"temperatures": 1e-11})


def _thresholds() -> Iterator[Case]:
    record, dark = numbers(4, (3, 4), 1, 8), model(foreground=2, background=7)
    off_centre = [[0.1, 0.1, 0.3], [0.3, 0.1, 0], [0, 0.1, 0]]
    # Every element differs from those beside it, so that taking a wrong one shows.
    chequered = [[(2, 7)[(r + c) % 2] for c in range(7)] for r in range(6)]
    flat, hollow = [[1 / 16] * 5] * 3, [[1 / 8] * 3, [0] * 3, [0] * 3, [0] * 3, [1 / 8] * 3]
    cross = [[0, 0, 0.25, 0, 0], [0, 0.25, 0, 0.25, 0], [0, 0, 0.25, 0, 0]]
    mixed = numbers(14, (6, 7), 1, 8)
    for name, known, y, basis, slip in [
        ("levels", model(), record, "paper", "a threshold of 1/2 whatever the levels"),
        ("dark-objects", dark, record, "paper", "the foreground taken to be brighter"),
        ("tie", model(), [[4.5, 4.75, 4.25]], "convention", "half way taken as foreground"),
        ("dark-tie", dark, [[4.5, 4.75, 4.25]], "convention", "half way taken as foreground"),
        ("margin", model(SYMMETRIC), record, "convention", "a margin that starts as background"),
        ("own-element", model(off_centre), record, "convention", "nearest for greatest weight"),
        ("own-nearest", model(flat), chequered, "convention", "the margins of two axes swapped"),
        ("own-first", model(cross), mixed, "convention", "the last of equally near elements"),
        ("own-tall", model(hollow), mixed, "convention", "distance measured along one axis"),
    ]:
        inputs = {"model": known, "record": y}
        yield case(f"threshold-{name}", ("GJ97 §3.3", basis, slip), "threshold", inputs)


def _gibbs_updates() -> Iterator[Case]:
    sharp = model(foreground=240, background=30, noise_sd=2, beta=450)
    for name, stage, known, pixel, temperature, u, basis, slip in [
        ("prior", 1, model(noise_sd=50), (2, 2), 1, 0.3, "paper", "β misapplied"),
        ("data", 1, model(beta=0, noise_sd=3), (1, 3), 1, 0.8, "paper", "a missing 2 in 2σ²"),
        ("temperature", 1, model(), (0, 1), 2.5, 0.6, "paper", "T applied to one term only"),
        ("corner", 1, model(), (3, 4), 2.5, 0.1, "paper", "neighbours beyond the frame"),
        ("blur", 1, model(SYMMETRIC), (1, 2), 0.7, 0.5, "paper", "only the pixel's own element"),
        ("margin", 1, model(LOPSIDED), (0, 3), 0.7, 0.9, "convention", "the kernel turned round"),
        ("inside", 2, model(), (1, 2), 2.5, 0.45, "paper", "unlike halves left out"),
        ("frame", 2, model(), (3, 0), 1.6, 0.72, "paper", "the frame counted in L"),
        ("blur", 2, model(SYMMETRIC), (2, 1), 0.7, 0.2, "paper", "only the pixel's own element"),
        ("margin", 2, model(WIDE), (1, 4), 1.6, 0.97, "convention", "the margin never updated"),
        ("sharp", 2, sharp, (1, 1), 0.1, 0.5, "paper", "exp underflows to 0 / 0"),
    ]:
        inputs = {"stage": stage, **posed(known, PATCHES if stage == 1 else MOSAIC, 5)}
        inputs |= {"pixel": pixel, "temperature": temperature, "u": u}
        tolerance = {"probabilities": bound(energy_size(inputs) / temperature)}
        about = ("GJ97 §3.6.1", basis, slip)
        whole = case(f"gibbs-{stage}-{name}", about, "gibbs_update", inputs, tolerance)
        yield from _with_draw(whole, "state")


def _mode_updates() -> Iterator[Case]:
    unit = model(**UNIT, noise_sd=0.125, beta=1)
    for name, stage, rows, value, basis, slip in [
        ("moves", 1, "0ff", 0.25, "paper", "the greatest energy chosen"),
        ("stays", 1, "fff", 0.484375, "paper", "the prior left out"),
        ("tie", 1, "0ff", 0.5, "convention", "a move on a tie, so that the finish may not end"),
        ("moves", 2, "00f", 0.5, "paper", "only whole pixels tried"),
        ("tie-stays", 2, "04f", 0.125, "convention", "a move on a tie"),
        ("tie-first", 2, "0ff", 0.125, "convention", "the last of the best states chosen"),
    ]:
        inputs = {"stage": stage, "model": unit, "record": [[0, value, 1]], "image": image(rows)}
        about = ("GJ97 §3.6.1", basis, slip)
        yield case(f"mode-{stage}-{name}", about, "mode_update", inputs | {"pixel": (0, 1)})
    for name, base, gain, slip in [
        ("near-tie", 0, 1e-11, "a move for a gain that rounding could have made"),
        ("small-gain", 0, 1e-5, "a tolerance for ties that is far too wide"),
        ("far-from-zero", 2**20, 1e-2, "a tolerance that grows too fast with the grey levels"),
    ]:
        known = unit | {"foreground": base + 1, "background": base}
        record = [[base, base + 0.5 + gain * unit["noise_sd"] ** 2, base + 1]]
        inputs = {"stage": 1, "model": known, "record": record, "image": image("00f")}
        about = ("GJ97 §3.6.1", "convention", slip)
        yield case(f"mode-1-{name}", about, "mode_update", inputs | {"pixel": (0, 1)})


def _conversions() -> Iterator[Case]:
    unit = model(**UNIT)

    def flat(rows: str, record: list[list[float]]) -> Json:
        return {"model": unit, "record": record, "image": image(rows)}

    knock_on = flat("fb0 714 06b", [[1, 0.7, 0.1], [0.8, 0.5, 0.4], [0.1, 0.6, 0.8]])
    # All splits are even, and the record leaves the first pixel and one off the diagonal chequered.
    greys = [[0.9, 0, 0.9, 0.8, 0.1], [0, 1.3, 0.1, 0, 0.8], [0.9, 0.1, 0, 1.6, 0]]
    chequers = flat("f0f0f 0f0f0 f0f0f", greys)
    tall = flat("f0f 0f0 f0f 0f0 f0f", [list(column) for column in zip(*greys, strict=True)])
    for name, inputs, basis, slip in [
        ("unchanged", posed(model(), {"states": RING["states"]}, 6), "paper", "a needless change"),
        ("majority", flat("00 04 f3", [[1, 1], [1, 1], [1, 0.2]]), "paper", "the record overrules"),
        ("even-split", flat("f0f f0f", [[1, 0.3, 0.6], [0.6, 0.2, 0.6]]), "paper", "no average"),
        ("south-east", knock_on, "paper", "the wrong corner switched in Sweep 2, or no knock-on"),
        ("chequers", chequers, "paper", "a pixel that Sweep 2 passes over"),
        ("chequers-tall", tall, "paper", "rows taken for columns in Sweep 2"),
        ("mosaic", posed(model(), MOSAIC, 6), "paper", "lattice points on the frame mishandled"),
        ("tie", flat("0f0 0f0", [[0, 1, 0], [0, 1, 0]]), "convention", "half way as foreground"),
        ("exact-mean", flat("0f", [[0.1, 0.9]]), "convention", "an average that is rounded"),
        ("margin", posed(model(WIDE), image("f0f0ff0 f00f0f0"), 7), "convention", "wrong element"),
    ]:
        yield case(f"convert-{name}", ("GJ97 Algorithm 2", basis, slip), "convert", inputs)


def _metropolis_updates() -> Iterator[Case]:
    for name, known, x, vertex, temperature, proposal, u, basis, slip in [
        ("downhill", model(), RING, 9, 1, 0.5, 0.99, "paper", "α above 1, or Barker's rule"),
        ("uphill-taken", model(), RING, 9, 2.5, 0.93, 0.2, "paper", "T left out of (3.3)"),
        ("uphill-refused", model(), RING, 9, 0.4, 0.93, 0.9, "paper", "the sign of the rise"),
        ("blur", model(SYMMETRIC), RING, 13, 0.4, 0.05, 0.5, "paper", "two pixels taken apart"),
        ("lopsided", model(LOPSIDED), RING, 6, 0.4, 0.9, 0.5, "convention", "the kernel turned"),
        ("top-frame", model(), CORNERS, 0, 1.6, 0.1, 0.3, "convention", "a pixel beyond the frame"),
        ("last", model(), CORNERS, 14, 1.6, 0.9, 0.1, "convention", "the last vertex held still"),
    ]:
        inputs = {**posed(known, x, 8), "vertex": vertex, "temperature": temperature}
        inputs |= {"proposal": proposal, "u": u}
        size = energy_size(inputs)
        tolerance = {"rise": bound(size), "acceptance": bound(size / temperature)}
        about = ("GJ97 (3.3)", basis, slip)
        whole = case(f"metropolis-{name}", about, "metropolis_update", inputs, tolerance)
        yield from _with_draw(whole, "theta")
