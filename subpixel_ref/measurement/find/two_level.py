"""The objects of a two-level record: draw, fit roughly, and draw again until the levels settle.

Where the paper's model holds, this finds gaps, holes and specks down to the limit that noise sets.
"""

from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Bools, Floats, Ints, Reals
from subpixel_ref.imaging.edges import edge_blur
from subpixel_ref.imaging.noise import robust_sd
from subpixel_ref.imaging.robust import roughness
from subpixel_ref.imaging.smoothing import NEIGHBOURS, filled
from subpixel_ref.measurement.find import detection, significance
from subpixel_ref.measurement.find.drawing import draw
from subpixel_ref.measurement.find.survey import Survey
from subpixel_ref.measurement.fit import noise, topology
from subpixel_ref.measurement.fit.blur import Blur
from subpixel_ref.measurement.fit.fitting import Fitter
from subpixel_ref.measurement.fit.likelihood import Likelihood
from subpixel_ref.measurement.fit.outlines import Outlines, Polygons
from subpixel_ref.measurement.fit.posterior import solve
from subpixel_ref.measurement.fit.priors import LOOSEST, SMOOTH
from subpixel_ref.measurement.fit.scene import Given, Scene
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.measurement.fit.territory import Territory, owners

ROUGH_STEPS = (2, 2, 2, 2)  # after each drawing that may be needed
SETTLED = 0.05  # a relative change in the contrast or the blur too small to alter a drawing
LENIENCE = 0.8  # a drawn object has not been fitted yet, so it need not be quite as convincing
HEADROOM = 1.15  # contrasts are guessed this much too high, since objects drawn fat merge for good
# Two levels explain a record within these, as found on simulated scenes after the rough steps.
MOST_EXCESS = 1.3  # the residuals' variance, over that of their white part
MOST_ERROR = 0.01  # what may be added to that, as a share of the contrast; more for sharp edges
MOST_TEXTURE = 3.0  # the noise over a few pixels, beside that of one
LEAST_TEXTURE = 0.04  # and what may be added to that, as a share of a typical contrast


def drawn_scene(fitter: Fitter, first: Survey, give_up: bool) -> Scene:
    """Return the roughly fitted scene. It is empty, if `give_up`, where the ground is textured."""
    scene = _first_scene(fitter.readings, first, fitter.given)
    for number, steps in enumerate(ROUGH_STEPS, 1):
        if scene.is_empty:
            return scene
        before, scene = (scene.contrasts, scene.blur), fitter.roughly(scene, steps)
        if give_up and number == 1 and _textured(fitter.readings, scene):
            return scene.outlined(np.empty(0, object))
        if number == len(ROUGH_STEPS) or (number > 1 and _settled(scene, *before)):
            break
        scene = _redrawn(fitter.readings, scene, fitter.given)
    polygons, sources = topology.untangled(scene.outlines.curve.polygons())
    return _significant(scene, polygons, sources, significance.least_sizes(scene, strictness=1.0))


def _textured(readings: Readings, scene: Scene) -> bool:
    """Return whether the ground departs from the scene by more than its white noise would."""
    pixels = scene.bare & readings.plain
    residuals = readings.values - scene.expected
    white = max(robust_sd(roughness(residuals)[pixels[1:-1, 1:-1]]), scene.white_sd)
    smoothed = noise.whitened(residuals * pixels, noise.CORRELATION_SCALE)
    return robust_sd(smoothed[pixels]) > MOST_TEXTURE * white + LEAST_TEXTURE


def explained(fitter: Fitter, scene: Scene) -> Bools:
    """Return the objects near which the residuals are like white noise, or are slight.

    What a freer outline could explain does not count, since the rough steps round off corners.
    """
    if fitter.given.foreground is not None:  # the caller says that the objects are flat
        return np.ones(len(scene.contrasts), bool)
    likelihood = Likelihood(fitter.readings, scene)
    free = solve(likelihood, {SMOOTH: np.full(len(scene.outlines.points), LOOSEST)}, steps=2)
    left = likelihood.residuals - likelihood.change(free.best.distances)
    image = left.reshape(scene.shape) * fitter.readings.plain
    rough = np.zeros_like(image)
    rough[1:-1, 1:-1] = roughness(image)
    smoothed = noise.whitened(image, noise.CORRELATION_SCALE)
    white, squares, smoothed_squares, pixels = noise.near_objects(
        likelihood, rough, image, smoothed
    )
    squares = np.maximum(squares, smoothed_squares / 2)
    white = np.maximum(white, scene.white_sd**2) * MOST_EXCESS * (1 + np.sqrt(2 / pixels))
    slight = MOST_ERROR * scene.contrasts / np.minimum(scene.blur.spreads, 1)
    return np.asarray(squares < white + slight**2)


def _first_scene(readings: Readings, first: Survey, given: Given) -> Scene:
    """Return the scene in which each patch that stands out has its own height as its contrast."""
    background = first.background
    signal = filled(readings.values - background, readings.used) * readings.view
    found = detection.detect(signal, readings.view, first.noise_sd)
    patches, count = found.patches(significance.FAINTEST * found.typical, readings.view)
    contrasts, territory = (
        _contrasts(found.heights(patches, count, signal), given),
        Territory(patches),
    )
    blur = given.blur_sd
    if blur is None and count:
        blur = edge_blur(signal / territory.paint(contrasts))
    scene = Scene.plain(territory, contrasts, blur or 0.0, background, first.noise_sd, given)
    if not count:
        return scene
    return _segmented(scene, signal, readings.view, significance.least_sizes(scene, LENIENCE))


def _redrawn(readings: Readings, scene: Scene, given: Given) -> Scene:
    """Return the scene drawn with its fitted blur and contrasts, and with any objects it missed."""
    signal = (readings.completed(scene.expected) - scene.background) / scene.lighting
    residuals = (signal - scene.light / scene.lighting) * readings.used
    scale = max(NEIGHBOURS, scene.blur.sd)
    found = detection.detect_at(scale, residuals, readings.used, scene.noise_sd)
    faintest = significance.least_heights(scene).min()
    patches, count = found.patches(faintest, scene.bare & readings.used)
    least = significance.least_sizes(scene, LENIENCE)
    if count:
        known = len(scene.contrasts)
        labels = np.where(patches < 0, owners(scene.outlines, scene.shape), patches + known)
        contrasts = _contrasts(found.heights(patches, count, residuals), given)
        middling = np.full(count, np.argsort(scene.variances)[known // 2])
        sources = np.append(np.arange(known), middling)
        contrasts, least = np.append(scene.contrasts, contrasts), least[sources]
        scene = replace(
            scene.with_objects_like(sources), territory=Territory(labels), contrasts=contrasts
        )
    return _segmented(scene, signal, readings.view, least)


def _contrasts(heights: Floats, given: Given) -> Floats:
    return HEADROOM * heights if given.foreground is None else np.ones(len(heights))


def _segmented(scene: Scene, signal: Reals, used: Bools, least_sizes: Floats) -> Scene:
    """Return the scene with new objects, each taking after an old one on whose ground it lies."""
    territory = scene.territory
    polygons = draw(signal, used, territory, scene.contrasts, scene.blur.sd, scene.object_noise())
    outlines = Outlines.of(polygons)
    met = territory.at(outlines.pixels(used.shape))
    counts = np.bincount(outlines.rings.owner)
    order = np.lexsort([scene.contrasts[met], outlines.rings.owner])
    middling = met[order[np.cumsum(counts) - (counts + 1) // 2]]
    return _significant(scene, polygons, middling, least_sizes)


def _significant(scene: Scene, polygons: Polygons, sources: Ints, least_sizes: Floats) -> Scene:
    """Return the scene with these objects, less what noise could explain."""
    polygons, kept = topology.pruned(polygons, least_sizes[sources], scene.shape)
    return scene.with_objects_like(sources[kept]).outlined(polygons)


def _settled(scene: Scene, contrasts: Floats, blur: Blur) -> bool:
    contrast = np.median(np.log(scene.contrasts / contrasts))
    now, then = scene.blur.spreads, blur.spreads
    change = np.average((now - then) / (1 + now), weights=np.abs(now - then) + 1e-9)
    return bool(max(abs(contrast), abs(change)) < SETTLED)
