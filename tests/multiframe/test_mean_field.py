import inspect

import numpy as np
import pytest
from PIL import Image

from subpixel_ref import InputError, mean_field, plot
from tests import bursts

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 5, 4))
QUICK = {"cooling": 0.3}


def test_the_defaults_are_the_papers_constants():
    defaults = {name: p.default for name, p in inspect.signature(mean_field).parameters.items()}
    paper = {"t_initial": 150, "c": 0.001, "lambda_": 0.0001, "cooling": 0.95, "t_min": 0.01}
    assert paper.items() <= defaults.items()


def test_the_papers_experiment_finds_the_shifts_and_beats_bicubic():
    burst = bursts.make("text", 16, 4, 2, seed=11)
    result = mean_field(burst.frames, scale=4)
    first = Image.fromarray(burst.frames[0].astype(np.float32))
    bicubic = np.asarray(first.resize((256, 256), Image.Resampling.BICUBIC))
    assert bursts.shift_error(result.shifts, burst) < 0.02
    assert bursts.psnr(result.image, burst) > bursts.psnr(bicubic, burst) + 6
    assert (result.sweeps, result.notes, result.shifts[0].tolist()) == (188, (), [0, 0])


def test_known_shifts_are_held_and_referred_to_frame_0():
    burst = bursts.make("leaves", 9, 3, 1, seed=2, max_shift=2.5, shape=(20, 14))
    result = mean_field(burst.frames, 3, shifts=burst.shifts + 40, lambda_=0.002, cooling=0.8)
    np.testing.assert_allclose(result.shifts, burst.shifts, atol=1e-12)
    assert result.image.shape == (60, 42) and not result.at_edge.any()
    blocky = np.kron(burst.frames[0], np.ones((3, 3)))
    assert bursts.psnr(result.image, burst) > bursts.psnr(blocky, burst) + 4


def test_a_shift_at_the_edge_of_its_range_is_reported():
    shifts = np.array([(0, 0), (0.1, -0.1), (-0.1, 0.1), (0, 1.6), (0.1, 0), (0, -0.1)])
    frames = [bursts.view(bursts.cells("leaves"), (20, 20), shift) for shift in shifts]
    narrow, wide = (mean_field(frames, shift_range=r, lambda_=0.01, cooling=0.8) for r in (0.75, 2))
    assert narrow.at_edge[3] and not narrow.at_edge[2]
    assert "edge of the shift range" in narrow.summary()
    assert not wide.at_edge.any() and not wide.notes


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_whole_numbers_up_to_255_are_8_bit_whatever_their_type(dtype):
    result = mean_field(FRAMES.astype(dtype), **QUICK)
    assert result.grey_range == (0, 255)
    np.testing.assert_array_equal(result.image, mean_field(FRAMES, **QUICK).image)


@pytest.mark.parametrize(("gain", "offset"), [(200, 1000), (1e-9, -3e-8)])
def test_other_frames_are_mapped_from_their_range_and_back(gain, offset):
    wanted = mean_field(FRAMES, grey_range=(FRAMES.min(), FRAMES.max()), **QUICK)
    got = mean_field(FRAMES * gain + offset, **QUICK)
    np.testing.assert_allclose((got.image - offset) / gain, wanted.image, atol=1e-6)
    np.testing.assert_allclose(got.shifts, wanted.shifts, atol=1e-9)


def test_flat_frames_and_a_single_pixel_work():
    assert (mean_field(np.full((2, 3, 3), 0.25), **QUICK).image == 0.25).all()
    assert mean_field([[[7]]], scale=5, **QUICK).image.shape == (5, 5)


@pytest.mark.parametrize("c", [1e-30, 1e30])
@pytest.mark.parametrize("lambda_", [0, 1e30])
@pytest.mark.parametrize("temperature", [1e-29, 1e30])
def test_extreme_constants_give_a_finite_result(c, lambda_, temperature):
    result = mean_field(
        FRAMES, c=c, lambda_=lambda_, t_initial=temperature, t_min=temperature / 1.2
    )
    assert np.isfinite(result.image).all() and np.isfinite(result.shifts).all()


def test_plot_shows_frame_0_and_the_result():
    from matplotlib import pyplot

    figure = plot(mean_field(FRAMES, scale=3, **QUICK))
    assert [ax.images[0].get_array().shape for ax in figure.axes] == [(5, 4), (15, 12)]
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frames": []}, "frames must hold from 1"),
        ({"frames": None}, "frames must hold real numbers"),
        ({"frames": np.zeros((0, 4, 4))}, "frames is empty"),
        ({"frames": [np.zeros((4, 4)), np.zeros((4, 5))]}, r"differ in size.*frame 1 is \(4, 5\)"),
        ({"frames": np.zeros((4, 4))}, "frames must be a 3-D array"),
        ({"frames": np.zeros((2, 4, 4, 3))}, "frames must be a 3-D array"),
        ({"frames": np.full((2, 4, 4), np.nan)}, "frames holds NaN"),
        ({"frames": [np.ma.masked_all((2, 2))]}, r"frames\[0\] holds NaN"),
        ({"frames": np.zeros((1001, 1, 1))}, "from 1 to 1000 frames"),
        ({"frames": [[[-1e308, 1e308]]]}, "frames span too wide a range"),
        ({"frames": np.zeros((1, 600, 600)), "scale": 16}, "scale 16 would give"),
        ({"scale": 0}, "scale must be a whole number"),
        ({"scale": 2.5}, "scale must be a whole number"),
        ({"c": 0}, "c must be positive"),
        ({"c": 1e300}, "c must be from"),
        ({"lambda_": -1}, "lambda_ must not be negative"),
        ({"cooling": 1}, "cooling must be below 1"),
        ({"cooling": 1 - 1e-12}, "past the limit"),
        ({"t_min": 150}, "t_min must be below t_initial"),
        ({"sweeps": 0}, "sweeps must be"),
        ({"shift_range": 1e6}, "shift_range must be at most"),
        ({"shift_step": 2}, "times shift_step"),
        ({"shift_step": 1e-9}, "times shift_step"),
        ({"shifts": [(0, 0)]}, "for each of 3 frames"),
        ({"shifts": [(0, 0), (0, 0), (0, 1e9)]}, "shifts must lie within"),
        ({"grey_range": (5, 5)}, "grey_range must be"),
        ({"grey_range": (0, 1e-9)}, "far from the frames"),
        ({"engine": "fast"}, "engine must be one of"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, message):
    with pytest.raises(InputError, match=message):
        mean_field(**{"frames": FRAMES, **arguments})
