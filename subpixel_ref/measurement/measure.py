"""`measure`: the outlines and sizes of the objects in one record."""

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref import arguments
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.measurement.describe import report
from subpixel_ref.measurement.find import crowding
from subpixel_ref.measurement.find.survey import Survey, survey
from subpixel_ref.measurement.fit.fitting import Fit, Fitter
from subpixel_ref.measurement.fit.levels import MOST_BLUR
from subpixel_ref.measurement.fit.scene import Given
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.measurement.result import Measurement
from subpixel_ref.progress import Progress, no_progress, part_of


def measure(
    record: ArrayLike,
    *,
    foreground: float | None = None,
    background: float | None = None,
    noise_sd: float | None = None,
    blur_sd: float | None = None,
    objects: str | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str | None = None,
    mask: ArrayLike | None = None,
    progress: Progress = no_progress,
) -> Measurement:
    """Return the outlines and sizes of the objects in a grey image.

    The outlines are fitted to the continuous model GJ97 (2.3). Whatever is left out is estimated
    with them and reported in the result's `model`.

    Parameters
    ----------
    record : (rows, cols) array
        NaN and masked entries are not used.
    foreground : float, optional
        The grey level of every object. Without it, objects may differ.
    background : float, optional
        The grey level around them. Without it, the background may be uneven.
    noise_sd : float, optional
        The standard deviation of one pixel's noise, in grey levels.
    blur_sd : float, optional
        The optics' Gaussian blur in pixels, before a pixel averages the light.
    objects : "bright" or "dark", optional
        By default the objects are what covers less of the record.
    pixel_size, unit : float or (height, width), and str, optional
        For sizes in physical units.
    mask : (rows, cols) array, optional
        True where a pixel is to be used.
    progress : function
        Called now and then with the share of the work done.

    Examples
    --------
    >>> record = np.zeros((20, 30))
    >>> record[4:14, 5:17] = 255
    >>> (block,) = measure(record, pixel_size=0.5, unit="µm").objects
    >>> round(block.area), round(block.perimeter), block.touches_frame
    (30, 22, False)
    """
    values = _usable(record, mask)
    given = _given(foreground, background, noise_sd, blur_sd, objects)
    size, unit = _calibration(pixel_size, unit)

    start, fit = _best_fit(values, given, objects, progress)
    found = report.objects(fit, start.scale, size) if fit else ()
    fit = fit if found else None
    model, notes = report.model(fit, start, given), report.notes(fit, start)
    progress(1.0)
    return Measurement(values, found, model, size, unit, notes)


def _best_fit(
    values: Floats, given: Given, objects: str | None, progress: Progress
) -> tuple[Survey, Fit | None]:
    """Return the survey that served as the start, and its fit if any object survives."""

    def fit_from(start: Survey, progress: Progress) -> tuple[Survey, Fit | None]:
        if not start.anything:
            return start, None
        readings = Readings.of(start.scale.to_fit(values))
        return start, Fitter(readings, given.on(start.scale), progress).fit(start)

    usual = survey(values, given, objects)
    crowded = crowding.second_survey(values, usual, given, objects)
    if crowded is None:
        return fit_from(usual, progress)
    first = fit_from(usual, part_of(progress, 0, 0.5))
    second = fit_from(crowded, part_of(progress, 0.5, 1))
    return second if crowding.second_is_better(values, first, second) else first


def _usable(record: ArrayLike, mask: ArrayLike | None) -> Floats:
    """Return the record as doubles, with NaN wherever it is not to be used."""
    values = arguments.real_array("record", record, (2,), allow_nan=True)
    if mask is not None:
        keep = arguments.real_array("mask", mask, (2,))
        if keep.shape != values.shape:
            raise InputError(f"mask has shape {keep.shape}, but record has {values.shape}")
        values[keep == 0] = np.nan
    if np.isnan(values).all():
        raise InputError("record has no pixel to use: all are NaN or outside the mask")
    return values


def _given(
    foreground: float | None,
    background: float | None,
    noise_sd: float | None,
    blur_sd: float | None,
    objects: str | None,
) -> Given:
    given = Given(
        None if foreground is None else arguments.finite("foreground", foreground),
        None if background is None else arguments.finite("background", background),
        None if noise_sd is None else arguments.non_negative("noise_sd", noise_sd),
        None if blur_sd is None else arguments.non_negative("blur_sd", blur_sd),
    )
    if given.blur_sd is not None and given.blur_sd > MOST_BLUR:
        raise InputError(f"blur_sd must be at most {MOST_BLUR:g} px, not {blur_sd}: bin the record")
    arguments.two_levels(given.foreground, given.background, objects)
    return given


def _calibration(pixel_size: object, unit: object) -> tuple[tuple[float, float], str]:
    """Return a pixel's (height, width) and their unit."""
    if unit is not None and not (isinstance(unit, str) and unit):
        raise InputError(f"unit must be a name, such as 'µm', not {unit!r}")
    if pixel_size is None:
        if unit not in (None, "px"):
            raise InputError("unit needs pixel_size too: it is the unit of that size")
        return (1.0, 1.0), "px"
    sides = np.array(pixel_size, dtype=object)
    if sides.shape not in ((), (2,)):
        raise InputError(f"pixel_size must be one number or (height, width), not {pixel_size!r}")
    height, width = (arguments.positive("pixel_size", side) for side in np.broadcast_to(sides, 2))
    return (height, width), unit or ("px" if height == width == 1 else "units")
