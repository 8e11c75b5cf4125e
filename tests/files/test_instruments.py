"""The formats in the `formats` extra."""

import struct
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_array_equal

import subpixel_ref as sr
from subpixel_ref import limits
from subpixel_ref.cli.main import main
from subpixel_ref.files.read import formats, nd2
from tests.files import instruments
from tests.files.samples import SCENE

STACK = np.stack([np.roll(SCENE, n, axis=1) for n in range(5)]).astype(np.uint16) * 200 + 3
PLANE = STACK[0]
SKY, LIGHT, ELECTRONS = (((0.5, 0.25), unit) for unit in ("arcsec", "µm", "nm"))


def in_time(stack):
    return [(frame, {"T": t}) for t, frame in enumerate(stack)]


#: How to save a stack, and the calibration that it then has.
STACKS = {
    "a.avi": (partial(instruments.video, pixel_format="gray16le"), (None, None)),
    "a.mov": (partial(instruments.video, codec="png", pixel_format="gray16be"), (None, None)),
    "a.mp4": (partial(instruments.video, pixel_format="gray16le"), (None, None)),
    "a.fits": (instruments.fits_file, SKY),
    "a.fits.gz": (instruments.fits_file, SKY),
    "a.fits.fz": (lambda path, stack: instruments.fits_file(path, stack, fits.CompImageHDU), SKY),
    "a.czi": (lambda path, stack: instruments.czi(path, in_time(stack)), LIGHT),
    "zstd.czi": (lambda path, stack: instruments.czi(path, in_time(stack), compression=6), LIGHT),
    "a.lif": (lambda path, stack: instruments.lif(path, (stack, "TYX")), LIGHT),
    "a.mrc": (instruments.mrc, ELECTRONS),
    "a.dm3": (instruments.dm, ELECTRONS),
    "a.dm4": (instruments.dm, ELECTRONS),
}


def saved(name):
    save, _ = STACKS[name]
    save(Path(name), STACK)
    return Path(name)


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_has_its_values_and_its_calibration(name):
    size, unit = STACKS[name][1]
    frames = sr.read_frames(saved(name).parent)
    assert_array_equal(frames.as_stored(), STACK, strict=True)
    assert (frames.pixel_size, frames.unit) == (size and pytest.approx(size), unit)
    assert_array_equal(sr.read_plane(name, plane=3, crop=(2, 1, 9, 7)).record, STACK[3, 1:8, 2:11])


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", STACKS)
def test_a_file_cut_short_gets_one_line_unless_every_pixel_is_there(name, capfd):
    whole, refused = saved(name).read_bytes(), 0
    for length in np.linspace(1, len(whole) - 1, 12).astype(int):
        Path(name).write_bytes(whole[:length])
        try:
            assert_array_equal(sr.read_frames(name).values, STACK)
        except sr.InputError as error:
            assert str(error).startswith(f"{name}: ") and "\n" not in str(error)
            refused += 1
    assert refused >= 9
    assert capfd.readouterr() == ("", "")


#: The bytes that give the rows and the columns, or as much of that as lies together.
SIZES = {
    "a.avi": lambda rows, columns: struct.pack("<II", columns, rows),
    "a.fits": lambda rows, _: b"NAXIS2  = %20d" % rows,
    "a.czi": lambda rows, _: struct.pack("<4siifi", b"Y", 0, rows, 0, rows),
    "a.mrc": lambda rows, columns: struct.pack("<II", columns, rows),
    "a.dm3": lambda rows, _: b"\0\0\0\5" + struct.pack("<I", rows),
}


@pytest.mark.parametrize("name", SIZES)
def test_a_header_that_claims_a_huge_picture_is_refused_in_little_memory(name):
    whole = saved(name).read_bytes()
    sr.read_plane(name, plane=0)  # so that the imports are not counted
    Path(name).write_bytes(whole.replace(SIZES[name](*SCENE.shape), SIZES[name](9_000_000, 9000)))
    tracemalloc.start()
    try:
        with pytest.raises(sr.InputError, match=r"past the limit|damaged"):
            sr.read_plane(name, plane=0)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_plane_past_the_limit_is_refused_in_any_format(monkeypatch):
    names = [saved(name) for name in STACKS]
    monkeypatch.setattr(limits, "MAX_PIXELS", SCENE.size - 1)
    for name in names:
        with pytest.raises(sr.InputError, match="past the limit"):
            sr.read_plane(name, plane=0)


def test_without_the_extra_a_file_gets_the_line_that_installs_it(monkeypatch, capsys):
    for kind in formats.FORMATS:
        if kind.library:
            monkeypatch.setitem(sys.modules, kind.library, None)
    Path("in").mkdir()
    Path("in/a.nd2").write_bytes(b"\xda\xce\xbe\x0a")
    Path("in/b.fits").write_bytes(b"SIMPLE  =")
    assert main(["measure", "in", "-o", "out"]) == 2
    assert capsys.readouterr().err.count('pip install ".[formats]"') == 2


def test_no_library_of_the_extra_is_loaded_for_other_files():
    np.save("a.npy", SCENE)
    program = "import sys, subpixel_ref as sr; sr.read_plane('a.npy'); print(*sys.modules)"
    program = f"import sys; sys.path.insert(0, {str(Path(sr.__file__).parents[1])!r}); {program}"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "numpy" in loaded
    assert not {kind.library for kind in formats.FORMATS} & set(loaded)


def test_the_docs_list_the_table_of_readers():
    page = (Path(sr.__file__).parents[1] / "docs/files.md").read_text("utf-8")
    rows = [
        f"| {kind.name} | `{'`, `'.join(kind.suffixes)}` | {kind.holds} | {kind.library or ''} |"
        for kind in formats.FORMATS
    ]
    assert "\n".join(rows) in page, "\n".join(rows)


def test_fits_extensions_are_series_but_for_errors_and_tables():
    table = fits.BinTableHDU.from_columns([fits.Column("x", "E", array=[1.0])])
    units = [fits.ImageHDU(STACK[n], name=name) for n, name in enumerate(["SCI", "ERR", "SCI"])]
    fits.HDUList([fits.PrimaryHDU(), table, *units]).writeto("a.fits")
    frames = sr.read_frames("a.fits")
    assert_array_equal(frames.values, STACK[[0, 2]])
    assert frames.pixel_size is None and "ERR" in frames.notes[0]


@pytest.mark.parametrize("zero", [0, 2**15])
def test_a_blank_fits_pixel_is_missing(zero):
    unit = fits.PrimaryHDU(np.array([[1, 2, -9], [4, 5, 6]], np.int16))
    unit.header.update(BLANK=-9, BZERO=zero)
    unit.writeto("a.fits")
    plane = sr.read_plane("a.fits")
    used = ~np.isnan(plane.record) if plane.mask is None else plane.mask
    assert_array_equal(plane.record[used] - zero, [1, 2, 4, 5, 6])


def test_fits_with_a_turned_sky_colour_or_a_mosaic():
    turned = {"CD1_1": 3e-4, "CD2_1": 4e-4, "CD1_2": -8e-4, "CD2_2": 6e-4}
    instruments.fits_file("a.fits", STACK[:3], CTYPE3="RGB", **turned)
    plane = sr.read_plane("a.fits")
    assert plane.pixel_size == pytest.approx((3.6, 1.8))
    assert_array_equal(plane.samples, np.moveaxis(STACK[:3], 0, -1))
    instruments.fits_file("raw.fits", PLANE, BAYERPAT="RGGB")
    with pytest.raises(sr.InputError, match="mosaic"):
        sr.read_plane("raw.fits")


def test_a_czi_scene_is_its_tiles_at_full_resolution():
    tiles = [
        (PLANE[:10, 12:], {"X": 112, "Y": -5, "S": 0, "M": 1}),
        (PLANE[:, :12], {"X": 100, "Y": -5, "S": 0, "M": 0}),
        (PLANE[::2, ::2] * 0, {"X": 100, "Y": -5, "S": 0}, 2),
        (STACK[1], {"X": 5000, "S": 1, "M": 0}),
    ]
    instruments.czi(Path("a.czi"), tiles)
    first, second = sr.read_planes("a.czi")
    expected = PLANE.astype(float)
    expected[10:, 12:] = np.nan
    assert_array_equal(first.record, expected)
    assert_array_equal(second.record, STACK[1])


def test_czi_colour_is_rgb():
    colour = np.dstack([SCENE, SCENE // 2, SCENE // 3])
    instruments.czi(Path("a.czi"), [(colour, {"C": 0})])
    assert_array_equal(sr.read_plane("a.czi").samples, colour)


def test_the_rows_of_a_lif_xz_scan_run_along_z():
    instruments.lif(Path("a.lif"), (PLANE, "YX"), (STACK, "YZX"))
    plane = sr.read_plane("a.lif", plane="series=1,z=2")
    assert_array_equal(plane.record, STACK[2])
    assert plane.pixel_size == pytest.approx((2, 0.25))


def test_an_old_mrc_file_has_no_mark_and_bytes_without_a_sign():
    instruments.mrc("a.mrc", SCENE.view(np.int8))
    content = bytearray(Path("a.mrc").read_bytes())
    content[80:84], content[208:216] = struct.pack("<f", SCENE.max()), bytes(8)
    Path("a.mrc").write_bytes(content)
    assert_array_equal(sr.read_plane("a.mrc").record, SCENE)


def test_nd2_has_its_loops_and_channels(monkeypatch):
    Path("a.nd2").write_bytes(b"\xda\xce\xbe\x0a" + bytes(99))
    with pytest.raises(sr.InputError, match="ND2 file is damaged"):
        sr.read_planes("a.nd2")
    data = np.arange(3 * 2 * 2 * 5 * 6, dtype=np.uint16).reshape(3, 2, 2, 5, 6)
    monkeypatch.setattr(nd2, "ND2File", instruments.nd2_stand_in(data, "TPCYX", recorded=4))
    plane = sr.read_plane("a.nd2", plane="t=1,p=0", channel=1)
    assert_array_equal(plane.record, data[1, 0, 1])
    assert_array_equal(plane.channels["c0"], data[1, 0, 0])
    assert (plane.pixel_size, plane.unit) == LIGHT
    with pytest.raises(sr.InputError, match="stopped before"):
        sr.read_planes("a.nd2", plane="t=2")
