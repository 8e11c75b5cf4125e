"""One tile's image and shifts, estimated together as in NA (6), on ever finer grids."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator, cg

from subpixel_ref.array_types import Floats, Singles
from subpixel_ref.fusion.solve.camera import Camera, padding
from subpixel_ref.fusion.solve.plan import Blur, Level
from subpixel_ref.fusion.solve.prior import Prior
from subpixel_ref.fusion.stack import Stack

MOMENTUM = 0.8  # edges sharpen a little with each round, so each round starts further along
SETTLING = 2  # rounds before the image is good enough to register against
OVERSHOOT = 1.6  # the image has absorbed part of each shift's error, so steps fall short
DAMPING = 0.05  # pixels: a shift that the tile leaves less certain than this hardly moves


class Solver:
    """Minimises Σ weight · (g - H f)² plus the prior's penalty, over the image f and the shifts."""

    def __init__(self, stack: Stack, prior: Prior, noise_sd: float, blur: Blur) -> None:
        self.stack, self.prior, self.noise_sd, self.blur = stack, prior, noise_sd, blur
        start = stack.mean()
        self.grey = float(start.mean())  # taken out, so that single precision is spent on contrast
        self.frames = (stack.frames - self.grey).astype(np.float32)
        self.weights = stack.weights.astype(np.float32)
        self.fine = np.pad(start - self.grey, padding(blur.total), "edge").astype(np.float32)
        self.camera = Camera(start.shape, stack.fractions, 1, blur.total)
        self.fractions = stack.fractions
        #: How firmly this tile fixes each frame's dy and dx, in arbitrary units.
        self.firmness = np.ones_like(stack.fractions)

    def run(self, levels: Sequence[Level]) -> None:
        done = 0
        for level in levels:
            self.fine = previous = _enlarge(self.fine, self.camera.cells, level.cells)
            self._aim(level.cells)
            for _ in range(level.rounds):
                self.fine, previous = self.fine + MOMENTUM * (self.fine - previous), self.fine
                # A soft start keeps the first, blurred image from fixing edges in wrong places.
                prior = self.prior.softened(1 + 2 * 0.5**done)
                self._improve_image(prior.matrix(self.fine, level.cells), level.steps)
                done += 1
                if level.registers and done > SETTLING:
                    self._improve_shifts()

    def image(self, scale: int) -> Floats:
        """Return the means of the cells over `scale` × `scale` parts of each frame pixel."""
        _, rows, cols = self.frames.shape
        group, pad = self.camera.cells // scale, self.camera.pad * self.camera.cells
        scene = ndimage.gaussian_filter(self.fine, self.blur.softness * self.camera.cells)
        cells = scene[pad:-pad, pad:-pad].reshape(rows * scale, group, cols * scale, group)
        image: Floats = cells.sum(axis=1).sum(axis=2).astype(float) / group**2 + self.grey
        return image

    def residuals(self) -> Singles:
        return self.frames - self.camera.observe(self.fine)

    def _aim(self, cells: int) -> None:
        self.camera = Camera(self.frames.shape[1:], self.fractions, cells, self.blur.total)

    def _improve_image(self, penalty: sparse.dia_array, steps: int) -> None:
        """Take steps of conjugate gradients on (Hᵀ w H + L) f = Hᵀ w g."""
        camera, shape = self.camera, self.fine.shape

        def normal(f: Singles) -> Singles:
            product: Singles = penalty @ f
            product += camera.spread(self.weights * camera.observe(f.reshape(shape))).ravel()
            return product

        jacobi = 1 / (penalty.diagonal() + 0.3 * self.stack.depth / camera.cells**2)
        solution, _ = cg(
            LinearOperator(penalty.shape, normal, dtype=np.float32),
            camera.spread(self.weights * self.frames).ravel(),
            x0=self.fine.ravel(),
            rtol=1e-7,
            maxiter=steps,
            M=LinearOperator(penalty.shape, jacobi.__mul__, dtype=np.float32),
        )
        self.fine = solution.reshape(shape)

    def _improve_shifts(self) -> None:
        """Take a Gauss-Newton step for every frame, set aside or not."""
        count, cells = len(self.frames), self.camera.cells
        gradient = (np.asarray(np.gradient(self.fine, axis=axis)) for axis in (0, 1))
        slopes = np.stack([self.camera.observe(d) * cells for d in gradient], axis=1)
        slopes = (slopes * self.stack.usable[:, None]).reshape(count, 2, -1)
        normal = slopes @ slopes.swapaxes(1, 2) + (self.noise_sd / DAMPING) ** 2 * np.eye(2)
        steps = np.linalg.solve(normal, slopes @ self.residuals().reshape(count, -1, 1))[..., 0]
        steps -= steps[self.stack.anchor]
        steps[~self.stack.usable.any(axis=(1, 2))] = 0
        self.fractions = np.clip(self.fractions + OVERSHOOT * steps, -0.99, 0.99)
        self.firmness = normal.diagonal(axis1=1, axis2=2)
        self._aim(cells)


def _enlarge(image: Singles, cells: int, new_cells: int) -> Singles:
    """Return the image on a finer grid, by cubic convolution along each axis in turn."""
    for _ in range(2):
        size = len(image)
        centres = (np.arange(size * new_cells // cells) + 0.5) * cells / new_cells - 0.5
        near = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
        t = abs(near - centres[:, None]).astype(np.float32)
        kernel = np.where(t < 1, (1.5 * t - 2.5) * t**2 + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2)
        image = np.einsum("ik,ikj->ij", kernel, image[near.clip(0, size - 1)]).T.copy()
    return image
