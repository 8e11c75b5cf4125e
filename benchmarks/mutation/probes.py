"""Random requests with the plain engines' answers, which show whether a mutant changes a result.

They share nothing with the vectors but their bounds. Values come from short lists, so ties abound.
"""

from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np

from spec.vectors.gj97_chains import replayed
from spec.vectors.making import PLAIN, Level, bound, energy_size
from spec.vectors.na import GREY, SHIFT
from subpixel_ref.conformance.cases import Case
from subpixel_ref.conformance.forms import Json
from subpixel_ref.model.states import STATES

ROUNDS = 40  # of single updates
LONG = 4  # a whole run comes in one round of so many


def all_probes() -> Iterator[Case]:
    for n in range(ROUNDS):
        for paper, requests in (("gj97", _gj97), ("na", _na)):
            for k, (op, inputs, tolerance) in enumerate(requests(Random(n), n % LONG == 0)):
                output = getattr(PLAIN, op)(**inputs)
                expected = replayed(output["stages"]) if op == "restore" else output
                # A whole run is slow. Half are replays, and half must end at a local optimum.
                level = "outcome" if op == "restore" and n // LONG % 2 else "step"
                case = Level(f"{paper}/{level}").case
                yield case(f"{op}-{n}-{k}", ("", "", ""), op, inputs, tolerance, expected)


def _grid(random: Random, shape: Any, values: Any) -> list[Any]:
    return np.reshape(random.choices(values, k=int(np.prod(shape))), shape).tolist()


def _gj97(random: Random, long: bool) -> Iterator[tuple[str, Json, Json]]:
    pick = random.choice
    sides = pick([(1, 1), (1, 1), (1, 3), (3, 1), (3, 3), (3, 5), (5, 3)])
    shape = random.randint(1, 4), random.randint(1, 4)
    scene = shape[0] + sides[0] - 1, shape[1] + sides[1] - 1
    c1, c2 = pick([(1, 0), (0, 1), (7, -1), (-8, 0), (240, 32), (2**20 + 1, 2**20)])
    kernel = np.array(_grid(random, sides, pick([[1], [1, 2], [0, 1, 2, 3]])), float)
    kernel = (kernel if kernel.any() else kernel + 1) / 2 ** np.ceil(np.log2(kernel.sum() or 1))
    noise = abs(c1 - c2) * pick([1, 0.25, 0.125, 2**-7])
    model = {"foreground": c1, "background": c2, "noise_sd": noise, "kernel": kernel.tolist()}
    model["beta"] = pick([0, 0.5, 1, 4, 25])
    # With tenths, rounding breaks the ties. Far from zero it would decide them, as any port's may.
    whole = 8 if c2 == 2**20 else pick([8, 10])
    greys = [kernel.sum() * c2 + (c1 - c2) * k / whole for k in (0, 0, 1, 3, 4, 4, 5, 7, 8, 8)]
    posed = {"model": model, "record": _grid(random, shape, greys)}
    size, temperature = energy_size(posed), pick([0.1, 0.7, 5])
    close = dict.fromkeys(("energy", "sweep_energies", "rise", "record"), bound(size))
    close |= dict.fromkeys(("probabilities", "acceptance"), bound(size / temperature))
    close |= dict.fromkeys(("proportions", "length", "kernel", "temperatures"), 1e-11)

    def states(allowed: Any) -> Json:
        return {"states": ["".join(f"{z:x}" for z in row) for row in _grid(random, scene, allowed)]}

    images = {1: states([0, 15]), 2: states(STATES)}
    route = PLAIN.convert(**posed, image=images[2])["image"]
    start = PLAIN.anneal(4, **posed, image=route, temperatures=[1], seed="1")["sweeps"][0]
    thetas = [random.random() for _ in start["image"]["thetas"]]
    images[4] = {**route, "thetas": thetas}
    schedule = {"sweeps": random.randint(0, 4), "start": pick([5, 0.3]), "end": pick([0.1, 2])}
    seed = str(random.getrandbits(64))
    requests = [
        ("gaussian_kernel", {"variance": random.uniform(0.1, 4), "radius": random.randint(0, 4)}),
        ("schedule", schedule),
        ("threshold", posed),
        ("uniform", {"seed": seed, "stage": 2, "sweep": 9, "sites": [random.getrandbits(30)]}),
        ("validate", {"stage": 4, "image": {**route, "thetas": [*thetas, 0.5]}}),
    ]
    for i in {0, len(thetas) // 2, len(thetas) - 1} if thetas else ():
        broken = [*thetas[:i], pick([0, 1, -0.5, 1.5]), *thetas[i + 1 :]]
        requests.append(("validate", {"stage": 4, "image": {**route, "thetas": broken}}))
    for stage, image in images.items():
        given = {**posed, "image": image}
        requests += [("proportions", {"image": image}), ("length", {"image": image})]
        requests += [("predict", {"model": model, "image": image}), ("energy", given)]
        requests += [
            ("validate", {"stage": k, "image": {"states": image["states"]}}) for k in images
        ]
        chance = {"temperature": temperature, "u": random.random()}
        if stage != 4:
            at = {"stage": stage, **given, "pixel": list(map(random.randrange, scene))}
            requests += [("gibbs_update", at | chance), ("mode_update", at), ("convert", given)]
        elif thetas:
            offer = {"vertex": random.randrange(len(thetas)), "proposal": random.random()}
            requests.append(("metropolis_update", given | offer | chance))
        heats = random.choices([0.1, 1, 5], k=random.randint(0, 3))
        requests.append(("anneal", {"stage": stage, **given, "temperatures": heats, "seed": seed}))
    if long:
        requests.append(("restore", {**posed, "schedule": schedule, "seed": seed}))
    return ((op, inputs, close) for op, inputs in requests)


def _na(random: Random, long: bool) -> Iterator[tuple[str, Json, Json]]:
    pick = random.choice
    scale, pad, count = random.randint(1, 3), random.randint(1, 3), random.randint(1, 3)
    shape = random.randint(1, 3), random.randint(1, 3)
    fine = [side * scale + 2 * pad for side in shape]
    greys = pick([range(256), range(256), [0, 1], [254, 255], [0, 255]])
    candidates = [pad / scale * j / 4 for j in range(-4, 5)]
    shifts = _grid(random, (count, 2), [*candidates, *(0.83 * d for d in candidates)])
    constants = {"frames": _grid(random, (count, *shape), greys), "scale": scale}
    constants |= {"c": pick([0.001, 0.001, 1.0]), "lambda_": pick([0.0, 0.0001, 0.05])}
    image = _grid(random, fine, list(map(float, greys)))
    burst = {**constants, "pad": pad, "image": image, "shifts": shifts}
    cooling = {"t_initial": pick([2.0, 150.0]), "cooling": pick([0.5, 0.1]), "t_min": 0.25}
    close = {"image": GREY, "shifts": SHIFT, "mean": GREY, "frame": 1e-9, "energy": 1e-5}
    close["temperatures"] = 1e-9
    yield "observe", {"scale": scale, "pad": pad, "image": image, "shift": shifts[0]}, close
    yield "burst_energy", burst, close
    yield "cooling", cooling, close
    for temperature in (1e-4, 0.01, 1.0, 150.0, 1e6):
        given = {**burst, "temperature": temperature}
        yield "pixel_mean", {**given, "pixel": list(map(random.randrange, fine))}, close
        which = {"frame": random.randrange(count), "axis": random.randrange(2)}
        yield "shift_mean", {**given, **which, "candidates": candidates}, close
    if long:
        search = {"candidates": pick([candidates, []]), "temperatures": [5.0, 0.5]}
        yield "mean_field_sweeps", burst | search, close
        reach, step = pick([(0.3, 0.1), (0.5, 0.25), (0.7, 0.25), (0.1, 0.1)])
        whole = constants | cooling | {"cooling": 0.3, "shift_range": reach, "shift_step": step}
        yield "mean_field", whole, close
        steady = {"sweeps": 4, "tolerance": pick([0.1, 0.03, 0.01, 0.003, 0.001])}
        yield "mean_field", whole | steady, close
