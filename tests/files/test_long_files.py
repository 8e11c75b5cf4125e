"""The limits apply to what is asked for, and only that is read."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import subpixel_ref as sr
from subpixel_ref import limits
from subpixel_ref.files.read.selection import Selection
from subpixel_ref.workflows import batch_image
from tests.files.samples import SCENE, save_frames

STACK = np.stack([np.roll(SCENE, n, axis=0) for n in range(6)])


@pytest.mark.parametrize("create", [tifffile.memmap, np.lib.format.open_memmap])
def test_one_plane_of_a_stack_past_the_limit_takes_the_memory_of_one(create):
    name, options = ("a.tif", {}) if create is tifffile.memmap else ("a.npy", {"mode": "w+"})
    stack = create(name, shape=(70, 2048, 2048), dtype="u1", **options)  # a sparse file
    stack[69, :24, :31] = SCENE
    del stack
    tracemalloc.start()
    try:
        assert_array_equal(sr.read_plane(name, plane=69).samples[:24, :31], SCENE)
        assert_array_equal(sr.read_frames(name, crop=(0, 0, 31, 24)).values[-1], SCENE)
        with pytest.raises(sr.InputError, match=r"past the limit.*--plane"):
            sr.read_planes(name)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2048**2
    finally:
        tracemalloc.stop()


LONG = {
    "a.tif": lambda name: tifffile.imwrite(name, STACK, compression="zlib"),
    "a.gif": lambda name: save_frames(name, STACK),
    "a.pgm": lambda name: Path(name).write_bytes(
        b"".join(b"P5 31 24 255 " + f.tobytes() for f in STACK)
    ),
}


@pytest.mark.parametrize("name", LONG)
def test_frames_are_taken_from_a_file_of_any_length(name, monkeypatch):
    LONG[name](name)
    monkeypatch.setattr(limits, "MAX_SAMPLES", 4 * SCENE.size)
    assert_array_equal(sr.read_frames(name, frames="3:5").values, STACK[3:5])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "storage",
    [{"tile": (16, 16)}, {"rowsperstrip": 5}, {"tile": (16, 16), "planarconfig": "separate"}],
)
def test_a_crop_is_read_from_a_plane_past_the_limit(storage, orientation, monkeypatch):
    colour = STACK[:3] if "planarconfig" in storage else np.dstack(STACK[:3])
    options = {"photometric": "rgb", "compression": "zlib", "metadata": None, **storage}
    tifffile.imwrite("a.tif", colour, extratags=[(274, "H", 1, orientation)], **options)
    whole = sr.read_plane("a.tif").samples
    monkeypatch.setattr(limits, "MAX_PIXELS", 400)
    assert_array_equal(sr.read_plane("a.tif", crop=(5, 3, 17, 20)).samples, whole[3:23, 5:22])
    with pytest.raises(sr.InputError, match=r"past the limit.*--crop"):
        sr.read_plane("a.tif")


def test_a_batch_reads_each_plane_in_its_turn_and_no_finished_one(monkeypatch):
    events, read, measure = [], Selection.read, batch_image.measure
    monkeypatch.setattr(Selection, "read", lambda *a: events.append("read") or read(*a))
    monkeypatch.setattr(
        batch_image, "measure", lambda *a, **k: events.append("measure") or measure(*a, **k)
    )
    np.save("a.npy", STACK[:3])
    for _ in range(2):
        sr.measure_files("a.npy", "out", exports=[])
    assert events == ["read", "measure"] * 3


def test_a_stack_damaged_part_way_keeps_its_first_planes_and_fails_once():
    tifffile.imwrite("a.tif", STACK, compression="zlib")
    with tifffile.TiffFile("a.tif") as tiff:
        offsets = [page.dataoffsets[0] for page in tiff.pages[2:]]
    with Path("a.tif").open("r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(bytes(8))
    reports = sr.measure_files("a.tif", "out", exports=[])
    assert ["damaged" in report.error for report in reports] == [False, False, True]
    assert len(Path("out/objects.csv").read_text().splitlines()) == 1 + 2 * 2
