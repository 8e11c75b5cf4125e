"""A lens blur is undone when there is one, and never invented."""

import numpy as np
import pytest
from scipy import ndimage

from subpixel_ref import superresolve
from tests.fusion.scoring import bicubic_psnr, drawn, psnr, small


def test_an_unstated_blur_costs_little():
    burst = small(frames=10, blur_sd=0.5, shape=(48, 44))
    found, stated, denied = (superresolve(burst.frames, blur_sd=sd) for sd in (None, 0.5, 0))
    assert found.blur_sd == pytest.approx(0.5, abs=0.06)
    assert (stated.blur_sd, denied.blur_sd) == (0.5, 0)
    assert psnr(found, burst) > psnr(stated, burst) - 1.5 > psnr(denied, burst)


def clouds(y, x):
    return 128 + 1000 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=x.shape), 8)


def waves(y, x):
    return 128 + 50 * np.sin(1.1 * x) + 50 * np.sin(0.8 * y + 0.2 * x)


def zone_plate(y, x):
    return 128 + 100 * np.cos(0.07 * (x**2 + y**2))


@pytest.mark.parametrize("scene", [clouds, waves, zone_plate])
def test_a_smooth_scene_is_not_taken_for_a_blurred_one(scene):
    burst = drawn(scene, shape=(40, 36))
    result = superresolve(burst.frames)
    assert result.blur_sd == 0
    assert psnr(result, burst) > bicubic_psnr(burst) + 5
