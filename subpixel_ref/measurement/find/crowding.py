"""A second start, for a record so crowded that most of its pixels are not background.

The first survey then takes the objects, or a grey between the two levels, for the background. The
paper's own estimates (GJ97 §4.1) need no majority, but they do need even light. So where the two
disagree, both are fitted and the record decides.
"""

from dataclasses import replace

import numpy as np

from subpixel_ref.array_types import Floats
from subpixel_ref.measurement.describe import uncertainty
from subpixel_ref.measurement.find.detection import SCALES
from subpixel_ref.measurement.find.survey import Survey
from subpixel_ref.measurement.fit import noise
from subpixel_ref.measurement.fit.fitting import Fit
from subpixel_ref.measurement.fit.scene import Given, GreyScale
from subpixel_ref.reference import estimates

DISAGREEMENT = 0.2  # between the two backgrounds, as a share of the contrast


def second_survey(
    record: Floats, first: Survey, given: Given, objects: str | None
) -> Survey | None:
    """Return the survey that takes the background to be flat, if it differs from the first."""
    if given.background is not None:
        return None
    used = ~np.isnan(record)
    values = np.where(used, first.scale.to_fit(record), 0)
    structure = noise.whitened(values - values[used].mean() * used, SCALES[1])[used].std()
    if structure <= 2 * first.noise_sd or not np.ptp(values):
        return None
    filled = first.scale.to_grey(values)
    foreground, background = estimates.levels(filled, given.foreground, None, objects)
    flat = GreyScale(background, foreground - background)
    gap = first.scale.to_grey(first.background[used]) - background
    if flat.one == 0 or np.sqrt(np.mean((gap / flat.one) ** 2)) < DISAGREEMENT:
        return None
    noise_sd = max(first.noise_sd * abs(first.scale.one / flat.one), noise.LEAST)
    return replace(
        first, scale=flat, background=np.zeros(record.shape), noise_sd=noise_sd, anything=True
    )


def second_is_better(
    record: Floats, first: tuple[Survey, Fit | None], second: tuple[Survey, Fit | None]
) -> bool:
    """The flat background is the simpler account, so it need only be about as good."""
    if second[1] is None:
        return False
    ratio = _unexplained(record, *second) / _unexplained(record, *first)
    return ratio < (1.05 if uncertainty.is_two_level(second[1]) else 0.5)


def _unexplained(record: Floats, start: Survey, fit: Fit | None) -> float:
    """Return the root mean square residual in grey levels."""
    if fit is None:
        residuals = (start.scale.to_fit(record) - start.background)[~np.isnan(record)]
    else:
        residuals = fit.residuals[fit.readings.plain.ravel()]
    return abs(start.scale.one) * float(np.sqrt(np.mean(residuals**2) + noise.LEAST**2))
