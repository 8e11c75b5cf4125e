from pathlib import Path

import numpy as np
import pytest
import tifffile

from subpixel_ref.files.export.frames import image_tiff
from subpixel_ref.files.read.reading import Frames, read_plane
from subpixel_ref.imaging.burst import Reconstruction


@pytest.mark.parametrize(
    ("size", "unit", "written_size", "written_unit"),
    [
        ((0.13, 0.065), "µm", (0.065, 0.0325), "µm"),
        ((3.3e-9, 3.3e-9), "m", (1.65e-9, 1.65e-9), "m"),
        ((1e-10, 3e-10), "m", (0.05, 0.15), "nm"),
        ((1e-15, 1e-15), "m", (5e-4, 5e-4), "pm"),
        ((6e10, 6e10), "nm", (30, 30), "m"),
        ((4e30, 4e30), "m", (2, 2), "1e30 m"),
        ((2e-300, 2e-300), "rad", (1, 1), "1e-300 rad"),
        ((1e-30, 1e30), "m", None, None),
    ],
)
def test_any_pixel_size_is_written(tmp_path, size, unit, written_size, written_unit):
    frame = np.zeros((4, 5))
    frames = Frames(frame[None], [("a.tif", "")], [tmp_path / "a.tif"], frame.dtype, size, unit)
    result = Reconstruction(image=np.zeros((8, 10)), shifts=np.zeros((1, 2)), first_frame=frame)
    (tmp_path / "image.tif").write_bytes(image_tiff(result, frames))
    plane = read_plane(tmp_path / "image.tif")
    assert plane.unit == written_unit
    assert plane.pixel_size == (written_size and pytest.approx(written_size, rel=1e-8, abs=0))


@pytest.mark.parametrize("shape", [(8, 10), (8, 10, 3)])
@pytest.mark.parametrize(("offset", "dtype"), [(0, np.float32), (1e9, np.float64)])
def test_the_image_is_pages_of_singles_for_imagej_unless_that_would_lose_it(shape, offset, dtype):
    image = offset + np.random.default_rng(0).random(shape)
    frames = Frames(image[None], [("a.tif", "")], [Path("a.tif")], image.dtype, (1, 1), "mm")
    result = Reconstruction(image=image, shifts=np.zeros((1, 2)), first_frame=image[::2, ::2])
    Path("image.tif").write_bytes(image_tiff(result, frames))
    with tifffile.TiffFile("image.tif") as tiff:
        assert {(page.shape, page.dtype) for page in tiff.pages} == {((8, 10), np.dtype(dtype))}
        assert tiff.imagej_metadata.get("channels", 1) == len(tiff.pages)
    plane = read_plane("image.tif")
    assert np.abs(plane.samples - image).max() < 1e-6 and plane.pixel_size == (0.5, 0.5)
