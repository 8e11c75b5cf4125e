"""From the network's maps to numbered objects: a watershed from the cores, cut only at contacts."""

import cv2
import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit
from skimage.segmentation import watershed

from subpixel_ref.array_types import Bools, Floats, Ints, Reals
from subpixel_ref.imaging.robust import weighted_median
from subpixel_ref.imaging.smoothing import highest_within
from subpixel_ref.measurement.find.network import FINE, Halves, Maps, weights
from subpixel_ref.measurement.fit.outlines import Points

# Chosen on labelled images that the weights were not fitted to.
SURE_CORE = 0.45
LEAST_CONTACT = 0.45  # the mean probability along a border, under which its two sides are joined
LIKE_OTHERS = 0.02  # of the mean outline, which is added to each object's own
LEAST_CHANCE = 0.4  # of being a true object, under which a candidate is dropped
#: The log of the width over which the network's outline fades, beside the usual width. True objects
#: rarely pass this, and the shadows of things far out of focus do.
MOST_VAGUENESS = 0.7
SUREST = (0.01, 0.995)  # the probabilities past which the regression believes the network no more


def instances(maps: Maps, image: Reals, split: bool) -> tuple[Ints, float]:
    """Return the bright objects of an image, numbered from 1 on the fine grid, and the doubt.

    That is the expected number of mistakes, over that of mistakes and right objects together.
    """
    labels = candidates(maps, split)
    if not labels.any():
        return labels, 0.0
    rows = features(maps, image, labels)
    chances = expit(rows @ weights()["verdict"]) * (rows[:, 0] < MOST_VAGUENESS)
    wanted = chances > LEAST_CHANCE
    doubt = 1 - chances[wanted].sum() / (wanted.sum() + chances[~wanted].sum())
    numbers = np.append(0, np.cumsum(wanted) * wanted).astype(np.int32)
    return np.asarray(numbers[labels]), float(doubt)


def candidates(maps: Maps, split: bool) -> Ints:
    inside = maps.inside > 0.5
    return _split(maps, inside) if split else np.asarray(ndimage.label(inside)[0])


def features(maps: Maps, image: Reals, labels: Ints) -> Floats:
    """Return a row for each candidate, from which a logistic regression says if it is an object.

    The first column is the vagueness.
    """
    cells = labels > 0
    owner = labels[cells].astype(np.intp) - 1
    areas = np.bincount(owner).astype(float)
    inside, core, contact = (each[cells].astype(np.float32) for each in maps[:3])
    presence, certainty, torn = (
        np.bincount(owner, each) / areas for each in (inside, np.abs(2 * core - 1), contact * core)
    )
    peaks = np.zeros(len(areas), np.float32)
    np.maximum.at(peaks, owner, core)
    cut = np.isin(np.arange(len(areas)) + 1, np.r_[labels[[0, -1]].flat, labels[:, [0, -1]].flat])
    slopes, squareness, crispness = _edges(maps, image, labels)
    typical = slopes * peaks * areas**0.5 + 1e-30
    smallness = np.log(weighted_median(areas, typical) / areas).clip(0, 4)
    faintness = np.log(weighted_median(slopes, typical) / slopes).clip(0, 3)
    vagueness = np.log(weighted_median(crispness, typical) / crispness).clip(0, 3)
    odds = logit(np.clip([presence, certainty, peaks], *SUREST))
    shape = [torn**0.5, smallness, smallness * cut, cut]
    edges = [faintness, squareness, faintness * (1 - squareness)]
    return np.column_stack([vagueness, *odds, *shape, *edges, np.ones(len(areas))])


def _edges(maps: Maps, image: Reals, labels: Ints) -> tuple[Floats, Floats, Floats]:
    """Return three means along each free outline.

    They are the image's slope across it, the share of all its slope that this is, and the slope
    of the network's own map.
    """
    inside = (labels > 0).view(np.uint8)
    beside, free = highest_within(inside, FINE + 1), highest_within(1 - inside, 2 * FINE + 1)
    near = (beside[::FINE, ::FINE] & free[::FINE, ::FINE]) > 0
    rows, cols = FINE * np.array(np.nonzero(near))
    around = [
        labels[np.maximum(rows + i - 1, 0), np.maximum(cols + j - 1, 0)]
        for i, j in np.ndindex(3, 3)
    ]
    owner = np.max(around, axis=0) - 1
    mapped = np.add(maps.inside[::FINE, ::FINE], maps.inside[1::FINE, 1::FINE], dtype=np.float32)
    slope, normal = _gradients(image, near), _gradients(mapped, near)
    across, whole, length, pixels = (
        np.bincount(owner, each, labels.max())
        for each in ((slope * normal.conj()).real, np.abs(slope * normal), np.abs(normal), None)
    )
    # An object that others surround is taken to be like them.
    across, whole, length, pixels = (
        each + LIKE_OTHERS * each.mean() + 1e-30 for each in (across.clip(0), whole, length, pixels)
    )
    return across / length, across / whole, length / pixels


def _gradients(image: Reals, pixels: Bools) -> Points:
    across, down = (
        cv2.Sobel(image, -1, *order, borderType=cv2.BORDER_REPLICATE)[pixels]
        for order in ((1, 0), (0, 1))
    )
    return np.asarray(across + 1j * down)


def _split(maps: Maps, inside: Bools) -> Ints:
    """Return the connected pieces, each cut wherever a contact lies between its cores."""
    cores = inside.copy()
    cores[inside] = (
        maps.core[inside].astype(np.float32) * (1 - maps.contact[inside].astype(np.float32))
        > SURE_CORE
    )
    seeds, count = ndimage.label(cores)
    labels, pieces = ndimage.label(inside)
    holder = np.zeros(count + 1, np.intp)
    holder[seeds[cores]] = labels[cores]
    boxes, highest = ndimage.find_objects(labels), pieces
    for piece in np.flatnonzero(np.bincount(holder[1:]) > 1):
        box = boxes[piece - 1]
        own = labels[box] == piece
        parts = _parts(maps.core[box], maps.contact[box], seeds[box] * own, own)
        labels[box][own] = np.where(parts, highest + parts, piece)
        highest += parts.max()
    return np.asarray(labels)


def _parts(core: Halves, contact: Halves, seeds: Ints, piece: Bools) -> Ints:
    """Return a number from 0 for each cell of one piece."""
    basins = watershed(np.subtract(contact, core, dtype=np.float32), seeds, mask=piece)
    numbers, of_cells = np.unique(basins[piece], return_inverse=True)
    # A strand or a ring may have several cores, but no contact lies between them.
    first, second, cells = borders(basins)
    pairs = np.searchsorted(numbers, first), np.searchsorted(numbers, second)
    excess = contact.flat[cells].astype(float) - LEAST_CONTACT
    evidence = sparse.csr_array((excess, pairs), (len(numbers),) * 2)
    return np.asarray(connected_components(evidence < 0, directed=False)[1][of_cells])


def borders(labels: Ints, corners: bool = False) -> tuple[Ints, Ints, Ints]:
    """Return the lower and higher number wherever two objects are side by side, and one cell."""
    width = labels.shape[1] + 1
    flat, found = np.pad(labels, ((0, 1), (0, 1))).ravel(), []
    for offset in [1, width, width - 1, width + 1][: 4 if corners else 2]:
        a, b = flat[:-offset], flat[offset:]
        at = np.flatnonzero(a != b)
        at = at[(a[at] > 0) & (b[at] > 0)]
        found.append([np.minimum(a[at], b[at]), np.maximum(a[at], b[at]), at - at // width])
    first, second, cells = np.concatenate(found, axis=1)
    return first, second, cells


def means(image: np.ndarray, labels: Ints, highest: int = 0) -> Floats:
    """Return an image's mean over each number from 0, and at least to `highest`."""
    flat, count = labels.ravel(), highest + 1
    return np.bincount(flat, image.ravel(), count) / np.maximum(np.bincount(flat, None, count), 1)
