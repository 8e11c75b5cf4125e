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
from subpixel_ref.fusion.planes import each_frame, in_strips, stacked
from subpixel_ref.fusion.register.correlation import LUCK, SURENESS, Matcher, chance
from subpixel_ref.fusion.register.motion import Flow, fit_motions
from subpixel_ref.fusion.register.outliers import robust_weights
from subpixel_ref.imaging.motion import (
    CUBIC,
    LANCZOS,
    Motion,
    dot,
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
NO_CHANCE, SURE = 4.5, 0.5  # a link needs this many sds of a chance score, or else this score
KINSHIP = 0.5  # the least score of a frame of the same scene, over the usual one
NO_LUCK = 0.6  # a mean score that links to a foreign frame of 48 px do not reach
STRONGER = 1.3  # times the total score, by which another frame must beat the reference as the hub
KEY_OVERLAP = 0.6  # a frame that shares less with the key frame becomes the next key
STUCK = 4  # sds over the frames, by which a stuck pixel stands out
TURNS = (8, -8, 16, -16, 180)  # degrees, tried where all else fails


class Link(NamedTuple):
    matrix: Floats  # from a frame to another
    score: float  # their correlation, less what a small overlap could give by luck
    overlap: float


class Tree(NamedTuple):
    """Frames that are joined to one hub, in order from there outwards."""

    links: dict[int, tuple[int, Floats]]  # for each, the next frame inwards and the matrix onto it
    scores: dict[int, float]  # for each that is accepted, that of its weakest link
    strength: float  # their sum


class Pyramid:
    """A frame's detail, band-passed and evened out so that no strong feature outvotes the rest."""

    def __init__(self, frame: Singles, valid: Bools) -> None:
        self.levels: list[Singles] = []  # the finest first
        known = valid.astype(np.float32)
        frame = frame * known
        while True:
            fine, coarse = (gaussian(frame, sd) / (gaussian(known, sd) + 1e-6) for sd in BAND)
            band = (fine - coarse) * known
            energy = local_mean(band**2, 9)
            self.levels.append(band / np.sqrt(energy + float(energy.mean()) + 1e-12))
            if max(frame.shape) <= COARSEST or min(frame.shape) < 2 * NARROWEST:
                break
            frame, known = (
                np.asarray(
                    cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), "f4"
                )
                for plane in (frame, known)
            )

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels[-1])


class Alignment(NamedTuple):
    motions: list[Motion]  # none for a frame that is not matched
    matched: Bools  # (P,): the frames that show the same scene
    reference: int  # the frame whose grid is used
    ambiguity: Floats  # (P, 2): the variance of (dy, dx) that rival matches add


def align_pairs(frames: Singles, valid: Bools, reference: int, kinds: Sequence[str]) -> Alignment:
    """Return the frames' alignment to the reference.

    If that shares no detail with the rest, the nearest frame that does takes its place. If no two
    frames share any, the reference alone counts as matched.
    """
    count, frames = len(frames), _without_stuck_pixels(frames)
    pyramids = each_frame(lambda i: Pyramid(frames[i], valid[i]), frames.shape)
    best = Tree({}, {}, -1)
    for hub in dict.fromkeys((reference, count // 2, count - 1, count // 4)):
        tree = _linked(pyramids, hub, kinds)
        if tree.strength > STRONGER * best.strength:
            best = tree
        if len(best.scores) > count / 2 and best.strength > NO_LUCK * (len(best.scores) - 1):
            break

    def refined(i: int) -> tuple[Floats, Floats]:
        onto, matrix = best.links.get(i, (i, np.eye(3)))
        if onto == i:
            return matrix, np.zeros(2)
        pair = pyramids[i], pyramids[onto]
        return _refined(*pair, matrix, kinds), _ambiguity(*pair, matrix)

    matrices, ambiguity = map(np.array, zip(*each_frame(refined, frames.shape), strict=True))
    for i, (onto, _) in best.links.items():
        matrices[i] = matrices[onto] @ matrices[i]
        ambiguity[i] += ambiguity[onto]
    matched = np.isin(np.arange(count), list(best.scores))
    reference = min(best.scores, key=lambda i: abs(i - reference))
    motions = [
        Motion(matrix).relative_to(Motion(matrices[reference])) if has_match else Motion()
        for matrix, has_match in zip(matrices, matched, strict=True)
    ]
    return Alignment(motions, matched, reference, ambiguity)


def _linked(pyramids: list[Pyramid], hub: int, kinds: Sequence[str]) -> Tree:
    """Return the links by which frames can be joined to the hub.

    Working outwards from the hub, each frame starts from its neighbour's motion if it has to, and
    is linked to a key frame that it overlaps well. So drift and slow rotation add up.
    """
    links, to_hub = {hub: (hub, np.eye(3))}, {hub: np.eye(3)}
    scores: dict[int, float] = {}
    least = min(NO_CHANCE * chance(pyramids[hub].levels[-1].size), SURE)
    for run in range(hub + 1, len(pyramids)), range(hub - 1, -1, -1):
        key = last = hub
        for i in run:
            neighbours = np.asarray(np.linalg.solve(to_hub[key], to_hub[last]))
            best, onto = Link(np.eye(3), -1, 1), hub
            usual = min(max(NEARLY * max(scores.values(), default=1), least), CONVINCING)
            shape = pyramids[i].levels[0].shape
            for other, start, allowed in _starts(shape, hub, key, neighbours, kinds):
                link = _link(pyramids[i], pyramids[other], start, allowed)
                if link.score > best.score + BETTER:
                    best, onto = link, other
                if best.score > (CONVINCING if start is None else usual):
                    break
            if best.score > least:
                links[i], to_hub[i], last = (onto, best.matrix), to_hub[onto] @ best.matrix, i
                scores[i] = min(best.score, scores.get(onto, 1))
                key = i if best.overlap < KEY_OVERLAP else onto
    # Among many shifts and turns, even a foreign frame finds one that correlates a little.
    needed = KINSHIP * np.median(list(scores.values()) or [0])
    scores = {i: score for i, score in scores.items() if score > needed}
    return Tree(links, {hub: 1} | scores, sum(scores.values()))


def _starts(
    shape: tuple[int, ...], hub: int, key: int, last: Floats, kinds: Sequence[str]
) -> Iterator[tuple[int, Floats | None, Sequence[str]]]:
    """Yield frames to link to, guesses of the matrix and kinds to fit, the likeliest first."""
    yield hub, None, kinds
    # A small frame may not prove its neighbour's turn or zoom afresh, and a shift would drop it.
    turning = [kind for kind in kinds if kind != "shift"] or kinds
    yield key, last, kinds if np.allclose(last[:2, :2], np.eye(2)) else turning
    rows, cols = shape
    for degrees in TURNS:
        turn = cv2.getRotationMatrix2D((cols / 2, rows / 2), degrees, 1)
        yield key, last @ np.vstack([turn, [0, 0, 1]]), kinds


def _link(frame: Pyramid, other: Pyramid, start: Floats | None, kinds: Sequence[str]) -> Link:
    """Return the best link at the coarsest level, from a start that may be off by any shift."""
    level = len(frame.levels) - 1
    detail, template = frame.levels[level], other.levels[level]
    matrix, moved = np.eye(3), detail
    if start is not None:
        matrix = _zoomed(start, 0.5**level)
        moved = _moved(detail, matrix)
    dy, dx = other.matcher.match(moved)
    link = _scored(detail, template, translation(dx, dy) @ matrix, kinds)
    if math.hypot(dy, dx) > NEAR:
        # A turn lowers the true peak, and a scene that nearly repeats may then offer a higher one.
        link = max(link, _scored(detail, template, matrix, kinds), key=lambda each: each.score)
    return link._replace(matrix=_zoomed(link.matrix, 2**level))


def _ambiguity(frame: Pyramid, other: Pyramid, matrix: Floats) -> Floats:
    reduction = 2 ** (len(frame.levels) - 1)
    moved = _moved(frame.levels[-1], _zoomed(matrix, 1 / reduction))
    return np.asarray(other.matcher.ambiguity(moved) * reduction**2)


def _moved(detail: Singles, matrix: Floats) -> Singles:
    sources = Motion(matrix).sources(detail.shape)
    return sample(detail, sources, CUBIC) * inside(sources, detail.shape)


def _scored(detail: Singles, template: Singles, matrix: Floats, kinds: Sequence[str]) -> Link:
    matrix = _stepped(detail, template, matrix, kinds, FIRST_STEPS)
    places = Motion(matrix).places(detail.shape)
    shared = inside(places, detail.shape)
    mine, theirs = detail[shared], sample(template, places, CUBIC)[shared]
    correlation = dot(mine, theirs) / math.sqrt(dot(mine, mine) * dot(theirs, theirs) + 1e-12)
    luck = LUCK * (chance(mine.size + 1) - chance(detail.size + 1)) * (1 - SURENESS * correlation)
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
    medians = stacked(lambda i: cv2.medianBlur(frames[i], 3), frames)

    def stuck(rows: slice) -> Bools:
        specks = frames[:, rows] - medians[:, rows]
        return np.asarray(abs(specks.mean(axis=0)) > STUCK * specks.std(axis=0))

    np.copyto(medians, frames, where=~in_strips(stuck, frames.shape))
    return medians


def _zoomed(matrix: Floats, factor: float) -> Floats:
    """Return the same motion for frames that are enlarged by this factor."""
    scales = np.array([factor, factor, 1])
    return np.asarray(scales[:, None] * matrix / scales)
