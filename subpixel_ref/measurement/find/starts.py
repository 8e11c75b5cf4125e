"""The three ways in which a fit starts: from the record alone, from labels, or from phases."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from skimage.measure import label

from subpixel_ref.array_types import Ints, Reals
from subpixel_ref.measurement.find import choosing, survey, traced
from subpixel_ref.measurement.find.phases import classified
from subpixel_ref.measurement.find.survey import Regions, Survey
from subpixel_ref.measurement.fit.fitting import Fitter
from subpixel_ref.measurement.fit.outlines import Polygons
from subpixel_ref.measurement.fit.scene import Given, Scene
from subpixel_ref.measurement.fit.sensor import Readings
from subpixel_ref.progress import Progress

SEEING = 0.4  # about the share of finding's time that the network takes


class Labelled(NamedTuple):
    numbers: Ints  # the caller's label for each of the scene's objects
    polygons: Polygons  # as traced


class Phases(NamedTuple):
    of_objects: Ints
    matrix: int  # the phase that is fitted as the background
    gap: float  # the least between two phases' levels, or 0 if any phase is absent


@dataclass(frozen=True, eq=False)
class Start:
    """A roughly fitted scene, which may be empty, and where it came from."""

    survey: Survey
    fitter: Fitter
    scene: Scene
    doubt: float = 0.0  # see `Regions.doubt`
    polarity_given: bool = False
    brightness_odds: float | None = None  # log odds, if the network was asked
    labelled: Labelled | None = None
    phases: Phases | None = None


def from_record(
    record: Reals, given: Given, objects: str | None, split: bool, progress: Progress
) -> Start:
    regions, sign, odds = survey.found(record, given, objects, split)
    progress(SEEING)
    first, doubt = survey.survey(record, regions, given, sign), regions.doubt
    fitter = _fitter(record, given, first)
    seen = choosing.seen_objects(fitter, first, regions)
    del regions  # which have four cells for each pixel
    scene = choosing.found_scene(fitter, first, *seen)
    return Start(first, fitter, scene, doubt, survey.is_asked(given, objects), odds)


def from_labels(record: Reals, given: Given, labels: Ints) -> Start:
    numbers = np.union1d(labels, 0)
    regions = _regions(np.searchsorted(numbers, labels))
    first = survey.survey(record, regions, given)
    fitter = _fitter(record, given, first)
    scene, polygons, own = traced.traced_scene(fitter, first, regions)
    scene = traced.settled(fitter, scene, rough=True)
    return Start(first, fitter, scene, labelled=Labelled(numbers[own], polygons))


def from_phases(record: Reals, given: Given, count: int) -> Start:
    phases, levels = classified(record, count)
    matrix = int(np.bincount(phases[~np.isnan(record)]).argmax())
    pieces = label(phases, background=matrix, connectivity=1)
    first = survey.survey(record, _regions(pieces), given)
    fitter = _fitter(record, given, first)
    scene, _, own = traced.traced_scene(fitter, first, _regions(pieces))
    phase_of = np.zeros(pieces.max() + 1, np.intp)
    phase_of[pieces] = phases
    contrasts = ((levels - levels[matrix]) / first.scale.one)[phase_of[own]]
    scene = traced.settled(
        fitter, replace(scene, contrasts=contrasts, nominal=contrasts, alike=True), rough=True
    )
    gap = np.diff(levels).min() / abs(first.scale.one) if len(np.unique(phases)) == count else 0
    return Start(first, fitter, scene, phases=Phases(phase_of[own], matrix, gap))


def _regions(labels: Ints) -> Regions:
    return Regions(labels, (labels > 0).astype(np.float32))


def _fitter(record: Reals, given: Given, first: Survey) -> Fitter:
    return Fitter(Readings.of(first.scale.to_fit(record)), given.on(first.scale))
