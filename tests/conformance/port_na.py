"""A second implementation of Numnonda & Andrews, by matrices, with places for planted slips."""

import numpy as np
from scipy.special import log_ndtr


class BurstPort:
    pair_count = 2  # the times that (6) meets each pair of neighbours
    axes = (1, 0)

    def overlaps(self, count, scale, pad, shift):
        starts, k = (
            (np.arange(count)[:, None] + shift) * scale + pad,
            np.arange(count * scale + 2 * pad),
        )
        return np.maximum(np.minimum(starts + scale, k + 1) - np.maximum(starts, k), 0) / scale

    def matrices(self, scale, pad, f, shift):
        counts = [(side - 2 * pad) // scale for side in np.shape(f)]
        return [self.overlaps(n, scale, pad, d) for n, d in zip(counts, shift, strict=True)]

    def observe(self, scale, pad, image, shift):
        down, across = self.matrices(scale, pad, image, shift)
        return {"frame": down @ image @ across.T}

    def misfit(self, frame, image, shift, scale, pad, **_):
        return np.square(frame - self.observe(scale, pad, image, shift)["frame"]).sum()

    def burst_energy(self, frames, image, shifts, c, lambda_, **sensor):
        misfit = sum(
            self.misfit(g, image, d, **sensor) for g, d in zip(frames, shifts, strict=True)
        )
        rough = sum(np.square(np.diff(image, axis=axis)).sum() for axis in (0, 1))
        return {"energy": c * (misfit + self.pair_count * lambda_ * rough)}

    def cooling(self, t_initial, cooling, t_min):
        return {"temperatures": [t for n in range(999) if (t := t_initial * cooling**n) > t_min]}

    def data_parabola(self, pixel, frames, image, shifts, scale, pad):
        curvature = pull = 0
        for frame, shift in zip(frames, shifts, strict=True):
            down, across = self.matrices(scale, pad, image, shift)
            h = np.outer(down[:, pixel[0]], across[:, pixel[1]])
            curvature += (h * h).sum()
            pull += (h * (frame - down @ image @ across.T)).sum()
        return curvature, pull

    def bounded_mean(self, centre, sd):
        if centre > 127.5:
            return 255 - self.bounded_mean(255 - centre, sd)
        a, b = -centre / sd, (255 - centre) / sd
        mass = log_ndtr(-a) + np.log1p(-np.exp(log_ndtr(-b) - log_ndtr(-a)))
        density = np.exp(-a * a / 2 - mass) - np.exp(-b * b / 2 - mass)
        return centre + sd * density / np.sqrt(2 * np.pi)

    def pixel_mean(self, pixel, temperature, image, c, lambda_, **burst):
        (r, k), f = pixel, np.asarray(image)
        curvature, pull = self.data_parabola(pixel, image=f, **burst)
        for u, v in (r - 1, k), (r + 1, k), (r, k - 1), (r, k + 1):
            if 0 <= u < f.shape[0] and 0 <= v < f.shape[1]:
                curvature += self.pair_count * lambda_
                pull += self.pair_count * lambda_ * (f[u, v] - f[r, k])
        if curvature == 0:
            return {"mean": 127.5}
        sd = np.sqrt(temperature / (2 * c * curvature))
        return {"mean": self.bounded_mean(f[r, k] + pull / curvature, sd)}

    def partition(self, weights, candidates):
        return weights.sum()

    def shift_mean(self, frame, axis, candidates, temperature, frames, image, shifts, **burst):
        tried = [(shifts[frame][0], d) if axis else (d, shifts[frame][1]) for d in candidates]
        u = burst["c"] * np.array([self.misfit(frames[frame], image, d, **burst) for d in tried])
        weights = np.exp((u.min() - u) / temperature)
        return {"mean": weights @ candidates / self.partition(weights, candidates)}

    def groups(self, pixels, period):
        return [[at] for at in sorted(pixels, key=lambda at: (at[0] % period, at[1] % period))]

    def mean_field_sweeps(self, image, shifts, candidates, temperatures, **burst):
        f, d, sweeps = np.array(image, float), np.array(shifts, float), []
        for t in temperatures:
            for group in self.groups(list(np.ndindex(f.shape)), burst["scale"] + 1):
                means = [self.pixel_mean(at, t, f, shifts=d, **burst)["mean"] for at in group]
                f[tuple(np.transpose(group))] = means
            for i in range(len(d) if candidates else 0):
                for axis in self.axes:
                    mean = self.shift_mean(i, axis, candidates, t, image=f, shifts=d, **burst)
                    d[i, axis] = mean["mean"]
            sweeps.append({"image": f.copy(), "shifts": d.copy()})
        return {"sweeps": sweeps}

    def settle(self, temperature, sweeps, **given):
        return self.mean_field_sweeps(temperatures=[temperature] * sweeps, **given)["sweeps"][-1]

    def mean_field(self, t_initial, cooling, t_min, shift_range, shift_step, **burst):
        (count, rows, cols), scale = np.shape(burst["frames"]), burst["scale"]
        steps = int(shift_range / shift_step + 1e-9)
        pad = int(np.ceil(steps * shift_step * scale - 5e-11))
        last = self.mean_field_sweeps(
            np.full((rows * scale + 2 * pad, cols * scale + 2 * pad), 127.5),
            np.zeros((count, 2)),
            [j * shift_step for j in range(-steps, steps + 1)],
            self.cooling(t_initial, cooling, t_min)["temperatures"],
            pad=pad,
            **burst,
        )["sweeps"][-1]
        return self.on_first_frame(scale, pad, **last)

    def on_first_frame(self, scale, pad, image, shifts):
        moved = self.observe(1, pad, image, shifts[0] * scale)["frame"]
        return {"image": moved, "shifts": shifts - shifts[0]}
