"""The background: a polynomial surface, of the lowest degree that the record allows."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import solve_triangular

from subpixel_ref.array_types import Bools, Floats, Reals
from subpixel_ref.imaging.robust import tukey_weights, weighted_median
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.scene import Given, Scene

MOST_BLOCKS = 64  # along a side; the surface is fitted to the means of blocks of pixels
HIGHEST_DEGREE, GENTLE = 14, 4  # the second where something else follows finer changes
PIXELS_PER_DEGREE = 8
WILD = 8  # times the usual residual, past which a pixel is something else, such as a caption
LIFT = 4  # noise sds, the most by which a pixel of a two-level record may pull the surface
HOLD = 0.01  # the weight of a pixel that an object hides
LEAST_CONTRAST = 0.05  # that a given foreground leaves an object on a bright part of the surface

# Before any object is known. These were chosen on simulated scenes.
DEGREES_TRIED, FEWEST_SAMPLES = (0, 1, 2, 4, 6), 16
WIDENINGS = (1, 2, 3, 3)  # of the band of pixels to which a trial is fitted, in each round
BAND = 5  # times the lower quartile of the errors, within which a pixel lies on a surface
TERM_COST = (2, 0.03)  # in such pixels for each term, and as a share of them for its square root


class Surfaces:
    """Products of Legendre polynomials over a record, in order of their total degree.

    They are fitted to images of every `step`-th row and column, and returned for every pixel.
    """

    def __init__(self, shape: tuple[int, ...], step: int = 1) -> None:
        sampled = [-(-n // step) for n in shape]
        highest = [min(n // PIXELS_PER_DEGREE, HIGHEST_DEGREE) for n in sampled]
        self._whole = [
            legvander(np.linspace(-1, 1, n), d) for n, d in zip(shape, highest, strict=True)
        ]
        self.axes = [axis[::step] for axis in self._whole]
        self.starts = [np.arange(0, n, max(2, -(-n // MOST_BLOCKS))) for n in sampled]
        down, across = np.indices([d + 1 for d in highest]).reshape(2, -1)
        order = np.argsort(down + across, kind="stable")
        order = order[(down + across)[order] <= max(highest)]
        self.terms, self.degrees = (down[order], across[order]), (down + across)[order]

    @cached_property
    def design(self) -> Floats:
        """The mean of each term (column) over each block (row)."""
        return self._products(
            np.add.reduceat(axis, starts) / np.diff(starts, append=len(axis))[:, None]
            for axis, starts in zip(self.axes, self.starts, strict=True)
        )

    def _products(self, axes: Iterable[Reals]) -> Floats:
        down, across = (axis[:, terms] for axis, terms in zip(axes, self.terms, strict=True))
        return np.asarray((down[:, None] * across).reshape(-1, len(self.degrees)))

    def fitted(self, image: Reals, weights: Reals, noise_sd: float, highest: int) -> Reals:
        """Return the least-squares surface, with its degree chosen by Schwarz's criterion."""
        means, totals = self._blocks(image, weights)
        factor, scores = self._project(self.design[:, self.degrees <= highest], means, totals)
        blocks = int(np.count_nonzero(totals > 0.5))
        left = float(totals @ means**2 - scores @ scores)
        variance = max(left / max(blocks - len(scores), blocks / 2, 1), noise_sd**2)
        counts = np.cumsum(np.bincount(self.degrees[: len(scores)]))
        gains = np.cumsum(scores**2)[counts - 1] / variance - counts * np.log(blocks + 100)
        count = counts[gains.argmax()]
        coefficients = solve_triangular(factor[:count, :count].T, scores[:count])
        return self._image(coefficients.astype(image.dtype))

    def under_most(self, image: Reals, used: Bools) -> Reals:
        """Return the surface on which the largest part of the record lies, whatever the rest does.

        Trial surfaces grow in degree, each fitted to the pixels nearest the last. One series
        starts wide, to follow a slope; the other starts narrow, to settle on one of two levels.
        """
        rows, cols = np.ix_(*self.starts)
        values, known = image[rows, cols].astype(float).ravel(), used[rows, cols].ravel()
        if np.count_nonzero(known) < FEWEST_SAMPLES:
            return self._image(np.array([np.median(image[used])]))
        design = self._products(a[s] for a, s in zip(self.axes, self.starts, strict=True))
        ranked = np.sort(values[known])
        quarter = len(ranked) // 4
        densest = np.argmin(ranked[quarter:] - ranked[:-quarter]) + quarter // 2
        trials, errors = [], []
        for start, nearest in (2 * quarter, 2 * quarter), (densest, quarter):
            trial = ranked[start : start + 1]
            for count in np.unique(np.searchsorted(self.degrees, DEGREES_TRIED, "right")):
                for widening in WIDENINGS:
                    error = np.abs(values - design[:, : len(trial)] @ trial)
                    cut = widening * np.partition(error[known], nearest)[nearest] + 1e-12
                    weights = 1.0 * (known & (error <= cut))
                    factor, scores = self._project(design[:, :count], values, weights)
                    trial = solve_triangular(factor.T, scores, check_finite=False)
                trials.append(trial)
                errors.append(np.abs(values - design[:, :count] @ trial)[known])
        # The best is the one that most pixels lie within the noise of, for its number of terms.
        width = BAND * np.partition(errors, quarter)[:, quarter].min() + 1e-6
        counts = np.array([len(trial) for trial in trials])
        near = np.exp(-0.5 * (np.array(errors) / width) ** 2).sum(axis=1) - TERM_COST[0] * counts
        return self._image(trials[np.argmax(near * (1 - TERM_COST[1] * np.sqrt(counts)))])

    def _blocks(self, image: Reals, weights: Reals) -> tuple[Floats, Floats]:
        sums, totals = (
            np.add.reduceat(np.add.reduceat(a, self.starts[1], axis=1), self.starts[0]).ravel()
            for a in (image * weights, weights)
        )
        return sums / np.maximum(totals, 1e-30), totals

    def _project(self, design: Floats, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the Cholesky factor of the normal equations, and the values in its basis."""
        rooted, count = design * np.sqrt(weights)[:, None], design.shape[1]
        ridge = 1e-7 * weights.sum() * self.degrees[:count] ** 2 + 1e-12  # for too few blocks
        factor = np.linalg.cholesky(rooted.T @ rooted + np.diag(ridge))
        right = (values * np.sqrt(weights)) @ rooted
        return factor, solve_triangular(factor, right, lower=True, check_finite=False)

    def _image(self, coefficients: Reals) -> Reals:
        down, across = (axis.astype(coefficients.dtype) for axis in self._whole)
        table = np.zeros((down.shape[1], across.shape[1]), coefficients.dtype)
        table[*(terms[: len(coefficients)] for terms in self.terms)] = coefficients
        return np.asarray(down @ table @ across.T)


def _observed(scene: Scene, likelihood: Likelihood, residuals: Reals) -> tuple[Reals, Reals]:
    """Return the background as each pixel shows it, and the pixel's weight."""
    trust = likelihood.trust.reshape(scene.shape)
    if scene.tethers.any():  # traced objects may leave only narrow gaps
        share = 1 - likelihood.scene.cover
        sample = (slice(None, None, 1 + min(scene.shape) // (2 * MOST_BLOCKS)),) * 2
        exposure = (trust[sample] * share[sample] ** 4).ravel() + 1e-9
        usual = weighted_median(np.abs(residuals[sample]).ravel(), exposure)
        weights = tukey_weights(residuals, WILD * max(usual, scene.white_sd))
        weights *= trust * share * share * share
        image = residuals * weights
        weights *= share
    else:  # objects not yet found must not lift it
        weights = np.multiply(trust, likelihood.scene.bare, dtype=np.float32)
        limit = LIFT * scene.low_frequency_sd
        image = weights * residuals.clip(-limit, limit)
    # Hidden pixels hold a little to the old surface, or a polynomial would run wild there.
    weights += HOLD
    image /= weights
    image += scene.background
    return image, weights


def refitted(
    scene: Scene, surfaces: Surfaces, likelihood: Likelihood, residuals: Reals, given: Given
) -> Scene:
    """Return the scene with its background's shape fitted to the pixels clear of objects."""
    if given.background is None:
        image, weights = _observed(scene, likelihood, residuals.reshape(scene.shape))
        image -= given.ground
        highest = GENTLE if scene.relief else HIGHEST_DEGREE
        surface = surfaces.fitted(image, weights, scene.noise_sd, highest)
        surface += given.ground
        # Its level trades off against the outlines, so that is fitted with them instead.
        surface -= np.average(np.subtract(surface, scene.background, out=image), weights=weights)
        scene = replace(scene, background=surface.astype(np.float32, copy=False))
    if given.foreground is not None:
        scene = replace(
            scene,
            contrasts=np.maximum(
                given.foreground - scene.along_outlines(scene.background), LEAST_CONTRAST
            ),
        )
    return scene
