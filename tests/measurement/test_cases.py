"""Small objects that other tools get wrong. Sizes are within 1%, or 4% under 2 px."""

import numpy as np
import pytest
import shapely
from pytest import approx
from shapely import affinity, box

from subpixel_ref import measure
from tests.measurement.records import BLUR, disc, ellipse, noisy, record_of
from tests.measurement.scenes import render

LEVELS = {"foreground": 1, "background": 0}


def test_a_blurred_disc_of_radius_two():
    (found,) = measure(record_of(disc(10.3, 8.6, 2), (18, 22)), **LEVELS).objects
    assert found.area == approx(4 * np.pi, rel=0.01)
    assert found.perimeter == approx(4 * np.pi, rel=0.01)
    assert 0.99 < found.circularity <= 1
    assert found.centroid == approx((10.3, 8.6), abs=0.03)


@pytest.mark.parametrize("radius", [3, 10, 100])
def test_perimeters_have_no_trend_with_size(radius):
    side = 3 * radius + 12
    record = record_of(disc(side / 2 + 0.3, side / 2 - 0.1, radius), (side, side))
    (found,) = measure(record).objects
    assert found.perimeter == approx(2 * np.pi * radius, rel=0.01)


@pytest.mark.parametrize("levels", [{}, {"foreground": 255, "background": 0, "noise_sd": 0}])
def test_a_sharp_block_without_noise(levels):
    record = np.zeros((24, 30), np.uint8)
    record[5:15, 8:18] = 255
    (found,) = measure(record, **levels).objects
    assert (found.area, found.perimeter) == approx((100, 40), rel=0.01)


@pytest.mark.parametrize("shift", [(0, 0), (0.5, 0.5), (0.3, 0.8)])
@pytest.mark.parametrize("noise_sd", [0, 0.01])
def test_sharp_objects_one_pixel_thick(shift, noise_sd):
    dot, line, wall = box(4, 3, 5, 4), box(10, 6, 25, 7), box(6, 12, 16, 20) - box(7, 13, 15, 19)
    truth = affinity.translate(dot | line | wall, *shift)
    found = measure(record_of(truth, (25, 30), 0, noise_sd), **LEVELS).objects
    # Noise round a pixel-sized dot can only add to it, by a few times its sd in all.
    assert found[0].area == approx(1, abs=0.04 + 3 * noise_sd)
    assert [o.area for o in found[1:]] == approx([15, 32], rel=0.02)
    assert [o.holes for o in found] == [0, 0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_a_washer_at_any_offset(seed):
    x, y = 28 + np.random.default_rng(seed).random(2)
    (found,) = measure(record_of(disc(x, y, 20) - disc(x, y, 8), (57, 57), seed=seed)).objects
    assert found.holes == 1
    assert found.area == approx(1055.6, rel=0.01)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("length, angle", [(30, 0), (30, 25), (80, 90)])
def test_the_widths_of_blurred_bars(width, length, angle):
    bar = affinity.rotate(box(22 - length / 2, 15.3, 22 + length / 2, 15.3 + width), angle)
    (found,) = measure(record_of(bar, (32, 44)), **LEVELS).objects
    assert found.mean_width == approx(width, rel=0.04 if width < 2 else 0.01)
    assert found.length == approx(min(length, 32), rel=0.04 if width < 2 else 0.01)


def test_an_ellipse_has_separate_diameters_and_an_angle():
    (found,) = measure(record_of(ellipse(14.2, 11.7, 6, 3, 30), (24, 28))).objects
    diameters = (found.equivalent_diameter, found.minor_diameter, found.major_diameter)
    assert diameters == approx((8.485, 6, 12), rel=0.01)
    assert found.angle == approx(30, abs=0.5)


@pytest.mark.parametrize("blur_sd", [0, BLUR])
def test_a_quarter_disc_in_the_corner(blur_sd):
    (found,) = measure(record_of(disc(0, 0, 6), (20, 24), blur_sd)).objects
    assert found.touches_frame and found.polygon.is_valid
    assert (found.area, found.perimeter) == approx((28.27, 9.42), rel=0.01)
    assert found.polygon.length == approx(9.42 + 12, rel=0.01)


@pytest.mark.parametrize("how", ["nan", "mask", "masked array"])
def test_a_disc_beside_a_margin_that_is_not_used(how):
    record, margin = record_of(disc(13.4, 12.2, 4), (24, 30)), np.zeros((24, 30), bool)
    margin[:, :8] = True
    record[margin] = np.nan if how == "nan" else 50
    record = np.ma.array(record, mask=margin) if how == "masked array" else record
    (found,) = measure(record, mask=~margin if how == "mask" else None).objects
    assert found.area == approx(50.27, rel=0.01)
    assert not found.touches_frame


@pytest.mark.parametrize("levels", [{}, {"foreground": 100, "background": 0}])
def test_pixels_exactly_half_way_give_valid_rings(levels):
    record = np.zeros((20, 30))
    record[4:10, 4:12] = 100
    record[10, 4:12] = record[6, 12:20] = record[15, 3:25] = 50
    found = measure(record, **levels).objects
    assert sum(o.area * o.brightness for o in found) == approx(record.sum(), rel=0.1)
    for ring in shapely.get_rings([o.polygon for o in found]):
        assert ring.is_valid
        assert len(set(ring.coords)) == len(ring.coords) - 1


def test_a_ring_round_an_island():
    truth = (disc(12.3, 12.6, 6) - disc(12.3, 12.6, 3)) | disc(12.3, 12.6, 1.5)
    ring, island = measure(record_of(truth, (25, 26))).objects
    assert (ring.holes, island.holes) == (1, 0)
    assert ring.area == approx(27 * np.pi, rel=0.01)
    assert island.area == approx(2.25 * np.pi, rel=0.04)


def test_pixels_that_are_not_square():
    record = np.zeros((9, 12))
    record[3:6, 4:8] = 1
    result = measure(record, pixel_size=(2, 0.5), unit="µm")
    (found,) = result.objects
    assert (found.area, found.perimeter) == approx((12, 16), rel=0.01)
    assert found.centroid == approx((3, 9), rel=0.01)
    assert found.angle == approx(90, abs=1)
    assert found.polygon.bounds == approx((4, 3, 8, 6), abs=0.1)
    assert (result.pixel_size, result.unit) == ((2, 0.5), "µm")


def test_two_contrasts_on_a_slope():
    shape = (30, 50)
    dim, bright = (render(disc(x, y, 4), shape, BLUR) for x, y in [(13.2, 12.7), (35.6, 16.1)])
    slope = 20 + np.arange(50) + 0.3 * np.arange(30)[:, None]
    found = measure(noisy(slope + 60 * dim + 180 * bright, 0.6)).objects
    assert [o.area for o in found] == approx([50.27, 50.27], rel=0.01)
    assert [o.brightness for o in found] == approx([36.4 + 60, 59.8 + 180], rel=0.01)


@pytest.mark.parametrize("noise_sd", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (64, 64), (200, 150)])
def test_a_blank_or_noisy_record_has_no_objects(shape, noise_sd):
    result = measure(noisy(np.full(shape, 7.0), noise_sd))
    assert result.objects == ()
    assert "No objects" in result.summary()
    assert shapely.geometry.shape(result).is_empty
