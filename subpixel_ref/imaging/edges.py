"""The blur of an image, from how steep its edges are."""

from statistics import NormalDist

import numpy as np

from subpixel_ref.array_types import Floats, Reals

BLURS = np.linspace(0, 4, 81)  # the values of blur_sd that can be estimated
LEAST_BLUR = 0.3  # less cannot be told from the averaging within a pixel


def smoothed(record: Floats) -> Floats:
    """Return the record under a 3x3 binomial filter."""
    for _ in range(2):
        padded = np.pad(record, ((1, 1), (0, 0)), "edge")
        record = ((padded[:-2] + padded[2:]) / 4 + padded[1:-1] / 2).T
    return record


def _ideal_step(blur_sd: float) -> float:
    """Return the median rise between the two pixels on either side of an ideal edge of height 1.

    The edge is then a quarter of a pixel from their common side. The rise is the second difference
    of the edge's profile integrated once, which is a blurred ramp.
    """
    normal = NormalDist(0, max(blur_sd, 1e-6))

    def ramp(x: float) -> float:
        return x * normal.cdf(x) + normal.variance * normal.pdf(x)

    return ramp(1.25) - 2 * ramp(0.25) + ramp(-0.75)


_IDEAL_STEPS = np.array([_ideal_step(blur) for blur in BLURS])


def edge_blur(shares: Reals) -> float:
    """Return the blur under which an ideal edge is as steep as these, half way up.

    `shares` is an image in which the edges run between 0 and 1.
    """
    quiet, steps = smoothed(np.asarray(shares, float)), []
    for y, q in ((shares, quiet), (shares.T, quiet.T)):
        r, c = np.nonzero((q[:, 1:] > 0.5) != (q[:, :-1] > 0.5))
        up, down = np.maximum(r - 1, 0), np.minimum(r + 1, len(y) - 1)
        along = q[r, c + 1] - q[r, c]
        across = (q[down, c] + q[down, c + 1] - q[up, c] - q[up, c + 1]) / 4
        square_on = abs(across) <= abs(along) / 2
        step = (y[r, c + 1] - y[r, c]) * np.hypot(along, across) / along
        steps.append(step[square_on])
    if not sum(map(len, steps)):
        return 0.0
    found = float(np.interp(-np.median(np.concatenate(steps)), -_IDEAL_STEPS, BLURS))
    return found if found >= LEAST_BLUR else 0.0
