"""`measure`: the outlines and sizes of the objects in one record."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref import arguments
from subpixel_ref.array_types import Ints, Reals
from subpixel_ref.cores import no_library_threads
from subpixel_ref.measurement import options
from subpixel_ref.measurement.describe import notes, report
from subpixel_ref.measurement.describe.objects import described
from subpixel_ref.measurement.find import artefacts, starts, survey
from subpixel_ref.measurement.fit import topology
from subpixel_ref.measurement.fit.scene import Given, GreyScale
from subpixel_ref.measurement.fit.sensor import bridged
from subpixel_ref.measurement.orientation import Orientation
from subpixel_ref.measurement.packing import sparse_packing
from subpixel_ref.measurement.result import FittedModel, Measurement
from subpixel_ref.pieces import release_memory
from subpixel_ref.progress import Progress, never_falling, no_progress, part_of

FINDING, FITTING = 0.5, 0.9  # about the shares of the time that pass before each of these ends


class _Request(NamedTuple):
    """The caller's options, on the turned record and its range of 1."""

    greys: GreyScale
    given: Given
    objects: str | None
    labels: Ints | None
    phases: int | None
    split: bool
    fill_holes: bool
    progress: Progress


class _Findings(NamedTuple):
    columns: report.Columns
    model: FittedModel
    notes: tuple[str, ...]
    reversible: bool


def measure(
    record: ArrayLike,
    *,
    foreground: float | None = None,
    background: float | None = None,
    noise_sd: float | None = None,
    blur_sd: float | None = None,
    objects: str | None = None,
    labels: ArrayLike | None = None,
    phases: int | None = None,
    split: bool = True,
    fill_holes: bool = False,
    min_area: float = 0.0,
    pixel_size: float | tuple[float, float] | None = None,
    unit: str | None = None,
    mask: ArrayLike | None = None,
    intensity: ArrayLike | Mapping[str, ArrayLike] | None = None,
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
        The optics' Gaussian blur in pixels, before a pixel averages the light. Without it, an
        object that is out of focus has a blur of its own.
    objects : "bright" or "dark", optional
        By default the objects are the closed, compact things or the thin strands.
    labels : (rows, cols) array of whole numbers, optional
        The objects, with 0 for none. They keep their numbers, and their outlines are fitted.
    phases : int, optional
        The number of grey levels, from 2 to 5. Every piece of every level is then an object.
    split : bool
        If False, objects that touch are one object.
    fill_holes : bool
        Whether holes count as part of their objects.
    min_area : float
        Smaller objects are left out. It is in `unit`, squared.
    pixel_size, unit : float or (height, width), and str, optional
        For sizes in physical units.
    mask : (rows, cols) array, optional
        True where a pixel is to be used.
    intensity : (rows, cols) array, or a dict of them, optional
        The image whose intensities are reported, in place of the record's. With a dict, the
        record's are reported, and each name has columns of its own.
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
    values = options.usable(record, mask, phases)
    given = options.given(values, foreground, background, noise_sd, blur_sd, objects)
    options.check_together(labels, phases, split, fill_holes, objects, given)
    size, unit = options.calibration(pixel_size, unit)
    min_area = arguments.non_negative("min_area", min_area)
    numbers = None if labels is None else options.label_image(labels, values.shape)
    image, channels = options.intensities(intensity, values)

    # The work is done on a range of 1, so that no number can overflow or fall under a tolerance.
    greys = GreyScale.of(values)
    seen = greys.to_fit(values).astype(np.float32)
    turn = Orientation.of(seen)
    seen = turn.turned(seen)
    if numbers is None:
        artefacts.mask_margins(seen)
    else:
        numbers = turn.turned(numbers)
    request = _Request(
        greys, given.on(greys), objects, numbers, phases, split, fill_holes, never_falling(progress)
    )
    with no_library_threads:
        columns, model, remarks, reversible = _in_patches(seen, request) or _whole(seen, request)
        view = turn.turned_back(topology.region(bridged(~np.isnan(seen))))
        del seen
        release_memory(values.size)
        columns["polygon"] = turn.turned_back(columns["polygon"])
        found = described(columns, view, size, min_area, image, channels)
    known = {name: getattr(given, name) for name in FittedModel.__slots__}
    release_memory(values.size)
    progress(1.0)
    return Measurement(
        values,
        found.objects,
        replace(model, **{name: value for name, value in known.items() if value is not None}),
        size,
        unit,
        (notes.ALL_SMALL,) if len(columns["polygon"]) and not found.objects else remarks,
        phases,
        reversible,
        view.area * size[0] * size[1],
        tuple(channels),
        found.branches | {"unit": np.full(len(found.branches["number"]), unit)},
        found.stretches,
    )


def _whole(record: Reals, request: _Request) -> _Findings:
    """Find the objects in a record, fit their outlines and report them. Hot pixels are masked."""
    greys, given, objects, labels, phases, split, fill_holes, progress = request
    artefacts.mask_hot_pixels(record)
    if labels is not None:
        start = starts.from_labels(record, given, labels)
    elif phases is not None:
        start = starts.from_phases(record, given, phases)
    else:
        start = starts.from_record(record, given, objects, split, part_of(progress, 0, FINDING))
    progress(FINDING)
    fit = None
    if not start.scene.is_empty:
        fit = start.fitter.finely(start.scene, part_of(progress, FINDING, FITTING))
    release_memory(record.size)
    scale = start.survey.scale.within(greys)
    columns = report.columns(start, fit, scale, split, fill_holes)
    fit = fit if len(columns["polygon"]) else None
    return _Findings(
        columns,
        report.model(start, fit, scale),
        notes.notes(start, fit, columns["polygon"]),
        notes.reversible(start, columns["polygon"]),
    )


def _in_patches(record: Reals, request: _Request) -> _Findings | None:
    """Return the findings in a large, sparse record, or None unless its objects lie in patches."""
    if request.phases is not None:
        return None
    sparse = sparse_packing(record, survey.first_noise(record, request.given), request.labels)
    if sparse is None:
        return None
    packing, ground = sparse
    packed = packing.packed(record, np.nan)
    left_out = np.count_nonzero(~np.isnan(record)) - np.count_nonzero(~np.isnan(packed))
    given = replace(request.given, ground=ground, left_out=int(left_out))
    labels = None if request.labels is None else packing.packed(request.labels, 0)
    findings = _whole(packed, request._replace(given=given, labels=labels))
    polygons = packing.unpacked(findings.columns["polygon"])
    if polygons is None:
        return None
    return findings._replace(columns=findings.columns | {"polygon": polygons})
