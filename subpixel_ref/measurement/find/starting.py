"""Draw a scene afresh: from the first survey, or from an earlier scene and what it missed."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from subpixel_ref.array_types import Bools, Floats, Ints, Reals, Singles
from subpixel_ref.imaging.robust import weighted_median
from subpixel_ref.measurement.find import detection, significance
from subpixel_ref.measurement.find.drawing import draw
from subpixel_ref.measurement.find.survey import Survey
from subpixel_ref.measurement.fit import optics, topology
from subpixel_ref.measurement.fit.levels import MOST_BLUR
from subpixel_ref.measurement.fit.outlines import Outlines, Polygons
from subpixel_ref.measurement.fit.scene import Given, Scene, vertex_spacing
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.measurement.fit.territory import Territory, owners
from subpixel_ref.model.blur import PIXEL_VARIANCE

LENIENCE = 0.8  # a drawn object has not been fitted yet, so it need not be quite as convincing
NO_OUTLINES = Outlines.of(np.empty(0, object))


def first_scene(readings: Readings, first: Survey, given: Given) -> Scene:
    """Return the scene in which each patch that stands out has its own height as its contrast."""
    background = first.background.astype(np.float32)
    signal = detection.filled(readings.values - background, readings.used) * readings.view
    found = detection.detect(signal, readings.view, first.noise_sd)
    patches, count = found.patches(significance.FAINTEST * found.typical, readings.view)
    contrasts = _contrasts(found.heights(patches, count, signal), given)
    scene = Scene(
        outlines=NO_OUTLINES,
        contrasts=contrasts,
        territory=Territory(patches),
        background=background,
        shading=0.0,
        blur=given.blur_sd or 0.0,
        noise_sd=first.noise_sd,
        white_sd=first.noise_sd,
        low_frequency_sd=first.noise_sd,
        variances=first.noise_sd**2 + (0.02 * contrasts) ** 2,
    )
    if not count:
        return scene
    if given.blur_sd is None:
        heights = scene.territory.paint(found.heights(patches, count, found.smoothed))
        scene = replace(scene, blur=_edge_blur(found, heights, readings.view))
    return _drawn(scene, signal, readings.view, significance.least_sizes(scene, LENIENCE))


def redrawn(readings: Readings, scene: Scene, given: Given) -> Scene:
    """Return the scene drawn with its fitted blur and contrasts, and with any objects it missed."""
    values = readings.completed(scene.background + scene.light)
    signal = (values - scene.background) / scene.lighting
    residuals = (signal - scene.light / scene.lighting) * readings.used
    found = detection.detect_at(max(0.7, scene.blur), residuals, readings.used, scene.noise_sd)
    # A real lens puts a faint halo round a bright object, which must not become another.
    nearby = scene.territory.paint(scene.contrasts)
    clear = scene.bare & (found.smoothed > 0.15 * nearby) & readings.used
    patches, count = found.patches(significance.least_heights(scene).min(), clear)
    least = significance.least_sizes(scene, LENIENCE)
    scene = replace(scene, contrasts=_promoted(scene))
    if count:
        heights = found.heights(patches, count, residuals)
        labels = np.where(patches < 0, -1, patches + len(scene.contrasts))
        labels = np.maximum(labels, owners(scene.outlines, labels.shape))
        scene = replace(
            scene,
            territory=Territory(labels),
            contrasts=np.append(scene.contrasts, _contrasts(heights, given)),
            variances=np.append(scene.variances, np.full(count, np.median(scene.variances))),
        )
        least = np.vstack([least, np.tile(np.median(least, axis=0), (count, 1))])
    return _drawn(scene, signal, readings.view, least)


def tidied(scene: Scene) -> Scene:
    """Return the scene with crossed outlines mended, and without what noise could explain."""
    return _holding(scene, *significant_polygons(scene))


def significant_polygons(scene: Scene) -> tuple[Polygons, Ints]:
    """Return the valid polygons that stand clear of the noise, and the object that each is from."""
    polygons, sources = topology.untangled(scene.outlines.curve.polygons())
    least = significance.least_sizes(scene, strictness=1.0)
    polygons, kept = topology.pruned(polygons, least[sources], scene.shape)
    return polygons, sources[kept]


def _contrasts(heights: Floats, given: Given) -> Floats:
    """Guess the contrasts of patches, erring high: objects drawn too fat merge for good."""
    return 1.15 * heights if given.foreground is None else np.ones(len(heights))


def _promoted(scene: Scene) -> Floats:
    """Return the contrasts, with the usual one for each speck that could pass for having it.

    A speck smaller than the blur starts too large and dim, and the fit is slow to find that out.
    """
    light = np.maximum(scene.territory_sum(scene.light), 1e-9)
    usual = weighted_median(scene.contrasts, light)
    spot = 2 * np.pi * optics.spread(scene.blur) ** 2
    reached, if_usual = (-np.expm1(-light / (c * spot)) for c in (scene.contrasts, usual))
    alike = (reached < 0.9) & (usual * if_usual < 1.35 * scene.contrasts * reached)
    return np.where(alike, np.maximum(scene.contrasts, usual), scene.contrasts)


def _drawn(scene: Scene, signal: Reals, used: Bools, least_sizes: Floats) -> Scene:
    """Return the scene with new objects, each taking after an old one on whose ground it lies."""
    noise_sd = scene.object_noise()
    polygons = draw(signal, used, scene.territory.labels, scene.contrasts, scene.blur, noise_sd)
    outlines = Outlines.of(polygons)
    met = scene.territory.labels[outlines.pixels(used.shape)]
    counts = np.bincount(outlines.rings.owner)
    order = np.lexsort([scene.contrasts[met], outlines.rings.owner])
    middling = met[order[np.cumsum(counts) - (counts + 1) // 2]]
    polygons, kept = topology.pruned(polygons, least_sizes[middling], used.shape)
    return _holding(scene, polygons, middling[kept])


def _holding(scene: Scene, polygons: Polygons, sources: Ints) -> Scene:
    """Return the scene with these objects, which have the contrasts of the old `sources`."""
    if not len(polygons):
        return replace(scene, outlines=NO_OUTLINES)
    outlines = Outlines.of(polygons).resampled(vertex_spacing(scene.blur))[0]
    return replace(
        scene,
        outlines=outlines,
        contrasts=scene.contrasts[sources],
        variances=scene.variances[sources],
        territory=Territory.around(outlines, scene.shape),
    )


def _edge_blur(found: detection.Detection, heights: Singles, used: Bools) -> float:
    """Return the blur under which a straight edge is as steep as the patches' are, half way up.

    Such an edge has slope 1 / √(2π variance), where the variance includes the smoothing, the
    pixel's width and the central difference.
    """
    inside = found.smoothed > heights / 2
    edge = inside & ~ndimage.binary_erosion(inside, border_value=1) & ndimage.binary_erosion(used)
    if not edge.any():
        return 0.0
    steepest = ndimage.maximum_filter(np.hypot(*np.gradient(found.smoothed)), 3)
    slope = weighted_median((steepest / (1.15 * heights))[edge], heights[edge] ** 2)
    variance = 1 / (2 * np.pi * slope**2 + 1e-9) - found.scale**2 - PIXEL_VARIANCE - 1 / 3
    return float(np.sqrt(np.clip(variance, 0, MOST_BLUR**2)))
