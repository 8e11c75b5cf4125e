"""Training samples: crops of labelled and simulated images, with the maps to learn from each."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.finder import looks
from benchmarks.finder.layouts import log_uniform
from subpixel_ref.imaging.noise import pixel_noise
from subpixel_ref.measurement.find.network import FINE, inputs, standardised

#: The side of a crop, and the range of diameters that objects have in crops of that side.
DIAMETERS = {64: (3.2, 14), 112: (11, 68)}
OVERSIZED = (100, 400)
REAL_SHARE, OVERSIZED_SHARE = 0.5, 0.06
CORE_DEPTH = 0.4  # as a share of the object's greatest depth


class Labelled(NamedTuple):
    image: np.ndarray  # with bright objects
    labels: np.ndarray
    diameter: float


class Sample(NamedTuple):
    inputs: np.ndarray
    maps: np.ndarray  # inside, core and contact
    emphasis: np.ndarray  # the weight of each pixel's errors
    oversized: bool


def labelled(path: Path) -> Labelled:
    """Read an `.npz` file that holds a grey `image` and its `labels`."""
    with np.load(path) as stored:
        image, labels = stored["image"].astype(np.float32), stored["labels"].astype(np.int32)
    areas = np.bincount(labels.ravel())[1:]
    sign = np.sign(image[labels > 0].mean() - image[labels == 0].mean())
    return Labelled(sign * image, labels, 2 * np.sqrt(np.median(areas[areas > 0]) / np.pi))


def picture(
    rng: Generator, side: int, size: float, kinds: list[list[Labelled]]
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray | int]:
    """Return a record, its labels, its objects' size and where a caption lies on it.

    Each kind of labelled image is as likely as any other.
    """
    if rng.random() < REAL_SHARE:
        kind = kinds[rng.integers(len(kinds))]
        record, labels, size = _view(rng, kind[rng.integers(len(kind))], side, size)
    else:
        record, labels, size = looks.scene(rng, side, size)
    caption = looks.captioned(rng, record, labels) if rng.random() < 0.18 else 0
    return looks.compressed(rng, record) if rng.random() < 0.1 else record, labels, size, caption


def sample(rng: Generator, side: int, kinds: list[list[Labelled]]) -> Sample:
    oversized = side == max(DIAMETERS) and rng.random() < OVERSIZED_SHARE
    size = log_uniform(rng, *(OVERSIZED if oversized else DIAMETERS[side]))
    record, labels, size, caption = picture(rng, side, size, kinds)
    used = np.ones(record.shape, bool)
    if rng.random() < 0.1:
        used[rng.integers(len(used) // 2 + 1, len(used) + 1) :, rng.integers(side) :] = False
    grey, noise_sd = standardised(record, used, pixel_noise(np.where(used, record, np.nan)))
    # In a larger image, the median and the contrast are those of other parts too.
    gain, offset = np.exp(rng.normal(0, 0.35)), rng.normal(0, 0.5) * (rng.random() < 0.4)
    channels = inputs(gain * (grey + offset), gain * noise_sd, used)
    emphasis = np.maximum(_emphasis(labels), 1 + 2 * caption)[None]
    # Crops reach the frame more often than chance would have it, since objects are cut there.
    spare = np.maximum(np.subtract(used.shape, side), 0)
    top, left = rng.integers(-9, spare + 10).clip(0, spare)
    maps = _maps(labels)[:, FINE * top :, FINE * left :]
    return Sample(
        _cut(channels[:, top:, left:], side).astype(np.float16),
        _cut(maps, FINE * side),
        _cut(emphasis[:, top:, left:], side).astype(np.float16),
        size > OVERSIZED[0],
    )


def _cut(stack: np.ndarray, side: int) -> np.ndarray:
    stack = stack[:, :side, :side]
    return np.pad(stack, [(0, 0), *((0, side - n) for n in stack.shape[1:])])


def _view(
    rng: Generator, source: Labelled, side: int, size: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return part of a labelled image, rescaled and with its greys disturbed."""
    zoom = size / source.diameter
    if zoom > 1.1 and size < OVERSIZED[0]:
        zoom = rng.choice([1, rng.uniform(0.8, min(zoom, 1.7))])
    zooms = zoom * np.exp(rng.normal(0, 0.08, 2) * (zoom != 1))
    spans = np.minimum(source.image.shape, np.ceil(1.6 * side / zooms)).astype(int)
    top, left = (rng.integers(n - s + 1) for n, s in zip(source.image.shape, spans, strict=True))
    image, labels = (a[top : top + spans[0], left : left + spans[1]] for a in source[:2])
    if rng.random() < 0.3 and zoom != 1:
        turn = cv2.getRotationMatrix2D((spans[1] / 2, spans[0] / 2), rng.uniform(0, 90), 1)
        image, labels = (
            cv2.warpAffine(np.float32(a), turn, a.shape[::-1], None, how, cv2.BORDER_REPLICATE)
            for a, how in ((image, cv2.INTER_LINEAR), (labels, cv2.INTER_NEAREST))
        )
        inner = tuple(np.s_[n // 2 - min(spans) // 3 : n // 2 + min(spans) // 3] for n in spans)
        image, labels = image[inner], labels[inner].astype(np.int32)
    shape = np.maximum(np.rint(image.shape * zooms), 8).astype(int)[::-1]
    record = cv2.resize(image, shape, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    labels = cv2.resize(labels, FINE * shape, interpolation=cv2.INTER_NEAREST_EXACT)
    record = ((record - record.min()) / (np.ptp(record) + 1e-9)) ** np.exp(rng.normal(0, 0.2))
    if rng.random() < 0.2:
        record = looks.blurred(record, rng.uniform(0.3, 0.5 + 0.03 * zoom * source.diameter))
    if rng.random() < 0.25:
        record = record * np.exp(0.2 * looks.texture(rng, record.shape, 30))
    if rng.random() < 0.25:
        record = record + record.std() * log_uniform(rng, 0.02, 0.4) * rng.normal(size=record.shape)
    return record.astype(np.float32), labels, zoom * source.diameter


def _emphasis(labels: np.ndarray) -> np.ndarray:
    """Return more weight in and beside small objects, since each object counts alike."""
    areas = np.bincount(labels.ravel())
    each = np.sqrt(np.percentile(np.append(areas[1:], 1), 85) / (areas + 1)).clip(1, 3)
    each[0] = 1
    return cv2.dilate(np.float32(each[labels[::FINE, ::FINE]]), np.ones((3, 3), np.uint8))


def _maps(labels: np.ndarray) -> np.ndarray:
    numbers, inside = np.float32(labels), labels > 0
    cross, near = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), np.ones((5, 5), np.uint8)
    interior = inside & (cv2.erode(numbers, cross) == cv2.dilate(numbers, cross))
    depth = cv2.distanceTransform(np.uint8(interior), cv2.DIST_L2, 5).clip(0, 1e3) + 0.5
    deepest = np.zeros(labels.max() + 1, np.float32)
    np.maximum.at(deepest, labels.ravel(), depth.ravel())
    lowest = cv2.erode(np.where(inside, numbers, np.float32(1e9)), near)
    core = inside & (depth > CORE_DEPTH * deepest[labels])
    return np.array([inside, core, lowest < cv2.dilate(numbers, near)])
