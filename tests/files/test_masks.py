from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from subpixel_ref import InputError
from subpixel_ref.files.read.masks import read_labels, read_mask
from tests.files.samples import rgb

Y, X = np.indices((40, 52))
DEPTH = 14 - np.hypot(X - 22.2, Y - 18.4)  # inside the disc's edge
DISC = DEPTH > 0
WHITE = np.uint8(255) * DISC
SOFT = np.rint(255 * np.clip(DEPTH + 0.5, 0, 1)).astype(np.uint8)
LABELS = np.where(DISC, 1 + (X > 20) + 2 * (Y > 22), 0)
PAINTS = np.array([(0, 0, 0), (0, 0, 255), (0, 200, 0), (90, 0, 0), (255, 255, 0)], np.uint8)


def picture(*channels, **options):
    pixels = np.dstack(channels).squeeze().astype(np.uint8)
    return lambda name: Image.fromarray(pixels).save(name, **options)


def tiff(pixels, **options):
    return lambda name: tifffile.imwrite(name, pixels, **options)


def array(pixels):
    return lambda name: np.save(name, pixels)


def with_palette(indices, colours, **options):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colours.tobytes())
    return lambda name: image.save(name, **options)


def jpeg_saved_again(name):
    picture(WHITE, quality=90)("first.jpg")
    with Image.open("first.jpg") as image:
        image.save(name)


MASKS = {
    "white.png": picture(WHITE),
    "ones.png": picture(DISC),
    "blue.png": picture(0 * WHITE, 0 * WHITE, WHITE),
    "white_is_index_0.png": with_palette(~DISC, np.uint8([[255] * 3, [0] * 3])),
    "booleans.npy": array(DISC),
    "booleans.tif": tiff(DISC),
    "nan.tif": tiff(np.where(DISC, 1, np.nan)),
    "nan_and_0.npy": array(np.where(X < 20, DISC, np.where(DISC, 1, np.nan))),
    "no_data.tif": tiff(np.where(DISC, 1, -9999), extratags=[(42113, "s", 0, "-9999")]),
    "transparent_white.png": picture(rgb(WHITE | 255), WHITE),
    "black_and_transparent.png": picture(
        np.where(X < 20, WHITE, 255), np.where(X < 20, 255, WHITE)
    ),
    "alpha_only.png": picture(rgb(0 * WHITE), WHITE),
    "faint_overlay.png": picture(WHITE | 255, 0 * WHITE, 0 * WHITE, WHITE // 4),
    "transparent.gif": with_palette(DISC, np.uint8([[255] * 3, [0] * 3]), transparency=0),
}
SOFT_MASKS = {
    "antialiased.png": picture(SOFT),
    "antialiased_red.png": picture(SOFT, 0 * SOFT, 0 * SOFT),
    "antialiased_alpha.png": picture(0 * SOFT, SOFT),
    "feathered.tif": tiff(gaussian_filter(DISC.astype(float), 2)),
    "good.jpg": picture(WHITE, quality=100),
    "poor.jpg": picture(WHITE, quality=30),
    "grey.jpg": picture(WHITE // 2),
    "once_a_jpeg.png": jpeg_saved_again,
    "lossy.webp": picture(WHITE),
}
LABEL_IMAGES = {
    "8.png": picture(LABELS),
    "16.png": lambda name: Path(name).write_bytes(imagecodecs.png_encode(np.uint16(LABELS))),
    "16.tif": tiff(np.uint16(LABELS), compression="zlib"),
    "32.tif": tiff(np.int32(LABELS)),
    "imagej_float.tif": tiff(np.float32(LABELS), imagej=True),
    "nan.tif": tiff(np.where(DISC, LABELS, np.nan)),
    "array.npy": array(LABELS),
    "ilastik.npy": array(LABELS[None, :, :, None, None]),
    "grid.csv": lambda name: np.savetxt(name, LABELS, "%d", ","),
    "palette.png": with_palette(LABELS, PAINTS[[0, 4, 2, 3, 1]]),
    "palette.tif": with_palette(LABELS, PAINTS[[0, 4, 2, 3, 1]]),
    "palette.bmp": with_palette(LABELS, PAINTS[[0, 4, 2, 3, 1]]),
    "palette.gif": with_palette(LABELS, PAINTS[[0, 4, 2, 3, 1]]),
    "grey_as_rgb.png": picture(rgb(LABELS)),
    "painted.png": picture(PAINTS[LABELS]),
    "painted.npy": array(PAINTS[LABELS]),
    "painted_layer.png": picture(np.where(rgb(DISC), PAINTS[LABELS], 255), WHITE),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_as_people_save_it(name):
    MASKS[name](name)
    assert_array_equal(read_mask(name), DISC, strict=True)


@pytest.mark.parametrize("name", SOFT_MASKS)
def test_a_soft_edge_is_cut_at_half_its_height(name):
    SOFT_MASKS[name](name)
    clear = abs(DEPTH) > 0.3
    assert_array_equal(read_mask(name)[clear], DISC[clear])


@pytest.mark.parametrize("name", LABEL_IMAGES)
def test_a_label_image_gives_its_numbers_and_is_no_mask(name):
    LABEL_IMAGES[name](name)
    assert_array_equal(read_labels(name), LABELS.astype(np.int64), strict=True)
    with pytest.raises(InputError, match=rf"{name}: this is a label image.*--labels takes"):
        read_mask(name)


@pytest.mark.parametrize(
    "labels",
    [
        (LABELS + 70_000) * DISC,
        LABELS * 60,
        DISC + 1,
        np.where((X % 4 == 0) & (Y % 4 == 0), X + 52 * Y, 0),
    ],
    ids=["large", "spread", "no zero", "single pixels"],
)
def test_labels_are_known_whatever_their_numbers(labels):
    np.save("a.npy", labels)
    assert_array_equal(read_labels("a.npy"), labels)
    with pytest.raises(InputError, match="is a label image"):
        read_mask("a.npy")


def test_an_object_with_index_0_is_kept_where_the_background_is_transparent():
    with_palette(4 - LABELS, PAINTS[::-1], transparency=4)("a.png")
    assert_array_equal(read_labels("a.png"), np.array([0, 3, 2, 1, 4])[LABELS])


def test_fractions_and_negative_labels_are_left_for_measure_to_judge():
    for labels in LABELS / 2, -LABELS:
        np.save("a.npy", labels)
        assert_array_equal(read_labels("a.npy"), labels)


def test_labels_are_turned_upright_like_their_image():
    exif = Image.Exif()
    exif[274] = 6
    with_palette(np.rot90(LABELS), PAINTS, exif=exif)("a.png")
    assert_array_equal(read_labels("a.png"), LABELS)


@pytest.mark.parametrize(
    ("read", "name", "save", "cause"),
    [
        (read_mask, "a.png", picture(X * 3 + Y), "many grey levels"),
        (read_mask, "a.tif", tiff(np.stack([WHITE] * 5)), "must be one plane.* holds 5"),
        (read_labels, "a.npy", array(np.dstack([DISC, ~DISC]) / 2), "must be one plane.* holds 2"),
        (read_labels, "a.jpg", picture(LABELS * 60), "JPEG blurs"),
        (read_labels, "a_seg.npy", array({"masks": LABELS}), "Cellpose"),
    ],
)
def test_what_is_neither_gets_the_cause(read, name, save, cause):
    save(name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(name)
