"""Ports with one slip each, and correct ports that differ from ours in ways that are allowed."""

import math
import random
from statistics import fmean

import numpy as np

from tests.conformance.port import STATES, Port
from tests.conformance.port_na import BurstPort


def variant(base=Port, **methods):
    return type("Variant", (base,), methods)()


def burst_variant(**methods):
    return variant(BurstPort, **methods)


def _with_frame(self, x, first, second):
    z, other = x.z.get(first, 0), x.z.get(second, 0)
    pairs = ((2, 1), (4, 8)) if first[0] == second[0] else ((8, 1), (4, 2))
    return sum(bool(z & a) != bool(other & b) for a, b in pairs) / 2


def _own_element_only(self, stage, model, record, x, at):
    m, n = len(model["kernel"]) // 2, len(model["kernel"][0]) // 2
    near = variant(
        seen_by=lambda s, *given: {
            i: w for i, w in Port.seen_by(s, *given).items() if i == (at[0] - m, at[1] - n)
        }
    )
    return near.energies(stage, model, record, x, at)


def _one_pass(self, stage, *given):
    return Port.finish_pass(self, stage, *given) and False


def _local_proposal(self, model, record, x, side, temperature, proposal, u):
    step = abs(x.theta[side] + (proposal - 0.5) / 5)
    return Port.metropolis(self, model, record, x, side, temperature, min(step, 2 - step), u)


def _energy_before_the_finish(self, *given, **named):
    output = Port.restore(self, *given, **named)
    output["stages"][3]["energy"] = min(output["stages"][3]["sweep_energies"])
    return output


def _python_random(self, seed, *place):
    if not hasattr(self, "generator"):
        self.generator = random.Random(seed)
    return self.generator.random()


def _shuffled(self, sites):
    if not hasattr(self, "shuffler"):
        self.shuffler = random.Random(0)
    return [[site] for site in self.shuffler.sample(sites, len(sites))]


def _checkerboard(self, sites):
    return [[site for site in sites if (site[0] + site[1]) % 2 == colour] for colour in (0, 1)]


def scaled_beta(factor):
    return {"beta": lambda self, model: factor * model["beta"]}


SIMULTANEOUS = {"groups": lambda self, sites, *_: [sites]}
CHECKERBOARD = {"groups": _checkerboard}
NEVER_MOVES = {"groups": lambda self, sites: []}
SKIPS_THE_LAST = {"groups": lambda self, sites: [[site] for site in sites[:-1]]}
BARKER = {"acceptance": lambda self, rise, t: (1 - math.tanh(rise / t / 2)) / 2}
NO_TWO = {"divisor": lambda self, model: model["noise_sd"] ** 2}
OWN_GENERATOR = {"u": _python_random}
SHUFFLED = {"groups": _shuffled}
BACKWARDS = {"groups": lambda self, sites, *_: [[site] for site in reversed(sites)]}
OTHER_SUMS = {"total": staticmethod(lambda terms: sum(sorted(terms, reverse=True)))}

#: name: (methods, the case that catches it, part of the place that is reported)
BUGS = {
    "the frame counted in L": ({"between": _with_frame}, "gj97/model/length-frame", "length"),
    "correlation for convolution": (
        {"taps": lambda s, m: [(u, v, w) for (u, v), w in np.ndenumerate(m["kernel"])]},
        "gj97/model/predict-convolution",
        "record at row 0, col 0",
    ),
    "a missing 2 in 2σ²": (NO_TWO, "gj97/model/energy-data-term", "energy"),
    "σ for σ²": (
        {"divisor": lambda s, m: 2 * m["noise_sd"]},
        "gj97/model/energy-data-term",
        "energy",
    ),
    "β off by 10% in the energy": (scaled_beta(1.1), "gj97/model/energy-stage-1", "energy"),
    "θ from the other end": (
        {"theta": lambda s, x, side: 1 - Port.theta(s, x, side)},
        "gj97/model/proportions-vertices",
        "proportions at row 0, col 0",
    ),
    "the background taken as 0": (
        {"level": lambda s, m, share: m["foreground"] * share},
        "gj97/model/predict-no-blur",
        "record at row 0, col 0",
    ),
    "sides of split pixels left out of L": (
        {"between": lambda s, x, a, b: float({x.z.get(a), x.z.get(b)} == {0, 15})},
        "gj97/model/length-half-sides",
        "length",
    ),
    "θ allowed on a corner": (
        {"interior": lambda s, theta: 0 <= theta <= 1},
        "gj97/model/validate-omega-theta-0",
        "valid at stage 4",
    ),
    "16 states": (
        {"candidates": lambda s, stage: [0, 15] if stage == 1 else range(16)},
        "gj97/model/validate-omega2-chequered",
        "valid at stage 2",
    ),
    "variance taken for standard deviation": (
        {
            "gaussian_kernel": lambda s, variance, radius: Port().gaussian_kernel(
                variance**2, radius
            )
        },
        "gj97/model/kernel-example-5",
        "kernel at row 0, col 0",
    ),
    "single precision": (
        {"total": staticmethod(lambda terms: float(np.float32(sum(terms))))},
        "gj97/model/length-half-sides",
        "length",
    ),
    "a schedule off by one": (
        {
            "schedule": lambda s, sweeps, start, end: {
                "temperatures": [start * (end / start) ** (t / sweeps) for t in range(sweeps)]
            }
        },
        "gj97/step/schedule-geometric",
        "temperatures at sweep 2",
    ),
    "the foreground taken to be brighter": (
        {"nearer": lambda s, m, values: 2 * fmean(values) > m["foreground"] + m["background"]},
        "gj97/step/threshold-dark-objects",
        "states at row 0, col 0",
    ),
    "half way taken as foreground": (
        {
            "nearer": lambda s, m, values: (
                not Port().nearer(
                    {"foreground": m["background"], "background": m["foreground"]}, values
                )
            )
        },
        "gj97/step/threshold-tie",
        "states at row 0, col 0",
    ),
    "the wrong corner in Sweep 2": (
        {"switched": lambda s, r, c: (r + 1, c)},
        "gj97/step/convert-south-east",
        "states at row 1, col 0",
    ),
    "T multiplies the energy": (
        {"weights": lambda s, energies, t: Port.weights(s, energies, 1 / t)},
        "gj97/step/gibbs-1-temperature-chances",
        "probabilities at stage 1, row 0, col 1",
    ),
    "only the pixel's own element under blur": (
        {"energies": _own_element_only},
        "gj97/step/gibbs-1-blur-chances",
        "probabilities at stage 1, row 1, col 2",
    ),
    "exp underflows": (
        {"weights": lambda s, energies, t: [math.exp(-e / t) + 1e-300 for e in energies]},
        "gj97/step/gibbs-2-sharp-chances",
        "probabilities at stage 2, row 1, col 1",
    ),
    "a move on a tie": (
        {"best_state": lambda s, best, now: best[0]},
        "gj97/step/mode-1-tie",
        "state at stage 1, row 0, col 1",
    ),
    "the last of the best states": (
        {"best_state": lambda s, best, now: now if now in best else best[-1]},
        "gj97/step/mode-2-tie-first",
        "state at stage 2, row 0, col 1",
    ),
    "Barker's rule": (
        BARKER,
        "gj97/step/metropolis-downhill-chances",
        "acceptance at stage 4, vertex 9",
    ),
    "T left out of (3.3)": (
        {"acceptance": lambda s, rise, t: Port.acceptance(s, rise, 1)},
        "gj97/step/metropolis-uphill-taken-chances",
        "acceptance at stage 4, vertex 9",
    ),
    "the stream's index in 32 bits": (
        {"u": lambda s, seed, stage, t, i, d: Port.u(s, seed, stage, t, i % 2**31, d)},
        "gj97/replay/uniform-large",
        "uniforms at stage 4, row 1, col 0",
    ),
    "simultaneous updates in a replay": (
        SIMULTANEOUS,
        "gj97/replay/stage-1-plain",
        "states at stage 1, sweep 4, row 1, col 0",
    ),
    "the last site skipped in a replay": (
        SKIPS_THE_LAST,
        "gj97/replay/stage-1-blur",
        "states at stage 1, sweep 2, row 3, col 4",
    ),
    "the last image for the best": (
        {"best": lambda s, energies: len(energies) - 1},
        "gj97/replay/stage-1-best",
        "best at stage 1",
    ),
    "a finish of one pass": (
        {"finish_pass": _one_pass},
        "gj97/replay/stage-1-blur",
        "finished states at stage 1",
    ),
    "states in another order": (
        {
            "candidates": lambda s, stage: (
                [0, 15] if stage == 1 else sorted(STATES, key=int.bit_count)
            )
        },
        "gj97/replay/stage-2-plain",
        "states at stage 2, sweep 1, row 0",
    ),
    "simultaneous updates": (
        SIMULTANEOUS,
        "gj97/distribution/stage-1-plain",
        "chains with difference above",
    ),
    "a checkerboard under blur": (
        CHECKERBOARD,
        "gj97/distribution/stage-1-blur",
        "difference above 7.5 at stage 1, row 0, col 1, other row 0, other col 3",
    ),
    "a sampler that never moves": (
        NEVER_MOVES,
        "gj97/distribution/stage-1-plain",
        "a change at stage 1",
    ),
    "the last site skipped": (
        SKIPS_THE_LAST,
        "gj97/distribution/stage-1-plain",
        "a change at stage 1, row 1, col 2",
    ),
    "β 10% high in the sampler": (
        scaled_beta(1.1),
        "gj97/distribution/stage-1-plain",
        "chains with length above",
    ),
    "β 10% low in the sampler": (
        scaled_beta(0.9),
        "gj97/distribution/stage-1-plain",
        "chains with length above",
    ),
    "one seed for every chain": (
        {"u": lambda s, seed, stage, t, i, d: Port.u(s, seed, stage, 1, i, d)},
        "gj97/distribution/stage-1-plain",
        "chains with",
    ),
    "a proposal near the old θ": (
        {"metropolis": _local_proposal},
        "gj97/distribution/stage-4-plain",
        "a change at stage 4, vertex",
    ),
    "no finish in Stage 4": (
        {"slide": lambda s, *given: 0},
        "gj97/outcome/one-row",
        "gain from moving one vertex at stage 4, vertex",
    ),
    "the energy from before the finish": (
        {"restore": _energy_before_the_finish},
        "gj97/outcome/one-row",
        "energy at stage 4",
    ),
}

BURST_BUGS = {
    "the shift's sign": (
        {"overlaps": lambda s, n, scale, pad, d: BurstPort.overlaps(s, n, scale, pad, -d)},
        "na/model/observe-shifted",
        "frame at row 0, col 0",
    ),
    "each pair once in (6)": ({"pair_count": 1}, "na/model/energy-roughness", "energy"),
    "(10) as printed": (
        {"data_parabola": lambda s, *given, **named: (0, 0)},
        "na/step/pixel-data",
        "mean at row 2, col 3",
    ),
    "a clipped mean": (
        {"bounded_mean": lambda s, centre, sd: min(max(centre, 0), 255)},
        "na/step/pixel-hot",
        "mean at row 1, col 2",
    ),
    "(14) as printed": (
        {"partition": lambda s, weights, candidates: weights @ candidates},
        "na/step/shift-dx",
        "mean at frame 1, axis 1",
    ),
    "simultaneous means in a replay": (
        SIMULTANEOUS,
        "na/replay/sweeps-known-shifts",
        "image at sweep 1, row 0, col 1",
    ),
    "dy before dx": (
        {"axes": (0, 1)},
        "na/replay/sweeps-shifts",
        "shifts at sweep 1, frame 0, axis 1",
    ),
    "shifts not referred to frame 0": (
        {
            "on_first_frame": lambda s, *given, **last: (
                BurstPort.on_first_frame(s, *given, **last) | {"shifts": last["shifts"]}
            )
        },
        "na/replay/whole-run",
        "shifts at frame 0, axis 0",
    ),
    "simultaneous means": (SIMULTANEOUS, "na/outcome/steady-cool", "image at row"),
}
