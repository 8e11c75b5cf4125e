"""From the network's maps to numbered objects: a watershed from the cores, cut only at contacts."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from skimage.segmentation import watershed

from subpixel_ref.array_types import Bools, Floats, Ints
from subpixel_ref.measurement.find.network import Maps

# Chosen on labelled images that the weights were not fitted to.
SURE_CORE = 0.45
LEAST_CONTACT = 0.45  # the mean probability along a border, under which its two sides are joined
LEAST_PRESENCE = 0.8  # the mean probability of being inside, under which an object is dropped


def instances(maps: Maps, split: bool) -> tuple[Ints, float]:
    """Return the objects, numbered from 1 on the fine grid, and the doubt in them."""
    inside = maps.inside > 0.5
    labels = _split(maps, inside) if split else ndimage.label(inside)[0]
    return kept(labels, means(maps.inside, labels) > LEAST_PRESENCE), 0.0


def _split(maps: Maps, inside: Bools) -> Ints:
    height = maps.core * (1 - maps.contact)
    seeds, count = ndimage.label(inside & (height > SURE_CORE))
    basins = watershed(maps.contact - maps.core, seeds, mask=inside)
    coreless, others = ndimage.label(inside & (basins == 0))
    basins = np.where(coreless > 0, coreless + count, basins)
    # A strand or a ring may have several cores, but no contact lies between them.
    first, second, cells = borders(basins)
    shape = (count + others + 1,) * 2
    evidence = sparse.csr_array((maps.contact.flat[cells] - LEAST_CONTACT, (first, second)), shape)
    _, joined = connected_components(evidence < 0, directed=False)
    return np.asarray(joined[basins])


def borders(labels: Ints, corners: bool = False) -> tuple[Ints, Ints, Ints]:
    """Return the lower and higher number wherever two objects are side by side, and one cell."""
    width = labels.shape[1] + 1
    flat, found = np.pad(labels, ((0, 1), (0, 1))).ravel(), []
    for offset in [1, width, width - 1, width + 1][: 4 if corners else 2]:
        a, b = flat[:-offset], flat[offset:]
        at = np.flatnonzero((a != b) & (a > 0) & (b > 0))
        found.append([np.minimum(a[at], b[at]), np.maximum(a[at], b[at]), at - at // width])
    first, second, cells = np.concatenate(found, axis=1)
    return first, second, cells


def means(image: np.ndarray, labels: Ints) -> Floats:
    """Return an image's mean over each number from 0."""
    flat = labels.ravel()
    return np.bincount(flat, image.ravel()) / np.maximum(np.bincount(flat), 1)


def kept(labels: Ints, wanted: Bools) -> Ints:
    """Return the wanted objects, numbered afresh from 1. `wanted[0]` is not used."""
    numbers = np.append(0, np.cumsum(wanted[1:]) * wanted[1:])
    return np.asarray(numbers.astype(np.int32)[labels])
