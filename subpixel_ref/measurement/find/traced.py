"""The scene of some traced regions: each with its own level, and held loosely where it lies."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subpixel_ref.array_types import Floats, Ints, Reals
from subpixel_ref.imaging.edges import edge_blur
from subpixel_ref.imaging.smoothing import NEIGHBOURS, filled, highest_within, slopes
from subpixel_ref.measurement.find import tracing
from subpixel_ref.measurement.find.network import FINE
from subpixel_ref.measurement.find.survey import Regions, Survey
from subpixel_ref.measurement.fit.blur import MOST_BLUR, Blur
from subpixel_ref.measurement.fit.fitting import Fitter
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.scene import BARE, Relief, Scene
from subpixel_ref.measurement.fit.territory import Territory


class Steps(NamedTuple):
    apart: int
    joined: int


STEPS, FLAT_STEPS = Steps(3, 3), Steps(5, 4)
#: Precisions, for a px of outline under a blur of 1 px. The first was chosen on simulated scenes
#: and on labelled images kept from the network; the second lets rough labels move by 2 px.
FOUND_TETHER, GIVEN_TETHER = 8.0, 0.3
SOFTER = 2.5  # times the usual variance of an edge, past which an object is out of focus
LEAST_CONTRAST = 0.02  # of a typical object's, for a region that does not stand out at all


def traced_scene(fitter: Fitter, first: Survey, regions: Regions) -> tuple[Scene, Polygons, Ints]:
    """Return the scene of some regions, and each object's polygon and label."""
    readings = fitter.readings
    background, shape = first.background, readings.view.shape
    signal = filled(readings.values - background, readings.used) * readings.view
    pixels = regions.on_pixels(regions.labels, shape) * readings.view
    blur, territory = fitter.given.blur_sd, Territory(pixels - 1)
    if blur is None and pixels.any():
        heights = _clear_of_zero(_medians(signal, pixels, pixels.max()))
        blur = edge_blur(signal / territory.paint(heights))
    cells = (
        ((np.arange(n) + 0.5) * regions.step).astype(int).clip(0, m - 1)
        for n, m in zip(regions.labels.shape, shape, strict=True)
    )
    view = readings.view[next(cells)].take(next(cells), axis=1)
    polygons, labels = tracing.traced(regions.labels, regions.inside, view, regions.step, blur or 0)
    count = len(polygons)
    scene = Scene.plain(
        territory, np.ones(count), blur or 0.0, background, first.noise_sd, fitter.given
    )
    if not count:
        return scene, polygons, labels
    scene = scene.outlined(polygons)
    if fitter.given.foreground is None:
        own = scene.territory.paint(np.arange(1.0, count + 1)).astype(np.int32)
        own *= scene.cover >= scene.territory.paint(_deep(scene))
        contrasts = _clear_of_zero(_medians(signal / np.maximum(scene.cover, BARE), own, count))
        scene = replace(scene, contrasts=contrasts, nominal=np.sign(contrasts))
    if fitter.given.blur_sd is None:
        scene = replace(scene, blur=_own_blurs(scene, signal))
    return replace(scene, tethers=np.full(count, GIVEN_TETHER), alike=False), polygons, labels


def _own_blurs(scene: Scene, signal: Reals) -> Blur:
    """Return the blur, with a wider one for each object whose edge is far softer than is usual."""
    steepest = highest_within(slopes(signal, NEIGHBOURS), 3)
    # A blurred edge of height 1 has the slope 1 / √(2π variance).
    variances = (scene.contrasts / (scene.along_outlines(steepest) + 1e-6)) ** 2 / (2 * np.pi)
    usual = np.quantile(variances, 0.5, method="lower")
    soft = (variances > SOFTER * usual) & scene.isolated()
    return Blur(scene.blur.sd, soft * (variances - usual).clip(0, MOST_BLUR**2 - scene.blur.sd**2))


def _deep(scene: Scene) -> Floats:
    """Return half the cover that each object's light usually comes with."""
    return scene.territory_sum(scene.cover**2) / (2 * scene.territory_sum(scene.cover) + 1e-9)


def _medians(image: Reals, labels: NDArray[np.integer[Any]], count: int) -> Floats:
    """Return the median of each label from 1, which foci do not raise; 0 for one that is absent."""
    owners, values = labels[labels > 0] - 1, image[labels > 0]
    order = values.argsort()
    order = order[owners[order].astype(np.min_scalar_type(count)).argsort(kind="stable")]
    sizes = np.bincount(owners, minlength=count)
    middles = np.where(sizes, sizes.cumsum() - (sizes + 1) // 2, -1)
    return np.append(values[order].astype(float), 0)[middles]


def _clear_of_zero(contrasts: Floats) -> Floats:
    return np.asarray(np.copysign(np.maximum(np.abs(contrasts), LEAST_CONTRAST), contrasts))


def found_tethers(regions: Regions, blur: Blur) -> Floats:
    """The network's errors grow with the blur. A binned view's are larger, and reach further."""
    return np.asarray(FOUND_TETHER / blur.spreads**2 / max(FINE * regions.step, 1) ** 3)


def settled(fitter: Fitter, scene: Scene, rough: bool = False) -> Scene:
    """Return a scene of traced regions after its rough steps, and with its relief.

    Relief would take up the errors of outlines that are a pixel or more out. So `rough` ones are
    first fitted without it.
    """
    if scene.is_empty:
        return scene
    if rough:
        scene = roughly(fitter, scene, FLAT_STEPS)
    none = np.zeros(scene.shape, np.float32)
    scene = fitter.with_relief_and_noise(replace(scene, relief=Relief(none, none, none)))
    return roughly(fitter, scene, STEPS)


def roughly(fitter: Fitter, scene: Scene, steps: Steps) -> Scene:
    scene = fitter.roughly(scene, steps.apart).mapped()
    return fitter.roughly(scene, steps.joined, joined=True).mapped()
