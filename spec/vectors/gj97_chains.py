"""The replay, distribution and outcome levels of Gavin & Jennison."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from spec.vectors.making import (
    CORNERS,
    LOPSIDED,
    MOSAIC,
    PATCHES,
    PLAIN,
    RING,
    SYMMETRIC,
    WIDE,
    Level,
    bound,
    energy_size,
    image,
    model,
    posed,
)
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.forms import Json, read_image, read_problem
from subpixel_ref.conformance.grading.families import load_families
from subpixel_ref.conformance.targets import Target
from subpixel_ref.files.results import model_to_json
from subpixel_ref.reference.examples import Example, Stroke
from subpixel_ref.stages import gibbs, metropolis
from subpixel_ref.stages.schedule import Schedule
from subpixel_ref.stages.stream import uniform

MARGIN = 1e-6  # by which the uniform of every decision in a replay could be off, to no effect
FALSE_ALARM = 1e-6  # the chance that a correct sampler fails the whole distribution level
QUADRATURE = 2e-3  # the error allowed in a probability of Stage 4
#: How many records of a family show its fault nearly always. More would tire a slow port.
RANKED = {"conversion": 8, "splitting": 8, "prior": 8, "cooling": 16, "hair": 12}


def cases() -> Iterator[Case]:
    yield from _stream()
    yield from _single_stages()
    yield from _best_images()
    yield from _whole_runs()
    yield from _distributions()
    yield from _outcomes()
    yield from _rankings()


def _stream() -> Iterator[Case]:
    for name, seed, stage, sweep, sites, slip in [
        ("small", 0, 1, 1, [0, 1, 2], "sweeps counted from 0, or 53 bits for 52"),
        ("large", 2**64 - 3, 4, 100_000, [7, 2**32 + 5], "arithmetic that is signed or too narrow"),
    ]:
        inputs = {"seed": str(seed), "stage": stage, "sweep": sweep, "sites": sites}
        about = ("the random stream", "convention", slip)
        yield Level("gj97/replay").case(f"uniform-{name}", about, "uniform", inputs)


def check_margin(stage: int, start: Json, temperatures: Sequence[float], inputs: Json) -> None:
    """Refuse a replay in which rounding could decide an update. A decision is monotone in its u."""
    problem, seed = read_problem(inputs["model"], inputs["record"]), int(inputs["seed"])
    x = read_image(start, stage)
    for t, temperature in enumerate(temperatures, start=1):
        ends = []
        for nudge in (-MARGIN, MARGIN):
            if stage == 4:
                draws = [[uniform(seed, 4, t, i, d) for d in (0, 1)] for i in range(len(x.thetas))]
                pairs = [(proposal, u + nudge) for proposal, u in draws]
                ends.append(metropolis.sweep(x, temperature, pairs, problem))
            else:
                nudged = [uniform(seed, stage, t, i) + nudge for i in range(len(x.sites))]
                ends.append(gibbs.sweep(x, temperature, nudged, problem))
        if ends[0] != ends[1]:
            raise ValueError(f"stage {stage}, sweep {t} has a near tie: choose another seed")
        x = ends[0]


def _single_stages() -> Iterator[Case]:
    blank = image("0000 0000 0000")
    cooling, heating = (5, 3, 1.8, 1, 0.6), (0.5, 1, 4, 9)
    for name, stage, known, x, temperatures, slip in [
        ("plain", 1, model(), PATCHES, cooling, "simultaneous updates, or another order"),
        ("blur", 1, model(LOPSIDED), PATCHES, cooling, "a checkerboard, or stale residuals"),
        ("best", 1, model(), PATCHES, heating, "the last image kept in place of the best"),
        ("finish", 1, model(beta=2), PATCHES, (), "a finish that stops after one pass"),
        ("plain", 2, model(), PATCHES, cooling, "states in another order"),
        ("blur", 2, model(WIDE), MOSAIC, cooling, "sites numbered without the margin"),
        ("start-is-best", 2, model(beta=3), blank, (40, 40), "the start not counted as a best"),
        ("finish", 2, model(beta=2), MOSAIC, (), "a finish that stops after one pass"),
        ("plain", 4, model(), CORNERS, cooling[2:], "the two draws swapped, or a vertex skipped"),
        ("blur", 4, model(LOPSIDED), RING, heating[:2], "simultaneous updates, or stale residuals"),
    ]:
        inputs = {"stage": stage, **posed(known, x, 9)}
        inputs |= {"temperatures": temperatures, "seed": "2024"}
        check_margin(stage, x, temperatures, inputs)
        about = ("GJ97 Algorithm 3" if stage == 4 else "GJ97 §3.6.1", "convention", slip)
        tolerance = {"energy": bound(energy_size(inputs))}
        yield Level("gj97/replay").case(f"stage-{stage}-{name}", about, "anneal", inputs, tolerance)


def _best_images() -> Iterator[Case]:
    """Yield runs in which the choice of the best image, or a long finish, is all that matters."""
    free = model(foreground=1, background=0, noise_sd=0.125, beta=0)
    tied = [[0.5 + 1e-13, 1]]  # the first pixel's two colours differ in energy by under 1e-11
    # A line that costs more than it explains, and wears away by one pixel in each pass.
    line, worn = [[0] * 30, [0.51] * 29 + [0], [0] * 30], free | {"beta": 1}
    line[1][0] = 9
    for name, known, record, rows, temperatures, slip in [
        ("tie-with-start", free, tied, "0f", [0.1] * 6, "a tie that replaces the best image"),
        ("tie-of-sweeps", free, tied, "00", [0.1] * 6, "the last of equally good sweeps"),
        ("long-finish", worn, line, f"{'0' * 30} {'f' * 29}0 {'0' * 30}", [], "a limit on passes"),
    ]:
        inputs = {"stage": 1, "model": known, "record": record, "image": image(rows)}
        inputs |= {"temperatures": temperatures, "seed": "2024"}
        check_margin(1, inputs["image"], temperatures, inputs)
        about, tolerance = (
            ("GJ97 §3.6.1", "convention", slip),
            {"energy": bound(energy_size(inputs))},
        )
        yield Level("gj97/replay").case(f"stage-1-{name}", about, "anneal", inputs, tolerance)


def _scene(shape: tuple[int, int], strokes: Sequence[Stroke], known: Json, sweeps: int) -> Json:
    record = Example(shape, strokes, dict(known)).record()
    schedule = {"sweeps": sweeps, "start": 5, "end": 0.1}
    return {"model": known, "record": record.tolist(), "schedule": schedule, "seed": "7"}


def replayed(stages: Sequence[Json]) -> Json:
    """Return what a replay compares of a whole run, in the order that the run computes it."""
    return {
        "stages": [
            {"stage": stage["stage"]}
            | ({} if stage["stage"] == 3 else {"sweep_energies": stage["sweep_energies"]})
            | {"image": {"states": stage["image"]["states"]}}
            | ({} if stage["stage"] == 4 else {"energy": stage["energy"]})
            for stage in stages
        ]
    }


def _whole_runs() -> Iterator[Case]:
    blob = [Stroke([(1.6, 1.4), (4.9, 2.8)], 1.3)]
    for name, known, shape in [
        ("plain", model(noise_sd=0.8, beta=3), (5, 6)),
        ("blur", model(LOPSIDED, noise_sd=0.3, beta=3), (3, 5)),
        ("kernel-as-given", model([[0.25, 0.75, 0.125]], noise_sd=0.3, beta=3), (3, 4)),
    ]:
        inputs = _scene(shape, blob, known, sweeps=6)
        first, _, third, _ = stages = PLAIN.restore(**inputs)["stages"]
        starts = {1: PLAIN.threshold(known, inputs["record"]), 2: first, 4: third}
        for stage, before in starts.items():
            check_margin(stage, before["image"], Schedule(6).temperatures, inputs)
        tolerance = dict.fromkeys(("sweep_energies", "energy"), bound(energy_size(inputs)))
        about = ("GJ97 Algorithm 1", "convention", "a stage given the wrong start or schedule")
        yield Level("gj97/replay").case(
            f"restore-{name}", about, "restore", inputs, tolerance, replayed(stages)
        )


def _distributions() -> Iterator[Case]:
    """In each, a strong prior and the record pull against each other, so that slips show."""
    across, down = [[0.3, 0.4, 0.3]], [[0.25], [0.5], [0.25]]
    spotted, mixed = [[1.22, 0.02, -0.21], [-0.02, 0.65, 1.33]], [[0.51, 0.78], [0.34, -0.02]]
    table = [
        (1, "plain", "000 000", [[1]], 0.29, 4.7, spotted, 1500, "β, or simultaneous updates"),
        (1, "blur", "0000 0000", across, 0.16, 2.5, mixed, 1500, "a checkerboard under blur"),
        (2, "plain", "000", [[1]], 0.14, 15.9, [[0.19, 1.12, 0.21]], 500, "β, or a skipped pixel"),
        (2, "blur", "0 0 0", down, 0.05, 11.1, [[0.8]], 1000, "the margin never updated"),
        (4, "plain", "31", [[1]], 0.16, 27.4, [[1.68, 0.76]], 2000, "a proposal that is not even"),
        (4, "blur", "0 4 2", down, 0.08, 9.6, [[0.55]], 1000, "simultaneous updates"),
    ]
    for stage, name, rows, kernel, noise_sd, beta, record, draws, slip in table:
        known = model(kernel, foreground=1, background=0, noise_sd=noise_sd, beta=beta)
        inputs = {"stage": stage, "model": known, "record": record, "temperature": 2}
        inputs |= {"image": image(rows), "draws": draws}
        tolerance = {
            "probability": QUADRATURE if stage == 4 else 1e-6,
            "false_alarm": float(f"{FALSE_ALARM / len(table) - 5e-9:.1e}"),  # rounded down
        }
        about = ("GJ97 (3.3)" if stage == 4 else "GJ97 §3.6.1", "paper", slip)
        expected = {"events": list(_events(Target(inputs)))}
        yield Level("gj97/distribution").case(
            f"stage-{stage}-{name}", about, "sample", inputs, tolerance, expected
        )


def _events(target: Target) -> Iterator[Json]:
    """Yield a change at each site, and each statistic's being above its quartiles."""

    def event(name: str, sites: Sequence[int], above: float, probability: float) -> Json:
        rounded = round(float(probability), 6)
        return {"statistic": name, "sites": sites, "above": above, "probability": rounded}

    every = range(len(target.space.sites))
    for site in every:
        yield event("change", [site], 0, target.chance_of_change(site))
    statistics: list[tuple[str, Sequence[int]]] = [("length", []), ("misfit", [])]
    statistics += [("value", [site]) for site in every]
    statistics += [("difference", pair) for pair in combinations(every, 2)]
    for name, sites in statistics:
        values = target.statistic(name, sites, target.support, target.support)
        levels, which = np.unique(values.round(9), return_inverse=True)
        beyond = 1 - np.bincount(which, target.weights).cumsum()[:-1]
        for k in sorted({abs(beyond - share).argmin() for share in (0.25, 0.5, 0.75)}):
            above = round(float(levels[k] + levels[k + 1]) / 2, 6)  # clear of values that occur
            yield event(name, sites, above, target.weights[values > above].sum())


def _outcomes() -> Iterator[Case]:
    ring = [Stroke([(5.1, 4.4)], 3.9), Stroke([(5.4, 4.2)], 1.7, foreground=False)]
    arm = [Stroke([(-1, 1.6), (5.5, 4.2)], 1.5)]
    microscope = model(SYMMETRIC, foreground=240, background=30, noise_sd=2, beta=450)
    taut = model(noise_sd=1, beta=60)  # one vertex at a time straightens a long edge slowly
    dark = model(foreground=-1, background=3, noise_sd=0.4, beta=6)
    for name, shape, strokes, known, slip in [
        ("ring", (9, 10), ring, model(noise_sd=0.5, beta=8), "no finish, or a hole lost"),
        ("blur", (6, 8), arm, microscope, "an energy kept up by sums that drift, or overflow"),
        ("dark-objects", (6, 8), arm, dark, "the foreground taken to be brighter"),
        ("blank", (3, 4), [], model(noise_sd=0.5, beta=8), "Stage 4 with no vertex"),
        ("long-edge", (3, 24), [Stroke([(-9, -1), (33, 0)], 2)], taut, "a finish that stops early"),
        ("one-row", (1, 5), [Stroke([(0, 0.5)], 2.3)], dark, "neighbours beyond the frame"),
    ]:
        expected = {"stages": [{"stage": number} for number in (1, 2, 3, 4)]}
        inputs, about = _scene(shape, strokes, known, 20), ("GJ97 Algorithm 1", "paper", slip)
        yield Level("gj97/outcome").case(name, about, "restore", inputs, {}, expected)


def _rankings() -> Iterator[Case]:
    """Yield the first records of some families of the challenge."""
    for family in load_families():
        if family.name in RANKED:
            questions = family.questions[: RANKED[family.name]]
            inputs = {"model": model_to_json(questions[0].model)}
            inputs |= {"records": [question.record for question in questions]}
            inputs |= {"schedule": asdict(Schedule()), "seed": "7"}
            expected = {"energies": [question.energies for question in questions]}
            about = ("GJ97 Algorithm 1", "paper", family.suspect)
            yield Level("gj97/outcome").case(
                f"energies-{family.name}", about, "restore", inputs, {}, expected
            )
