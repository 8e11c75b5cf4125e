"""One tile's image, given the motion: the minimum of NA (6), by reweighted least squares."""

import math

import cv2
import numpy as np
from scipy import sparse

from subpixel_ref.array_types import Singles
from subpixel_ref.fusion.solve.bounds import Bounds
from subpixel_ref.fusion.solve.camera import Camera, Scene
from subpixel_ref.fusion.solve.plan import Plan
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.stack import Optics, Samples
from subpixel_ref.imaging.motion import CUBIC, dot, gaussian

MOMENTUM = 0.95  # edges sharpen a little with each round, so each round starts further along
FINE_SHARE, SMOOTH_SHARE = 0.04, 0.95  # of the data term, in the preconditioner; set by trial
SMOOTH_REACH = 2.2  # sds at which the preconditioner's blur is cut; a longer one did no better
PROBE_STEPS = 10  # of conjugate gradients, in `freedom`
TIE = 10  # how many times more firmly than the frames a bound holds a cell
FLUX_REACH = 2.0  # the sd, in frame pixels, over which missing light is made up


def solve(
    samples: Samples, optics: Optics, blur_sd: float, prior: Prior, start: Scene, plan: Plan
) -> Scene:
    """Return the image f that minimises Σ weight · (g - H f)² plus the prior's penalty."""
    grey = np.float32(start.fine.mean())  # taken out, so that single precision goes on contrast
    samples = samples._replace(values=samples.values - grey)
    bounds = Bounds.around(samples, start, prior.noise_sd).on(plan.cells)
    fine = previous = resized(start.fine - grey, start.cells, plan.cells)
    camera = Camera(samples, optics, blur_sd, plan.cells, fine.shape)
    density = camera.density(samples.weights)
    for done in range(plan.rounds):
        # A cell that has passed a bound is tied to it for one round.
        nearest = bounds.clipped(fine)
        ties = (nearest != fine) * density * TIE
        fine, previous = bounds.clipped(fine + MOMENTUM * (fine - previous)), fine
        # A soft start keeps the first, blurred image from fixing edges in wrong places.
        penalty = prior.softened(1 + plan.softening * 0.5**done).matrix(fine, plan.cells, density)
        residual = camera.spread(samples.weights * (samples.values - camera.observe(fine)))
        residual -= _times(penalty, fine) + ties * (fine - nearest)
        penalty.data[0] += ties.ravel()
        fine += _step(residual, camera, samples.weights, penalty, density, plan.steps)
    fine = bounds.clipped(fine)
    if plan.keeps_flux:
        fine = _with_flux(fine, bounds, camera, samples)
    return Scene(fine + grey, plan.cells, start.pad)


def _with_flux(image: Singles, bounds: Bounds, camera: Camera, samples: Samples) -> Singles:
    """Return the image with the light that the frames show about each place, within its bounds.

    Bounds and uneven weights both cost flux. Cells make it up in proportion to the room they have.
    """
    cells = camera.cells
    residuals = samples.trust * (samples.values - camera.observe(image))
    room = np.minimum(image - bounds.floor, bounds.ceiling - image)
    missing, cover, shared = (
        resized(plane, cells, 1)
        for plane in (camera.spread(residuals), camera.density(samples.trust), room)
    )
    missing /= gaussian(cover, FLUX_REACH) + 1e-3 * cover.max() + 1e-12
    share = gaussian(missing / (gaussian(shared, FLUX_REACH) + 1e-12), FLUX_REACH)
    return np.asarray(image + room * resized(share, 1, cells).clip(-1, 1))


def freedom(samples: Samples, optics: Optics, prior: Prior, scene: Scene) -> float:
    """Return the share of white noise that a fit near this scene leaves in its residuals."""
    camera = Camera(samples, optics, 0, scene.cells, scene.fine.shape)
    weights, root = samples.weights, np.sqrt(samples.weights)
    noise = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), len(root))
    data, density = camera.spread(root * noise), camera.density(weights)
    penalty = prior.matrix(scene.fine, scene.cells, density)
    fit = _step(data, camera, weights, penalty, density, PROBE_STEPS)
    return 1 - float(noise @ (root * camera.observe(fit))) / max(len(noise), 1)


def resized(image: Singles, cells: int, new_cells: int, order: int = CUBIC) -> Singles:
    """Return the image on another grid: its means on a coarser one, or interpolated on a finer."""
    size = [side * new_cells // cells for side in image.shape[::-1]]
    order = cv2.INTER_AREA if new_cells <= cells else order
    return np.asarray(cv2.resize(image, size, interpolation=order))


def _step(
    residual: Singles,
    camera: Camera,
    weights: Singles,
    penalty: sparse.dia_array,
    density: Singles,
    steps: int,
) -> Singles:
    """Return f after steps of preconditioned conjugate gradients on (Hᵀ w H + L) f = residual.

    This works in place, on `residual` too. scipy's takes half as long again.
    """
    # The frames hold smooth changes firmly and fine ones hardly at all. So the preconditioner is
    # the penalty's diagonal, less the smooth part of a residual where the frames outweigh it.
    diagonal = penalty.data[0].reshape(density.shape) + FINE_SHARE * density + 1e-12
    smooth = np.sqrt(SMOOTH_SHARE * density / ((density + diagonal) * diagonal))
    solution, direction, before = np.zeros_like(residual), np.zeros_like(residual), math.inf
    for _ in range(steps):
        guess = gaussian(smooth * residual, camera.footprint * camera.cells, SMOOTH_REACH)
        guess *= smooth
        np.subtract(residual / diagonal, guess, out=guess)
        if (size := dot(residual, guess)) <= 0:
            break
        cv2.scaleAdd(direction, size / before, guess, direction)
        change = _times(penalty, direction)
        change += camera.spread(weights * camera.observe(direction))
        length, before = size / (dot(direction, change) + 1e-30), size
        cv2.scaleAdd(direction, length, solution, solution)
        cv2.scaleAdd(change, -length, residual, residual)
    return solution


def _times(matrix: sparse.dia_array, image: Singles) -> Singles:
    return np.asarray(matrix @ image.ravel()).reshape(image.shape)
