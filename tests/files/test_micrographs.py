"""The calibration, data bars and thumbnails of instruments' and cameras' TIFFs."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import subpixel_ref as sr
from tests.files.samples import SCENE, discs

FEI = "[Scan]\nPixelWidth=2.5e-7\nPixelHeight=5e-7\n[Image]\nResolutionX=64\nResolutionY=48\n"
ZEISS = "0\n0\n0\n2.5e-10\nAP_PIXEL_SIZE\nPixel Size = 0.25 nm\n"


def save(pixels, *tags, name="a.tif", **options):
    extratags = [
        (code, kind, len(value) if kind == "B" else 1, value) for code, kind, value in tags
    ]
    tifffile.imwrite(name, pixels, extratags=extratags, metadata=None, **options)


def olympus(width, height):
    save(SCENE, (33560, "B", bytes(180)))
    with tifffile.TiffFile("a.tif") as tiff:
        start = tiff.pages.first.tags[33560].valueoffset
    record = struct.pack("<4s54xHhhI10xhdd", b"SIS0", 1, 1, 1, start + 68, -6, width, height)
    with Path("a.tif").open("r+b") as file:
        file.seek(start)
        file.write(record)


def tvips(width, height):
    first, second = (np.zeros(1, getattr(tifffile.TIFF, f"TVIPS_HEADER_V{n}")) for n in (1, 2))
    first["Version"], second["Magic"] = 2, 0xAAAAAAAA
    second["PixelSizeX"], second["PixelSizeY"] = width, height
    save(SCENE, (37706, "B", first.tobytes() + second.tobytes()))


def gatan(width, height):
    save(SCENE, (65003, "s", "nm"), (65004, "s", "nm"), (65009, "d", width), (65010, "d", height))


@pytest.mark.parametrize(("write", "unit"), [(olympus, "µm"), (tvips, "nm"), (gatan, "nm")])
def test_a_cameras_own_tags_give_the_pixel_size(write, unit):
    write(0.25, 0.5)
    plane = sr.read_plane("a.tif")
    assert (plane.pixel_size, plane.unit) == (pytest.approx((0.5, 0.25)), unit)


@pytest.mark.parametrize(
    ("tag", "size", "unit"),
    [((34682, "s", FEI), (0.5, 0.25), "µm"), ((34118, "s", ZEISS), (4, 4), "nm")],
)
def test_a_data_bar_is_left_out_of_measure_but_not_of_the_record(tag, size, unit):
    picture = discs((56, 64), [(20, 20, 6)])
    picture[48:, 1:-1], picture[49:-1, 2:-2], picture[51:54, 5:60:6] = 0, 255, 0
    save(picture, tag)
    plane = sr.read_plane("a.tif")
    assert_array_equal(plane.record, picture)
    assert_array_equal(plane.mask.T, np.tile(np.arange(56) < 48, (64, 1)))
    assert (plane.pixel_size, plane.unit) == (pytest.approx(size), unit)
    assert sr.read_plane("a.tif", crop=(0, 40, 9, 12)).mask.sum() == 9 * 8
    assert sr.read_plane("a.tif", crop=(0, 0, 9, 48)).notes == ()
    (report,) = sr.measure_files("a.tif", "out")
    assert report.model["objects"] == 1 and "data bar" in report.summary


def test_a_zeiss_picture_without_a_bar_is_whole_even_where_it_is_black():
    save(np.pad(SCENE, ((0, 4), (0, 0))), (34118, "s", ZEISS))
    assert sr.read_plane("a.tif").mask is None


@pytest.mark.parametrize(
    ("unit", "width", "notes"), [("um", 0.5, 0), ("cm", 5e-5, 0), ("nm", 5e-5, 1)]
)
def test_a_resolution_in_centimetres_is_read_as_imagej_reads_it(unit, width, notes):
    description = f"ImageJ=1.53\nunit={unit}\n"
    save(SCENE, description=description, resolution=(20_000, 10_000), resolutionunit="CENTIMETER")
    plane = sr.read_plane("a.tif")
    assert (plane.pixel_size, len(plane.notes)) == (pytest.approx((2 * width, width)), notes)


def ome_image(name, sizes):
    return (
        '<Image><Pixels DimensionOrder="XYTZC" Type="uint8" SizeX="31" SizeY="24" SizeT="1" '
        f'SizeZ="1" SizeC="1" {sizes}><TiffData><UUID FileName="{name}">u{name}</UUID></TiffData>'
        "</Pixels></Image>"
    )


@pytest.mark.parametrize("master", ["a.tif", "set.companion.ome"])
def test_each_file_of_an_ome_set_finds_its_size_in_the_file_that_has_it(master):
    images = ome_image("a.tif", 'PhysicalSizeX="2"') + ome_image("b.tif", 'PhysicalSizeX="3"')
    for name in "a.tif", "b.tif":
        inside = images if name == master else f'<BinaryOnly MetadataFile="{master}"/>'
        save(SCENE, name=name, description=f'<OME UUID="u{name}">{inside}</OME>')
    if master != "a.tif":
        assert "missing" in sr.read_plane("b.tif").notes[0]
        Path(master).write_text(f"<OME>{images}</OME>")
    assert [sr.read_plane(name).pixel_size for name in ("a.tif", "b.tif")] == [(2, 2), (3, 3)]


def test_an_ome_size_without_a_unit_is_in_micrometres():
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    tifffile.imwrite("a.ome.tif", SCENE, metadata=sizes)
    plane = sr.read_plane("a.ome.tif")
    assert (plane.pixel_size, plane.unit) == (pytest.approx((500, 250)), "nm")


@pytest.mark.parametrize("first", [{"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}, {}])
def test_a_thumbnail_before_the_picture_is_passed_over(first):
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(SCENE[::5, ::5], metadata=None, **first)
        tiff.write(SCENE, metadata=None)
    assert_array_equal(sr.read_plane("a.tif").record, SCENE)


@pytest.mark.parametrize("name", ["a.dng", "a.nef", "a.tif"])
def test_a_cameras_raw_file_is_refused(name):
    version = [(50706, "B", 4, b"\1\4\0\0")] if name == "a.dng" else None
    with tifffile.TiffWriter(name) as tiff:
        tiff.write(SCENE[::5, ::5], subfiletype=1, subifds=1, extratags=version, metadata=None)
        tiff.write(SCENE, photometric="cfa", metadata=None)
    with pytest.raises(sr.InputError, match=r"raw file.*mosaic"):
        sr.read_plane(name)
