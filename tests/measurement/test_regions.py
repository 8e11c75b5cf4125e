"""Objects that the caller names: by labels, by phases, and by their holes and sizes."""

import io
import json
import zipfile

import numpy as np
import pytest
import shapely
import tifffile
from pytest import approx
from shapely import affinity, box

from subpixel_ref import InputError, measure
from subpixel_ref.files.export.exports import rendered
from tests.measurement.records import (
    assert_finds,
    assert_tiles,
    cover,
    disc,
    label_image,
    noisy,
    scattered,
    tissue,
)

SHAPE = (60, 70)
CELLS = tissue([(22, 20), (35, 21), (48, 20), (21, 34), (35, 35), (48, 35)], 9.5)
NUMBERS = [7, 30, 12, 70_000, 5, 41]
LEVELS = (150, 90, 200, 60, 170, 115)
RECORD = noisy(20 + sum(v * cover([c], SHAPE) for v, c in zip(LEVELS, CELLS, strict=True)), 2)
EXACT = label_image(CELLS, NUMBERS, SHAPE)


@pytest.mark.parametrize("grown, shift", [(-0.8, 0.5), (0, 0.9), (-1.5, 0)])
def test_rough_labels_keep_their_numbers_and_get_fitted_outlines(grown, shift):
    rough = [affinity.translate(cell.buffer(grown), shift, 0) for cell in CELLS]
    result = measure(RECORD, labels=label_image(rough, NUMBERS, SHAPE))
    assert [o.number for o in result.objects] == sorted(NUMBERS)
    assert_finds(result, CELLS, 0.02)
    assert_tiles(result)
    assert len(shapely.geometry.shape(result).geoms) == 1
    assert result.notes == ()


def test_where_the_record_shows_no_edge_the_labels_decide():
    whole = disc(35, 30, 18)
    halves = [whole & box(0, 0, 31, 60), whole & box(31, 0, 70, 60)]
    record = noisy(20 + 100 * cover([whole], SHAPE), 2)
    result = measure(record, labels=label_image(halves, [1, 2], SHAPE))
    left, right = (o.polygon for o in result.objects)
    shared = left.boundary & right.boundary
    assert shared.length > 30
    assert shapely.get_coordinates(shared & box(0, 16, 70, 44))[:, 0] == approx(31, abs=0.3)
    assert left.area + right.area == approx(whole.area, rel=0.005)


def test_labels_on_a_blank_record_are_kept_with_a_note():
    result = measure(noisy(np.full(SHAPE, 50.0), 2), labels=EXACT)
    moved = [(o.area - np.sum(o.number == EXACT)) / o.perimeter for o in result.objects]
    assert moved == approx([0] * 6, abs=0.3)  # px, well within the labels' own steps
    assert "no edge" in result.summary()


def test_labels_may_be_bright_dark_tiny_in_parts_or_at_the_frame():
    parts, dark, cut = disc(12, 12, 5) | disc(30, 12, 4), disc(30, 40, 8), disc(68, 30, 9)
    record = noisy(100 + 80 * cover([parts, cut], SHAPE) - 60 * cover([dark], SHAPE), 2)
    labels = label_image([parts, dark, cut], [1, 2, 3], SHAPE)
    labels[55, 5] = 4
    *found, speck = measure(record, labels=labels).objects
    in_view = (cut & box(0, 0, 70, 60)).area
    assert [o.area for o in found] == approx([parts.area, dark.area, in_view], rel=0.015)
    assert [o.brightness for o in found] == approx([180, 40, 180], abs=2)
    assert [o.touches_frame for o in found] == [False, False, True]
    assert speck.number == 4 and speck.polygon.distance(shapely.Point(5.5, 55.5)) < 1


def test_each_piece_of_a_binary_mask_is_an_object():
    discs = scattered(2, 2, 30)
    record = noisy(20 + 100 * cover(discs, SHAPE), 2)
    assert_finds(measure(record, labels=label_image(discs, [255] * 4, SHAPE)), discs, 0.02)
    assert measure(record, labels=np.zeros(SHAPE, int)).objects == ()


def test_exports_keep_the_numbers_of_labels():
    result = measure(RECORD, labels=EXACT)
    names = [str(number) for number in sorted(NUMBERS)]
    features = json.loads(rendered(result, "geojson"))["features"]
    assert [feature["properties"]["name"] for feature in features] == names
    rois = zipfile.ZipFile(io.BytesIO(rendered(result, "rois")))
    assert rois.namelist() == [f"{name}.roi" for name in names]
    assert 'id="object-70000"' in rendered(result, "svg")
    assert np.mean(tifffile.imread(io.BytesIO(rendered(result, "labels"))) == EXACT) > 0.99


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"labels": EXACT[1:]}, "labels has shape"),
        ({"labels": -EXACT}, "labels must not be negative"),
        ({"labels": EXACT / 4}, "labels must be whole numbers"),
        ({"labels": np.where(EXACT, EXACT, np.nan)}, "labels holds NaN"),
        ({"labels": RECORD.round()}, "labels looks like a grey image"),
        ({"record": np.unique(EXACT, return_inverse=True)[1].reshape(SHAPE)}, "record .* `labels`"),
        ({"mask": EXACT}, "mask .* `labels`"),
        ({"labels": EXACT, "split": False}, "cannot go with split"),
        ({"labels": EXACT, "phases": 3}, "cannot go with labels"),
        ({"phases": 3, "objects": "dark"}, "cannot go with objects"),
        ({"phases": 1}, "phases must be"),
        ({"phases": 2.5}, "phases must be"),
        ({"min_area": -1}, "min_area"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        measure(**{"record": RECORD} | arguments)


def test_a_drawing_in_a_few_greys_is_not_taken_for_labels():
    blocks = [box(5, 5, 15, 15), box(25, 5, 35, 15), box(5, 25, 15, 35)]
    result = measure(label_image(blocks, [90, 160, 250], (42, 44)))
    assert [o.area for o in result.objects] == approx([100] * 3, rel=0.01)


@pytest.mark.parametrize("noise_sd, slope, within", [(2, 0, 0.005), (15, 0, 0.02), (2, 30, 0.01)])
def test_three_phases_that_meet_fill_the_frame(noise_sd, slope, within):
    bright = disc(27, 28, 19) - disc(22, 25, 6)
    dark = (disc(49, 36, 15) - disc(27, 28, 19)) | disc(60, 8, 4)
    record = 120 + 105 * cover([bright], SHAPE) - 90 * cover([dark], SHAPE)
    result = measure(noisy(record + slope * np.linspace(0, 1, 70), noise_sd), phases=3)
    assert_tiles(result)
    table = result.to_dataframe().groupby("phase")
    right = [dark.area, 60 * 70 - dark.area - bright.area, bright.area]
    assert table.area.sum().tolist() == approx(right, rel=within)
    assert table.size().tolist() == [2, 2, 1]
    assert table.area.sum().sum() == approx(60 * 70)
    assert all(0 < o.area_sd < 0.05 * o.area for o in result.objects)


@pytest.mark.parametrize("noise_sd", [0, 2])
@pytest.mark.parametrize("contrast", [0, 100])
def test_phases_that_are_not_there_get_a_note(noise_sd, contrast):
    result = measure(noisy(contrast * cover([box(9, 9, 30, 40)], SHAPE, 0), noise_sd), phases=3)
    assert sum(o.area for o in result.objects) == approx(60 * 70)
    assert "fewer phases" in result.summary()


def test_the_matrix_may_be_the_darkest_phase():
    core, shell = disc(35, 30, 9), disc(35, 30, 20)
    record = noisy(20 + 80 * cover([shell], SHAPE) + 100 * cover([core], SHAPE), 2)
    found = sorted(measure(record, phases=3).objects, key=lambda o: o.phase)
    right = [60 * 70 - shell.area, shell.area - core.area, core.area]
    assert [o.area for o in found] == approx(right, rel=0.005)
    assert [o.brightness for o in found] == approx([20, 100, 200], abs=1)


RING, ISLAND, SPECK = disc(25, 30, 16) - disc(25, 30, 10), disc(25, 30, 4), disc(55, 12, 2)
NESTED = noisy(20 + 100 * cover([RING, ISLAND, SPECK], SHAPE), 1)


def test_a_filled_hole_swallows_what_lay_in_it():
    speck, filled = measure(NESTED, fill_holes=True).objects
    assert (filled.area, filled.perimeter) == approx((256 * np.pi, 32 * np.pi), rel=0.005)
    assert (filled.holes, speck.area) == (0, approx(SPECK.area, rel=0.04))


def test_a_label_in_a_filled_hole_is_kept():
    labels = label_image([RING, ISLAND], [1, 2], SHAPE)
    result = measure(NESTED, labels=labels, fill_holes=True)
    assert [o.area for o in result.objects] == approx([240 * np.pi, 16 * np.pi], rel=0.01)
    assert_tiles(result)


def test_the_least_area_is_in_the_unit_of_the_measurement():
    assert [o.number for o in measure(NESTED, min_area=20).objects] == [1, 2]
    (ring,) = measure(NESTED, min_area=20, pixel_size=0.5, unit="µm").objects
    assert ring.area == approx(RING.area / 4, rel=0.005)
