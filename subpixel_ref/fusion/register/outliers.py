"""Which pixels and frames do not belong, judged by their residuals beside the other frames'."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Bools, Reals, Singles
from subpixel_ref.fusion.planes import each_frame, in_strips, stacked
from subpixel_ref.imaging.motion import CUBIC, NEAREST, Motion, centres, inside, local_mean, sample

# Each of these is a multiple of the usual mean square residual.
REGION = 10  # over 3×3 pixels, it marks a region
RIM = 3.3  # over 3×3 pixels, it extends a region
SPECK = 40  # at one pixel, it marks that pixel
DISPUTE = 30  # in most frames at once, it marks a region on which they cannot agree
NOISY_FRAME = 12  # over a whole frame, it sets the frame aside
DOUBT = 1.8  # over 5×5 pixels, it starts to lower the weight

LEAST_KEPT = 0.2  # the share of a frame's detail below which the rest is no use
GROSS = 6  # noise sds
SAMPLES = 1000
HALF_WEIGHT = 4  # times a frame's usual misfit, at which a pixel's vote is halved
MOIRE = 0.1  # the share of its mean square that sound frames of a star chart left
MEDIAN_SQUARE = 0.455  # of a standard normal variable
DISPUTED_JITTER = 0.4  # pixels: an error like this is no worse than enlarging one frame
TINY_BURST = 150  # pixels in all; in so few even a sound fit is rough


class Verdict(NamedTuple):
    trust: Singles  # (P, rows, cols): a factor for each pixel's weight; 0 if it is ignored
    set_aside: Bools  # (P,)
    confidence: Singles  # (rows, cols) of the reference: it falls where all frames fit badly


def robust_weights(residuals: Singles, detail: Singles, precision: Singles) -> Singles:
    """Return weights for fitting one frame, with which the greater part of its detail decides."""
    local = local_mean(residuals**2 * precision, 3)
    usual = max(typical_misfit(local, detail * precision), 1)
    return np.asarray(precision / (usual * (1 + (local / (HALF_WEIGHT * usual)) ** 2)))


def typical_misfit(squares: Reals, weights: Reals) -> float:
    """Return the weighted median of a sample. numpy's own takes ten times as long."""
    step = 1 + squares.size // SAMPLES // 2 * 2
    squares, weights = squares.ravel()[::step], weights.ravel()[::step]
    order = squares.argsort()
    shares = weights[order].cumsum()
    return float(squares[order[shares.searchsorted(shares[-1] / 2)]])


class Overlay:
    """Moves planes between the frames' grids and the reference's, by the nearest pixel."""

    def __init__(self, motions: Sequence[Motion], shape: tuple[int, ...]) -> None:
        self.motions, self.shape = motions, shape

    def medians(self, planes: Singles, present: Bools) -> tuple[Singles, Singles, Bools]:
        """Return the lower and upper medians on the reference's grid, and where several vote."""

        def middle(rows: slice) -> Singles:
            points, moved = centres(rows, slice(self.shape[1])), []
            for plane, voting, motion in zip(
                planes, present.view(np.uint8), self.motions, strict=True
            ):
                sources = motion.backward(points)
                votes = inside(sources, self.shape) & (sample(voting, sources, NEAREST) > 0)
                moved.append(np.where(votes, sample(plane, sources, NEAREST), np.inf))
            ordered = np.sort(moved, axis=0)
            count = np.isfinite(ordered).sum(axis=0)
            ordered[0, count == 0] = 0
            pair = np.take_along_axis(ordered, np.stack([(count - 1).clip(0), count]) // 2, 0)
            return np.concatenate([pair, count[None]], dtype=np.float32)

        low, high, count = in_strips(middle, planes.shape)
        return low, high, count > 1

    def seen_by(self, i: int, *planes: Singles | Bools) -> Sequence[Singles]:
        """Return planes of the reference's grid on that of frame i."""
        places = self.motions[i].places(self.shape)
        return [sample(plane.astype(np.float32, copy=False), places, NEAREST) for plane in planes]


def gross_outliers(
    frames: Singles, used: Bools, overlay: Overlay, reference: int, noise_sd: float
) -> Bools:
    """Return the pixels far outside all that the median frame shows nearby.

    This needs no draft, which such pixels would spoil. Aliasing cannot set it off.
    """
    low, high, voted = overlay.medians(frames, used)
    median = np.where(used[reference], frames[reference].clip(low, high), low)
    least, most = cv2.erode(median, _square(3)), cv2.dilate(median, _square(3))
    allowed = np.where(voted, (most - least) + GROSS * noise_sd, np.inf)

    def wild(i: int) -> Bools:
        middle, reach = overlay.seen_by(i, (least + most) / 2, allowed)
        return np.asarray(abs(frames[i] - middle) > reach)

    return stacked(wild, used)


def aliasing(frames: Singles, average: Singles, compared: Bools, overlay: Overlay) -> Singles:
    """Return the mean square by which most frames depart from their average, on its grid."""

    def departure(i: int) -> Singles:
        expected = sample(average, overlay.motions[i].places(overlay.shape), CUBIC)
        return local_mean((frames[i] - expected) ** 2 * compared[i], 3)

    return local_mean(overlay.medians(stacked(departure, frames), compared)[0], 3)


def screen(
    squares: Singles,
    detail: Singles,
    moire: Singles,
    compared: Bools,
    overlay: Overlay,
    reference: int,
) -> Verdict:
    """Return the trust in each pixel and frame, chosen afresh.

    `squares` and `detail` are the squared residuals and slopes, over each pixel's variance. So is
    `moire`, from `aliasing`: a draft that has not yet resolved it leaves part in its residuals.
    """
    noisiness = _noisiness(squares, compared)
    local = stacked(lambda i: local_mean(squares[i] / noisiness[i], 3), squares)
    typical, upper, voted = overlay.medians(local, compared)
    slopes = overlay.medians(detail, compared)[0]
    # Where most frames disagree, as on something that moves, only the reference is believed.
    certain = local_mean(typical, 5) > DISPUTE + DISPUTED_JITTER**2 * slopes
    disputed = _regions(certain, typical > RIM + DISPUTED_JITTER**2 / 2 * slopes)
    tiny = 1 + (TINY_BURST / squares.size) ** 2
    usual = np.where(voted, (np.maximum(typical, 1) + MOIRE * moire) * tiny, np.inf)

    trust = local  # each plane is written over once it has been read

    def judge(i: int) -> float:
        """Fill in frame i's trust, and return the share of its detail that is kept."""
        own, (limit, in_dispute) = squares[i] / noisiness[i], overlay.seen_by(i, usual, disputed)
        stray = _regions(local[i] > REGION * limit, local[i] > RIM * limit) | (own > SPECK * limit)
        stray = np.where(in_dispute > 0, i != reference, stray) & compared[i]
        trust[i] = ~stray * _confidence(local_mean(own * ~stray, 5) / limit) / noisiness[i]
        wanted = (detail[i] + 1e-6) * compared[i]
        return float((wanted * ~stray).sum() / (wanted.sum() + 1e-30))

    kept = np.array(each_frame(judge, squares.shape))
    set_aside = (noisiness > NOISY_FRAME) | (kept < LEAST_KEPT)
    if set_aside.all():
        set_aside[reference], trust[reference] = False, 1
    return Verdict(trust, set_aside, _confidence(local_mean(upper, 3) / (1 + MOIRE * moire)))


def _noisiness(squares: Singles, compared: Bools) -> Singles:
    """Return how many times a good frame's variance each frame has, and at least 1."""
    misfits = np.zeros(len(squares), np.float32)
    for i in np.flatnonzero(present := compared.any(axis=(1, 2))):
        values = squares[i][compared[i]]
        misfits[i] = np.median(values[:: 1 + values.size // SAMPLES // 4 * 2])
    good = max(float(np.quantile(misfits[present], 1 / 4)), MEDIAN_SQUARE)
    return np.asarray(np.maximum(misfits / good, 1))


def _confidence(misfit: Reals) -> Singles:
    """Return a factor for the weight, without which a misfit would be answered with ripples."""
    return np.asarray((DOUBT / np.maximum(misfit, DOUBT)) ** 2, np.float32)


def _regions(certain: Bools, likely: Bools) -> Bools:
    """Return the likely regions that hold a certain pixel, with gaps closed and a rim added."""
    if not certain.any():
        return certain
    count, labels = cv2.connectedComponents((likely | certain).view(np.uint8), connectivity=4)
    grown = (np.bincount(labels[certain], minlength=count) > 0).view(np.uint8)[
        np.asarray(labels, int)
    ]
    return np.asarray(cv2.erode(cv2.dilate(grown, _square(7)), _square(5)) > 0)


def _square(side: int) -> NDArray[np.uint8]:
    return np.ones((side, side), np.uint8)
