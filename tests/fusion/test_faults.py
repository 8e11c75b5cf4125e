"""Bursts with something wrong in them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from subpixel_ref import superresolve
from tests import bursts
from tests.fusion.scoring import bicubic_psnr, psnr, small, with_frames


@cache
def sound():
    burst = small(frames=12, shape=(36, 32))
    return burst, psnr(superresolve(burst.frames), burst)


@pytest.mark.parametrize(("frame", "grey"), [(0, 0), (7, 128)])
def test_a_covered_region_is_ignored_and_named(frame, grey):
    burst, sound_psnr = sound()
    result = superresolve(with_frames(burst, lambda g: g[frame, 8:24, 6:20].fill(grey)).frames)
    assert psnr(result, burst) > sound_psnr - 1
    assert result.ignored[frame, 8:24, 6:20].mean() > 0.95
    assert np.delete(result.ignored, frame, axis=0).mean() < 0.002
    assert result.notes == (f"Ignored parts of frame {frame} that disagree with the rest.",)
    assert bursts.shift_error(result.shifts, burst) < 0.01


def test_something_that_passes_through_leaves_no_trace():
    burst, sound_psnr = sound()

    def fly(frames):
        for i, frame in enumerate(frames):
            frame[14:19, 2 * i : 2 * i + 5] = 255

    assert psnr(superresolve(with_frames(burst, fly).frames), burst) > sound_psnr - 1


@pytest.mark.parametrize("offset_sd", [0, 6])
def test_exposure_changes_are_fitted_and_frame_0_keeps_its_brightness(offset_sd):
    burst, sound_psnr = sound()
    rng = np.random.default_rng(0)
    gains, offsets = rng.normal(1, 0.04, (12, 1, 1)), rng.normal(0, offset_sd, (12, 1, 1))
    result = superresolve(burst.frames * gains + offsets)
    assert psnr(result, replace(burst, truth=burst.truth * gains[0] + offsets[0])) > sound_psnr - 1
    np.testing.assert_allclose(result.gains, gains.ravel() / gains[0, 0], atol=0.02)


def test_bracketed_exposures_are_levelled_before_outliers_are_sought():
    burst, sound_psnr = sound()
    result = superresolve(burst.frames * np.resize([1, 0.2, 0.25, 0.3], 12)[:, None, None])
    assert psnr(result, burst) > sound_psnr - 1 and result.notes == ()


def test_moire_is_taken_for_neither_an_intruder_nor_a_change_of_gain():
    result = superresolve(small("star", shape=(20, 36)).frames)
    assert not result.ignored.any()
    np.testing.assert_allclose(result.gains, 1, atol=0.01)


def test_a_sensor_with_narrow_pixels_gives_no_overshoot():
    """Such a sensor sees stripes one pixel apart, which the model says no frame can show."""
    shifts = np.array([(y, x) for y in range(4) for x in range(4)])
    y, x = np.indices((164, 148)) / 4
    scene = np.where(x + y / 3 < 12, 200.0, 100.0)
    scene[64:100, 80:104] += 30 * np.cos(2 * np.pi * 0.97 * x[64:100, 80:104])
    frames = np.array([scene[dy : dy + 160 : 4, dx : dx + 144 : 4] for dy, dx in shifts])
    image = superresolve(frames + np.random.default_rng(0).normal(0, 2, frames.shape), 4).image
    assert abs(image[64:100, 76:130] - 100).max() < 35


def test_foreign_blank_and_noisy_frames_are_set_aside():
    burst, sound_psnr = sound()

    def spoil(frames):
        frames[3] = small("text", 1, shape=(36, 32)).frames[0]
        frames[4] = 0
        frames[9] += np.random.default_rng(0).normal(0, 25, (36, 32))

    result = superresolve(with_frames(burst, spoil).frames)
    assert np.flatnonzero(result.set_aside).tolist() == [3, 4, 9]
    assert psnr(result, burst) > sound_psnr - 1.5
    assert np.isfinite(result.shifts).all()
    np.testing.assert_allclose(result.shifts[9], burst.shifts[9], atol=0.1)
    assert "from 9 of 12 frames" in result.summary() and "Set aside frame" in result.summary()


def test_a_foreign_frame_0_hands_the_grid_to_frame_1():
    burst, sound_psnr = sound()
    junk = np.random.default_rng(0).uniform(0, 255, (1, 36, 32))
    result = superresolve(np.concatenate([junk, burst.frames]))
    assert np.flatnonzero(result.set_aside).tolist() == [0]
    assert psnr(result, burst) > sound_psnr - 0.3
    assert "The image is on the grid of frame 1." in result.notes


@pytest.mark.parametrize("scene", ["text", "leaves"])
def test_a_chance_likeness_does_not_keep_a_foreign_reference(scene):
    burst, sound_psnr = sound()
    foreign = small(scene, 1, shape=(32, 36)).frames.swapaxes(1, 2)[:, ::-1]
    result = superresolve(np.concatenate([foreign, burst.frames]))
    assert np.flatnonzero(result.set_aside).tolist() == [0]
    assert psnr(result, burst) > sound_psnr - 0.3


@pytest.mark.parametrize("copies", [1, 4])
def test_one_frame_or_copies_of_it_beat_bicubic(copies):
    burst = small(frames=1)
    result = superresolve(burst.frames.repeat(copies, axis=0))
    assert psnr(result, burst) > bicubic_psnr(burst)
    assert not result.shifts.any() and "single frame" in result.notes[-1]


def test_frames_that_do_not_move_are_averaged():
    burst = small(noise_sd=8, max_shift=0)
    result = superresolve(burst.frames)
    assert psnr(result, burst) > bicubic_psnr(burst) + 1
    assert "not shifted by fractions" in result.notes[-1]


def test_flat_frames_give_a_flat_image():
    result = superresolve(np.full((3, 5, 6), 7), 3)
    np.testing.assert_array_equal(result.image, np.full((15, 18), 7))
    assert "flat" in result.summary() and not result.shifts.any()


def test_noise_alone_is_not_registered():
    frames = np.random.default_rng(0).normal(100, 3, (6, 32, 28))
    result = superresolve(frames)
    assert not result.shifts.any() and result.image.std() < 3
    assert "no detail in common" in result.summary()


@pytest.mark.parametrize("shape", [(2, 4, 4), (5, 4, 13), (3, 7, 5, 3)])
def test_tiny_frames_of_anything_give_a_finite_result(shape):
    for frames in np.random.default_rng(0).random(shape) > 0.5, np.indices(shape).sum(axis=0):
        result = superresolve(frames)
        assert np.isfinite(result.image).all() and np.isfinite(result.shifts).all()
        assert not result.set_aside.all()
