"""The scene of some traced regions: each with its own level, and held loosely where it lies."""

from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.imaging.edges import edge_blur
from subpixel_ref.imaging.smoothing import filled
from subpixel_ref.measurement.find import tracing
from subpixel_ref.measurement.find.instances import means
from subpixel_ref.measurement.find.network import FINE
from subpixel_ref.measurement.find.survey import Regions, Survey
from subpixel_ref.measurement.fit.fitting import Fitter
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.scene import Relief, Scene
from subpixel_ref.measurement.fit.territory import Territory

ROUGH_STEPS = (3, 2)  # from traced regions, before and after the pixels are shared out again
FOUND_TETHER, GIVEN_TETHER = 2.0, 0.3  # precisions, for a px of outline
LEAST_CONTRAST = 0.02  # of a typical object's, for a region that does not stand out at all


def traced_scene(fitter: Fitter, first: Survey, tether: float) -> tuple[Scene, Polygons, Ints]:
    """Return the scene of the surveyed regions, and each object's polygon and label."""
    readings, regions = fitter.readings, first.regions
    background, shape = first.background.astype(np.float32), readings.view.shape
    signal = filled(readings.values - background, readings.used) * readings.view
    pixels = regions.on_pixels(shape) * readings.view
    blur = fitter.given.blur_sd
    if blur is None and pixels.any():
        heights = _clear_of_zero(means(signal, pixels)[1:])
        blur = edge_blur(signal / Territory(pixels - 1).paint(heights))
    cells = (
        ((np.arange(n) + 0.5) * regions.step).astype(int).clip(0, m - 1)
        for n, m in zip(regions.labels.shape, shape, strict=True)
    )
    view = readings.view[np.ix_(*cells)]
    polygons, labels = tracing.traced(regions.labels, regions.inside, view, regions.step, blur or 0)
    count, territory = len(polygons), Territory(pixels - 1)
    scene = Scene.plain(territory, np.ones(count), blur or 0.0, background, first.noise_sd)
    if not count:
        return scene, polygons, labels
    scene = scene.outlined(polygons)
    if fitter.given.foreground is None:
        sums = scene.territory_sum(scene.cover * signal), scene.territory_sum(scene.cover**2)
        contrasts = _clear_of_zero(sums[0] / (sums[1] + 1e-9))
        scene = replace(scene, contrasts=contrasts, nominal=np.sign(contrasts))
    flat = np.zeros(shape, np.float32)
    scene = replace(scene, tethers=np.full(count, tether), relief=Relief(flat, flat, flat))
    return scene, polygons, labels


def _clear_of_zero(contrasts: Floats) -> Floats:
    return np.asarray(np.copysign(np.maximum(np.abs(contrasts), LEAST_CONTRAST), contrasts))


def found_tether(regions: Regions) -> float:
    """A binned view's errors are as many times larger, and reach as many times further."""
    return FOUND_TETHER / max(FINE * regions.step, 1) ** 3


def settled(fitter: Fitter, scene: Scene) -> Scene:
    """Return a scene of traced regions after its rough steps."""
    if scene.is_empty:
        return scene
    scene = fitter.acclimatised(scene)
    for steps in ROUGH_STEPS:
        scene = fitter.roughly(scene, steps).mapped()
    return scene
