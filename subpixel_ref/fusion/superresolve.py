"""`superresolve`: one finer image from several frames, with everything chosen from the data."""

from dataclasses import replace
from hashlib import blake2b
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref import defaults
from subpixel_ref.arguments import non_negative, one_of, whole
from subpixel_ref.array_types import Bools, Floats, Ints, Singles
from subpixel_ref.cores import no_library_threads
from subpixel_ref.errors import InputError
from subpixel_ref.fusion.blur import MOST_BLUR, choose_blur
from subpixel_ref.fusion.colour import Components
from subpixel_ref.fusion.notes import describe
from subpixel_ref.fusion.planes import each_frame
from subpixel_ref.fusion.register.findings import Findings
from subpixel_ref.fusion.register.noise import rounding_noise
from subpixel_ref.fusion.register.start import first_findings
from subpixel_ref.fusion.register.survey import chroma_survey, survey
from subpixel_ref.fusion.result import Superresolution
from subpixel_ref.fusion.solve.camera import Scene
from subpixel_ref.fusion.solve.plan import Blur, final_plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.solve.tiles import reconstruct
from subpixel_ref.fusion.valid_range import confine, valid_range
from subpixel_ref.imaging.burst import check_frames, check_scale
from subpixel_ref.imaging.motion import gaussian
from subpixel_ref.progress import Progress, no_progress, part_of

LEAST_SIDE = 4
FRESH_START = 4  # times the jitter, by which the draft is blurred before the final solve
LEAST_NOISE = 1e-3  # as a share of the frames' sd


@no_library_threads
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
    firsts, source = _distinct(burst)
    distinct = [np.atleast_3d(burst[i]) for i in firsts]
    valid = np.array([~np.isnan(frame).any(axis=2) for frame in distinct])
    start = _nearest_with_values(valid, int(source[reference]))
    if all(map(_is_flat, distinct, valid)):
        progress(1)
        return _flat(burst, distinct[start][valid[start]][0], scale, kinds[0], reference)
    components = Components.of(distinct, valid)
    least_noise = max(rounding_noise(burst) / components.unit, LEAST_NOISE)
    given = np.ma.stack(frames) if isinstance(frames, list | tuple) else np.asanyarray(frames)
    limits = valid_range(burst, given.dtype)
    # The frames as given are smaller than their doubles, and each component waits for its turn.
    distinct = [np.atleast_3d(np.asarray(given[i])) for i in firsts]
    del burst

    # The survey takes about as long as one component's final solve.
    marks = np.linspace(0, 1, len(components.axes) + 2).tolist()
    surveying, *solving = (part_of(progress, *ends) for ends in pairwise(marks))

    grey, black = components.component(0, distinct, valid), components.black(0)
    found = survey(first_findings(grey, valid, start, kinds, least_noise, black), kinds, surveying)
    blur = choose_blur(found, blur_sd)
    images = [_image(found, blur, scale, solving[0])]
    found = replace(found, draft=Scene(images[0], scale))  # which frees the larger draft
    for k in range(1, len(components.axes)):
        chroma = chroma_survey(found, components.component(k, distinct, valid), components.black(k))
        images.append(_image(chroma, blur, scale, solving[k]))
        del chroma
    image = components.join(images)
    confine(image, *limits, scale)

    notes = tuple(describe(found, source, reference, averaged=blur is None))
    if source[reference] != found.reference:
        reference = firsts[found.reference]
    first_frame = check_frames([given[reference]], colour=True, allow_nan=True)[0]
    return Superresolution(
        image=image.reshape(image.shape[:2] + first_frame.shape[2:]),
        shifts=found.shifts()[source],
        first_frame=first_frame,
        reference=reference,
        shift_sd=found.shift_sd()[source],
        transforms=np.array([motion.matrix for motion in found.motions])[source],
        motion=found.kind,
        defocus=np.sqrt(found.defocus * found.matched)[source],
        set_aside=found.verdict.set_aside[source],
        ignored=(found.trust() == 0)[source],
        gains=found.exposures.gains[source, 0],
        noise_sd=found.noise.sd * components.unit,
        blur_sd=blur.lens if blur else 0,
        notes=notes,
    )


def _image(found: Findings, blur: Blur | None, scale: int, progress: Progress) -> Singles:
    """Return one component's image behind the blur, or with None the frames' aligned average."""
    stack, noise, draft = found.final_stack(), found.noise, found.draft
    if blur is None:
        progress(1)
        return stack.average(scale)
    prior = Prior.suited_to(stack, noise.effective_sd, noise.jitter).behind(blur.total)
    # Ripples that the first, undamped drafts have left would take many steps to go.
    start = replace(draft, fine=gaussian(draft.fine, FRESH_START * prior.jitter * draft.cells))
    plan = final_plan(int(found.in_use.sum()), blur, noise.jitter)
    return reconstruct(stack, prior, blur, start, plan, scale, progress)


def _distinct(burst: Floats) -> tuple[list[int], Ints]:
    """Return the numbers of the frames that repeat no earlier one, and each frame's place there."""
    digests = each_frame(lambda i: blake2b(burst[i]).digest(), burst.shape)
    originals = [digests.index(digest) for digest in digests]
    firsts, source = np.unique(originals, return_inverse=True)
    return firsts.tolist(), source


def _is_flat(frame: Floats, valid: Bools) -> bool:
    first = frame[np.unravel_index(valid.argmax(), valid.shape)]
    return not ((frame != first) & valid[..., None]).any()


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
