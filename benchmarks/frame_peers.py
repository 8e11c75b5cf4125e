"""What a user would pick instead of `superresolve`: a registration library, then a solver.

Every setting was chosen for its scene and scale by comparing results with the truth, which a user
cannot do.
"""

import cv2
import numpy as np
import pylops
from pystackreg import StackReg
from scipy import ndimage, sparse

from subpixel_ref.array_types import Floats

cv2.setNumThreads(1)

#: For each scene: Tikhonov's λ at scales 2 and 4, and bilateral TV's λ.
WEIGHTS = {
    "text": (0.0015, 0.0015, 0.012),
    "star": (0.0015, 0.0015, 0.012),
    "camera": (0.006, 0.012, 0.02),
    "astronaut": (0.006, 0.006, 0.02),
}


def run(name: str, frames: Floats, scene: str, scale: int) -> tuple[Floats, Floats]:
    """Return the image and shifts of "bicubic", "tikhonov" or "bilateral_tv"."""
    shifts = ecc(frames) if scene == "text" else stackreg(frames, 0.7 if scene == "camera" else 0.5)
    at_2, at_4, total_variation = WEIGHTS[scene]
    if name == "tikhonov":
        return tikhonov(frames, shifts, scale, at_2 if scale == 2 else at_4), shifts
    if name == "bilateral_tv":
        return bilateral_tv(frames, shifts, scale, total_variation), shifts
    return cv2.resize(frames[0], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC), shifts


def ecc(frames: Floats, trim: int = 4) -> Floats:
    """Return the shifts by OpenCV's enhanced correlation coefficient."""
    smooth = ndimage.gaussian_filter(frames, (0, 1.2, 1.2)).astype(np.float32)
    template = smooth[0, trim:-trim, trim:-trim].copy()
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)
    shifts = np.zeros((len(frames), 2))
    for i in range(1, len(frames)):
        start = np.float32([[1, 0, trim], [0, 1, trim]])
        options = cv2.MOTION_TRANSLATION, stop, None, 1
        shifts[i] = trim - cv2.findTransformECC(template, smooth[i], start, *options)[1][::-1, 2]
    return shifts


def stackreg(frames: Floats, sd: float) -> Floats:
    smooth = ndimage.gaussian_filter(frames, (0, sd, sd))
    return -StackReg(StackReg.TRANSLATION).register_stack(smooth, reference="first")[:, 1::-1, 2]


def tikhonov(frames: Floats, shifts: Floats, scale: int, weight: float, cells: int = 4) -> Floats:
    """Return the least squares image under a gradient penalty, by PyLops."""
    matrix, start, pad = _model(frames, shifts, cells)
    slopes = [pylops.FirstDerivative(start.shape, axis=axis, kind="forward") for axis in (0, 1)]
    image, *_ = pylops.optimization.leastsquares.regularized_inversion(
        pylops.MatrixMult(matrix),
        frames.ravel(),
        slopes,
        x0=start.ravel(),
        epsRs=[weight**0.5] * 2,
        iter_lim=50,
    )
    return _binned(image.reshape(start.shape), pad, cells // scale)


def bilateral_tv(
    frames: Floats, shifts: Floats, scale: int, weight: float, cells: int = 8, steps: int = 150
) -> Floats:
    """Return the image under Farsiu's prior, with squared errors and momentum, which favour it."""
    matrix, start, pad = _model(frames, shifts, cells)
    matrix, data = matrix.astype(np.float32), frames.ravel().astype(np.float32)
    pairs = [
        (y * start.shape[1] + x, weight * 0.6 ** (y + abs(x)))
        for y in range(3)
        for x in range(-2, 3)
        if (y, x) > (0, 0)
    ]
    knee = 2.0  # grey levels below which the absolute value is rounded off
    rate = 1 / (len(frames) / cells**2 + 3 * sum(w for _, w in pairs) / knee)
    image = ahead = start.ravel().astype(np.float32)
    for k in range(steps):
        slope = matrix.T @ (matrix @ ahead - data)
        for gap, pair_weight in pairs:
            pull = pair_weight * np.clip((ahead[gap:] - ahead[:-gap]) / knee, -1, 1)
            slope[gap:] += pull
            slope[:-gap] -= pull
        previous, image = image, ahead - rate * slope
        ahead = image + k / (k + 3) * (image - previous)
    return _binned(image.reshape(start.shape).astype(float), pad, cells // scale)


def _model(frames: Floats, shifts: Floats, cells: int) -> tuple[sparse.csr_array, Floats, int]:
    """Return the area-overlap matrix on a padded grid, a shift-and-add start, and the padding."""
    _, rows, cols = frames.shape
    pad = cells * int(np.ceil(abs(shifts).max()))

    def axis(pixels: int, shift: float) -> sparse.csr_array:
        edges = (np.arange(pixels + 1) + shift) * cells + pad
        cover = np.clip(edges[:, None] - np.arange(pixels * cells + 2 * pad), 0, 1)
        return sparse.csr_array(np.diff(cover, axis=0) / cells)

    blocks = [sparse.kron(axis(rows, dy), axis(cols, dx), "csr") for dy, dx in shifts]
    total = np.zeros((rows * cells, cols * cells))
    for frame, (dy, dx) in zip(frames, shifts * cells + (cells - 1) / 2, strict=True):
        warp = np.array([[cells, 0, dx], [0, cells, dy]])
        total += cv2.warpAffine(
            frame, warp, total.shape[::-1], flags=cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT
        )
    return sparse.vstack(blocks, "csr"), np.pad(total / len(frames), pad, "edge"), pad


def _binned(image: Floats, pad: int, group: int) -> Floats:
    image = image[pad : image.shape[0] - pad, pad : image.shape[1] - pad]
    return image.reshape(-1, group, image.shape[1] // group, group).mean(axis=(1, 3))
