"""A second implementation of Gavin & Jennison, which imports nothing of the first.

It takes differences of energies where the reference has formulas for them, and finishes Stage 4 by
a golden-section search. Each small method is a place for `bugs.py` to plant a slip.
"""

import math
from fractions import Fraction
from functools import cache
from itertools import accumulate, product

STATES = [z for z in range(16) if z not in (5, 10)]
CORNERS = {1: (0, 0), 2: (0, 1), 4: (1, 1), 8: (1, 0)}
SIDES = [((0, 0, 0), 1, 2), ((0, 0, 1), 1, 8), ((0, 1, 1), 2, 4), ((1, 0, 0), 8, 4)]


@cache
def crossed(z):
    return [(side, bool(z & a)) for side, a, b in SIDES if bool(z & a) != bool(z & b)]


class Scene:
    def __init__(self, image):
        rows = image["states"]
        self.z = {(r, c): int(d, 16) for r, row in enumerate(rows) for c, d in enumerate(row)}
        self.shape = len(rows), len(rows[0])
        self.sides = sorted({side for at in self.z for side in self.sides_of(at)})
        self.theta = dict(zip(self.sides, image.get("thetas", []), strict=False))

    def sides_of(self, at):
        return [(at[0] + r, at[1] + c, down) for (r, c, down), _ in crossed(self.z[at])]

    def beside(self, side):
        r, c, down = side
        return [at for at in ((r - (not down), c - down), (r, c)) if at in self.z]

    def json(self, stage):
        rows, cols = map(range, self.shape)
        image = {"states": ["".join(f"{self.z[r, c]:X}" for c in cols) for r in rows]}
        if stage == 4:
            image["thetas"] = [self.theta.get(side, 0.5) for side in self.sides]
        return image


class Port:
    total = staticmethod(sum)

    def theta(self, x, side):
        return x.theta.get(side, 0.5)

    def share(self, x, at):
        z = x.z[at]
        if z in (0, 15):
            return z / 15
        thetas = [self.theta(x, side) for side in x.sides_of(at)]
        a, b = (t if first else 1 - t for t, (_, first) in zip(thetas, crossed(z), strict=True))
        return [a * b / 2, (a + b) / 2, 1 - (1 - a) * (1 - b) / 2][z.bit_count() - 1]

    def inside(self, x, at):
        ends = [
            (r + down * self.theta(x, (r, c, down)), c + (not down) * self.theta(x, (r, c, down)))
            for r, c, down in x.sides_of(at)
        ]
        return math.dist(*ends) if ends else 0

    def between(self, x, first, second):
        if first not in x.z or second not in x.z:
            return 0
        pairs = ((2, 1), (4, 8)) if first[0] == second[0] else ((8, 1), (4, 2))
        return sum(bool(x.z[first] & a) != bool(x.z[second] & b) for a, b in pairs) / 2

    def edge_length(self, x, pixels):
        pairs = {((r - dr, c - dc), (r, c)) for r, c in pixels for dr, dc in ((0, 1), (1, 0))}
        pairs |= {((r, c), (r + dr, c + dc)) for r, c in pixels for dr, dc in ((0, 1), (1, 0))}
        inside = [self.inside(x, at) for at in pixels]
        return self.total(inside + [self.between(x, *pair) for pair in pairs])

    def taps(self, model):
        """(rows, columns, weight) from an element to each pixel that it sees."""
        k = model["kernel"]
        return [(u, v, w) for u, row in enumerate(k[::-1]) for v, w in enumerate(row[::-1])]

    def level(self, model, share):
        return model["foreground"] * share + model["background"] * (1 - share)

    def prediction(self, model, x, r, c):
        terms = [
            w * self.level(model, self.share(x, (r + u, c + v))) for u, v, w in self.taps(model)
        ]
        return self.total(terms)

    def seen_by(self, model, record, at):
        found = {(at[0] - u, at[1] - v): w for u, v, w in self.taps(model)}
        rows, cols = range(len(record)), range(len(record[0]))
        return {(r, c): w for (r, c), w in found.items() if r in rows and c in cols}

    def divisor(self, model):
        return 2 * model["noise_sd"] ** 2

    def beta(self, model):
        return model["beta"]

    def misfit(self, model, record, x, pixels):
        elements = {i for at in pixels for i in self.seen_by(model, record, at)}
        errors = [record[r][c] - self.prediction(model, x, r, c) for r, c in elements]
        return self.total([e * e for e in errors]) / self.divisor(model)

    def part(self, model, record, x, pixels):
        """The terms of the energy that these pixels enter."""
        return self.beta(model) * self.edge_length(x, pixels) + self.misfit(
            model, record, x, pixels
        )

    def validate(self, stage, image):
        x = Scene(image)
        valid = all(z in self.candidates(stage) for z in x.z.values())
        if stage == 4:
            thetas = image.get("thetas", [0.5] * len(x.sides))
            valid &= len(thetas) == len(x.sides) and all(map(self.interior, thetas))
            pairs = [((r, c), other) for r, c in x.z for other in ((r, c + 1), (r + 1, c))]
            valid &= not any(Port.between(self, x, *pair) for pair in pairs)
        return {"valid": valid}

    def interior(self, theta):
        return 0 < theta < 1

    def proportions(self, image):
        x = Scene(image)
        rows, cols = map(range, x.shape)
        return {"proportions": [[self.share(x, (r, c)) for c in cols] for r in rows]}

    def length(self, image):
        return {"length": self.edge_length(Scene(image), Scene(image).z)}

    def gaussian_kernel(self, variance, radius):
        line = [math.exp(-u * u / (2 * variance)) for u in range(-radius, radius + 1)]
        return {"kernel": [[a * b / self.total(line) ** 2 for b in line] for a in line]}

    def predict(self, model, image):
        x, k = Scene(image), model["kernel"]
        rows, cols = range(x.shape[0] - len(k) + 1), range(x.shape[1] - len(k[0]) + 1)
        return {"record": [[self.prediction(model, x, r, c) for c in cols] for r in rows]}

    def energy(self, model, record, image):
        return {"energy": self.part(model, record, Scene(image), Scene(image).z)}

    def schedule(self, sweeps, start, end):
        steps = [t / max(sweeps - 1, 1) for t in range(sweeps)]
        return {"temperatures": [start ** (1 - step) * end**step for step in steps]}

    def own(self, model, record, at):
        m, n = len(model["kernel"]) // 2, len(model["kernel"][0]) // 2
        *_, r, c = min(
            (-w, (r + m - at[0]) ** 2 + (c + n - at[1]) ** 2, r, c)
            for (r, c), w in self.seen_by(model, record, at).items()
        )
        return record[r][c]

    def nearer(self, model, values):
        mean = sum(map(Fraction, values)) / len(values)
        return abs(mean - Fraction(model["foreground"])) < abs(mean - Fraction(model["background"]))

    def threshold(self, model, record):
        k = model["kernel"]
        rows, cols = range(len(record) + len(k) - 1), range(len(record[0]) + len(k[0]) - 1)
        states = [
            ["0f"[self.nearer(model, [self.own(model, record, (r, c))])] for c in cols]
            for r in rows
        ]
        return {"image": {"states": list(map("".join, states))}}

    def switched(self, r, c):
        return r + 1, c + 1

    def convert(self, model, record, image):
        x, colour = Scene(image), {}
        for r, c in product(range(x.shape[0] + 1), range(x.shape[1] + 1)):
            around = {
                (r - u, c - v): bit for bit, (u, v) in CORNERS.items() if (r - u, c - v) in x.z
            }
            lead = sum(1 if x.z[at] & bit else -1 for at, bit in around.items())
            values = [self.own(model, record, at) for at in around] if lead == 0 else None
            colour[r, c] = self.nearer(model, values) if values else lead > 0

        def state(r, c):
            return sum(bit * colour[r + u, c + v] for bit, (u, v) in CORNERS.items())

        for at in x.z:
            if state(*at) not in STATES:
                colour[self.switched(*at)] ^= True
        x.z = {at: state(*at) for at in x.z}
        return {"image": x.json(3)}

    def candidates(self, stage):
        return [0, 15] if stage == 1 else STATES

    def energies(self, stage, model, record, x, at):
        now, energies = x.z[at], []
        for x.z[at] in self.candidates(stage):
            energies.append(self.part(model, record, x, [at]))
        x.z[at] = now
        return energies

    def weights(self, energies, temperature):
        lowest = min(energies)
        return [math.exp((lowest - e) / temperature) for e in energies]

    def gibbs(self, stage, model, record, x, at, temperature, u):
        weights = self.weights(self.energies(stage, model, record, x, at), temperature)
        probabilities = [w / self.total(weights) for w in weights]
        k = sum(total <= u for total in accumulate(probabilities[:-1]))
        return {"probabilities": probabilities, "state": self.candidates(stage)[k]}

    def gibbs_update(self, stage, model, record, image, pixel, temperature, u):
        return self.gibbs(stage, model, record, Scene(image), tuple(pixel), temperature, u)

    def best_state(self, best, now):
        return now if now in best else best[0]

    def mode(self, stage, model, record, x, at):
        energies = self.energies(stage, model, record, x, at)
        pairs = zip(self.candidates(stage), energies, strict=True)
        return self.best_state([z for z, e in pairs if e <= min(energies) + 1e-9], x.z[at])

    def mode_update(self, stage, model, record, image, pixel):
        return {"state": self.mode(stage, model, record, Scene(image), tuple(pixel))}

    def acceptance(self, rise, temperature):
        return math.exp(-max(rise, 0) / temperature)

    def metropolis(self, model, record, x, side, temperature, proposal, u):
        now, before = x.theta.get(side, 0.5), self.part(model, record, x, x.beside(side))
        x.theta[side] = proposal
        rise = self.part(model, record, x, x.beside(side)) - before
        x.theta[side], alpha = now, self.acceptance(rise, temperature)
        return {"rise": rise, "acceptance": alpha, "theta": proposal if u < alpha else now}

    def metropolis_update(self, model, record, image, vertex, temperature, proposal, u):
        x = Scene(image)
        return self.metropolis(model, record, x, x.sides[vertex], temperature, proposal, u)

    def bits(self, seed, index):
        z = (seed + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def u(self, seed, stage, sweep, site, draw):
        index = stage * 2**56 + sweep * 2**36 + 2 * site + draw
        return ((self.bits(int(seed), index) >> 12) + 0.5) / 2**52

    def uniform(self, seed, stage, sweep, sites):
        return {"uniforms": [[self.u(seed, stage, sweep, i, d) for d in (0, 1)] for i in sites]}

    def groups(self, sites):
        """The sites of a sweep in order. Those in one group are updated at the same time."""
        return [[site] for site in sites]

    def sweep(self, stage, model, record, x, temperature, seed, t):
        sites = x.sides if stage == 4 else list(x.z)
        number = {site: i for i, site in enumerate(sites)}

        def new(site):
            u = self.u(seed, stage, t, number[site], 0)
            if stage != 4:
                return self.gibbs(stage, model, record, x, site, temperature, u)["state"]
            v = self.u(seed, stage, t, number[site], 1)
            return self.metropolis(model, record, x, site, temperature, u, v)["theta"]

        for group in self.groups(sites):
            (x.theta if stage == 4 else x.z).update({site: new(site) for site in group})

    def sample(self, stage, model, record, temperature, seed, starts):
        scenes = list(map(Scene, starts))
        for chain, x in enumerate(scenes):
            self.sweep(stage, model, record, x, temperature, seed, chain)
        return {"ends": [x.json(stage) for x in scenes]}

    def slide(self, model, record, x, side):
        """Move a vertex to its best place, and return the gain."""
        pixels, now = x.beside(side), x.theta.get(side, 0.5)
        misfits = []
        for x.theta[side] in (0, 0.5, 1):
            misfits.append(self.misfit(model, record, x, pixels))
        a, b, c = misfits
        anchors = [
            (
                r + d * self.theta(x, (r, k, d)) - side[0],
                k + (not d) * self.theta(x, (r, k, d)) - side[1],
            )
            for at in pixels
            for r, k, d in x.sides_of(at)
            if (r, k, d) != side
        ]
        anchors, beta = [ends if side[2] else ends[::-1] for ends in anchors], self.beta(model)

        def cost(t):
            data = t * (4 * b - 3 * a - c) + t * t * (2 * a + 2 * c - 4 * b)
            return data + beta * sum([math.hypot(t - along, away) for along, away in anchors])

        low, high, golden = 1e-9, 1 - 1e-9, (3 - math.sqrt(5)) / 2
        inner = high + golden * (low - high)  # always the nearer to `high`
        least = cost(inner)
        while abs(high - low) > 1e-8:
            probe = inner + golden * (low - inner)
            if (value := cost(probe)) < least:
                high, inner, least = inner, probe, value
            else:
                low, high = high, probe
        gain = cost(now) - least
        x.theta[side] = inner if gain > 0 else now
        return gain

    def finish_pass(self, stage, model, record, x):
        """Return whether the pass gained."""
        if stage == 4:
            gains = [self.slide(model, record, x, side) for side in x.sides]
            return max(gains, default=0) > 1e-7 * self.beta(model)
        before = dict(x.z)
        for at in before:
            x.z[at] = self.mode(stage, model, record, x, at)
        return x.z != before

    def finish(self, stage, model, record, image):
        x = Scene(image)
        while self.finish_pass(stage, model, record, x):
            pass
        return x.json(stage)

    def best(self, energies):
        best = 0
        for t, energy in enumerate(energies):
            if energy < energies[best] - 1e-9 * max(1, abs(energies[best])):
                best = t
        return best

    def anneal(self, stage, model, record, image, temperatures, seed):
        x, images = Scene(image), [image]
        for t, temperature in enumerate(temperatures, start=1):
            self.sweep(stage, model, record, x, temperature, seed, t)
            images.append(x.json(stage))
        trace = [{"image": x, **self.energy(model, record, x)} for x in images]
        best = self.best([entry["energy"] for entry in trace])
        finished = self.finish(stage, model, record, images[best])
        return {"sweeps": trace[1:], "best": best, "finished": finished}

    def restore(self, model, record, schedule, seed):
        temperatures = self.schedule(**schedule)["temperatures"]
        image, stages = self.threshold(model, record)["image"], []
        for stage in (1, 2, 3, 4):
            if stage == 3:
                image, energies = self.convert(model, record, image)["image"], []
            else:
                run = self.anneal(stage, model, record, image, temperatures, seed)
                image, energies = run["finished"], [entry["energy"] for entry in run["sweeps"]]
            energy = self.energy(model, record, image)
            stages.append({"stage": stage, "image": image, "sweep_energies": energies, **energy})
        return {"stages": stages}
