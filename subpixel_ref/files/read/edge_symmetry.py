"""Whether a transfer curve was truly applied to a picture, from the shape of its edges.

Optics and pixels spread light evenly to both sides of an edge, and a curve makes that lopsided. So
patches on the strongest edges are fitted twice as a blurred arc: with the curve, and without it.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, special

from subpixel_ref.array_types import Floats
from subpixel_ref.files.read.curves import Curve
from subpixel_ref.pieces import runs

_RADIUS = 6  # of a patch, in steps, which holds the whole of an edge that is blurred by `_WIDEST`
_WIDEST = 1.5  # steps; a wider edge is sampled with longer steps
_FINE, _COARSE = 1.0, 3.0  # px, two smoothings whose slopes give an edge's width
_BAND_ROWS = 256  # are searched for edges at a time, so that a large picture needs little memory
_STRONG = 0.3  # of the steepest edges' slope, for an edge to count
_MOST_PATCHES, _LEAST_PATCHES = 48, 4
_ROUNDS = 10  # of Levenberg-Marquardt
_NUDGE = 1e-5  # for derivatives, and the least residual that counts
_CLEAN = 0.15  # the most rms residual of a patch that shows one plain edge, as a share of its range
_UNEVEN = 3  # the most that the noise is taken to differ between the two sides of an edge
#: The gain that a curve needs for each unit of correlation between neighbouring residuals. Real
#: objects have lopsided edges of their own, and show that by residuals that are not white. With
#: this value, 40 of 42 real linear micrographs have no gain.
_GAIN_BY_TEXTURE = 0.04

_Y, _X = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1].reshape(2, -1)
_Y, _X = np.array([_Y, _X])[:, np.hypot(_Y, _X) < _RADIUS + 0.5]


def gain_from(curve: Curve, levels: Floats) -> float:
    """Return how much better edges fit with the curve, as a log ratio of squares.

    Levels run from 0 to 1, with NaN where unused. The result is NaN if there are too few edges.
    """
    patches, angles = _patches(levels)
    if len(patches) < _LEAST_PATCHES:
        return np.nan

    # The parameters are the two levels, then those of `_coverage`.
    def plain(p: Floats) -> Floats:
        return p[..., :1] + (p[..., 1:2] - p[..., :1]) * _coverage(p[..., 2:])

    def curved(p: Floats) -> Floats:
        return curve.levels(plain(np.concatenate([curve.light(p[..., :2]), p[..., 2:]], axis=-1)))

    low, high = np.quantile(patches, [0.05, 0.95], axis=1)
    start = np.c_[low, high, angles, np.zeros((len(patches), 3))]
    models, even = (plain, curved), np.ones_like(patches)
    firsts = [_fitted(patches, model, start, even) for model in models]
    fits = np.array([model(first) for model, first in zip(models, firsts, strict=True)])
    clean = ((patches - fits) ** 2).mean(axis=2).min(axis=0) < (_CLEAN * (high - low)) ** 2
    if clean.sum() < _LEAST_PATCHES:
        return np.nan
    patches, weights = patches[clean], _weights(patches[clean], fits[:, clean].mean(axis=0))
    without, residuals = (
        weights * (patches - model(_fitted(patches, model, first[clean], weights)))
        for model, first in zip(models, firsts, strict=True)
    )
    before, after = ((each**2).mean(axis=1) + _NUDGE**2 for each in (without, residuals))
    products = (residuals[:, 1:] * residuals[:, :-1])[:, _Y[1:] == _Y[:-1]].mean(axis=1)
    texture = max(np.median(products / after), 0)
    return float(np.log(before / after).mean() - _GAIN_BY_TEXTURE * texture)


def _patches(levels: Floats) -> tuple[Floats, Floats]:
    """Return the levels around points on strong edges, and the direction in which each rises."""
    edges = np.hstack([_edge_points(levels, rows) for rows in runs(len(levels), _BAND_ROWS)])
    if not edges.size:
        return np.empty((0, len(_X))), np.empty(0)
    strong = edges[:, edges[2] >= _STRONG * np.sort(edges[2])[-_MOST_PATCHES // 4 :][0]]
    rows, columns, slopes, angles, coarse_slopes = np.random.default_rng(0).permutation(strong.T).T
    # An edge's slope is inversely as its width, and squared widths add under smoothing.
    ratio = np.median((coarse_slopes / slopes) ** 2)
    width_squared = (ratio * _COARSE**2 - _FINE**2) / max(1 - ratio, (_FINE / _COARSE) ** 2)
    step = max(round(np.sqrt(max(width_squared, 0)) / _WIDEST), 1)
    y, x = rows[:, None].astype(int) + step * _Y, columns[:, None].astype(int) + step * _X
    inside = ((y >= 0) & (y < len(levels)) & (x >= 0) & (x < levels.shape[1])).all(axis=1)
    patches = levels[y[inside], x[inside]]
    known = ~np.isnan(patches).any(axis=1)
    return patches[known][:_MOST_PATCHES], angles[inside][known][:_MOST_PATCHES]


def _edge_points(levels: Floats, rows: slice) -> Floats:
    """Return the row, column, slope, direction and coarse slope of some points on strong edges."""
    band = np.nan_to_num(levels[rows]).astype(np.float32)
    down, across = (ndimage.gaussian_filter(band, _FINE, order) for order in ((1, 0), (0, 1)))
    slope = np.hypot(down, across)
    peaks = (slope == ndimage.maximum_filter1d(slope, 3, axis) for axis in (0, 1))
    is_ridge = np.where(abs(down) > abs(across), *peaks) & (slope > _NUDGE)
    steepest = np.sort(slope[is_ridge])[-_MOST_PATCHES // 4 :].min(initial=np.inf)
    points = np.argwhere(is_ridge & (slope >= _STRONG * steepest))
    r, c = np.random.default_rng(0).permutation(points)[: 4 * _MOST_PATCHES].T
    coarse = ndimage.gaussian_gradient_magnitude(band, _COARSE)[r, c]
    return np.array([rows.start + r, c, slope[r, c], np.arctan2(down, across)[r, c], coarse])


def _coverage(parameters: Floats) -> Floats:
    """Return each pixel's share of the bright side of a blurred arc."""
    angle, offset, curvature, log_blur = np.moveaxis(parameters[..., None], -2, 0)
    normal = _X * np.cos(angle) + _Y * np.sin(angle) - offset
    tangent = _Y * np.cos(angle) - _X * np.sin(angle)
    # Across the edge a pixel is two boxes convolved. The shorter one is taken as more blur.
    short, long = np.sort(np.abs([np.cos(angle), np.sin(angle)]), axis=0)
    blur = np.sqrt(np.exp(2 * log_blur.clip(np.log(_NUDGE), np.log(_RADIUS))) + short**2 / 12)
    # The signed distance from a circle, in a form that holds for a straight line too. Blur along
    # the edge rounds off the middle of a small disc, as in Sankaran's (1959) approximation.
    aside = tangent**2 + blur**2 / 2
    power = 2 * normal - curvature * (normal**2 + aside)
    distance = power / (1 + np.sqrt((1 - curvature * normal) ** 2 + curvature**2 * aside))
    after, before = (_ramp((distance + side * long / 2) / blur) for side in (1, -1))
    return np.asarray((after - before) * blur / long)


def _ramp(x: Floats) -> Floats:
    """The integral of the normal distribution function."""
    return np.asarray(x * special.ndtr(x) + np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi))


def _weights(patches: Floats, fit: Floats) -> Floats:
    """Return 1 over the noise, which is taken to run evenly from the dark side to the bright."""
    low, high = fit.min(axis=1, keepdims=True), fit.max(axis=1, keepdims=True)
    share, squares = (fit - low) / (high - low + _NUDGE), (patches - fit) ** 2
    dark, bright = (
        np.sqrt(np.median(np.average(squares, 1, side + _NUDGE)) + _NUDGE**2)
        for side in (share < _CLEAN, share > 1 - _CLEAN)
    )
    # A side that is clipped, or noiseless, says nothing of the pixels on the edge.
    return np.asarray(1 / (np.clip(dark / bright, 1 / _UNEVEN, _UNEVEN) * (1 - share) + share))


def _fitted(
    patches: Floats, model: Callable[[Floats], Floats], parameters: Floats, weights: Floats
) -> Floats:
    """Return the parameters of each patch, by weighted least squares from a start."""
    unit, damping = np.eye(parameters.shape[1]), np.full((len(patches), 1, 1), 0.01)
    residuals = weights * (patches - model(parameters))
    for _ in range(_ROUNDS):
        nudged = patches[:, None] - model(parameters[:, None] + _NUDGE * unit)
        slopes = (residuals[:, None] - weights[:, None] * nudged) / _NUDGE
        normal = slopes @ slopes.swapaxes(1, 2)
        normal += (damping * normal + _NUDGE**2) * unit
        moved = parameters + np.linalg.solve(normal, slopes @ residuals[..., None])[..., 0]
        moved[:, :2] = moved[:, :2].clip(0, None)
        trial = weights * (patches - model(moved))
        better = ((trial**2).sum(axis=1) < (residuals**2).sum(axis=1))[:, None]
        parameters, residuals = (
            np.where(better, moved, parameters),
            np.where(better, trial, residuals),
        )
        damping = damping * np.where(better, 0.1, 10)[..., None]
    return parameters
