"""Shifts, noise and spectrum that make the frames most likely, whatever the image.

Take the scene for a Gaussian field with the power S of `spectrum`. At each frequency w, the frames'
P coefficients z are then Gaussian with covariance

    C = Σ_a S(w + a) b_a b_aᴴ + σ² I,    b_a[i] = exp(2πi a·shift_i),

summed over the aliases a. We minimise Σ_w (log det C + zᴴ C⁻¹ z). Aliasing, which misleads
registration of pairs, is part of this model. The determinant accounts for the unknown image, which
fitting image and shifts together, as NA (6) does, leaves out.
"""

import math
from dataclasses import dataclass

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.fusion.register.noise import bounded_noise
from subpixel_ref.fusion.register.patches import Complexes, Patches
from subpixel_ref.fusion.register.spectrum import ALIASES, EXPONENT, PIVOT, Spectrum

STEPS = 25
# One vector holds the unknowns: the spectrum's three, log σ², then each frame's dy, and each dx.
SPECTRUM, NOISE, SHIFTS = slice(3), 3, slice(4, None)


@dataclass(frozen=True, eq=False)
class Fit:
    patches: Patches
    shifts: Floats  # (P, 2), for the patches' frames
    noise_sd: float
    spectrum: Floats  # in the order of `spectrum.Spectrum`
    spectrum_sd: Floats  # their standard errors


def fit_likelihood(patches: Patches, least_noise: float, exponent: float | None = None) -> Fit:
    """Return the best fit near the patches' own shifts, by damped Newton steps.

    The spectrum's `exponent` is fitted unless it is given.
    """
    shifts = patches.fractions
    spectrum, count = Spectrum(patches.frequencies), len(shifts)
    z = patches.coefficients(shifts)
    start = np.concatenate([_first_guess(z, patches.frequencies, least_noise), *shifts.T])
    # Loose priors about the start hold whatever the data leave open, such as a common shift.
    precision = np.array([0.01, 0.3, 0.1, 0.01, *[10] * 2 * count])
    low = np.array([-60, 0, 0, 2 * math.log(least_noise), *start[SHIFTS] - 1])
    high = np.array([60, 6, 100, 60, *start[SHIFTS] + 1])
    if exponent is not None:
        start[EXPONENT] = low[EXPONENT] = high[EXPONENT] = exponent
        precision[EXPONENT] = 1e9
    longest = np.array([2, 1, 2, 2, *[0.15] * 2 * count])  # of one step

    def cost(model: _Model) -> float:
        return model.cost + float(precision @ (model.unknowns - start) ** 2) / 2

    model = _Model(start, spectrum, patches)
    for _ in range(STEPS):
        slope, curvature = model.derivatives()
        slope += precision * (model.unknowns - start)
        curvature += np.diag(precision)
        free = ~((model.unknowns <= low) & (slope > 0) | (model.unknowns >= high) & (slope < 0))
        step = np.zeros_like(slope)
        step[free] = -np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        promise = -slope @ step
        step /= max(1, (abs(step) / longest).max())
        trials = (
            _Model((model.unknowns + t * step).clip(low, high), spectrum, patches)
            for t in (1, 0.3, 0.1)
        )
        better = next((trial for trial in trials if cost(trial) < cost(model)), None)
        model = better or model
        if better is None or promise < 1:
            break
    return Fit(
        patches=patches,
        shifts=model.unknowns[SHIFTS].reshape(2, count).T,
        noise_sd=bounded_noise(math.exp(model.unknowns[NOISE] / 2), patches.pixels, least_noise),
        spectrum=model.unknowns[SPECTRUM],
        spectrum_sd=np.sqrt(np.linalg.inv(curvature).diagonal()[SPECTRUM]),
    )


def _first_guess(z: Complexes, frequencies: Floats, least_noise: float) -> Floats:
    """Return a sharp scene with exponent 2.5, and noise that explains much of the disagreement."""
    radius = np.hypot(*frequencies.T)
    level = np.mean(abs(z.mean(axis=1)) ** 2 * (radius / PIVOT) ** 2.5)
    scatter = z.var(axis=1, ddof=1) if z.shape[1] > 1 else abs(z[:, 0]) ** 2
    noise = np.quantile(scatter, 0.3) / 2
    return np.array([math.log(level + least_noise**2), 2.5, 0, math.log(noise + least_noise**2)])


class _Model:
    """The cost and its derivatives at one value of the unknowns."""

    def __init__(self, unknowns: Floats, spectrum: Spectrum, patches: Patches) -> None:
        self.unknowns, self.spectrum = unknowns, spectrum
        shifts = unknowns[SHIFTS].reshape(2, -1)
        self.z = patches.coefficients(shifts.T)
        self.b = np.exp(2j * np.pi * ALIASES @ shifts)  # (aliases, P)
        self.outer = self.b[:, :, None] * self.b[:, None].conj()
        self.power, self.noise = spectrum.power(unknowns[SPECTRUM]), math.exp(unknowns[NOISE])
        covariance = self._over_aliases(self.power) + self.noise * np.eye(shifts.shape[1])
        self.inverse = np.linalg.inv(covariance)
        self.u = np.einsum("fij,fj->fi", self.inverse, self.z)  # C⁻¹ z
        self.cost = float(np.linalg.slogdet(covariance)[1].sum() + np.vdot(self.z, self.u).real)

    def derivatives(self) -> tuple[Floats, Floats]:
        """Return the gradient, and the average information, which stands in for the Hessian.

        For an unknown whose derivative of C is D, the gradient is Σ tr(D (C⁻¹ - u uᴴ)). With
        v = D u, the information between two unknowns is Σ vᴴ C⁻¹ v'.
        """
        u, count = self.u, self.u.shape[1]
        misfit = (self.inverse - u[:, :, None] * u[:, None].conj()).conj()
        slopes, v = [], []
        for term in self.spectrum.terms:
            d = self._over_aliases(self.power * term)
            slopes.append([np.einsum("fij,fij", d, misfit).real])
            v.append(d @ u[:, :, None])
        slopes.append([self.noise * np.einsum("fii->", misfit).real])
        v.append(self.noise * u[:, :, None])
        # A frame's shift changes one row of C, and its mirror image, the column.
        for axis in (0, 1):
            rows = 2j * np.pi * self._over_aliases(self.power * self.spectrum.k[..., axis])
            slopes.append(2 * np.einsum("fij,fij->i", rows, misfit).real)
            change = rows.conj().swapaxes(1, 2) * u[:, None]
            change[:, range(count), range(count)] += np.einsum("fij,fj->fi", rows, u)
            v.append(change)
        changes = np.concatenate(v, axis=2)
        flat = (-1, changes.shape[2])
        information = changes.reshape(flat).conj().T @ (self.inverse @ changes).reshape(flat)
        return np.concatenate(slopes), information.real

    def _over_aliases(self, weights: Floats) -> Complexes:
        """Return Σ_a weights[w, a] b_a b_aᴴ as (F, P, P)."""
        pairs = np.tensordot(weights, self.outer.view(float), 1)
        return pairs.view(complex)
