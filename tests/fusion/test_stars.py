"""Nothing is invented: a star keeps its flux and its one peak, and has no dark ring."""

import numpy as np
import pytest
from scipy import ndimage, special

from subpixel_ref import superresolve

SKY, FLUXES = 100, np.geomspace(1e4, 1e5, 4)
PIXELS = np.array([(8, 9), (9, 23), (21, 8), (22, 24)])


def star_field(width, seeing=0):
    rng, frames = np.random.default_rng(2), np.full((8, 31, 33), float(SKY))
    stars = PIXELS + rng.random((4, 2))
    for i, frame in enumerate(frames):
        shift, sd = (i > 0) * rng.uniform(-1.5, 1.5, 2), width * (1 + seeing * rng.uniform(-1, 1))
        for (y, x), flux in zip(stars - shift, FLUXES, strict=True):
            down, across = (
                np.diff(special.ndtr((np.arange(n + 1) - c) / sd)) for n, c in ((31, y), (33, x))
            )
            frame += flux * np.outer(down, across)
    return rng.poisson(frames)


@pytest.mark.parametrize(
    ("width", "seeing", "blur_sd"),
    [(0.25, 0, None), (0.6, 0, None), (0.6, 0, 0.6), (0.9, 0.2, None)],
)
def test_flux_peaks_and_rings(width, seeing, blur_sd):
    result = superresolve(star_field(width, seeing), scale=3, blur_sd=blur_sd)
    image = result.image - SKY
    for (row, col), flux in zip(3 * PIXELS, FLUXES, strict=True):
        near = image[row - 15 : row + 18, col - 15 : col + 18]
        assert near.sum() / 9 == pytest.approx(flux, rel=0.03)
        assert np.sum((near == ndimage.maximum_filter(near, 3)) & (near > near.max() / 4)) == 1
    assert image.min() > -SKY / 2 and not result.set_aside.any()
    assert result.noise_sd == pytest.approx(np.sqrt(SKY), rel=0.15)


def test_a_scale_finer_than_the_solvers_grid_adds_no_ring():
    assert superresolve(star_field(0.25) + 5000, scale=12).image.min() > 5000 + SKY / 2


def test_a_star_too_bright_for_its_type_keeps_its_flux():
    image = superresolve(star_field(0.6).astype(np.uint16), blur_sd=0.6).image
    row, col = 2 * PIXELS[-1]
    assert image.max() == 65535
    near = image[row - 10 : row + 12, col - 10 : col + 12] - SKY
    assert near.sum() / 4 == pytest.approx(FLUXES[-1], rel=0.03)
