"""Fit the logistic regression that says which of the network's candidates are objects."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from skimage.segmentation import find_boundaries

from benchmarks.finder.layouts import log_uniform
from benchmarks.finder.samples import Labelled, picture
from subpixel_ref.measurement.find.instances import candidates, features
from subpixel_ref.measurement.find.views import View

PICTURES, SIDE, DIAMETERS = 700, 112, (5, 50)
STRAND = 60  # the squared outline over the area, past which a part of an object counts as found


def fitted_verdict(kinds: list[list[Labelled]], seed: int) -> np.ndarray:
    rng, rows, right, shares = np.random.default_rng([seed, 1]), [], [], []
    for _ in range(PICTURES):
        record, truth, _, _ = picture(rng, SIDE, log_uniform(rng, *DIAMETERS), kinds)
        view = View(record.astype(float))
        maps = view.blended(1)
        labels = candidates(maps, split=True)
        if labels.any():
            rows.append(features(maps, view.whole, labels))
            right.append(_matched(labels, truth))
            shares.append(np.full(labels.max(), 1 / (labels.max() + 5)))  # pictures count alike
    x, y, weights = map(np.concatenate, (rows, right, shares))

    def cost(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = x @ coefficients
        return weights @ (np.logaddexp(0, odds) - y * odds), (weights * (expit(odds) - y)) @ x

    return minimize(cost, np.zeros(x.shape[1]), jac=True).x.astype(np.float32)


def _matched(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    common = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(common, (labels, truth), 1)
    own, true = common.sum(axis=1, keepdims=True), common.sum(axis=0)
    outline = np.bincount(truth[find_boundaries(truth, mode="inner")], minlength=len(true))
    union = np.where(outline**2 > STRAND * true, own, own + true - common)
    return (2 * common > union)[1:, 1:].any(axis=1)
