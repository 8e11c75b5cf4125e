"""What deserves a second look, and what to try then. A good result gets no note."""

import numpy as np
import shapely
from scipy import ndimage

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.noise import robust_sd
from subpixel_ref.imaging.smoothing import noise_gain, smooth
from subpixel_ref.measurement.find.starts import Start
from subpixel_ref.measurement.fit import noise
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.outlines import Polygons

NOTHING = "No objects were found: nothing stands clear of the noise."
NO_LABELS = "No objects were given: every label in view is 0."
ALL_SMALL = "Objects were found, but all are smaller than `min_area`."
NOT_TWO_LEVEL = (
    "This is not a two-level scene: what lies between the objects varies about as much as they "
    "stand out. Look at the overlay, and try a mask, `objects`, `phases` or `labels`."
)
UNSURE = (
    "Many objects are hard to tell from each other or from the background, so the count may be far "
    "off. Look at the overlay. If it is wrong, mask any captions, or give `objects` or `labels`."
)
TOO_THIN = (
    "The objects are too thin for the record to tell their width from their brightness. "
    "Give the foreground level or the blur for firmer sizes."
)
FEWER_PHASES = "The record does not show that many distinct grey levels: try fewer phases."
NO_EDGES = (
    "The record shows no edge round most of the labels, so their outlines are as you gave them. "
    "Check that the labels belong to this image and this channel."
)

# The first three were chosen on labelled images, to flag poor results and spare good ones.
MOST_DOUBT = 0.15  # see `Regions.doubt`
MOST_TEXTURE = 0.2  # the usual departure of the ground from the background, in contrasts
MOST_CLUTTER = 0.1  # the area of other things that stand out, over that of the objects
STANDING_OUT, HALO = 0.6, 3  # such things have this share of the contrast, this many px from any
CHANCE = 3  # sds of the noise, which are taken from every departure
MOST_CONTRAST_SD = 0.05  # relative, before widths are in doubt
TEXTURED = 30  # a record's spread over a few pixels, beside the noise, if it is far from blank
EVEN_ODDS = 1.5  # log odds, within which either polarity is likely
FOAM, MAT = 0.5, 4  # the share of the record that cells cover, and the holes in a mat of fibres


def notes(start: Start, fit: Fit | None, polygons: Polygons) -> tuple[str, ...]:
    if fit is None and start.labelled is not None:
        return (NO_LABELS,)
    if start.phases is not None and (fit is None or start.phases.gap < 2 * start.survey.noise_sd):
        return (FEWER_PHASES,)
    if fit is None:
        readings, first = start.fitter.readings, start.survey
        ground = noise.whitened(
            (readings.values - first.background) * readings.used, noise.CORRELATION_SCALE
        )
        textured = robust_sd(ground[readings.used]) > TEXTURED * max(first.noise_sd, noise.LEAST)
        return (NOTHING, NOT_TWO_LEVEL) if textured else (NOTHING,)
    scene = fit.scene
    if start.labelled is not None:
        steps = scene.outlines.rings.object_mean(np.abs(scene.heights))
        return (NO_EDGES,) * bool(np.mean(steps < scene.white_sd / 2) > 0.5)
    ground, covered = _ground(fit), shapely.area(polygons).sum()
    textured = bool(len(ground) > covered / 2 and np.median(ground) > MOST_TEXTURE)
    cluttered = np.count_nonzero(ground > STANDING_OUT) > MOST_CLUTTER * (covered + 1)
    signs = {
        NOT_TWO_LEVEL: textured or (cluttered and not start.polarity_given),
        UNSURE: np.mean(scene.tethers > 0) > 0.5 and start.doubt > MOST_DOUBT,
        TOO_THIN: not scene.tethers.any() and fit.contrast_sd > MOST_CONTRAST_SD,
    }
    return tuple(note for note, shown in signs.items() if shown)


def _ground(fit: Fit) -> Floats:
    """Return the departures from the background well away from objects, in typical contrasts."""
    scene = fit.scene
    away = ndimage.binary_erosion(scene.bare, iterations=HALO, border_value=1) & fit.readings.used
    smoothed = smooth(fit.departures * away, noise.CORRELATION_SCALE)[away]
    chance = CHANCE * scene.white_sd * noise_gain(noise.CORRELATION_SCALE)
    return np.asarray(np.maximum(np.abs(smoothed) - chance, 0) / np.median(np.abs(scene.heights)))


def reversible(start: Start, polygons: Polygons) -> bool:
    """Return whether what lies between the objects might as well be the objects."""
    if start.brightness_odds is None or start.polarity_given or not len(polygons):
        return False
    pixels = start.fitter.readings.view.sum() + start.fitter.given.left_out
    return bool(
        abs(start.brightness_odds) < EVEN_ODDS
        or shapely.area(polygons).sum() > FOAM * pixels
        or shapely.get_num_interior_rings(polygons).max() >= MAT
    )
