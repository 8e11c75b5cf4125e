"""Centrelines, Feret diameters, intensities and totals."""

import numpy as np
import pytest
import shapely
from pytest import approx
from shapely import affinity, box

from subpixel_ref import InputError, measure
from subpixel_ref.measurement.describe.objects import described
from tests.measurement.records import cover, disc, noisy, record_of, rod

FRAME = box(0, 0, 100, 100)


def exact(*shapes, pixel_size=(1.0, 1.0), image=None):
    """Describe shapes as they are, with no fit in between."""
    ones = np.ones(len(shapes))
    columns = {"polygon": np.array(shapes) & FRAME, "number": np.arange(len(shapes))}
    columns |= dict.fromkeys(["area_sd", "brightness", "misfit"], ones)
    image = np.zeros((100, 100)) if image is None else image
    return described(columns, FRAME, pixel_size, 0, image, {})


def line(degrees, x=50, y=50):
    return affinity.rotate(shapely.LineString([(x - 150, y), (x + 150, y)]), degrees)


def blob(rng):
    return shapely.MultiPoint(rng.uniform(5, 95, (6, 2))).buffer(rng.uniform(0.2, 4), 3)


def test_feret_diameters_and_solidity_of_a_fitted_triangle():
    triangle = affinity.rotate(shapely.Polygon([(14, 16), (38, 16), (14, 34)]), 71)
    (found,) = measure(record_of(triangle, (52, 54))).objects
    assert (found.feret_max, found.feret_min, found.solidity) == approx((30, 14.4, 1), rel=0.025)


@pytest.mark.parametrize("seed", range(5))
def test_feret_diameters_are_the_extreme_widths(seed):
    shapes = [blob(np.random.default_rng([seed, n])) for n in range(3)] + [box(1, 1, 4, 5)]
    turns = np.exp(1j * np.linspace(0, np.pi, 20_001))
    for found, shape in zip(exact(*shapes).objects, shapes, strict=True):
        points = shapely.get_coordinates(shape) @ [1, 1j]
        widths = np.ptp(np.outer(turns, points).real, axis=1)
        assert (found.feret_max, found.feret_min) == approx((widths.max(), widths.min()), abs=0.01)
        assert found.solidity == approx(shape.area / shape.convex_hull.area)


@pytest.mark.parametrize("length, width", [(15, 10), (20, 10), (31, 6), (48, 3)])
def test_a_rod_is_as_long_as_it_reaches(length, width):
    (found,) = measure(record_of(rod(30.2, 27.7, length, width, 7 * length), (56, 60))).objects
    assert (found.length, found.mean_width) == approx((length, width), rel=0.02)
    assert (found.tips, found.forks) == (2, 0)
    assert found.centreline.length == approx(found.length)


@pytest.mark.parametrize(
    "shape, length, width",
    [(disc(40, 40, 9), 18, 18), (box(10, 10, 70, 18), 60, 8), (box(10, 10, 22, 20), 12, 10)],
    ids=["disc", "bar", "block"],
)
def test_corners_make_no_branches(shape, length, width):
    (found,) = exact(affinity.rotate(shape, 17)).objects
    assert (found.length, found.mean_width, found.forks) == approx((length, width, 0), rel=0.01)


def test_a_bent_rod_and_a_loop():
    turns = np.exp(1j * np.linspace(0, 2.5, 200))
    arc = shapely.LineString(np.column_stack([25 + 15 * turns.real, 15 + 15 * turns.imag]))
    bent, loop = exact(arc.buffer(3), disc(60, 60, 22) - disc(60, 60, 18)).objects
    assert (bent.length, bent.mean_width, bent.tips) == approx((43.5, 6, 2), rel=0.01)
    assert (loop.length, loop.mean_width) == approx((40 * np.pi, 4), rel=0.005)
    assert (loop.tips, loop.forks) == (0, 0)


def test_bumps_notches_and_pinholes_make_no_spurs():
    bumps = [disc(x, 47 + 6 * (x % 2), 2) for x in range(20, 80, 9)]
    notch = shapely.Polygon([(51, 54), (51.4, 54), (51.2, 51)])
    shape = shapely.union_all([rod(50, 50, 80, 6, 0), *bumps]) - notch - disc(25, 50, 0.7)
    (found,) = exact(shape).objects
    assert (found.tips, found.forks) == (2, 0)
    assert found.length == approx(80, rel=0.05)


def test_a_branching_hypha():
    x = np.linspace(8, 104, 200)
    stem = np.column_stack([x, 48 + 10 * np.sin(x / 19)])
    turns = {50: 1.0, 100: -1.2, 150: 0.7}
    sides = [[stem[k], stem[k] + 28 * np.array([np.cos(a), np.sin(a)])] for k, a in turns.items()]
    axis = shapely.MultiLineString([stem, *sides])
    result = measure(record_of(axis.buffer(1.5), (96, 112)))
    (found,) = result.objects
    assert (found.tips, found.forks, len(found.centreline.geoms)) == (5, 3, 7)
    assert (found.length, found.mean_width) == approx((axis.length + 7.5, 3), rel=0.02)
    points = shapely.points(shapely.get_coordinates(found.centreline))
    assert np.median(shapely.distance(points, axis)) < 0.05
    assert result.branches["length"] == approx(shapely.length(found.centreline.geoms))
    assert "tips 5 and forks 3" in result.summary()


@pytest.mark.parametrize("degrees", [90, 60, 30])
def test_a_crossing_is_one_fork_and_the_frame_makes_no_tip(degrees):
    axes = line(10), line(10 + degrees)
    result = exact(axes[0].buffer(1.5) | axes[1].buffer(3.5))
    (found,) = result.objects
    assert (found.tips, found.forks) == (0, 1)
    widths, lengths = result.stretches
    for axis, width in zip(axes, (3, 7), strict=True):
        assert lengths[abs(widths - width) < 0.1].sum() == approx((axis & FRAME).length, rel=0.03)


def test_a_mat_gives_the_distribution_of_its_widths():
    axes = [line(a, 50 + d * (a > 60), 50 + d * (a < 60)) for a in (12, 97) for d in (-24, 26)]
    fibres = [axis.buffer(width / 2) for axis, width in zip(axes, (3, 7) * 2, strict=True)]
    record = noisy(30 + 180 * cover(fibres, (100, 100)), 2)
    widths, lengths = measure(record, objects="bright").widths()
    for width, own in (3, axes[::2]), (7, axes[1::2]):
        seen = sum((axis & FRAME).length for axis in own)
        assert lengths[abs(widths / width - 1) < 0.05].sum() == approx(seen, rel=0.05)


@pytest.mark.parametrize("length", [20, 60])
def test_oblong_pixels(length):
    shape = affinity.scale(rod(70, 25, length, 10, 35), 0.5, 2, origin=(0, 0))
    (found,) = exact(shape, pixel_size=(0.5, 2)).objects
    sizes = found.length, found.mean_width, found.feret_max, found.feret_min
    assert sizes == approx((length, 10, length, 10), rel=0.005)
    assert shape.buffer(0.01).contains(found.centreline)


def test_touching_objects_and_slivers_each_get_a_centreline():
    shapes = box(10, 10, 60, 14), box(10, 14, 60, 20), box(5, 70, 5.3, 70.6), box(0, 90, 30, 90.05)
    upper, lower, speck, sliver = exact(*shapes).objects
    assert (upper.mean_width, lower.mean_width) == approx((4, 6), rel=0.01)
    assert [o.length for o in (upper, lower, speck, sliver)] == approx([50, 50, 0.6, 30], rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_pixels_are_weighted_by_their_exact_cover(seed):
    rng = np.random.default_rng(seed)
    shape, image = blob(rng) - blob(rng) | disc(99, 3, 4), rng.uniform(0, 9, (100, 100))
    y, x = np.indices(image.shape)
    shares = shapely.area(shapely.intersection(box(x, y, x + 1, y + 1), shape))
    (found,) = exact(shape, pixel_size=(2, 3), image=image).objects
    assert found.total_intensity == approx(np.sum(shares * image))
    image[::3] = np.nan
    (found,) = exact(shape, image=image).objects
    assert found.mean_intensity == approx(np.nansum(shares * image) / shares[image >= 0].sum())


def test_intensities_in_other_channels():
    discs = [disc(18.4, 19.1, 6), disc(43.3, 37.8, 3)]
    record, other = noisy(30 + 150 * cover(discs, (56, 60)), 2), np.indices((56, 60))[1] + 0.5
    assert [o.mean_intensity for o in measure(record, intensity=other).objects] == approx(
        [18.4, 43.3], abs=0.05
    )
    table = measure(record, intensity={"x": other}).table()
    assert table["total_intensity_x"] == approx(table["area"] * [18.4, 43.3], rel=0.002)
    assert (table["mean_intensity"] > 120).all()
    with pytest.raises(InputError, match="intensity has shape"):
        measure(record, intensity=other.T)


def test_totals_count_only_what_is_in_view():
    record = record_of(disc(14, 15, 6) | rod(36, 15, 20, 4, 90), (30, 80))
    result = measure(record, mask=np.indices((30, 80))[1] < 50, pixel_size=2, unit="µm")
    area = 36 * np.pi + 64 + 4 * np.pi
    assert result.totals.count == 2
    assert (result.totals.area, result.totals.length) == approx((4 * area, 64), rel=0.01)
    assert result.totals.area_fraction == approx(area / 1500, rel=0.01)
    blank = measure(np.zeros((9, 9)))
    assert (blank.totals.area_fraction, blank.totals.length, len(blank.widths()[0])) == (0, 0, 0)


def test_specks_do_not_drown_the_headline():
    specks = [disc(6 + 8 * n, 6, 1.5) for n in range(7)]
    summary = measure(record_of(shapely.union_all([*specks, disc(30, 30, 12)]), (48, 60))).summary()
    assert "half of that area is in objects of 45" in summary


def test_a_sieve_is_a_network_and_a_square_is_as_long_as_its_side():
    holes = [disc(10 + 16 * x, 10 + 16 * y, 3.5) for x, y in np.ndindex(6, 6)]
    (sieve,) = exact(box(1, 1, 99, 99) - shapely.union_all(holes)).objects
    assert sieve.mean_width < 12 and sieve.length > 1000
    squares = [affinity.rotate(box(20, 20, 60, 60), degrees) for degrees in (0, 13, 45)]
    assert [o.length for o in exact(*squares).objects] == approx([40] * 3, rel=0.005)


@pytest.mark.parametrize("size", [1e-200, 1e200, (1e-6, 1e6)])
def test_absurd_pixel_sizes_are_refused(size):
    with pytest.raises(InputError, match="pixel_size"):
        measure(np.eye(8), pixel_size=size)


def test_an_empty_result_names_its_cause():
    record = record_of(disc(12, 12, 4), (24, 24))
    assert "`min_area`" in measure(record, min_area=99).summary()
    assert "every label" in measure(record, labels=np.zeros((24, 24))).summary()
