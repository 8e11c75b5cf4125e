import io
import os
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from subpixel_ref import InputError, limits
from subpixel_ref.files.json_text import read_json
from subpixel_ref.files.read.grid import MAX_GRID_BYTES
from subpixel_ref.files.read.reading import read_frames, read_planes
from tests.files.samples import SCENE, WAYS, png_chunks, png_header, save_frames

STACK = np.stack([SCENE] * 5)
SAVERS = {
    **{name: WAYS[name] for name in ("rgb16.png", "palette.bmp", "signed_lzw.tif", "array.npy")},
    **{name: WAYS[name] for name in ("grey.gif", "lossless.webp", "rgb16.jp2", "grey12.pgm")},
    **{name: WAYS[name] for name in ("grey.avif", "rgb.qoi", "grey.tga", "grey.pcx")},
    "frames.gif": lambda path, _: save_frames(path, [SCENE, SCENE + 1, SCENE + 2]),
    "photo.jpg": lambda path, grey: Image.fromarray(grey).save(path),
    "imagej.tif": lambda path, _: tifffile.imwrite(path, STACK, imagej=True),
    "stack.ome.tif": lambda path, _: tifffile.imwrite(path, STACK, compression="zlib"),
    "pages.tif": lambda path, _: tifffile.imwrite(path, STACK, compression="lzw", metadata=None),
}


def refusal(read, path):
    with pytest.raises(InputError) as error:
        read(path)
    message = str(error.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_cut_short_is_refused_unless_every_pixel_is_there(name, tmp_path, capfd, caplog):
    path = tmp_path / name
    SAVERS[name](path, SCENE)
    whole, expected = path.read_bytes(), [plane.record for plane in read_planes(path)]
    refused = 0
    for length in np.linspace(0, len(whole) - 1, 24).astype(int):
        path.write_bytes(whole[:length])
        try:
            assert_array_equal([plane.record for plane in read_planes(path)], expected)
        except InputError:
            assert any(word in refusal(read_planes, path) for word in ("empty", "cut short"))
            refused += 1
    assert refused >= 18
    assert not caplog.records
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", [*SAVERS, "commas.csv"])
def test_damaged_bytes_give_planes_or_one_line(name, tmp_path):
    path = tmp_path / name
    (SAVERS | WAYS)[name](path, SCENE)
    whole = path.read_bytes()
    places = st.integers(0, 200) | st.integers(0, len(whole) - 1)

    @given(st.dictionaries(places, st.integers(0, 255), min_size=1, max_size=4))
    def check(changes):
        path.write_bytes(bytes(changes.get(n, byte) for n, byte in enumerate(whole)))
        try:
            assert all(plane.record.ndim == 2 for plane in read_planes(path))
        except InputError:
            refusal(read_planes, path)

    check()


def test_any_text_gives_a_grid_or_one_line(tmp_path):
    path = tmp_path / "a.csv"

    @given(st.text('01.,;\t "\n\n-ena#', min_size=1))
    def check(text):
        path.write_text(text)
        try:
            assert read_planes(path)[0].record.size
        except InputError:
            assert "damaged" not in refusal(read_planes, path)

    check()


def test_a_palette_of_the_wrong_length_is_damage(tmp_path):
    WAYS["palette.tif"](tmp_path / "a.tif", SCENE)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["ColorMap"].overwrite(tuple(range(767)))
    assert "damaged" in refusal(read_planes, tmp_path / "a.tif")


def test_mislabelled_and_missing_files(tmp_path):
    Image.fromarray(SCENE).save(tmp_path / "a.tif", "JPEG")
    (tmp_path / "b.png").write_text("<html>Not found</html>")
    Image.fromarray(SCENE).save(tmp_path / "c.ico")
    assert "is a JPEG file" in refusal(read_planes, tmp_path / "a.tif")
    assert "not a PNG file" in refusal(read_planes, tmp_path / "b.png")
    assert "not supported" in refusal(read_planes, tmp_path / "c.ico")
    assert "no such file" in refusal(read_planes, tmp_path / "d.png")


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([[Trap()]]))
    assert "real numbers, not object" in refusal(read_planes, tmp_path / "a.npy")
    assert not (tmp_path / "ran").exists()


def npy_header(*shape):
    def write(path):
        with path.open("wb") as file:
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.truncate(file.tell() + 8 * np.prod(shape))

    return write


def huge_png(path):
    path.write_bytes(png_chunks(png_header(8193, 8192), (b"IDAT", zlib.compress(b"\0"))))


def huge_tiff(path):
    tifffile.imwrite(path, SCENE, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            tiff.pages.first.tags[tag].overwrite(60_000)
    os.truncate(path, 2**32)


def resized(kind, layout, side=60_000):
    def write(path):
        file = io.BytesIO()
        Image.fromarray(SCENE).save(file, kind)
        size = SCENE.shape if kind.startswith("JPEG") else SCENE.shape[::-1]
        huge = struct.pack(layout, side, side)
        path.write_bytes(file.getvalue().replace(struct.pack(layout, *size), huge, 1))

    return write


def huge_webp(path):
    size = (8999 | 8999 << 14).to_bytes(4, "little")
    Image.fromarray(SCENE).save(path, lossless=True)
    whole = path.read_bytes()
    start = whole.index(b"VP8L") + 9
    path.write_bytes(whole[:start] + size + whole[start + 4 :])


def long_gif(path):
    save_frames(path, [SCENE + n for n in range(20)])
    whole = path.read_bytes()
    path.write_bytes(whole[:6] + struct.pack("<HH", 4000, 4000) + whole[10:])


def sparse(length):
    def write(path):
        with path.open("wb") as file:
            file.truncate(length)

    return write


OVERSIZED = {
    "a.png": huge_png,
    "a.tif": huge_tiff,
    "a.jpg": resized("JPEG", ">HH"),
    "a.bmp": resized("BMP", "<ii"),
    "within_pillows_limit.jpg": resized("JPEG", ">HH", 10_000),
    "a.gif": resized("GIF", "<HH"),
    "a.jp2": resized("JPEG2000", ">II", 9000),
    "a.tga": resized("TGA", "<HH"),
    "a.webp": huge_webp,
    "a.pgm": lambda path: path.write_bytes(b"P5 9000 9000 255 "),
    "long.gif": long_gif,
    "wide.npy": npy_header(9000, 9000),
    "deep.npy": npy_header(2000, 512, 512),
    "many.npy": npy_header(10**6, 5, 5),
    "a.csv": sparse(MAX_GRID_BYTES + 1),
    "a.json": sparse(limits.MAX_JSON_BYTES + 1),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_input_is_refused_before_allocation(name, tmp_path):
    OVERSIZED[name](tmp_path / name)
    tracemalloc.start()
    try:
        message = refusal(read_json if name == "a.json" else read_planes, tmp_path / name)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "past the limit" in message
    assert peak < 2**24


def test_too_many_frames_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((limits.MAX_FRAMES + 1, 5, 5), np.uint8))
    assert "frames are past the limit" in refusal(read_frames, tmp_path / "a.npy")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "a.json").write_bytes('{\r\n"é": [1, 2.5]\r\n}\r\n'.encode(encoding))
    assert read_json(tmp_path / "a.json") == {"é": [1, 2.5]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" ", "empty"),
        (b'{"a": 1,\n"b"', "line 2"),
        (b'{"a": 1, "a": 2}', "'a' appears twice"),
        (b"[NaN]", "NaN is not"),
        (b'{"a": [-1e999]}', "too large"),
        (b"1" * 5000, "not valid JSON"),
        (b'"\xe9"', "UTF-8"),
        (b"[" * 100 + b"]" * 100, "nested"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_json_gets_the_cause(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    assert cause in refusal(read_json, tmp_path / "a.json").removeprefix(str(tmp_path))
