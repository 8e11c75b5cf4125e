"""Bursts that turn, zoom, tilt, ripple and drift."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from subpixel_ref import superresolve
from tests import bursts
from tests.fusion.scoring import bicubic_psnr, filmed, psnr


@cache
def solved(motion):
    burst = filmed(motion)
    return burst, superresolve(burst.frames)


def still_psnr():
    burst, result = solved("shift")
    return psnr(result, burst)


@pytest.mark.parametrize(
    ("motion", "cost_db"), [("shift", 0), ("affine", 1), ("perspective", 1), ("local", 2.5)]
)
def test_each_kind_is_chosen_and_costs_little(motion, cost_db):
    burst, result = solved(motion)
    assert result.motion == motion and not result.set_aside.any()
    assert psnr(result, burst) >= still_psnr() - cost_db > bicubic_psnr(burst) + 8
    scores = (result.shifts - burst.shifts)[1:] / result.shift_sd[1:]
    assert 0.3 < np.sqrt(np.mean(scores**2)) < 2.5
    assert not result.shifts[0].any() and not result.shift_sd[0].any()


def test_transforms_take_a_frames_corners_to_the_reference():
    corners = np.array([0, 36, 40j, 36 + 40j])
    moves, (_, result) = bursts.hand_held("perspective", 8, seed=1), solved("perspective")
    for matrix, move in zip(result.transforms, moves, strict=True):
        x, y, w = matrix @ [corners.real, corners.imag, np.ones(4)]
        assert abs((x + 1j * y) / w - (move(corners - 18 - 20j) + 18 + 20j)).max() < 0.06


def test_the_kind_can_be_given():
    burst, _ = solved("shift")
    result = superresolve(burst.frames, motion="affine")
    assert result.motion == "affine" and not result.transforms[:, 2, :2].any()
    assert 0 < abs(result.transforms[:, 0, 1]).max() < 1e-3


def test_the_reference_gives_the_grid_and_the_exposure():
    moves = bursts.hand_held("shift", 8, seed=1)
    burst = bursts.filmed("leaves", moves, 1, shape=(24, 22))
    frames = np.roll(burst.frames, 5, axis=0) * np.where(np.arange(8) == 5, 1, 0.5)[:, None, None]
    result = superresolve(frames, reference=5)
    assert psnr(result, burst) > bicubic_psnr(burst) + 8
    np.testing.assert_allclose(np.roll(result.shifts, -5, axis=0), burst.shifts, atol=0.03)
    np.testing.assert_array_equal(result.first_frame, frames[5])
    assert result.reference == 5 and result.gains[0] == pytest.approx(0.5, abs=0.01)


def test_slow_rotation_adds_up():
    moves = [lambda z, i=i: (z + 8) * np.exp(0.06j * i) - 8 for i in range(12)]  # to 38°
    burst = bursts.filmed("leaves", moves, 1, shape=(40, 36))
    result = superresolve(burst.frames)
    assert not result.set_aside.any() and psnr(result, burst) > still_psnr() - 1.5
    np.testing.assert_allclose(result.transforms[:, 1, 0], np.sin(0.06 * np.arange(12)), atol=2e-3)


def test_quick_rotation_is_followed_from_frame_to_frame():
    moves = [lambda z, i=i: z * np.exp(0.26j * i) + 0.37 * i for i in range(6)]  # 15° a frame
    burst = bursts.filmed("leaves", moves, 1, shape=(40, 40))
    result = superresolve(burst.frames)
    turns = np.arctan2(result.transforms[:, 1, 0], result.transforms[:, 0, 0])
    np.testing.assert_allclose(turns, 0.26 * np.arange(6), atol=0.003)


@pytest.mark.parametrize(("zoom", "pivot", "cost_db"), [(1.03, 8 + 6j, 3), (1 / 1.03, 5j - 9, 0.5)])
def test_a_steady_zoom_is_neither_a_lens_nor_a_fault_of_the_sensor(zoom, pivot, cost_db):
    moves = [lambda z, i=i: (z - pivot) * zoom**i + pivot for i in range(10)]
    burst = bursts.filmed("leaves", moves, 1, shape=(32, 28))
    result = superresolve(burst.frames)
    assert result.blur_sd == 0 and result.notes == ()
    assert psnr(result, burst) > still_psnr() - cost_db
    np.testing.assert_allclose(result.transforms[:, 0, 0], zoom ** np.arange(10), atol=3e-3)


@pytest.mark.parametrize("side", [4, 6, 8])
def test_the_standard_error_shows_when_a_tiny_frame_may_be_misplaced(side):
    for seed, scene in enumerate(("leaves", "star", "text")):
        burst = bursts.make(scene, 6, 2, 2, seed, shape=(side, side))
        result = superresolve(burst.frames)
        errors = result.shifts - (burst.shifts - burst.shifts[result.reference])
        assert (abs(errors) <= 4 * result.shift_sd).all()


def test_a_drift_past_the_reference_is_followed():
    moves = [lambda z, i=i: z + i * (3.13 + 0.37j) for i in range(11)]
    burst = bursts.filmed("leaves", moves, 1, shape=(32, 28))
    result = superresolve(burst.frames)
    np.testing.assert_allclose(result.shifts, burst.shifts, atol=0.15)
    assert not result.set_aside[:8].any() and result.set_aside[-1]
    assert "outside the reference frame's view" in result.summary()


def test_large_frames_that_turn_are_aligned_from_a_reduced_copy():
    scene = ndimage.zoom(bursts.cells("leaves"), 0.2, order=1)[:100, :200]
    frames = [
        ndimage.rotate(scene, a, reshape=False, mode="mirror")[16:-16, 10:-10] for a in (0, 5)
    ]
    turn = superresolve(frames, scale=1).transforms[1]
    assert np.degrees(np.arcsin(turn[1, 0])) == pytest.approx(5, abs=0.03)


def test_where_no_motion_fits_the_frames_are_averaged():
    rng, shape = np.random.default_rng(0), (32, 28)

    def boiling():
        field = ndimage.gaussian_filter(rng.normal(size=(2, 192, 168)), (0, 6, 6))
        x, y = 0.6 * field / field.std()
        return lambda z: z + (x + 1j * y if z.size > 1 else 0)

    burst = bursts.filmed("leaves", [lambda z: z, *(boiling() for _ in range(9))], 1, shape=shape)
    result = superresolve(burst.frames)
    averaged = replace(burst, frames=burst.frames.mean(axis=0, keepdims=True))
    assert psnr(result, burst) > bicubic_psnr(averaged) - 0.1
    assert "average" in result.notes[-1]
