"""Spend nothing on empty ground: pack the parts of a sparse record that hold anything side by side.

The packed record is measured like any other, so its objects still share their blur and contrast.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from subpixel_ref.array_types import Bools, Ints, Reals
from subpixel_ref.cores import in_threads
from subpixel_ref.imaging.noise import robust_sd
from subpixel_ref.imaging.robust import tukey_weights
from subpixel_ref.imaging.smoothing import noise_gain, smooth
from subpixel_ref.measurement.find.detection import SCALES
from subpixel_ref.measurement.fit.background import HIGHEST_DEGREE, WILD, Surfaces
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.pieces import runs

LEAST_PIXELS = 2**19  # a smaller record is soon measured whole
MOST_PACKED = 0.5  # the share of the record past which packing saves too little
BLOCK = 16  # px. A block is kept if anything stands out in it, or in one beside it
GUTTER = 2  # blocks of unused pixels that are kept past the frame, for cut objects to close in
AROUND = np.ones((3, 3), bool)
GROUND_SAMPLES = 512  # along a side, to which the ground is fitted
STRIP = 16 * BLOCK  # rows that are searched at a time
SIGMAS = 5.0  # a rise that is kept. An object needs at least 6 in a record of `LEAST_PIXELS`
MOST_TEXTURE = 3.0  # the most by which correlated noise may raise that bar
ROUNDING = 1e-6  # of the record's range: the noise of one that has none


@dataclass(frozen=True, eq=False)
class Packing:
    """Where each block of the packed record comes from. Blocks that moved together are a patch."""

    patches: Ints  # from 1, and 0 for a block that holds nothing
    shifts: Ints  # for each patch, the rows and columns of pixels back to the record

    @classmethod
    def of(cls, kept: Bools) -> "Packing":
        """Return the packing of some blocks: the patches' boxes go on shelves, tallest first."""
        patches, _ = ndimage.label(np.pad(kept, GUTTER, "edge"), AROUND)
        boxes = ndimage.find_objects(patches)
        sizes = np.array([patches[box].shape for box in boxes])
        width = max(sizes[:, 1].max(), math.isqrt(sizes.prod(axis=1).sum()))
        places, top, left, bottom = np.zeros_like(sizes), 0, 0, 0
        for k in np.argsort(-sizes[:, 0], kind="stable"):
            if left + sizes[k, 1] > width:
                top, left = bottom, 0
            places[k] = top, left
            left, bottom = left + sizes[k, 1], max(bottom, top + sizes[k, 0])
        origins = np.array([(rows.start, cols.start) for rows, cols in boxes])
        shifts = np.vstack([(0, 0), origins - places])
        packed, numbers = np.zeros((bottom, width), np.intp), patches[patches > 0]
        packed[*(np.argwhere(patches) - shifts[numbers]).T] = numbers
        return cls(packed, BLOCK * (shifts - GUTTER))

    def packed(self, image: NDArray[Any], unused: float | None) -> NDArray[Any]:
        """Return an image in its packed form. Without `unused`, it runs on past the frame."""
        rows, cols = (
            (BLOCK * blocks + self.shifts[self.patches, axis])[:, None, :, None]
            for axis, blocks in enumerate(np.indices(self.patches.shape))
        )
        rows, cols = rows + np.arange(BLOCK)[:, None, None], cols + np.arange(BLOCK)
        held = (self.patches > 0)[:, None, :, None] & (rows >= 0) & (rows < len(image))
        held = held & (cols >= 0) & (cols < image.shape[1])
        values = image[rows.clip(0, len(image) - 1), cols.clip(0, image.shape[1] - 1)]
        values = values if unused is None else np.where(held, values, unused)
        return np.reshape(values, (BLOCK * len(self.patches), -1))

    def unpacked(self, polygons: Polygons) -> Polygons | None:
        """Return polygons in the record's places, or None if any runs to the edge of its patch."""
        xy, framed = shapely.get_coordinates(polygons), np.pad(self.patches, 1)
        first, *others = (
            framed[*(xy[:, ::-1] + corner).T.astype(np.intp) // BLOCK]
            for corner in BLOCK + np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        )
        if not (first.all() and np.equal(others, first).all()):
            return None
        return np.asarray(shapely.set_coordinates(polygons.copy(), xy + self.shifts[first, ::-1]))


def sparse_packing(
    record: Reals, noise_sd: float, labels: Ints | None
) -> tuple[Packing, Reals] | None:
    """Return the packing of a large, sparse record, and the packed unevenness of its ground."""
    if record.size < LEAST_PIXELS:
        return None
    noise_sd = max(noise_sd, ROUNDING)
    ground = _ground(record, noise_sd)
    kept = _standing_out(record, ground, noise_sd)
    if labels is not None:
        kept |= _in_blocks(np.maximum, labels) > 0
    used = _in_blocks(np.logical_and, ~np.isnan(record))
    if not used.any():
        return None
    # Even a blank record has a patch, which shows its noise.
    kept.flat[ndimage.distance_transform_cdt(np.pad(used, 1))[1:-1, 1:-1].argmax()] = True
    packing = Packing.of(ndimage.binary_dilation(kept, AROUND))
    if packing.patches.size * BLOCK**2 > MOST_PACKED * record.size:
        return None
    ground -= ground.mean()
    return packing, packing.packed(ground, None)


def _ground(record: Reals, noise_sd: float) -> Reals:
    """Return the smooth surface on which most of a record lies."""
    step = -(-max(record.shape) // GROUND_SAMPLES)
    sample, known = np.nan_to_num(record[::step, ::step]), ~np.isnan(record[::step, ::step])
    if not known.any():
        return np.full(record.shape, np.nanmedian(record))
    rough = Surfaces(sample.shape).under_most(sample, known)
    near = sample.clip(rough - WILD * noise_sd, rough + WILD * noise_sd).astype(np.float32)
    weights = known * tukey_weights(sample - rough, WILD * noise_sd) + 1e-6
    return Surfaces(record.shape, step).fitted(near, weights, noise_sd, HIGHEST_DEGREE)


def _standing_out(record: Reals, ground: Reals, noise_sd: float) -> Bools:
    """Return the blocks in which the record leaves the ground, at any of the detector's scales."""

    def search(strip: slice) -> list[list[Reals]]:
        # With a border, an object on the seam between two strips stands as high as any other.
        around = slice(max(strip.start - BLOCK, 0), strip.stop + BLOCK)
        own = slice(strip.start - around.start, strip.stop - around.start)
        excess = np.nan_to_num(record[around] - ground[around], copy=False)
        scores = (
            np.abs(smooth(excess, s)[own]) / np.float32(noise_sd * noise_gain(s)) for s in SCALES
        )
        return [[_in_blocks(np.maximum, z), z[BLOCK // 2 :: BLOCK].ravel()] for z in scores]

    strips = in_threads(search, runs(len(record), STRIP))
    kept = []
    for scale in zip(*strips, strict=True):
        peaks, samples = map(np.concatenate, zip(*scale, strict=True))
        kept.append(peaks > SIGMAS * np.clip(robust_sd(samples), 1, MOST_TEXTURE))
    return np.asarray(np.any(kept, axis=0))


def _in_blocks(operation: np.ufunc, image: NDArray[Any]) -> NDArray[Any]:
    rows = np.array([operation.reduce(image[band]) for band in runs(len(image), BLOCK)])
    return operation.reduceat(rows, np.arange(0, image.shape[1], BLOCK), axis=1)
