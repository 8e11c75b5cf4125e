"""A TIFF that has lost pixels is refused, and one that is merely odd is read."""

import struct

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from subpixel_ref import InputError
from subpixel_ref.files.read.reading import read_frames, read_planes
from tests.files.samples import SCENE

STACK = np.stack([SCENE + n for n in range(5)]).astype(np.uint16)
KINDS = {
    "plain": {"metadata": None},
    "tifffile": {},
    "imagej": {"imagej": True, "metadata": {"axes": "TYX"}},
    "ome": {"ome": True, "metadata": {"axes": "TYX"}},
    "big": {"bigtiff": True, "byteorder": ">", "metadata": None},
}
PRIVATE_TAG = 65_001
TYPE, VALUE = 2, 8  # where they lie in a tag's entry


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def patch(path, offset, layout, value):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, value)
    path.write_bytes(content)


def page_offsets(path):
    """Return where each page starts, and where it says that the next one does."""
    with tifffile.TiffFile(path) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        return [(page.offset, page.offset + 2 + 12 * len(page.tags)) for page in pages]


def tag_offset(path, tag):
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.tags[tag].offset


def assert_damaged(path):
    with pytest.raises(InputError, match="damaged or cut short"):
        read_planes(path)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stack_cut_anywhere_is_refused_or_whole(path, kind, compression):
    stack = STACK[:, :4, :6]
    tifffile.imwrite(path, stack, compression=compression, **KINDS[kind])
    whole, refused = path.read_bytes(), 0
    lengths = range(8, len(whole), 7)
    for length in lengths:
        path.write_bytes(whole[:length])
        try:
            assert_array_equal(read_frames(path).values, stack)
        except InputError as error:
            assert "cut short" in str(error)
            refused += 1
    assert refused > 0.9 * len(lengths)


@pytest.mark.parametrize("kind", ["tifffile", "imagej", "ome"])
def test_a_recording_that_stopped_before_its_last_plane_is_refused(path, kind):
    tifffile.imwrite(path, STACK, compression="zlib", **KINDS[kind])
    patch(path, page_offsets(path)[2][1], "<I", 0)
    assert_damaged(path)


def test_pages_that_run_in_a_circle_are_refused(path):
    tifffile.imwrite(path, STACK, compression="zlib", metadata=None)
    pages = page_offsets(path)
    patch(path, pages[2][1], "<I", pages[1][0])
    assert_damaged(path)


@pytest.mark.parametrize("tag", ["StripOffsets", "StripByteCounts"])
@pytest.mark.parametrize("change", [lambda old: old[:-1], lambda old: (*old[:-1], 0)])
def test_a_lost_strip_is_not_filled_with_zeros(path, tag, change):
    tifffile.imwrite(path, SCENE, compression="zlib", rowsperstrip=4)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        entry = tiff.pages.first.tags[tag]
        entry.overwrite(change(entry.value))
    assert_damaged(path)


def test_an_unreadable_tag_that_the_pixels_need_is_damage(path):
    tifffile.imwrite(path, SCENE.astype(np.float32))
    patch(path, tag_offset(path, "SampleFormat") + TYPE, "<H", 99)
    assert_damaged(path)


@pytest.mark.parametrize(("place", "layout", "value"), [(TYPE, "<H", 99), (VALUE, "<I", 2**31)])
def test_an_odd_private_tag_is_passed_over_in_silence(path, place, layout, value, caplog):
    tifffile.imwrite(path, STACK, extratags=[(PRIVATE_TAG, "s", 0, "a camera's own notes", True)])
    patch(path, tag_offset(path, PRIVATE_TAG) + place, layout, value)
    assert_array_equal(read_frames(path).values, STACK)
    assert not caplog.records


def test_an_empty_tile_need_not_be_written(path):
    tile = SCENE[:16, :16]
    tifffile.imwrite(path, iter([tile, None]), shape=(16, 32), dtype="u1", tile=(16, 16))
    assert_array_equal(read_planes(path)[0].record, np.hstack([tile, 0 * tile]))


def test_a_description_from_before_a_crop_is_ignored(path):
    tifffile.imwrite(path, SCENE, description='{"shape": [50, 70]}', metadata=None)
    assert_array_equal(read_planes(path)[0].record, SCENE)
