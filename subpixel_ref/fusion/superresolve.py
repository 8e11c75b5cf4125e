"""`superresolve`: one finer image from shifted frames, with everything chosen from the data."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref import defaults
from subpixel_ref.arguments import non_negative
from subpixel_ref.array_types import Floats, Ints
from subpixel_ref.errors import InputError
from subpixel_ref.fusion.blur import MOST_BLUR, choose_blur
from subpixel_ref.fusion.colour import Components, chroma_stack
from subpixel_ref.fusion.notes import describe
from subpixel_ref.fusion.register.likelihood import fit_likelihood
from subpixel_ref.fusion.register.noise import rounding_noise
from subpixel_ref.fusion.register.patches import LEAST_SIDE, Patches
from subpixel_ref.fusion.register.survey import survey
from subpixel_ref.fusion.result import Superresolution
from subpixel_ref.fusion.solve.plan import final_levels
from subpixel_ref.fusion.solve.tiles import reconstruct
from subpixel_ref.fusion.stack import Stack
from subpixel_ref.fusion.valid_range import valid_range
from subpixel_ref.imaging.burst import check_frames, check_scale
from subpixel_ref.progress import Progress, no_progress, part_of


def superresolve(
    frames: ArrayLike,
    scale: int = defaults.SCALE,
    *,
    blur_sd: float | None = None,
    progress: Progress = no_progress,
) -> Superresolution:
    """Return a finer image of the scene that shifted frames show, and their shifts.

    Parameters
    ----------
    frames : (P, rows, cols) array, or (P, rows, cols, 3) for colour
        Views of one still scene that differ by shifts, of up to about half the frame.
    scale : int
        Pixels of the image to one of a frame, along each axis.
    blur_sd : float, optional
        The sd of the lens's Gaussian blur, in frame pixels. If it is left out, a blur is undone
        only when the frames clearly show one.
    progress : callable, optional
        Called now and then with the share of the work done.

    Returns
    -------
    Superresolution
        Its `image` is on frame 0's grid and has frame 0's exposure.
    """
    burst = check_frames(frames, colour=True)
    scale = check_scale(scale, burst)
    if min(burst.shape[1:3]) < LEAST_SIDE:
        raise InputError(
            f"frames must be at least {LEAST_SIDE} pixels a side, but their shape is "
            f"{burst.shape}; the first axis counts the frames"
        )
    if blur_sd is not None and (blur_sd := non_negative("blur_sd", blur_sd)) > MOST_BLUR:
        raise InputError(f"blur_sd must be at most {MOST_BLUR} frame pixels, not {blur_sd}")
    if (burst == burst[:, :1, :1]).all():
        progress(1)
        return _flat(burst, scale)

    # A repeated frame brings no news, and would pass for evidence that there is no noise.
    distinct, source = _distinct(burst)
    channels = distinct.reshape(*distinct.shape[:3], -1)
    components = Components.of(channels)
    grey, *chroma = components.split(channels)
    least_noise = max(rounding_noise(distinct) / components.unit, 1e-3)

    # The survey takes about 0.4 of the time of one component's final solve.
    marks = np.append(0, np.arange(len(chroma) + 2) + 0.4) / (len(chroma) + 1.4)
    surveying, *solving = (part_of(progress, *ends) for ends in pairwise(marks.tolist()))

    found = survey(grey, least_noise, surveying)
    blur = choose_blur(found.fit, blur_sd)
    levels = final_levels(scale, blur.total)
    stack = found.weigh(Stack.of(grey, found.alignment))
    solution = reconstruct(stack, found.fit.noise_sd, blur, levels, scale, solving[0])
    alignment = replace(found.alignment, shifts=found.alignment.whole_shifts + solution.fractions)

    images = [solution.image]
    fixed = [level._replace(registers=False) for level in levels]
    for component, part in zip(chroma, solving[1:], strict=True):
        stack = found.weigh(chroma_stack(component, alignment))
        noise_sd = fit_likelihood(Patches.of(stack), least_noise).noise_sd
        images.append(reconstruct(stack, noise_sd, blur, fixed, scale, part).image)
    image = components.join(images).reshape(solution.image.shape + burst.shape[3:])
    shifts = np.where(found.unmatched[:, None], 0, alignment.shifts - alignment.shifts[0])
    return Superresolution(
        image=image.clip(*valid_range(burst, np.asarray(frames).dtype), out=image),
        shifts=shifts[source],
        first_frame=burst[0].copy(),
        set_aside=alignment.set_aside[source],
        ignored=(alignment.ignored | alignment.set_aside[:, None, None])[source],
        gains=alignment.gains[source],
        noise_sd=found.fit.noise_sd * components.unit,
        blur_sd=blur.lens,
        notes=tuple(describe(found, source)),
    )


def _distinct(burst: Floats) -> tuple[Floats, Ints]:
    """Return the different frames, in order, and the place among them of each frame."""
    places: dict[bytes, int] = {}
    source = np.array([places.setdefault(frame.tobytes(), len(places)) for frame in burst])
    return burst[np.unique(source, return_index=True)[1]], source


def _flat(burst: Floats, scale: int) -> Superresolution:
    count = len(burst)
    return Superresolution(
        image=burst[0].repeat(scale, axis=0).repeat(scale, axis=1),
        shifts=np.zeros((count, 2)),
        first_frame=burst[0].copy(),
        set_aside=np.zeros(count, bool),
        ignored=np.zeros(burst.shape[:3], bool),
        gains=np.ones(count),
        noise_sd=0,
        blur_sd=0,
        notes=("The frames are flat, so they show neither shifts nor detail.",),
    )
