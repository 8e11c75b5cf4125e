"""One tile's image, given the motion: the minimum of NA (6), found on ever finer grids."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.fusion.solve.bounds import Bounds
from subpixel_ref.fusion.solve.camera import Camera, Scene
from subpixel_ref.fusion.solve.plan import Level
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.stack import Samples
from subpixel_ref.imaging.motion import gaussian

MOMENTUM = 0.8  # edges sharpen a little with each round, so each round starts further along
FINE_SHARE, SMOOTH_SHARE = 0.03, 0.95  # of the data term, in the preconditioner; set by trial
PROBE_STEPS = 10  # of conjugate gradients, in `freedom`
TIE = 10  # how many times more firmly than the frames a bound holds a cell
FLUX_REACH = 2.0  # the sd, in frame pixels, over which missing light is made up


def solve(
    samples: Samples,
    defocus: Floats,
    blur_sd: float,
    prior: Prior,
    start: Scene,
    levels: Sequence[Level],
) -> Scene:
    """Return the image f that minimises Σ weight · (g - H f)² plus the prior's penalty."""
    grey = np.float32(start.fine.mean())  # taken out, so that single precision goes on contrast
    samples = samples._replace(values=samples.values - grey)
    bounds = Bounds.around(samples, start, prior.noise_sd)
    fine, cells = start.fine - grey, start.cells
    for level in levels:
        fine = previous = resized(fine, cells, level.cells)
        cells, limits = level.cells, bounds.on(level.cells)
        camera = Camera(samples, defocus, blur_sd, cells, fine.shape)
        data = camera.spread(samples.weights * samples.values).ravel()
        density = camera.spread(samples.weights).ravel()
        for done in range(level.rounds):
            # A cell that has passed a bound is tied to it for one round.
            nearest = np.clip(fine, *limits)
            ties = (nearest != fine).ravel() * (TIE * density)
            fine, previous = np.clip(fine + MOMENTUM * (fine - previous), *limits), fine
            # A soft start keeps the first, blurred image from fixing edges in wrong places.
            penalty = prior.softened(1 + level.softening * 0.5**done).matrix(fine, cells, density)
            penalty.data[0] += ties
            wanted = data + ties * nearest.ravel()
            fine = _improved(fine, camera, samples.weights, wanted, penalty, density, level.steps)
    return Scene(_with_flux(fine, limits, camera, samples) + grey, cells, start.pad)


def _with_flux(image: Singles, bounds: Bounds, camera: Camera, samples: Samples) -> Singles:
    """Return the image within its bounds, and with the light that the frames show about each place.

    Bounds and uneven weights both cost flux. Cells make it up in proportion to the room they have.
    """
    image, cells = np.clip(image, *bounds), camera.cells
    residuals = samples.trust * (samples.values - camera.observe(image))
    room = np.minimum(image - bounds.floor, bounds.ceiling - image)
    missing, cover, shared = (
        resized(plane, cells, 1)
        for plane in (camera.spread(residuals), camera.spread(samples.trust), room)
    )
    missing /= gaussian(cover, FLUX_REACH) + 1e-3 * cover.max() + 1e-12
    share = gaussian(missing / (gaussian(shared, FLUX_REACH) + 1e-12), FLUX_REACH)
    return np.asarray(image + room * resized(share, 1, cells).clip(-1, 1))


def freedom(samples: Samples, defocus: Floats, prior: Prior, scene: Scene) -> float:
    """Return the share of white noise that a fit near this scene leaves in its residuals."""
    camera = Camera(samples, defocus, 0, scene.cells, scene.fine.shape)
    weights, root = samples.weights, np.sqrt(samples.weights)
    noise = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), len(root))
    data, density = camera.spread(root * noise).ravel(), camera.spread(weights).ravel()
    penalty = prior.matrix(scene.fine, scene.cells, density)
    fit = _improved(np.zeros_like(scene.fine), camera, weights, data, penalty, density, PROBE_STEPS)
    return 1 - float(noise @ (root * camera.observe(fit))) / max(len(noise), 1)


def resized(image: Singles, cells: int, new_cells: int) -> Singles:
    """Return the image on another grid: its means on a coarser one, or cubic on a finer."""
    size = [side * new_cells // cells for side in image.shape[::-1]]
    order = cv2.INTER_AREA if new_cells <= cells else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=order))


def _improved(
    image: Singles,
    camera: Camera,
    weights: Singles,
    data: Singles,
    penalty: sparse.dia_array,
    density: Singles,
    steps: int,
) -> Singles:
    """Take steps of preconditioned conjugate gradients on (Hᵀ w H + L) f = Hᵀ w g."""

    def normal(f: Singles) -> Singles:
        product: Singles = penalty @ f
        product += camera.spread(weights * camera.observe(f.reshape(image.shape))).ravel()
        return product

    # The frames hold smooth changes firmly and fine ones hardly at all. So the preconditioner is
    # the penalty's diagonal, less the smooth part of a residual where the frames outweigh it.
    diagonal = penalty.diagonal() + FINE_SHARE * density + 1e-12
    smooth = np.sqrt(SMOOTH_SHARE * density / ((density + diagonal) * diagonal))

    def preconditioned(r: Singles) -> Singles:
        blurred = gaussian((smooth * r).reshape(image.shape), camera.footprint * camera.cells)
        return np.asarray(r / diagonal - smooth * blurred.ravel())

    solution, _ = cg(
        LinearOperator(penalty.shape, normal, dtype=np.float32),
        data,
        x0=image.ravel(),
        rtol=1e-7,
        maxiter=steps,
        M=LinearOperator(penalty.shape, preconditioned, dtype=np.float32),
    )
    return np.asarray(solution.reshape(image.shape))
