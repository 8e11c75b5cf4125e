"""Total length and width from `measure`, beside a threshold with a skeleton and skan."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from unittest import mock

import numpy as np
import shapely
import skan
from scipy import ndimage
from skimage.morphology import remove_small_holes, remove_small_objects, skeletonize

import subpixel_ref as sr
from benchmarks import strands
from benchmarks.report import table, timed
from subpixel_ref.measurement.describe import objects
from tests.measurement import scenes

SEEDS = range(1000, 1008)
CONDITIONS = ("microscope", "dim")
SMOOTHINGS, THRESHOLDS, PRUNINGS = (0, 0.8), np.arange(0.3, 0.71, 0.05), (0, 3, 6, 10)
SPECK = 6  # pixels


def cases(family: str, condition: str, seeds: range = SEEDS) -> Iterator[tuple[np.ndarray, tuple]]:
    blur_sd, noise_sd = scenes.CONDITIONS[condition]
    for seed in seeds:
        rng = np.random.default_rng(seed)
        scene = strands.FAMILIES[family](rng)
        shape = shapely.union_all([strand.body for strand in scene])
        clean = scenes.render(shape, (strands.SIZE,) * 2, blur_sd)
        yield rng.normal(clean, noise_sd), strands.truth(scene)


def measured(record: np.ndarray) -> tuple[float, float]:
    result = sr.measure(record, objects="bright")
    widths, lengths = result.widths()
    return result.totals.length, np.average(widths, weights=lengths)


def skeletal(record: np.ndarray) -> Iterator[tuple[float, float]]:
    """Yield the total length and the mean width under every setting."""
    for smoothing, threshold in product(SMOOTHINGS, THRESHOLDS):
        mask = ndimage.gaussian_filter(record, smoothing) > threshold
        mask = remove_small_holes(remove_small_objects(mask, max_size=SPECK), max_size=SPECK)
        depth = ndimage.distance_transform_edt(mask)
        paths = skan.Skeleton(np.where(skeletonize(mask), depth, 0))
        rows = skan.summarize(paths, separator="_")
        ends = rows[["node_id_src", "node_id_dst"]].to_numpy()
        caps = (depth[tuple(paths.coordinates.T)] * (paths.degrees == 1))[ends].sum(axis=1)
        for pruning, capped, offset in product(PRUNINGS, (0, 1), (0, 1)):
            kept = (rows.branch_type != 1) | (rows.branch_distance > pruning)
            lengths = rows.branch_distance[kept]
            width = 2 * np.average(rows.mean_pixel_value[kept], weights=lengths) - offset
            yield lengths.sum() + capped * caps[kept].sum(), width


def errors(family: str, condition: str, seeds: range = SEEDS) -> tuple[np.ndarray, np.ndarray]:
    """Return our mean relative errors in length and width, and those of the best setting."""
    ours, theirs = [], []
    for record, right in cases(family, condition, seeds):
        ours.append(np.divide(measured(record), right) - 1)
        theirs.append(np.divide(list(skeletal(record)), right) - 1)
    by_setting = np.abs(theirs).mean(axis=0)
    return np.abs(ours).mean(axis=0), by_setting[by_setting.sum(axis=1).argmin()]


def share_of_time(record: np.ndarray) -> float:
    """Return the time that describing the outlines takes, over the rest of `measure`'s."""
    spent = []

    def described(*arguments: object) -> object:
        result, seconds = timed(partial(objects.described, *arguments))
        spent.append(seconds)
        return result

    with mock.patch("subpixel_ref.measurement.measure.described", described):
        _, whole = timed(partial(sr.measure, record))
    return spent[0] / (whole - spent[0])


def busy_records() -> Iterator[np.ndarray]:
    """Yield 1,024 specks, and one network, each of 384 x 384."""
    rng = np.random.default_rng(SEEDS[0])
    centres = 12 * np.indices((32, 32)).reshape(2, -1).T + rng.uniform(4.5, 7.5, (1024, 2))
    specks = shapely.buffer(shapely.points(centres), rng.uniform(1.5, 3, 1024))
    walls = shapely.voronoi_polygons(
        shapely.multipoints(rng.uniform(0, 384, (300, 2))), only_edges=True
    )
    for shape in shapely.union_all(specks), (walls & shapely.box(-9, -9, 393, 393)).buffer(1.5):
        yield rng.normal(scenes.render(shape, (384, 384), 0.8), 0.02)


def section() -> str:
    rows, every = [], []
    for family, condition in product(strands.FAMILIES, CONDITIONS):
        every.append(np.ravel(errors(family, condition), "F"))
        rows.append([family, condition, *(f"{error:.2%}" for error in every[-1])])
    rows.append(["mean", "", *(f"{error:.2%}" for error in np.mean(every, axis=0))])
    specks, network = map(share_of_time, busy_records())
    return (
        "## Centrelines\n\n"
        f"Each row is the mean relative error over {len(SEEDS)} scenes of {strands.SIZE} px, with "
        "strands 2 to 9 px wide, under the [conditions above](#outlines). `measure` is told the "
        "polarity. The peer is a threshold, scikit-image's skeleton and skan, with widths from the "
        "distance transform. For each row it has the smoothing, threshold, pruning, tip caps and "
        "width offset that give the least sum of the two errors against the truth.\n\n"
        + table(("Scenes", "Record", "Total length", "Peer", "Mean width", "Peer"), rows)
        + f"\n\nCentrelines, sizes and intensities add {specks:.0%} to `measure`'s time on "
        f"1,024 specks, and {network:.0%} on one network of 384 × 384."
    )
