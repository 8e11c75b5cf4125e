"""What the sensor adds, and what moves against the scene, cost only the place where they are."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from subpixel_ref import superresolve
from tests import bursts
from tests.fusion.scoring import bicubic_psnr, filmed, psnr, with_frames


@cache
def sound():
    burst = filmed("shift", 10)
    return burst, superresolve(burst.frames)


def lost_db(frames, below_row=0):
    """Return what the spoilt frames cost below a row, and their result."""
    (burst, clean), result = sound(), superresolve(frames)
    assert not result.set_aside.any()
    errors = [
        np.mean((r.image - burst.truth)[2 * below_row + 2 : -2, 2:-2] ** 2) for r in (result, clean)
    ]
    return 10 * np.log10(errors[0] / errors[1]), result


def test_a_stuck_pixel_and_a_dead_column_are_left_out():
    frames = sound()[0].frames.copy()
    frames[:, 7, 20], frames[:, :, 9] = 16383, 0
    lost, result = lost_db(frames)
    assert lost < 1.5 and result.ignored[:, 7, 20].all() and result.ignored[:, :, 9].mean() > 0.9
    assert "stays fixed as the scene moves" in result.summary()


def test_a_time_stamp_does_not_hold_the_frames_still():
    def stamped(i, frame):
        picture = Image.fromarray(frame.astype(np.uint8))
        ImageDraw.Draw(picture).rectangle((0, 0, 36, 10), fill=0)
        ImageDraw.Draw(picture).text((1, -1), f"4:07:{i:02}", fill=255)
        return np.asarray(picture)

    burst, _ = sound()
    lost, result = lost_db([stamped(*each) for each in enumerate(burst.frames)], below_row=18)
    assert lost < 1 and bursts.shift_error(result.shifts, burst) < 0.02


@pytest.mark.parametrize("masked", [False, True])
def test_missing_pixels_are_left_out(masked):
    frames = sound()[0].frames
    missing = np.random.default_rng(0).random(frames.shape) < 0.01
    missing[0, :8] = True
    spoilt = np.where(missing, 255 if masked else np.nan, frames)
    lost, result = lost_db(np.ma.masked_array(spoilt, missing) if masked else spoilt)
    assert lost < 0.5 and result.ignored[missing].all() and result.notes == ()


def test_a_frame_that_is_all_missing_hands_on_the_grid():
    frames = sound()[0].frames[:4, :16, :16].copy()
    frames[0] = np.nan
    result = superresolve(frames)
    assert result.reference == 1 and np.isfinite(result.image).all()
    assert np.isinf(result.shift_sd[0]).all() and result.set_aside.tolist() == [1, 0, 0, 0]


def test_a_slow_bright_mover_costs_nothing_far_away():
    y, x = np.indices((40, 36))
    mover = np.array([np.hypot(y - 7, x - 8 - 1.5 * i) < 5 for i in range(10)])
    assert lost_db(np.where(mover, 250, sound()[0].frames), below_row=18)[0] < 0.5


def test_a_third_of_the_scene_may_slide_past():
    frames = sound()[0].frames.copy()
    for i, frame in enumerate(frames):
        frame[:13] = np.roll(frame[:13], 3 * i, axis=1)
    assert lost_db(frames, below_row=22)[0] < 1.5


def test_dust_and_vignetting_do_not_pass_for_the_scene():
    rng = np.random.default_rng(0)
    clouds = ndimage.gaussian_filter(rng.normal(size=(320, 320)), 6)
    moves = [lambda z, i=i: z + i * (0.71 + 0.58j) for i in range(8)]
    burst = bursts.filmed(150 + 6 * clouds / clouds.std(), moves, 0, 1.5, shape=(56, 52))
    y, x = np.indices((56, 52))
    shade = 1 - 0.2 * (np.hypot(y - 28, x - 26) / 38) ** 2
    for row, col in (12, 15), (40, 33):
        shade *= 1 - 0.3 * np.exp(-(np.hypot(y - row, x - col) ** 2) / 4.5)
    result = superresolve(burst.frames * shade)
    assert not result.set_aside.any() and abs(result.shifts - burst.shifts).max() < 0.1


def test_each_frame_has_its_own_focus_and_the_sharp_ones_count():
    moves, sds = bursts.hand_held("shift", 9, seed=1), [0, 0.7, 0.4] * 3
    scenes = {
        sd: ndimage.gaussian_filter(bursts.cells("leaves"), sd * bursts.CELLS) for sd in set(sds)
    }
    each = [bursts.filmed(scenes[sd], [moves[i]], i, shape=(32, 28)) for i, sd in enumerate(sds)]
    frames = np.concatenate([burst.frames for burst in each])
    result = superresolve(frames)
    np.testing.assert_allclose(result.defocus**2, np.square(sds), atol=0.05)
    assert psnr(result, each[0]) > psnr(superresolve(frames[::3]), each[0]) - 0.2


def test_compression_is_not_taken_for_a_lens():
    def compress(frames):
        for frame in frames:
            file = io.BytesIO()
            Image.fromarray(np.rint(90 + frame / 4).astype(np.uint8)).save(file, "JPEG", quality=50)
            frame[:] = Image.open(file)

    burst = with_frames(sound()[0], compress)
    burst = replace(burst, truth=90 + burst.truth / 4)
    result = superresolve(burst.frames)
    assert result.blur_sd == 0 and psnr(result, burst) > bicubic_psnr(burst) + 1
