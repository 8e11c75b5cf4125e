"""Levels that are not in proportion to light: transfer curves and colour maps."""

import numpy as np
import pytest
import tifffile
from matplotlib import colormaps
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, PngImagePlugin
from scipy import ndimage

import subpixel_ref as sr
from subpixel_ref.cli.main import main
from tests.files.samples import SCENE

AREA = np.pi * 6**2
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def disc(blur=0.8, levels=(0.03, 0.85)):
    y, x = (np.indices((32 * 8, 40 * 8)) + 0.5) / 8
    fine = ndimage.gaussian_filter((np.hypot(x - 19.3, y - 15.6) < 6) * 1.0, 8 * blur)
    share = fine.reshape(32, 8, 40, 8).mean(axis=(1, 3))
    return np.interp(share, [0, 1], levels) + np.random.default_rng(0).normal(0, 0.003, share.shape)


def srgb(light):
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def picture(levels):
    return Image.fromarray(np.rint(255 * levels).astype(np.uint8))


def chunk(name, data):
    info = PngImagePlugin.PngInfo()
    info.add(name, data)
    return {"pnginfo": info}


TAGGED = chunk(b"sRGB", b"\0")
CURVED = {
    "chunk.png": (srgb, TAGGED),
    "gamma.png": (lambda light: light ** (1 / 1.8), chunk(b"gAMA", (55_556).to_bytes(4))),
    "profile.png": (srgb, {"icc_profile": PROFILE}),
    "profile.tif": (srgb, {"icc_profile": PROFILE}),
    "untagged.jpg": (srgb, {"quality": 98}),
}


def measured(name, **options):
    (report,) = sr.measure_files(name, "out", exports=[], **options)
    (area,) = report.table["area"]
    return area, report.summary


@pytest.mark.parametrize("name", CURVED)
def test_a_curve_is_undone_only_where_it_was_applied(name):
    encoded, options = CURVED[name]
    for levels, is_curved in (encoded(disc()), True), (disc(), False):
        picture(levels).convert("RGB").save(name, **options)
        area, summary = measured(name)
        assert area == pytest.approx(AREA, rel=0.01)
        assert ("transfer curve was undone" in summary) == is_curved
        assert np.abs(sr.read_plane(name).record - 255 * levels).max() < 5


@pytest.mark.parametrize("blur", [0, 2])
@pytest.mark.parametrize("levels", [(0.03, 0.85), (0.7, 0.1)])
def test_the_edges_tell_for_sharp_soft_bright_and_dark_objects(blur, levels):
    for encoded in srgb, np.asarray:
        picture(encoded(disc(blur, levels))).save("a.png", **TAGGED)
        light = sr.read_plane("a.png").linear().record / 255
        assert np.abs(light - disc(blur, levels)).max() < 0.01


def test_the_planes_of_a_stack_share_one_reading():
    stack = [np.full((32, 40), 0.2), *[srgb(disc())] * 5]
    tifffile.imwrite("a.tif", np.array([picture(each) for each in stack]), iccprofile=PROFILE)
    (report,) = sr.measure_files("a.tif", "out", exports=[], plane=0)
    assert "transfer curve was undone" in report.summary


def test_given_levels_are_those_of_the_stored_picture():
    picture(srgb(disc())).save("a.png", **TAGGED)
    background, foreground = 255 * srgb(np.array([0.03, 0.85]))
    area, _ = measured("a.png", foreground=foreground, background=background, noise_sd=2)
    assert area == pytest.approx(AREA, rel=0.01)


@pytest.mark.parametrize("quality", [60, 75, 85])
@pytest.mark.parametrize("levels", [(0.02, 0.85), (0.85, 0.02)])
def test_compression_is_not_taken_for_a_curve(quality, levels):
    picture(np.tile(disc(levels=levels).clip(0)[1:, 1:], (2, 2))).save("a.jpg", quality=quality)
    assert sr.read_plane("a.jpg").linear().curve is None


def test_edges_that_cannot_tell_say_so():
    picture(srgb(disc())).save("a.jpg", quality=40)
    [note] = sr.read_plane("a.jpg").linear().notes
    assert "--curve srgb" in note


def test_the_user_has_the_last_word_on_the_curve(capsys):
    picture(srgb(disc())).save("bare.png")
    picture(srgb(disc())).save("tagged.png", **TAGGED)
    assert main(["measure", "bare.png", "-o", "out", "--curve", "srgb"]) == 0
    assert "sRGB transfer curve was undone" in capsys.readouterr().out
    assert measured("tagged.png", curve="none")[0] > 1.1 * AREA


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (40, 40)])
def test_a_tagged_picture_without_edges_stays_as_it_is(shape):
    picture(np.full(shape, 0.4)).save("a.png", **TAGGED)
    assert_array_equal(sr.read_plane("a.png").linear().record, np.full(shape, 102))


@pytest.mark.parametrize(
    ("name", "colours"),
    [("a.png", "jet"), ("a.gif", "viridis"), ("a.bmp", "hot"), ("a.tif", "turbo")],
)
def test_the_indices_of_a_colour_map_are_the_data(name, colours):
    image, palette = picture(disc()), colormaps[colours](np.arange(256), bytes=True)[:, :3]
    indices = np.asarray(image)
    image.putpalette(palette.tobytes())
    image.save(name, optimize=False)
    area, summary = measured(name)
    assert area == pytest.approx(AREA, rel=0.01) and "colour map" in summary
    assert_array_equal(sr.read_plane(name).samples, palette[indices])
    assert_array_equal(sr.read_frames(name, colour=True).values, [indices])


@pytest.mark.parametrize("hue", [(1, 1, 1), (0, 1, 0), (1, 0.8, 0.5)])
def test_a_list_of_the_levels_in_use_is_looked_up(hue):
    levels, indices = np.unique(SCENE, return_inverse=True)
    palette = np.zeros((3, 256), np.uint16)
    palette[:, : len(levels)] = np.rint(np.outer(hue, levels)) * 257
    tifffile.imwrite("a.tif", indices.astype(np.uint8), colormap=palette)
    assert_array_equal(sr.read_plane("a.tif").linear().samples, palette.T[indices] // 257)
