"""`superresolve`: one finer image from several frames, with everything chosen from the data."""

from dataclasses import replace
from hashlib import blake2b
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref import defaults
from subpixel_ref.arguments import non_negative, one_of, whole
from subpixel_ref.array_types import Bools, Floats, Ints, Singles
from subpixel_ref.errors import InputError
from subpixel_ref.fusion.blur import MOST_BLUR, Trials
from subpixel_ref.fusion.colour import Components
from subpixel_ref.fusion.notes import describe
from subpixel_ref.fusion.register.noise import rounding_noise
from subpixel_ref.fusion.register.survey import Survey
from subpixel_ref.fusion.result import Superresolution
from subpixel_ref.fusion.solve.plan import Blur, final_plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.tiles import reconstruct
from subpixel_ref.fusion.valid_range import confined, valid_range
from subpixel_ref.imaging.burst import check_frames, check_scale
from subpixel_ref.imaging.motion import gaussian
from subpixel_ref.progress import Progress, no_progress, part_of

LEAST_SIDE = 4
FRESH_START = 4  # times the jitter, by which the draft is blurred before the final solve
LEAST_NOISE = 1e-3  # as a share of the frames' sd


def superresolve(
    frames: ArrayLike,
    scale: int = defaults.SCALE,
    *,
    motion: str = defaults.AUTO,
    reference: int = 0,
    blur_sd: float | None = None,
    progress: Progress = no_progress,
) -> Superresolution:
    """Return a finer image of the scene that several frames show, and their motion.

    Parameters
    ----------
    frames : (P, rows, cols) array, or (P, rows, cols, 3) for colour
        Views of one scene from a camera that moves. NaN and masked pixels are left out.
    scale : int
        Pixels of the image to one of a frame, along each axis.
    motion : str
        "shift", "affine", "perspective" or "local". With "auto", the simplest that fits.
    reference : int
        The number of the frame whose grid and exposure the image has.
    blur_sd : float, optional
        The sd of the lens's Gaussian blur in the sharpest frames, in frame pixels. If it is left
        out, a blur is undone only when the frames clearly show one.
    progress : callable, optional
        Called now and then with the share of the work done.

    Returns
    -------
    Superresolution
    """
    burst = check_frames(frames, colour=True, allow_nan=True)
    scale = check_scale(scale, burst)
    if min(burst.shape[1:3]) < LEAST_SIDE:
        raise InputError(
            f"frames must be at least {LEAST_SIDE} pixels a side, but their shape is "
            f"{burst.shape}; the first axis counts the frames"
        )
    one_of("motion", motion, (defaults.AUTO, *defaults.MOTIONS))
    kinds = defaults.MOTIONS if motion == defaults.AUTO else (motion,)
    reference = whole("reference", reference, 0, len(burst) - 1)
    if blur_sd is not None and (blur_sd := non_negative("blur_sd", blur_sd)) > MOST_BLUR:
        raise InputError(f"blur_sd must be at most {MOST_BLUR} frame pixels, not {blur_sd}")

    # A repeated frame brings no news, and would pass for evidence that there is no noise.
    distinct, source = _distinct(burst)
    channels = distinct.reshape(*distinct.shape[:3], -1)
    valid = np.asarray(~np.isnan(channels).any(axis=3))
    start = _nearest_with_values(valid, int(source[reference]))
    if all(
        (frame[known] == frame[known][:1]).all()
        for frame, known in zip(channels, valid, strict=True)
    ):
        progress(1)
        return _flat(burst, channels[start][valid[start]][0], scale, kinds[0], reference)
    components = Components.of(channels, valid)
    grey, *chroma = components.split(channels)
    least_noise = max(rounding_noise(distinct) / components.unit, LEAST_NOISE)
    del distinct, channels

    # The survey takes about as long as one component's final solve.
    marks = np.linspace(0, 1, len(chroma) + 3).tolist()
    surveying, *solving = (part_of(progress, *ends) for ends in pairwise(marks))

    survey = Survey(grey, valid, start, kinds, least_noise, components.blacks[0])
    survey.run(surveying)
    trials = Trials.run(survey.stack(), survey.noise.effective_sd)
    blur = trials.blur(survey.draft, survey.noise, blur_sd)
    images = [_image(survey, blur, scale, solving[0])]
    for component, black, part in zip(chroma, components.blacks[1:], solving[1:], strict=True):
        images.append(_image(survey.of_chroma(component, black), blur, scale, part))
    image = components.join(images).reshape(images[0].shape + burst.shape[3:])

    grid = (
        reference if source[reference] == survey.anchor else int(np.argmax(source == survey.anchor))
    )
    return Superresolution(
        image=confined(image, *valid_range(burst, np.asarray(frames).dtype), scale),
        shifts=survey.shifts()[source],
        first_frame=burst[grid].copy(),
        reference=grid,
        shift_sd=survey.shift_sd()[source],
        transforms=np.array([m.matrix for m in survey.motions])[source],
        motion=survey.kind,
        defocus=np.sqrt(survey.defocus * survey.matched)[source],
        set_aside=survey.set_aside[source],
        ignored=(survey.stack().trust == 0)[source],
        gains=survey.exposures.gains[source, 0],
        noise_sd=survey.noise.sd * components.unit,
        blur_sd=blur.lens if blur else 0,
        notes=tuple(describe(survey, source, reference, averaged=blur is None)),
    )


def _image(survey: Survey, blur: Blur | None, scale: int, progress: Progress) -> Singles:
    """Return one component's image behind the blur, or with None the frames' aligned average."""
    stack = survey.stack()
    if blur is None:
        progress(1)
        return stack.average(scale)
    prior = Prior.suited_to(stack, survey.noise.effective_sd, survey.noise.jitter).behind(
        blur.total
    )
    plan = final_plan(stack.depth, blur, survey.noise.jitter)
    # Ripples that the first, undamped drafts have left would take many steps to go.
    draft = survey.draft
    start = replace(draft, fine=gaussian(draft.fine, FRESH_START * prior.jitter * draft.cells))
    return reconstruct(stack, prior, blur, start, plan, scale, progress)


def _distinct(burst: Floats) -> tuple[Floats, Ints]:
    """Return the different frames, in order, and the place among them of each frame."""
    places: dict[bytes, int] = {}
    source = np.array([places.setdefault(blake2b(frame).digest(), len(places)) for frame in burst])
    return burst[np.unique(source, return_index=True)[1]], source


def _nearest_with_values(valid: Bools, frame: int) -> int:
    candidates = np.flatnonzero(valid.any(axis=(1, 2)))
    if not len(candidates):
        raise InputError("frames holds NaN or a masked value at every pixel")
    return int(candidates[abs(candidates - frame).argmin()])


def _flat(
    burst: Floats, colour: Floats, scale: int, motion: str, reference: int
) -> Superresolution:
    count, rows, cols = burst.shape[:3]
    unknown = np.where(np.arange(count) == reference, 0, np.inf)
    return Superresolution(
        image=np.full((scale * rows, scale * cols, *burst.shape[3:]), colour),
        shifts=np.zeros((count, 2)),
        first_frame=burst[reference].copy(),
        reference=reference,
        shift_sd=np.c_[unknown, unknown],
        transforms=np.tile(np.eye(3), (count, 1, 1)),
        motion=motion,
        defocus=np.zeros(count),
        set_aside=np.zeros(count, bool),
        ignored=np.asarray(np.isnan(burst).reshape(count, rows, cols, -1).any(axis=3)),
        gains=np.ones(count),
        noise_sd=0,
        blur_sd=0,
        notes=("The frames are flat, so they show neither shifts nor detail.",),
    )
