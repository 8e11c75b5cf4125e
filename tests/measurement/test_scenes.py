"""Whole scenes, with nothing given: accuracy, error bars, and the ways real records differ."""

import numpy as np
import pytest
import shapely
from pytest import approx
from scipy import ndimage
from shapely import affinity, box

from subpixel_ref import measure
from tests.measurement import scenes
from tests.measurement.outline_errors import errors, matches
from tests.measurement.records import BLUR, disc, noisy, record_of

SHAPE = (64, 64)
TRUTH = shapely.union_all(
    [
        disc(14.3, 15.6, 5),
        disc(44.1, 20.2, 11) - disc(45, 19, 5),
        disc(50, 50, 2.5),
        affinity.rotate(box(12, 38, 30, 50), 20),
    ]
)
CLEAN = scenes.render(TRUTH, SHAPE, BLUR)
Y, X = np.indices(SHAPE) / 64


def check(result, truth=TRUTH, boundary=0.02, area=0.01):
    found = errors(shapely.geometry.shape(result), truth)
    assert found.wrong == 0
    assert found.boundary < boundary
    assert found.area < area
    assert result.notes == ()


@pytest.mark.parametrize(
    "family, condition, boundary",
    [
        ("discs", "sharp", 0.04),
        ("rings", "defocused", 0.04),
        ("blobs", "dim", 0.12),
        ("filaments", "microscope", 0.025),
        ("polygons", "microscope", 0.012),
        ("polygons", "sharp", 0.055),
        ("cut discs", "microscope", 0.017),
        ("letters", "microscope", 0.022),
    ],
)
def test_outlines_and_the_model_are_recovered(family, condition, boundary):
    case = scenes.make(family, condition, seed=4)
    result = measure(case.record)
    check(result, case.truth, boundary, area=0.03)
    model = result.model
    assert (model.foreground, model.background) == approx((1, 0), abs=0.03)
    assert model.blur_sd**2 == approx(case.blur_sd**2, abs=0.1)
    assert model.noise_sd == approx(case.noise_sd, rel=0.07)
    assert np.mean([o.misfit for o in result.objects]) == approx(1, abs=0.2)


NOISES = {
    "white": lambda clean, rng: clean + rng.normal(0, 0.05, clean.shape),
    "photon": lambda clean, rng: rng.poisson(3 + 100 * clean),
    "correlated": lambda clean, rng: (
        clean + ndimage.gaussian_filter(rng.normal(0, 0.1, clean.shape), 0.8)
    ),
}


@pytest.fixture(scope="module")
def many_discs():
    rng = np.random.default_rng(5)
    shapes = [
        disc(x + rng.random(), y + rng.random(), rng.uniform(2, 4))
        for x in range(7, 60, 12)
        for y in range(7, 60, 12)
    ]
    tile = scenes.render(shapely.MultiPolygon(shapes), (64, 64), BLUR)
    moves = [(x, y) for x in range(0, 256, 64) for y in range(0, 192, 64)]
    return np.tile(tile, (3, 4)), [affinity.translate(s, *move) for s in shapes for move in moves]


@pytest.mark.parametrize("noise", NOISES)
def test_intervals_for_area_cover_the_truth(many_discs, noise):
    clean, truth = many_discs
    found = measure(NOISES[noise](clean, np.random.default_rng(6))).objects
    pairs = matches([o.polygon for o in found], truth)
    assert len(found) == len(pairs) == 300
    covered = [abs(found[i].area - truth[j].area) < 1.96 * found[i].area_sd for i, j in pairs]
    assert 0.9 <= np.mean(covered) <= 0.99


RECORDS = {
    "dark on light, 8 bits": lambda: noisy(220 - 180 * CLEAN, 2).round().astype(np.uint8),
    "tiny numbers": lambda: 1e-200 * (5 + noisy(CLEAN)),
    "huge numbers": lambda: -1e200 * noisy(CLEAN),
    "no noise": lambda: CLEAN,
    "steep slope": lambda: noisy(CLEAN + 2 * X - Y),
    "glow": lambda: noisy(CLEAN + 0.7 * np.exp(-((X - 0.4) ** 2 + (Y - 0.6) ** 2) / 0.15)),
    "vignetting": lambda: noisy((1 - 0.7 * CLEAN) * (1 - (X - 0.4) ** 2 - (Y - 0.5) ** 2), 0.005),
    "overexposed twofold": lambda: noisy(20 + 480 * CLEAN, 3).clip(0, 255).round(),
    "background below black": lambda: noisy(200 * CLEAN - 20, 2).clip(0, 255).round(),
    "dead pixels": lambda: np.where(noisy(0 * X, 1, seed=9) > 1.5, np.nan, noisy(CLEAN)),
    "dead lines": lambda: np.where((X == 0.25) | (Y == 0.25), np.nan, noisy(CLEAN)),
}


@pytest.mark.parametrize("kind", RECORDS)
def test_the_same_objects_come_from_any_kind_of_record(kind):
    result = measure(RECORDS[kind]())
    check(result)
    assert not any(o.touches_frame for o in result.objects)


def test_a_few_photons_are_not_taken_for_a_clipped_background():
    check(measure(np.random.default_rng(2).poisson(0.2 + 20 * CLEAN)), boundary=0.15, area=0.06)


def test_a_dim_object_is_found_inside_a_bright_ring():
    ring, core = disc(30, 31, 12) - disc(30, 31, 8), disc(30.4, 31.2, 5)
    record = noisy(
        scenes.render(ring, SHAPE, BLUR) + 0.25 * scenes.render(core, SHAPE, BLUR), 0.005
    )
    result = measure(record)
    check(result, ring | core)
    assert [o.brightness for o in result.objects] == approx([1, 0.25], abs=0.02)


@pytest.mark.parametrize(
    "truth",
    [
        disc(32, 32, 24.5),
        box(-9, -9, 29.3, 80),
        shapely.union_all([box(x, -9, x + 3.5, 80) for x in range(2, 64, 8)]),
    ],
    ids=["disc", "one edge", "stripes"],
)
def test_objects_may_cover_nearly_half_the_record(truth):
    result = measure(record_of(truth, SHAPE))
    check(result, truth & box(0, 0, 64, 64))
    assert result.model.polarity == "bright"


@pytest.mark.parametrize("given", [{"objects": "dark"}, {"foreground": 0}, {"background": 1}])
def test_the_caller_may_make_the_majority_the_object(given):
    result = measure(noisy(CLEAN), **given)
    check(result, box(0, 0, 64, 64) - TRUTH)
    assert result.model.polarity == "dark"


def test_a_mask_cuts_objects_as_the_frame_does():
    (found,) = measure(record_of(disc(20, 12.4, 6), (24, 40)), mask=X[:24, :40] >= 20 / 64).objects
    assert found.touches_frame
    assert (found.area, found.perimeter) == approx((18 * np.pi, 6 * np.pi), rel=0.01)


def test_a_wide_blur_and_heavy_noise():
    truth = disc(40.3, 41.2, 20)
    check(measure(record_of(truth, (84, 84), blur_sd=4)), truth, boundary=0.03)
    check(measure(record_of(truth, (84, 84), noise_sd=0.6)), truth, boundary=0.4, area=0.05)


def test_a_textured_object_has_a_larger_misfit_and_error():
    left, right = (
        scenes.render(d, (32, 64), BLUR) for d in (disc(15.5, 16, 11), disc(47.5, 16, 9))
    )
    texture = 1 + ndimage.gaussian_filter(noisy(0 * left, 0.3, seed=4), 1)
    plain, textured = measure(noisy(left + right * texture)).objects
    assert textured.misfit > 2 * plain.misfit
    assert textured.area_sd > 2 * plain.area_sd


@pytest.mark.parametrize("scale", [1.5, 5])
def test_a_cloudy_record_gets_a_note(scale):
    clouds = ndimage.gaussian_filter(noisy(0 * X, 1), scale)
    assert "Look at the overlay" in measure(noisy(clouds / clouds.std(), seed=1)).summary()


def test_objects_of_both_polarities_are_not_a_two_level_scene():
    record = noisy(CLEAN - scenes.render(disc(12, 28, 5) | disc(40, 42, 5), SHAPE, BLUR))
    assert "not a two-level scene" in measure(record).summary()


def test_specks_that_hide_their_brightness_get_a_note():
    assert "too thin" in measure(record_of(disc(12.3, 11.8, 0.9), (24, 24))).summary()
