"""What the less common formats hold beyond one 8-bit picture."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin

from subpixel_ref import InputError
from subpixel_ref.files.read.reading import read_frames, read_plane, read_planes
from tests.files.samples import SCENE, netpbm, save_frames

STACK = np.stack([SCENE, SCENE[::-1], SCENE + 2])
DEEP_COLOUR = np.dstack([SCENE, SCENE // 2, SCENE[::-1]]).astype(np.uint16) * 4 + 3


DEEP = {
    "a.jp2": imagecodecs.jpeg2k_encode,
    "a.avif": lambda pixels: imagecodecs.avif_encode(pixels, level=100, bitspersample=10),
    "a.ppm": lambda pixels: netpbm(pixels, 1023),
}


@pytest.mark.parametrize("name", DEEP)
def test_deep_colour_keeps_its_stored_levels(name):
    Path(name).write_bytes(DEEP[name](DEEP_COLOUR))
    assert_array_equal(read_plane(name).samples, DEEP_COLOUR)


ANIMATIONS = {
    "a.gif": lambda path: save_frames(path, STACK),
    "a.webp": lambda path: save_frames(path, STACK, lossless=True),
    "a.avif": lambda path: path.write_bytes(
        imagecodecs.avif_encode(np.stack([STACK] * 3, axis=-1), level=100)
    ),
    "a.pgm": lambda path: path.write_bytes(b"".join(netpbm(frame, 255) for frame in STACK)),
}


@pytest.mark.parametrize("name", ANIMATIONS)
def test_an_animation_is_its_frames(name):
    ANIMATIONS[name](Path(name))
    assert_array_equal(read_frames(name).values, STACK)


def test_a_gif_cut_between_two_frames_is_refused():
    save_frames("a.gif", STACK)
    Path("a.gif").write_bytes(Path("a.gif").read_bytes().rpartition(b"\0,\0\0\0\0")[0] + b"\0")
    with pytest.raises(InputError, match="cut short"):
        read_planes("a.gif")


@pytest.mark.parametrize(
    ("name", "options"), [("a.gif", {}), ("a.webp", {"lossless": True}), ("a.tga", {})]
)
def test_transparent_pixels_are_masked(name, options):
    shown = np.indices(SCENE.shape)[1] > 2
    Image.fromarray(np.dstack([SCENE, SCENE, SCENE, np.uint8(255) * shown])).save(name, **options)
    assert_array_equal(read_plane(name).mask, shown)


def test_white_is_the_higher_level_of_a_pbm():
    Image.fromarray(SCENE > 100).save("binary.pbm")
    Path("plain.pbm").write_text("P1\n# ink is 1\n3 2\n100\n0 1 1\n")
    assert_array_equal(read_plane("binary.pbm").record, 255 * (SCENE > 100))
    assert_array_equal(read_plane("plain.pbm").record, [[0, 255, 255], [255, 0, 0]])


@pytest.mark.parametrize("text", ["P2 2 2 9 1 2 3", "P2 2 1 9 1 10", "P2 2 1 9 1 x", "P5 2 1 0 ab"])
def test_a_pgm_that_belies_its_header_is_damaged(text):
    Path("a.pgm").write_text(text)
    with pytest.raises(InputError, match=r"a\.pgm: the Netpbm file is damaged"):
        read_planes("a.pgm")


def test_an_lsm_file_has_channels_slices_and_a_pixel_size():
    slices = np.stack([STACK, STACK + 1000.0, STACK // 2], axis=1).astype(np.uint16)
    rows, columns = SCENE.shape
    counts = columns, rows, len(slices), 3, 1
    info = struct.pack("<Ii5i3i3d", 0x0400494C, 512, *counts, 2, 4, 4, 2e-7, 5e-7, 1e-6)
    tags = [(34412, "B", 512, info.ljust(512, b"\0"))]
    plain = {"photometric": "minisblack", "planarconfig": "separate", "metadata": None}
    with tifffile.TiffWriter("a.lsm") as tiff:
        for n, channels in enumerate(slices):
            tiff.write(channels, extratags=tags if n == 0 else None, **plain)
            tiff.write(np.zeros((3, 4, 4), np.uint8), subfiletype=1, **plain)
    assert len(read_planes("a.lsm")) == 9
    plane = read_plane("a.lsm", channel=1, plane="z=2")
    assert_array_equal(plane.record, slices[2, 1])
    assert (plane.pixel_size, plane.unit) == (pytest.approx((0.5, 0.2)), "µm")


def test_a_title_that_starts_like_a_signature_is_still_text():
    Path("a.csv").write_text("P1 Größe\n5,2,4\n3,9,1\n", encoding="utf-8")
    assert_array_equal(read_plane("a.csv").record, [[5, 2, 4], [3, 9, 1]])


def test_a_jpeg_of_12_bits_is_read_unless_it_is_cut_short():
    deep = SCENE.astype(np.uint16) * 16
    whole = imagecodecs.jpeg8_encode(deep, level=100, bitspersample=12)
    Path("a.jpg").write_bytes(whole)
    assert np.abs(read_plane("a.jpg").record - deep).max() <= 2
    Path("a.jpg").write_bytes(whole[:-40])
    with pytest.raises(InputError, match="cut short"):
        read_plane("a.jpg")


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("length", [2 * 10**6, 10**7])
def test_a_png_may_hold_megabytes_of_text(length, zipped):
    info = PngImagePlugin.PngInfo()
    info.add_text("History", "x" * length, zip=zipped)
    Image.fromarray(SCENE).save("a.png", pnginfo=info)
    assert_array_equal(read_plane("a.png").record, SCENE)
