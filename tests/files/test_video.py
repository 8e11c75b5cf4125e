from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import subpixel_ref as sr
from subpixel_ref import limits
from subpixel_ref.cli.main import main
from tests.files.instruments import video
from tests.files.samples import discs

FRAMES = np.array([discs((32, 48), [(9 + 0.9 * n, 14 + 0.3 * n, 5)], seed=n) for n in range(24)])
H264 = {"codec": "libx264", "pixel_format": "yuv420p"}


def test_grey_saved_as_colour_gives_what_the_array_gives():
    video("a.avi", FRAMES[:4], "rawvideo", "bgr24")
    np.save("a.npy", FRAMES[:4])
    for ending in "avi", "npy":
        assert main(["superresolve", f"a.{ending}", "-o", ending]) == 0
    assert Path("avi/image.tif").read_bytes() == Path("npy/image.tif").read_bytes()


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_any_frame_is_found_among_frames_stored_out_of_order(name):
    video(name, FRAMES, **H264, g="6", **{"x264-params": "open-gop=1:b-adapt=0:scenecut=0"})
    with av.open(name) as file:
        decoded = [frame.to_ndarray(format="rgb24")[..., 0] for frame in file.decode(video=0)]
    for number in 0, 5, 6, 13, 23:
        assert_array_equal(sr.read_plane(name, plane=number).record, decoded[number])


@pytest.mark.parametrize("codec", ["rawvideo", "qtrle"])
def test_a_palette_that_only_the_first_packet_holds_is_used(codec):
    video("a.mov", FRAMES, codec)
    with av.open("a.mov") as file:
        decoded = [frame.to_ndarray(format="rgb24")[..., 0] for frame in file.decode(video=0)]
    assert np.ptp(decoded) > 100
    assert_array_equal(sr.read_frames("a.mov", frames=slice(0, 3)).values, decoded[:3])
    assert_array_equal(sr.read_plane("a.mov", plane=20).record, decoded[20])


def test_wide_pixels_are_a_calibration():
    video("a.mp4", FRAMES[:4], **H264, aspect=Fraction(4, 3))
    assert sr.read_plane("a.mp4", plane=0).pixel_size == pytest.approx((1, 4 / 3))
    assert main(["superresolve", "a.mp4", "-o", "out"]) == 0


def test_a_copy_whose_second_half_is_still_zeros_is_refused():
    video("a.avi", FRAMES)
    data = Path("a.avi").read_bytes()
    Path("a.avi").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(sr.InputError, match="its end is missing"):
        sr.read_frames("a.avi")


def test_a_phone_held_upright_gives_upright_colour():
    colour = np.dstack([FRAMES[0], FRAMES[5], FRAMES[9]])
    video("a.mov", [colour], "png", "rgb24", rotation=-90)
    assert_array_equal(sr.read_plane("a.mov").samples, np.rot90(colour, -1))


@pytest.mark.parametrize("coding", [{}, H264])
def test_repeated_frames_count_once(coding):
    video("a.mp4", FRAMES[:6].repeat([1, 2, 3, 1, 2, 1], axis=0), **coding)
    frames = sr.read_frames("a.mp4")
    assert [label for _, label in frames.sources] == [f"t={t}" for t in (0, 1, 3, 6, 7, 9)]
    assert "4 repeated" in frames.notes[0]


def test_frames_that_differ_only_in_their_noise_are_all_kept():
    video("a.avi", [discs(seed=n) for n in range(6)])
    assert len(sr.read_frames("a.avi").names) == 6


def test_a_slight_change_in_a_lossless_video_is_news():
    frames = FRAMES[[0, 5, 5, 10]]
    frames[2, 14, 14] += 1
    video("a.avi", frames)
    assert_array_equal(sr.read_frames("a.avi").values, frames)


def test_a_video_too_long_for_a_burst_names_the_option_that_works(monkeypatch):
    video("a.mp4", FRAMES)
    monkeypatch.setattr(limits, "MAX_SAMPLES", 30 * FRAMES[0].size // 2)
    with pytest.raises(sr.InputError, match=r"a\.mp4: 24 frames .* --frames 0:15"):
        sr.read_frames("a.mp4")
    assert_array_equal(sr.read_frames("a.mp4", frames="20:").values, FRAMES[20:])


def test_a_playlist_is_not_followed():
    video("b.avi", FRAMES[:2])
    Path("a.mp4").write_text("ffconcat version 1.0\nfile b.avi\n")
    with pytest.raises(sr.InputError, match="not a video file"):
        sr.read_planes("a.mp4")
