import csv
import io
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from subpixel_ref import mean_field
from subpixel_ref.cli.main import main
from subpixel_ref.files.export.frame_pictures import before_after_png
from subpixel_ref.files.read.reading import read_plane
from subpixel_ref.imaging.burst import Reconstruction

PAPER = ["--method", "mean-field", "--cooling", "0.5"]

HOMOGRAPHY = ("h11", "h12", "h13", "h21", "h22", "h23", "h31", "h32")


@pytest.fixture
def burst(tmp_path, monkeypatch):
    """Four frames, saved as f0.png to f3.png in the working folder."""
    monkeypatch.chdir(tmp_path)
    rng, steps = np.random.default_rng(0), np.array([(0, 0), (2, 1), (-1, 2), (1, -2)])
    texture = ndimage.gaussian_filter(rng.normal(size=(96, 80)), 5, mode="wrap")
    scene = 125 + 55 * np.tanh(2 * texture / texture.std())
    views = np.array([np.roll(scene, -step, (0, 1)) for step in steps])
    frames = views.reshape(4, 24, 4, 20, 4).mean(axis=(2, 4)) + rng.normal(size=(4, 24, 20))
    burst = SimpleNamespace(frames=frames.round(), shifts=steps / 4)
    for i, frame in enumerate(burst.frames):
        Image.fromarray(frame.astype(np.uint8)).save(f"f{i}.png")
    return burst


def table(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def shifts_in(path):
    return np.array([(row["dy"], row["dx"]) for row in table(path)], dtype=float)


def test_files_give_what_the_library_gives(burst, capsys):
    files = [f"f{i}.png" for i in range(4)]
    assert (
        main(["superresolve", *files, "--scale", "3", "-o", "out", *PAPER, "--lambda", ".01"]) == 0
    )
    wanted = mean_field(burst.frames, 3, cooling=0.5, lambda_=0.01)
    np.testing.assert_array_equal(tifffile.imread("out/image.tif"), wanted.image.astype("f4"))
    np.testing.assert_array_equal(Image.open("out/image.png"), np.rint(wanted.image))
    np.testing.assert_allclose(shifts_in("out/shifts.csv"), wanted.shifts, atol=1e-9)
    assert [(row["file"], row["at_edge"]) for row in table("out/shifts.csv")] == [
        (file, "False") for file in files
    ]
    assert Image.open("out/before-after.png").width > 800
    assert wanted.summary() in capsys.readouterr().out


def test_a_16_bit_stack_keeps_its_depth_and_calibration(burst):
    stack = (burst.frames * 200 + 7).astype(np.uint16)
    metadata = {"axes": "TYX", "unit": "micron"}
    tifffile.imwrite("=a b.tif", stack, imagej=True, resolution=(2, 4), metadata=metadata)
    assert main(["superresolve", "=a b.tif", "-o", "out", *PAPER]) == 0
    plane = read_plane("out/image.tif")
    np.testing.assert_allclose(plane.record, mean_field(stack, cooling=0.5).image, atol=0.01)
    assert plane.pixel_size == pytest.approx((1 / 8, 1 / 4))
    assert plane.unit == read_plane("=a b.tif", plane=0).unit
    assert list(table("out/shifts.csv")[3].values())[:2] == ["'=a b.tif", "t=3"]


def test_a_rerun_in_the_frames_folder_does_not_read_its_own_outputs(burst, tmp_path):
    assert main(["superresolve", ".", "-o", ".", *PAPER]) == 0
    first = (tmp_path / "image.tif").read_bytes()
    everything = sorted(path.name for path in tmp_path.iterdir())
    assert main(["superresolve", *everything, "-o", ".", *PAPER]) == 0
    assert (tmp_path / "image.tif").read_bytes() == first


@pytest.mark.parametrize(
    "text",
    [
        "dy,dx\n0,0\n0.5,0\n0,-0.25\n1,1\n",
        "\ufeffDX; dy\r\n0;0\r\n0;0,5\r\n-0,25;0\r\n1;1\r\n;\r\n",
    ],
)
def test_known_shifts_are_read_by_column_name(burst, tmp_path, text):
    (tmp_path / "known.csv").write_bytes(text.encode())
    assert main(["superresolve", ".", "-o", "out", *PAPER, "--shifts", "known.csv"]) == 0
    assert shifts_in("out/shifts.csv").tolist() == [[0, 0], [0.5, 0], [0, -0.25], [1, 1]]


def test_the_default_method_keeps_colour(burst):
    colour = np.stack([burst.frames, burst.frames / 2, 255 - burst.frames], axis=-1)
    tifffile.imwrite("rgb.tif", colour.astype(np.uint8), photometric="rgb")
    assert main(["superresolve", "rgb.tif", "--scale", "2", "-o", "out", "--blur-sd", "0"]) == 0
    image = read_plane("out/image.tif").samples
    assert image.shape == (48, 40, 3)
    np.testing.assert_allclose(image.mean(axis=(0, 1)), colour[0].mean(axis=(0, 1)), atol=2)
    np.testing.assert_allclose(shifts_in("out/shifts.csv"), burst.shifts, atol=0.1)
    assert list(table("out/shifts.csv")[0])[4:] == [
        "set_aside",
        "gain",
        "dy_sd",
        "dx_sd",
        "defocus",
        *HOMOGRAPHY,
    ]


def test_a_frame_that_is_set_aside_is_named(burst, capsys):
    Image.new("L", (20, 24)).save("f2.png")
    assert main(["superresolve", ".", "-o", "out"]) == 0
    printed = capsys.readouterr().out
    assert "Set aside frame 2" in printed and "frame 2 is f2.png" in printed
    assert "f1.png" not in printed
    rows = table("out/shifts.csv")
    assert [row["set_aside"] for row in rows] == ["False", "False", "True", "False"]
    assert (rows[2]["dy"], rows[2]["dx"]) == ("0", "0")


@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_the_image_is_within_the_range_of_the_files_type(burst, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    stack = low + ((burst.frames - 70) / 110).clip(0, 1) * (high - low)
    tifffile.imwrite("stack.tif", stack.astype(dtype), photometric="minisblack")
    assert main(["superresolve", "stack.tif", "-o", "out"]) == 0
    image = tifffile.imread("out/image.tif")
    assert (image.min(), image.max()) == (low, high)


@pytest.mark.parametrize(
    ("arguments", "shifts", "message"),
    [
        (["--lambda", "0.1"], "", "--lambda needs --method mean-field"),
        ([*PAPER, "--blur-sd", "1"], "", "--blur-sd needs --method best"),
        ([*PAPER, "--scale", "0"], "", "scale must be a whole number"),
        ([*PAPER, "--shifts", "s.csv"], "0,0\n1,1\n", "must name the columns dy and dx"),
        ([*PAPER, "--shifts", "s.csv"], "dy,dx\n0,one\n", "'one' is not a shift"),
        ([*PAPER, "--shifts", "s.csv"], "dy,dx\n0,0\n", "for each of 4 frames"),
        ([*PAPER, "--shifts", "s.csv"], "dy,dx\n0,0,0,5\n", "more cells than"),
    ],
)
def test_bad_usage_is_one_line_and_writes_nothing(
    burst, tmp_path, capsys, arguments, shifts, message
):
    (tmp_path / "s.csv").write_text(shifts)
    assert main(["superresolve", ".", "-o", "out", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "out").exists()


def test_an_input_is_never_replaced(burst, tmp_path, capsys):
    (tmp_path / "f3.png").rename(tmp_path / "image.png")
    assert main(["superresolve", ".", "-o", ".", *PAPER]) == 2
    assert "would replace this input" in capsys.readouterr().err


def test_the_picture_of_a_large_image_shows_its_middle_unreduced():
    image = np.zeros((8, 3000))
    image[:, 1500:] = 1
    result = Reconstruction(image=image, shifts=np.zeros((1, 2)), first_frame=image[::2, ::2])
    bottom_row = np.asarray(Image.open(io.BytesIO(before_after_png(result))))[-1]
    assert bottom_row[-1024:].tolist() == [0] * 512 + [255] * 512
