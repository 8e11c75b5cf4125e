"""Accuracy on sound bursts, in every form that frames come in."""

import cv2
import numpy as np
import pytest

from subpixel_ref import InputError, cores, superresolve
from subpixel_ref.fusion import planes
from subpixel_ref.fusion.register import motion
from subpixel_ref.fusion.solve import tiles
from tests import bursts
from tests.fusion.scoring import bicubic_psnr, drawn, filmed, psnr, small


@pytest.mark.parametrize(
    ("scene", "frames", "scale", "noise_sd", "shape", "gain_db", "shift_error"),
    [
        ("text", 12, 2, 2, (32, 28), 14, 0.006),
        ("star", 8, 3, 2, (20, 36), 8, 0.008),
        ("leaves", 2, 4, 2, (32, 28), 1.5, 0.03),
        ("leaves", 40, 2, 10, (24, 20), 7, 0.03),
        ("text", 10, 2, 2, (8, 7), 8, 0.1),
    ],
)
def test_image_shifts_and_noise(scene, frames, scale, noise_sd, shape, gain_db, shift_error):
    burst = small(scene, frames, scale=scale, noise_sd=noise_sd, shape=shape)
    result = superresolve(burst.frames, scale)
    assert result.image.shape == burst.truth.shape and result.scale == scale
    assert psnr(result, burst) > bicubic_psnr(burst) + gain_db
    assert bursts.shift_error(result.shifts, burst) < shift_error
    assert result.shifts[0].tolist() == [0, 0]
    well_sampled = frames > 2 and min(shape) > 8
    assert result.noise_sd == pytest.approx(noise_sd, rel=0.4 if well_sampled else 1)
    assert result.blur_sd == 0 and result.notes == () and not result.set_aside.any()


def test_shifts_of_a_quarter_of_the_frame():
    burst = small(max_shift=8, shape=(36, 32))
    result = superresolve(burst.frames)
    assert bursts.shift_error(result.shifts, burst) < 0.01
    assert psnr(result, burst) > bicubic_psnr(burst) + 6


@pytest.mark.parametrize("scene", ["text", "leaves"])
def test_frames_blurred_by_3_px_and_offset_by_5_and_3(scene):
    offset = np.array([5.0, 3.0])
    whole = bursts.make(scene, 1, 1, 0, seed=0, blur_sd=3).frames[0]
    frames = np.stack([whole[:56, :56], whole[5:61, 3:59]])
    frames += np.random.default_rng(0).normal(0, 0.5, frames.shape)
    np.testing.assert_allclose(superresolve(frames).shifts[1], offset, atol=0.05)


def test_a_periodic_scene_gets_its_smallest_shifts():
    burst = drawn(lambda y, x: 40 + 170 * ((x // 2.65 + y // 2.65) % 2))
    result = superresolve(burst.frames)
    assert bursts.shift_error(result.shifts, burst) < 0.01
    np.testing.assert_allclose(result.gains, 1, atol=0.005)  # aliasing is not exposure


def test_tiles_join_without_seams(monkeypatch):
    burst = small(shape=(40, 30))
    whole = superresolve(burst.frames)
    monkeypatch.setattr(tiles, "TILE", 120)
    tiled = superresolve(burst.frames)
    assert psnr(tiled, burst) > psnr(whole, burst) - 0.3
    change_by_row = np.sqrt(np.mean((tiled.image - whole.image) ** 2, axis=1))
    assert change_by_row.max() < 1  # half the noise of a frame
    np.testing.assert_allclose(tiled.shifts, whole.shifts, atol=0.01)


def test_the_number_of_cores_changes_nothing(monkeypatch):
    """The pieces are made small, so that every step shares its work."""
    grey = filmed("local", 5, shape=(32, 28)).frames
    frames = np.stack([grey, 255 - grey / 2, np.sqrt(255 * grey)], axis=-1)
    frames[2, 8:14, 8:14] = 255
    whole = superresolve(frames)
    monkeypatch.setattr(tiles, "TILE", 1)
    monkeypatch.setattr(planes, "LEAST_SHARED", 1)
    monkeypatch.setattr(planes, "STRIP", 1000)
    monkeypatch.setattr(motion, "GROUP", 1)
    results = []
    for count in 1, 3:
        monkeypatch.setattr(cores, "usable_cores", lambda count=count: count)
        results.append(superresolve(frames))
    for name in "image", "transforms", "shift_sd", "ignored", "gains":
        np.testing.assert_array_equal(*(getattr(result, name) for result in results))
    assert np.sqrt(np.mean((results[0].image - whole.image) ** 2)) < 0.5  # of an error of 5


def test_opencv_gets_its_threads_back():
    before = cv2.getNumThreads()
    superresolve(small(frames=2, shape=(8, 8)).frames)
    assert cv2.getNumThreads() == before


@pytest.mark.parametrize(("factor", "offset"), [(257, 0), (1 / 255, 0), (1e-30, 0), (3, -1e6)])
def test_grey_units_do_not_matter(factor, offset):
    frames = small(frames=5, shape=(16, 18)).frames
    plain, scaled = superresolve(frames), superresolve(frames * factor + offset)
    difference = ((scaled.image - offset) / factor).clip(0, 255) - plain.image
    assert np.sqrt(np.mean(difference**2)) < 0.5
    assert scaled.noise_sd == pytest.approx(plain.noise_sd * factor, rel=0.05)


@pytest.mark.parametrize(
    ("dtype", "top"), [(np.uint8, 255), (np.uint16, 65535), (float, 255), (np.float32, 1)]
)
def test_the_image_stays_in_the_valid_range(dtype, top):
    frames = ((small("text", 5, shape=(16, 18)).frames - 90) / 110).clip(0, 1) * top
    image = superresolve((frames.round() if top > 1 else frames).astype(dtype)).image
    assert 0 <= image.min() < top / 100 and image.max() == top


def test_dim_16_bit_frames_are_not_clipped_to_8_bits():
    burst = drawn(lambda y, x: 20 + 600 * (np.hypot(y % 9 - 4, x % 11 - 5) < 0.33), noise_sd=1)
    assert burst.frames.max() < 255 < superresolve(burst.frames.astype(np.uint16), 4).image.max()


def test_colour_shares_one_set_of_shifts():
    red, blue = small("leaves"), small("text")  # one seed, so the same shifts
    frames = np.stack([red.frames, np.full_like(red.frames, 90), blue.frames], axis=-1)
    result = superresolve(frames)
    assert result.image.shape == (64, 56, 3)
    assert bursts.shift_error(result.shifts, red) < 0.01
    np.testing.assert_allclose(result.image[..., 1], 90)
    for channel, burst in (0, red), (2, blue):
        assert bursts.psnr(result.image[..., channel], burst, 1) > bicubic_psnr(burst) + 5


def test_progress_rises_to_1_and_the_frames_are_untouched():
    frames, shares = small(frames=3, shape=(12, 14)).frames, []
    before = frames.copy()
    superresolve(frames, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
    np.testing.assert_array_equal(frames, before)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        (np.ones((9, 9)), {}, "frames must be a 3-D or 4-D"),
        (np.ones((9, 9, 3)), {}, "at least 4 pixels a side"),
        (np.full((2, 9, 9), np.nan), {}, "frames holds NaN"),
        (np.ones((2, 9, 9)), {"scale": 1.5}, "scale must be a whole number"),
        (np.full((2, 9, 9), np.inf), {}, "frames holds an infinite value"),
        (np.ones((2, 9, 9)), {"motion": "spin"}, "motion must be one of auto, shift"),
        (np.ones((2, 9, 9)), {"reference": 2}, "reference must be a whole number from 0 to 1"),
        (np.ones((2, 9, 9)), {"blur_sd": -1}, "blur_sd must not be negative"),
        (np.ones((2, 9, 9)), {"blur_sd": 99}, "blur_sd must be at most"),
    ],
)
def test_bad_arguments_are_named(frames, options, message):
    with pytest.raises(InputError, match=message):
        superresolve(frames, **options)
