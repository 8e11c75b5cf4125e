"""How large an object or a hole must be to be believed."""

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.imaging.robust import weighted_median
from subpixel_ref.measurement.find import detection
from subpixel_ref.measurement.fit.scene import Scene
from subpixel_ref.measurement.fit.topology import SMALLEST
from subpixel_ref.model.blur import PIXEL_VARIANCE

#: As shares of a typical object's height: the faintest object, and one bright enough anywhere.
FAINTEST, PLAIN = 0.06, 0.3
FAILING = 4  # sds of the residuals beyond the noise, which the model's failings may reach
PEAK = 1.3  # an object's height, over the mean height of its light


def least_sizes(scene: Scene, strictness: float) -> Floats:
    """Return the least (area, mean width) of a piece of each object, or of a hole in it.

    It must stand clear of the noise, and be brighter than the model's own failings.
    """
    variance = _speck_variances(scene)
    area = least_areas(scene, max(scene.low_frequency_sd, scene.object_noise()), strictness)
    # Its height is about 1 - exp(-A / 2π variance), and a line's is its width / √(2π variance).
    height = strictness * least_heights(scene) / scene.contrasts
    area = np.maximum(area, -2 * np.pi * variance * np.log1p(-np.minimum(height, 0.99)))
    width = height * np.sqrt(2 * np.pi * variance)
    return np.column_stack([np.where(height < 1, area, np.inf), width])


def least_areas(scene: Scene, noise_sd: float, strictness: float) -> Floats:
    """Return the area at which each object would stand clear of white noise."""
    need = (strictness * detection.sigmas(scene.searched) * noise_sd / scene.contrasts) ** 2
    # The squares of the pixels of a patch of area A sum to about A² / (A + 4π variance).
    area = (need + np.sqrt(need**2 + 16 * np.pi * _speck_variances(scene) * need)) / 2
    return np.asarray(np.maximum(area, SMALLEST))


def _speck_variances(scene: Scene) -> Floats:
    return scene.blur.spreads**2 + PIXEL_VARIANCE  # a speck may straddle pixels


def least_heights(scene: Scene) -> Floats:
    """Return the height, near each object, of what texture, halos and the like could mimic.

    They show as residuals beyond the pixels' own noise. A clean record can hold faint objects.
    """
    failings = FAILING * np.sqrt(np.maximum(scene.variances - scene.white_sd**2, 0))
    if scene.is_empty:
        return np.zeros(len(failings))
    light = np.maximum(scene.territory_sum(scene.light), 1e-9)
    heights = np.minimum(scene.territory_sum(scene.light**2) / light * PEAK, scene.contrasts)
    typical = weighted_median(heights, light)
    anywhere = np.clip(weighted_median(failings, light), FAINTEST * typical, PLAIN * typical)
    return np.asarray(np.maximum(anywhere, np.minimum(failings, PLAIN * heights)))
