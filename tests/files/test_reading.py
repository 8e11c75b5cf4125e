import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from subpixel_ref import InputError
from subpixel_ref.files.read.reading import read_frames, read_plane, read_planes
from tests.files.samples import SCENE, WAYS, opaque, rgb

STACK = np.stack([SCENE, SCENE + 1, SCENE + 2])
COLOUR = np.dstack([SCENE, SCENE // 2, SCENE[::-1]])


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_reads_back_the_same(name, tmp_path):
    WAYS[name](tmp_path / name, SCENE)
    plane = read_plane(name)
    assert_array_equal(plane.record, SCENE)
    assert (plane.mask, plane.pixel_size, plane.label) == (None, None, "")


def test_16_bit_colour_keeps_its_low_bits(tmp_path):
    colour = COLOUR.astype(np.uint16) * 200 + 7
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(colour))
    assert read_plane("a.png").dtype == np.uint16
    assert_allclose(read_plane("a.png").record, colour @ [0.299, 0.587, 0.114])
    assert_array_equal(read_plane("a.png", channel="blue").record, colour[..., 2])
    assert_array_equal(read_plane("a.png", channel=1).record, colour[..., 1])
    with pytest.raises(InputError, match=r"a\.png: .*--channel can be red, green, blue"):
        read_plane("a.png", channel=3)


@pytest.mark.parametrize(
    ("name", "options"), [("a.png", {}), ("a.bmp", {}), ("a.tif", {"compression": "group4"})]
)
def test_white_is_the_higher_level_of_a_1_bit_image(name, options):
    Image.fromarray(SCENE > 100).save(name, **options)
    assert_array_equal(read_plane(name).record > 0, SCENE > 100)


def test_min_is_white_is_inverted_within_its_bit_depth():
    tifffile.imwrite("4.tif", SCENE // 16, bitspersample=4, photometric="miniswhite")
    tifffile.imwrite("1.tif", SCENE > 100, photometric="miniswhite")
    assert_array_equal(read_plane("4.tif").record, 15 - SCENE // 16)
    assert_array_equal(read_plane("1.tif").record, SCENE <= 100)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_as_a_viewer_turns_it(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(COLOUR).save("a.jpg", exif=exif)
    with Image.open("a.jpg") as image:
        assert_array_equal(read_plane("a.jpg").samples, ImageOps.exif_transpose(image))


def test_transparent_and_no_data_pixels_are_masked():
    pixels = opaque(rgb(SCENE))
    pixels[:2, :, 3], pixels[2, :, 3] = 0, 128
    Image.fromarray(pixels).save("a.png")
    heights = SCENE.astype(np.int16)
    heights[:2] = -9999
    tifffile.imwrite("a.tif", heights, extratags=[(42113, "s", 0, "-9999")])
    for name in "a.png", "a.tif":
        assert_array_equal(read_plane(name).mask, heights >= 0)
        assert_array_equal(read_plane(name).record[2:], SCENE[2:])


def test_a_picture_drawn_in_alpha_asks_for_that_channel():
    Image.fromarray(np.dstack([0 * SCENE, SCENE])).save("a.png")
    with pytest.raises(InputError, match="--channel alpha"):
        read_plane("a.png")
    assert_array_equal(read_plane("a.png", channel="alpha").record, SCENE)


@pytest.mark.parametrize(
    ("options", "size", "unit"),
    [
        ({"imagej": True, "metadata": {"unit": "micron"}}, (2, 0.25), "µm"),
        ({"imagej": True, "metadata": {"unit": r"\u00B5m"}}, (2, 0.25), "µm"),
        ({"imagej": True, "metadata": {"unit": "nm", "yunit": "um"}}, (2000, 0.25), "nm"),
        ({"imagej": True, "metadata": {"unit": "um", "yunit": "sec"}}, None, None),
        ({"imagej": True, "metadata": {"unit": "pixel"}}, None, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.1, "PhysicalSizeY": 3}}, (3, 0.1), "µm"),
        ({"resolutionunit": "inch"}, None, None),
        (
            {"imagej": True, "metadata": {"unit": "mm"}, "extratags": [(274, "H", 1, 6)]},
            (0.25, 2),
            "mm",
        ),
    ],
)
def test_calibration(options, size, unit):
    tifffile.imwrite("a.tif", SCENE, resolution=(4, 0.5), **options)
    plane = read_plane("a.tif")
    assert (plane.pixel_size, plane.unit) == (size and pytest.approx(size), unit)


def appended(path):
    for frame in STACK:
        tifffile.imwrite(path, frame, append=True)


def pages(path):
    first, *others = map(Image.fromarray, STACK)
    first.save(path, save_all=True, append_images=others)


STACKS = {
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "TYX"}),
    "z.ome.tif": lambda path: tifffile.imwrite(path, STACK, metadata={"axes": "ZYX"}),
    "grey.tif": lambda path: tifffile.imwrite(path, STACK, photometric="minisblack"),
    "appended.tif": appended,
    "pages.tif": pages,
    "animated.png": pages,
    "stack.npy": lambda path: np.save(path, STACK),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_of_three_is_neither_colour_nor_cut_short(name):
    STACKS[name](name)
    assert_array_equal([plane.record for plane in read_planes(name)], STACK)
    assert_array_equal(read_frames(name).values, STACK)
    assert_array_equal(read_plane(name, plane=2).record, STACK[2])
    with pytest.raises(InputError, match=r"stack of 3 planes \(\w+=0\.\.2\).*--plane \w+=0"):
        read_plane(name)


def test_a_thumbnail_is_no_plane():
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(SCENE, metadata=None)
        tiff.write(SCENE[::5, ::3], subfiletype=1, metadata=None)
    assert_array_equal(read_plane("a.tif").record, SCENE)


def test_each_file_of_an_ome_set_is_its_own_planes():
    parts = "".join(
        f'<TiffData FirstT="{t}" PlaneCount="1"><UUID FileName="{t}.tif">u{t}</UUID></TiffData>'
        for t in range(2)
    )
    for t in range(2):
        ome = (
            f'<OME UUID="u{t}"><Image><Pixels DimensionOrder="XYTZC" Type="uint8" SizeX="31" '
            f'SizeY="24" SizeT="2" SizeZ="1" SizeC="1" PhysicalSizeX="0.5">{parts}</Pixels>'
            "</Image></OME>"
        )
        tifffile.imwrite(f"{t}.tif", STACK[t], description=ome, metadata=None)
    frames = read_frames(".")
    assert_array_equal(frames.values, STACK[:2])
    assert frames.pixel_size == (0.5, 0.5)


def test_doubtful_axes_are_named_with_the_option_that_settles_them():
    np.save("a.npy", COLOUR)
    tifffile.imwrite("a.tif", STACK, photometric="rgb", planarconfig="separate")
    with pytest.raises(InputError, match=r"\(24, 31, 3\).*--axes YXS.*--axes TYX"):
        read_planes("a.npy")
    with pytest.raises(InputError, match=r"\(3, 24, 31\).*--axes SYX.*--axes TYX"):
        read_planes("a.tif")
    with pytest.raises(InputError, match="one letter to each axis"):
        read_planes("a.tif", axes="YX")
    assert_array_equal(read_plane("a.npy", axes="YXS").samples, COLOUR)
    assert_array_equal(read_frames("a.npy", axes="yxt").values, np.moveaxis(COLOUR, 2, 0))
    assert_array_equal(read_frames("a.tif", axes="TYX").values, STACK)


def test_a_hyperstack_is_chosen_from_by_its_axes():
    data = np.arange(2 * 3 * 2 * 5 * 6, dtype=np.uint16).reshape(2, 3, 2, 5, 6)
    tifffile.imwrite("a.tif", data, imagej=True, metadata={"axes": "TZCYX"})
    assert [plane.label for plane in read_planes("a.tif")][:2] == ["t=0,z=0,c=0", "t=0,z=0,c=1"]
    assert_array_equal(read_plane("a.tif", channel=1, plane="z=2,t=1").record, data[1, 2, 1])
    assert_array_equal(read_frames("a.tif", channel=1, plane="z=2").values, data[:, 2, 1])
    with pytest.raises(InputError, match=r"t=0\.\.1, z=0\.\.2, c=0\.\.1.*--channel 0 --plane z=0"):
        read_frames("a.tif")
    with pytest.raises(InputError, match="no plane z=3"):
        read_planes("a.tif", plane="z=3")


def test_channels_are_not_taken_for_frames():
    tifffile.imwrite("a.ome.tif", STACK.astype(np.int8), metadata={"axes": "CYX"})
    with pytest.raises(InputError, match="--channel 0, or call them frames with --axes TYX"):
        read_frames("a.ome.tif")
    assert len(read_frames("a.ome.tif", axes="TYX").names) == 3


def test_numbered_frames_come_in_the_order_a_person_expects(tmp_path):
    names = ["f1.png", "F2.PNG", "f10.png"]
    for name, frame in zip(names, STACK, strict=True):
        Image.fromarray(frame).save(name)
    (tmp_path / "._f1.png").write_text("a Mac's note")
    (tmp_path / "metadata.txt").write_text("exposure 10 ms")
    assert read_frames(tmp_path).names == names
    assert read_frames(sorted(names)).names == names
    assert read_frames(["f10.png", "F2.PNG", "f1.png"]).names == ["f10.png", "F2.PNG", "f1.png"]


def test_frames_keep_colour_on_request_and_must_be_of_one_size():
    Image.fromarray(COLOUR).save("a.png")
    Image.fromarray(SCENE).save("b.png")
    assert_array_equal(read_frames(".", colour=True).values, [COLOUR, rgb(SCENE)])
    assert read_frames(".").values.shape == (2, 24, 31)
    Image.fromarray(SCENE.T).save("c.png")
    with pytest.raises(InputError, match=r"c\.png: .*\(31, 24\).*a\.png"):
        read_frames(".")
