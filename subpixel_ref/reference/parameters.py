"""From the options of `restore` to a complete `Model`."""

import numpy as np
from numpy.typing import ArrayLike

from subpixel_ref import arguments, limits
from subpixel_ref.array_types import Floats
from subpixel_ref.errors import InputError
from subpixel_ref.model.blur import NO_BLUR, PIXEL_VARIANCE, gaussian_kernel, normalised
from subpixel_ref.model.problem import Model
from subpixel_ref.reference import estimates


def kernel_for(blur_sd: float) -> Floats:
    """Return the kernel that stands for an optical blur and the pixel's own averaging."""
    if arguments.non_negative("blur_sd", blur_sd) == 0:
        return np.array(NO_BLUR, float)
    try:
        return gaussian_kernel(blur_sd * blur_sd + PIXEL_VARIANCE)
    except InputError:
        raise InputError(
            f"blur_sd {blur_sd} needs a kernel past the limit of {limits.MAX_KERNEL_SIDE} a side"
        ) from None


def choose_model(
    record: Floats,
    *,
    foreground: float | None,
    background: float | None,
    objects: str | None,
    noise_sd: float | None,
    blur_sd: float | None,
    kernel: ArrayLike | None,
    beta: float | None,
) -> tuple[Model, dict[str, float]]:
    """Return the model, and the value of each parameter that had to be estimated."""
    given = {"foreground": foreground, "background": background, "noise_sd": noise_sd, "beta": beta}
    found = {n: arguments.finite(n, value) for n, value in given.items() if value is not None}
    if kernel is not None and blur_sd is not None:
        raise InputError("give kernel or blur_sd, not both")
    arguments.two_levels(found.get("foreground"), found.get("background"), objects)

    c1, c2 = estimates.levels(record, found.get("foreground"), found.get("background"), objects)
    arguments.two_levels(c1, c2, objects)
    # The estimates below divide by σ, so let `Model` first refuse one that would overflow them.
    Model(foreground=c1, background=c2, noise_sd=found.get("noise_sd", abs(c1 - c2)), beta=0)
    found |= {"foreground": c1, "background": c2}

    estimated = {}
    if kernel is not None:
        weights = normalised(arguments.real_array("kernel", kernel, (2,)))
    else:
        if blur_sd is None:
            blur_sd = estimated["blur_sd"] = estimates.blur_sd(record, c1, c2)
        weights = kernel_for(blur_sd)
    patchiness = 1.0
    if noise_sd is None:
        found["noise_sd"], patchiness = estimates.noise(record, c1, c2)
    if beta is None:  # patchy noise mimics objects better, so it needs a stronger prior
        found["beta"] = patchiness * estimates.beta(c1 - c2, found["noise_sd"], weights)
    estimated = {name: found[name] for name, value in given.items() if value is None} | estimated
    return Model(kernel=weights.tolist(), **found), estimated
