"""Where two objects touch: the several colours of GJ97 §5.

Each object keeps a whole ring, with a prior of its own. Where two rings meet, the boundary is the
line midway between them, and both are put back on that line after every move.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.measurement.fit.outlines import Outlines

#: The gap in px under which two objects touch, if their levels are equal and if they are far apart.
#: Between unequal levels, a narrow gap looks just like a slight shift of a shared boundary.
TOUCHING, OVERLAPPING = (0.3, 0.9), (0.0, 0.0)
REACH = 1.8  # in sides: a little more than two rings can run into each other in one move
FACING = -0.5  # the largest cosine between the normals of two vertices that face each other
BESIDE = 0.75  # in sides, how far along the boundary two such vertices may be apart


class Contacts(NamedTuple):
    own: Ints  # the vertices that touch another object
    other: Ints  # and that object's nearest vertex to each


NO_CONTACTS = Contacts(np.empty(0, np.intp), np.empty(0, np.intp))


def between(
    outlines: Outlines, heights: Floats, gaps: tuple[float, float] = TOUCHING
) -> tuple[Contacts, Floats]:
    """Return where objects touch, and the gap there, which is negative for an overlap."""
    owner, points, normals = outlines.rings.owner, outlines.points, outlines.normals
    tree = KDTree(points[:, None].view(float), balanced_tree=False)
    spacing = outlines.spacing
    pairs = tree.query_pairs(REACH * spacing.max(), output_type="ndarray")
    pairs = pairs[owner[pairs[:, 0]] != owner[pairs[:, 1]]]
    own, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    facing = (normals[own] * normals[other].conj()).real < FACING
    own, other = own[facing], other[facing]
    # Across the boundary is the real part, and along it the imaginary.
    offsets = (points[other] - points[own]) * np.exp(-1j * np.angle(normals[own] - normals[other]))
    order = np.lexsort([np.abs(offsets), own])
    nearest = order[np.diff(own[order], prepend=-1) > 0]
    own, other, offsets = own[nearest], other[nearest], offsets[nearest]
    a, b = heights[own], heights[other]
    gap = np.interp(np.abs(a - b) / (np.maximum(np.abs(a), np.abs(b)) + 1e-9), (0, 1), gaps)
    meet = (offsets.real < gap) & (np.abs(offsets.imag) < BESIDE * spacing[other])
    meet &= -offsets.real < REACH * np.maximum(spacing[own], spacing[other])
    return Contacts(own[meet], other[meet]), offsets.real[meet]


def colouring(first: Ints, second: Ints, count: int) -> Ints:
    """Return one of a few colours for each of `count` objects, unlike for each pair given."""
    colours = [0] * count
    earlier: dict[int, list[int]] = {}
    pairs = np.unique(np.maximum(first, second) * np.int64(count) + np.minimum(first, second))
    for pair in pairs.tolist():
        earlier.setdefault(pair // count, []).append(pair % count)
    for number, neighbours in earlier.items():
        taken = {colours[n] for n in neighbours}
        colours[number] = min(set(range(len(taken) + 1)) - taken)
    return np.array(colours, np.intp)
