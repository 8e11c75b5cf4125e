"""Each frame's homography to about a tenth of a pixel, from pairs of frames.

Correlation finds a shift on a reduced copy, and Lucas-Kanade steps refine it down a pyramid.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from subpixel_ref.array_types import Bools, Floats, Singles
from subpixel_ref.fusion.register.correlation import Matcher, chance
from subpixel_ref.fusion.register.motion import Flow, fit_motions
from subpixel_ref.fusion.register.outliers import robust_weights
from subpixel_ref.fusion.stack import filled
from subpixel_ref.imaging.motion import (
    CUBIC,
    LANCZOS,
    Motion,
    gaussian,
    inside,
    local_mean,
    sample,
    translation,
)

BAND = (0.9, 3.0)  # Gaussian sds in pixels: finer detail is aliased, and coarser is lighting
COARSEST, NARROWEST = 160, 32  # a frame is halved while it is longer and wider than these
FIRST_STEPS, LATER_STEPS = 8, 3  # at most, at the coarsest level and at each finer one
DETAIL_SD = 0.1  # the least by which two frames' detail is taken to differ; its own sd is near 1
SETTLED = 0.03  # pixels
CONVINCING = 0.8  # a correlation at which no other start is tried
NEARLY = 0.85  # or this share of the best frame's, once a neighbour's motion has been tried
NEAR = 3  # pixels, from which Gauss-Newton steps find their own way
BETTER = 0.05  # by how much a later start must beat an earlier one
KINSHIP = 0.5  # the least score of a frame of the same scene, over the usual one
NO_LUCK = 0.6  # a mean score that links to a foreign frame of 48 px do not reach
STRONGER = 1.3  # times the total score, by which another frame must beat the reference as the hub
KEY_OVERLAP = 0.6  # a frame that shares less with the key frame becomes the next key
TURNS = (8, -8, 16, -16, 180)  # degrees, tried where all else fails


class Link(NamedTuple):
    matrix: Floats  # from a frame to another
    score: float  # their correlation, less what a small overlap could give by luck
    overlap: float


class Pyramid:
    """A frame's detail, band-passed and evened out so that no strong feature outvotes the rest."""

    def __init__(self, frame: Singles, valid: Bools) -> None:
        self.levels: list[Singles] = []  # the finest first
        frame, known = filled(frame, valid), valid.astype(np.float32)
        while True:
            band = (gaussian(frame, BAND[0]) - gaussian(frame, BAND[1])) * known
            energy = local_mean(band**2, 9)
            band /= np.sqrt(energy + float(energy.mean()) + 1e-12)
            self.levels.append(band)
            if max(frame.shape) <= COARSEST or min(frame.shape) < 2 * NARROWEST:
                break
            frame, known = _halved(frame), _halved(known)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels[-1])


def align_pairs(
    frames: Singles, valid: Bools, reference: int, kinds: Sequence[str]
) -> tuple[list[Motion], Bools, int]:
    """Return the motions, which frames show the same scene, and the frame whose grid is used.

    That is the reference, unless it shares no detail with the rest. If no two frames share any,
    the reference alone counts as matched. Unmatched frames get no motion.
    """
    count = len(frames)
    pyramids = [Pyramid(*pair) for pair in zip(_without_stuck_pixels(frames), valid, strict=True)]
    matrices: dict[int, Floats] = {}
    best = -1.0
    for hub in dict.fromkeys((reference, count // 2, count - 1, count // 4)):
        linked, strength = _chained(pyramids, hub, kinds)
        if strength > STRONGER * best:
            matrices, best = linked, strength
        if len(matrices) > count / 2 and best > NO_LUCK * (len(matrices) - 1):
            break
    anchor = min(matrices, key=lambda i: abs(i - reference))
    motions = [
        Motion(matrices.get(i, matrices[anchor])).relative_to(Motion(matrices[anchor]))
        for i in range(count)
    ]
    return motions, np.isin(np.arange(count), list(matrices)), anchor


def _chained(
    pyramids: list[Pyramid], hub: int, kinds: Sequence[str]
) -> tuple[dict[int, Floats], float]:
    """Return the matrix onto the hub of each frame that can be linked to it, and their total score.

    Working outwards from the hub, each frame starts from its neighbour's motion if it has to, and
    is linked to a key frame that it overlaps well. So drift and slow rotation add up.
    """
    matrices = {hub: np.eye(3)}
    scores: dict[int, float] = {}
    least = min(4.5 * chance(pyramids[hub].levels[-1].size), 0.5)
    for run in range(hub + 1, len(pyramids)), range(hub - 1, -1, -1):
        key = last = hub
        for i in run:
            neighbours = np.asarray(np.linalg.solve(matrices[key], matrices[last]))
            best, onto = Link(np.eye(3), -1, 1), hub
            usual = NEARLY * max(scores.values(), default=1)
            for other, start in _starts(pyramids[i].levels[0].shape, hub, key, neighbours):
                link = _link(pyramids[i], pyramids[other], start, kinds)
                if link.score > best.score + BETTER:
                    best, onto = link, other
                if best.score > (
                    CONVINCING if start is None else min(max(least, usual), CONVINCING)
                ):
                    break
            if best.score > least:
                matrix = _refined(pyramids[i], pyramids[onto], best.matrix, kinds)
                matrices[i], last = matrices[onto] @ matrix, i
                scores[i] = min(best.score, scores.get(onto, 1))  # the weakest link to the hub
                key = i if best.overlap < KEY_OVERLAP else onto
    # Among many shifts and turns, even a foreign frame finds one that correlates a little.
    needed = KINSHIP * np.median(list(scores.values()) or [0])
    linked = {i: matrix for i, matrix in matrices.items() if scores.get(i, 1) > needed}
    return linked, sum(scores.get(i, 0) for i in linked)


def _starts(
    shape: tuple[int, ...], hub: int, key: int, last: Floats
) -> Iterator[tuple[int, Floats | None]]:
    """Yield frames to link to and guesses of the matrix, the likeliest first."""
    yield hub, None
    yield key, last
    rows, cols = shape
    for degrees in TURNS:
        turn = cv2.getRotationMatrix2D((cols / 2, rows / 2), degrees, 1)
        yield key, last @ np.vstack([turn, [0, 0, 1]])


def _link(frame: Pyramid, other: Pyramid, start: Floats | None, kinds: Sequence[str]) -> Link:
    """Return the best link at the coarsest level, from a start that may be off by any shift."""
    level = len(frame.levels) - 1
    detail, template = frame.levels[level], other.levels[level]
    matrix, moved = np.eye(3), detail
    if start is not None:
        matrix = _zoomed(start, 0.5**level)
        sources = Motion(matrix).sources(detail.shape)
        moved = sample(detail, sources, CUBIC) * inside(sources, detail.shape)
    (dy, dx), _ = other.matcher.match(moved)
    link = _scored(detail, template, translation(dx, dy) @ matrix, kinds)
    if math.hypot(dy, dx) > NEAR:
        # A turn lowers the true peak, and a scene that nearly repeats may then offer a higher one.
        link = max(link, _scored(detail, template, matrix, kinds), key=lambda each: each.score)
    return link._replace(matrix=_zoomed(link.matrix, 2**level))


def _scored(detail: Singles, template: Singles, matrix: Floats, kinds: Sequence[str]) -> Link:
    matrix = _stepped(detail, template, matrix, kinds, FIRST_STEPS)
    places = Motion(matrix).places(detail.shape)
    shared = inside(places, detail.shape)
    mine, theirs = detail[shared], sample(template, places, CUBIC)[shared]
    correlation = float(mine @ theirs) / math.sqrt(
        float(mine @ mine) * float(theirs @ theirs) + 1e-12
    )
    luck = 3 * (chance(mine.size + 1) - chance(detail.size + 1)) * (1 - 0.7 * correlation)
    return Link(matrix, correlation - luck, mine.size / detail.size)


def _refined(frame: Pyramid, other: Pyramid, matrix: Floats, kinds: Sequence[str]) -> Floats:
    for level in reversed(range(len(frame.levels) - 1)):
        pair = frame.levels[level], other.levels[level]
        matrix = _zoomed(_stepped(*pair, _zoomed(matrix, 0.5**level), kinds, LATER_STEPS), 2**level)
    return matrix


def _stepped(
    detail: Singles, template: Singles, matrix: Floats, kinds: Sequence[str], steps: int
) -> Floats:
    """Return the matrix after Gauss-Newton steps, each with the simplest motion that fits."""
    motion, slopes = Motion(matrix), np.stack([np.gradient(template, axis=k) for k in (1, 0)], -1)
    margin = min(2, min(detail.shape) / 8)  # the band-pass is wrong at a frame's edge
    own = inside(Motion().places(detail.shape), detail.shape, margin)
    places = motion.places(detail.shape)
    for _ in range(steps):
        residuals = detail - sample(template, places, LANCZOS)
        dx, dy = np.moveaxis(sample(slopes, places), 2, 0)
        used = own & inside(places, detail.shape, margin)
        weights = robust_weights(residuals, dx * dx + dy * dy, used * np.float32(DETAIL_SD**-2))
        flow = Flow.measured(motion, residuals, (dx, dy), weights)
        _, (motion,) = fit_motions(flow, kinds, np.ones(1, bool))
        before, places = places, motion.places(detail.shape)
        if max(abs(a - b).max() for a, b in zip(before, places, strict=True)) < SETTLED:
            break
    return motion.matrix


def _without_stuck_pixels(frames: Singles) -> Singles:
    """Return the frames without the specks and lines that stand out alike in all of them."""
    medians = np.stack([cv2.medianBlur(frame, 3) for frame in frames])
    specks = frames - medians
    return np.where(abs(specks.mean(axis=0)) > 4 * specks.std(axis=0), medians, frames)


def _halved(image: Singles) -> Singles:
    rows, cols = (side // 2 for side in image.shape)
    return np.asarray(cv2.resize(image[: 2 * rows, : 2 * cols], (cols, rows)))


def _zoomed(matrix: Floats, factor: float) -> Floats:
    """Return the same motion for frames that are enlarged by this factor."""
    scales = np.array([factor, factor, 1])
    return np.asarray(scales[:, None] * matrix / scales)
