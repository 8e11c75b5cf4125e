"""Which objects there are, in scenes that stand for what real images do."""

import numpy as np
import pytest
import shapely
from pytest import approx
from scipy import ndimage
from shapely import affinity, box

from subpixel_ref import measure
from tests.measurement.records import (
    assert_finds,
    assert_tiles,
    cover,
    disc,
    noisy,
    rod,
    scattered,
)

SHAPE = (90, 100)
FOUR = scattered(2, 2, 42)


def clouds(shape, scale, seed=3):
    field = ndimage.gaussian_filter(noisy(np.zeros(shape), 1, seed), scale)
    return field / field.std()


def chain_of_beads():
    centres = 14.6 + 33j + np.cumsum([0, *(14 * np.exp(1j * np.array([0.4, -0.5, 0.1])))])
    return [disc(z.real, z.imag, 7) for z in centres]


def test_beads_that_touch_come_apart():
    beads = chain_of_beads()
    result = measure(noisy(210 - 140 * cover(beads, (64, 76)), 2))
    assert_finds(result, beads, 0.02)
    assert_tiles(result)
    assert result.notes == ()


def test_without_splitting_a_connected_piece_is_one_object():
    beads = [bead.buffer(0.3) for bead in chain_of_beads()]
    record = noisy(210 - 140 * cover(beads, (64, 76)), 2)
    assert len(measure(record).objects) == 4
    assert_finds(measure(record, split=False), [shapely.union_all(beads)], 0.01)


def test_packed_beads_are_the_objects_though_they_cover_most():
    beads = [disc(9.4 + 14 * c + 7 * (r % 2), 9 + 12.2 * r, 7) for r, c in np.ndindex(5, 6)]
    result = measure(noisy(25 + 160 * cover(beads, (67, 96)), 2))
    assert_finds(result, beads, 0.03)
    assert_tiles(result)


def test_a_dim_nucleus_shares_a_boundary_with_a_bright_one():
    bright = disc(26.7, 25.2, 11)
    dim = disc(43.8, 31.4, 9) - bright
    result = measure(noisy(15 + 190 * cover([bright], (56, 66)) + 45 * cover([dim], (56, 66)), 2))
    assert_finds(result, [bright, dim], 0.03)
    assert_tiles(result)
    first, second = result.objects
    shared = (first.polygon.boundary & second.polygon.boundary).length
    assert shared == approx(10, abs=3)
    whole = shapely.geometry.shape(result).length
    assert first.perimeter + second.perimeter == approx(whole + 2 * shared)
    assert (first.brightness, second.brightness) == approx((205, 60), abs=3)


def test_bright_foci_are_part_of_their_nuclei():
    nuclei = [disc(27.4, 24.9, 12), disc(71.2, 30.3, 12), disc(44.6, 66.1, 12)]
    places = 7 * np.exp(2j * np.pi * (0.07 + np.arange(5) / 5))
    foci = [disc(n.centroid.x + z.real, n.centroid.y + z.imag, 2) for n in nuclei for z in places]
    record = noisy(20 + 55 * cover(nuclei, SHAPE) + 150 * cover(foci, SHAPE), 2)
    assert_finds(measure(record), nuclei, 0.03)


def test_a_coin_with_relief_has_no_holes():
    coin = disc(48.3, 44.1, 24)
    result = measure(noisy(50 + (105 + 35 * clouds(SHAPE, 1.5)) * cover([coin], SHAPE, 0.6), 3))
    assert_finds(result, [coin], 0.02)
    assert result.objects[0].holes == 0


def test_a_scale_bar_hides_nothing():
    discs = scattered(3, 4, 30)
    record = np.rint(noisy(400 + 2500 * cover(discs, (110, 130)), 30)).astype(np.uint16)
    record[101:105, 80:122] = 65535
    assert_finds(measure(record), discs, 0.02, spare=1)


def test_objects_may_differ_twentyfold_either_way():
    contrasts = (20000, 1000, 50, 1000)
    record = 100 + sum(c * cover([d], SHAPE) for c, d in zip(contrasts, FOUR, strict=True))
    assert_finds(measure(noisy(record, 2)), FOUR, 0.03)


@pytest.mark.parametrize("level, widths", [(255, 9), (0, ((0, 14), (5, 0)))])
def test_a_margin_is_not_part_of_the_picture(level, widths):
    record = np.pad(noisy(50 + 100 * cover(FOUR, SHAPE), 2), widths, constant_values=level)
    top, left = np.broadcast_to(widths, (2, 2))[:, 0]
    assert_finds(measure(record), [affinity.translate(d, left, top) for d in FOUR], 0.02)


def test_a_tight_crop_measures_the_object():
    whole = disc(34.6, 35.3, 29)
    assert_finds(measure(noisy(40 + 110 * cover([whole], (71, 69)), 2)), [whole], 0.01)


def test_an_object_may_be_hundreds_of_pixels_wide():
    whole, shape = disc(160.2, 150.7, 110), (300, 330)
    record = noisy(40 + (110 + 15 * clouds(shape, 4)) * cover([whole], shape, 2), 3)
    assert_finds(measure(record), [whole], 0.01)


def test_rods_are_outlined_and_not_their_halos():
    rods = [rod(32 + 58 * (k % 2), 24 + 42 * (k // 2), 38, 10, 14 * k - 9) for k in range(4)]
    inside, halos = cover(rods, (92, 124)), cover(rods, (92, 124), 5)
    assert_finds(measure(noisy(20 * inside + (1 - inside) * (100 + 200 * halos), 2)), rods, 0.05)


@pytest.mark.parametrize("given", [{"objects": "dark"}, {"foreground": 25, "background": 100}])
def test_dark_rods_beside_a_bright_patch(given):
    rods = [rod(30, 16 + 29 * k, 38, 10, 12 * k) for k in range(3)]
    record = 100 - 75 * cover(rods, SHAPE) + 150 * cover([disc(78, 45, 14)], SHAPE)
    result = measure(noisy(record, 2), **given)
    assert_finds(result, rods, 0.02)
    assert result.notes == ()


def test_pores_beside_a_bright_mineral():
    pores = [disc(88, 15 + 30 * k, 6) for k in range(3)]
    mineral = disc(37, 45, 30) - disc(37, 45, 13)
    record = noisy(120 - 90 * cover(pores, SHAPE) + 125 * cover([mineral], SHAPE), 2)
    assert_finds(measure(record, objects="dark"), pores, 0.02)


def test_a_foam_whose_walls_fade():
    cells = [box(24 * x + 1, 24 * y + 1, 24 * x + 23, 24 * y + 23) for x, y in np.ndindex(5, 4)]
    walls = box(-9, -9, 129, 105) - shapely.union_all(cells)
    depth = 35 + 160 * np.linspace(0, 1, 120) ** 3
    record = noisy(225 - depth * cover([walls], (96, 120)), 2)
    assert_finds(measure(record, objects="bright"), cells, 0.085)
    assert "instead, give objects=" in measure(record).summary()


def test_an_object_out_of_focus_has_a_blur_of_its_own():
    sharp, soft = disc(23.4, 28.8, 8), disc(62.1, 47.5, 8)
    record = 30 + 150 * (cover([sharp], SHAPE, 0.7) + cover([soft], SHAPE, 2.5))
    result = measure(noisy(record, 2))
    assert_finds(result, [sharp, soft], 0.03)
    assert [o.misfit for o in result.objects] == approx([1, 1], abs=0.25)


def test_spheres_that_glow_throughout_are_outlined_near_their_rims():
    centres = shapely.points([(17.3, 20.1), (46.2, 19.4), (33.5, 47.8)])
    heights = (np.arange(16) + 0.5) / 16
    slices = [cover(shapely.buffer(centres, 8 * (1 - h * h) ** 0.5), (66, 62)) for h in heights]
    found = measure(noisy(20 + 180 * np.mean(slices, axis=0), 2)).objects
    assert [o.area for o in found] == approx([64 * np.pi] * 3, rel=0.15)
    assert all(abs(o.area - 64 * np.pi) < 4 * o.area_sd for o in found)


@pytest.mark.parametrize("level", [4000, 160, -500])
def test_hot_and_dead_pixels_are_no_objects(level):
    record = noisy(40 + 100 * cover(FOUR, SHAPE, 1.2), 2)
    record[tuple(np.random.default_rng(1).integers(SHAPE, size=(9, 2)).T)] = level
    assert_finds(measure(record), FOUR, 0.02)


def test_specks_four_pixels_apart_are_counted():
    centres = 7 + 4.2 * np.indices((8, 7)).reshape(2, -1).T
    centres += np.random.default_rng(2).uniform(-0.3, 0.3, centres.shape)
    record = noisy(20 + 180 * cover([disc(*c, 1.5) for c in centres], (40, 44)), 3)
    assert len(measure(record).objects) == 56


def test_a_drawn_wall_one_pixel_thick():
    record = np.pad(np.pad(np.zeros((3, 4), np.uint8), 1, constant_values=255), 7)
    assert_finds(measure(record), [box(7, 7, 13, 12) - box(8, 8, 12, 11)], 0.04)


@pytest.mark.parametrize("grain", [0, 8], ids=["flat", "on textured ground"])
def test_forks_crescents_corners_and_rings_stay_whole(grain):
    fork = shapely.MultiLineString([[(8, 52), (29, 66), (52, 60)], [(29, 66), (32, 84)]])
    crescent = disc(73, 22, 14) - disc(80, 22, 11)
    corner = box(8, 7, 40, 38) - box(18, 0, 50, 28)
    shapes = [fork.buffer(1.5), crescent, corner, disc(76, 68, 11) - disc(76, 68, 6)]
    record = noisy(30 + 150 * cover(shapes, SHAPE) + grain * clouds(SHAPE, 3), 2)
    assert_finds(measure(record), shapes, 0.1 if grain else 0.03)


def test_a_mirrored_record_gives_the_mirrored_answer():
    record = noisy(40 + (100 + 30 * clouds(SHAPE, 2)) * cover(FOUR + chain_of_beads(), SHAPE), 4)
    found = shapely.geometry.shape(measure(record))
    mirrors = {
        (1, 0, 0, -1, 0, 90): record[::-1],
        (-1, 0, 0, 1, 100, 0): record[:, ::-1],
        (0, 1, 1, 0, 0, 0): record.T,
    }
    for matrix, mirrored in mirrors.items():
        expected = affinity.affine_transform(found, matrix)
        assert (shapely.geometry.shape(measure(mirrored)) ^ expected).area < 1e-6
