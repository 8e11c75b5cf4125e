"""Large records are cut into pieces, shared among the cores, and packed if they are sparse."""

import numpy as np
import pytest
import shapely
import threadpoolctl
from pytest import approx
from shapely import affinity, box

from subpixel_ref import cores, measure
from subpixel_ref.measurement import packing
from subpixel_ref.measurement.describe import objects
from subpixel_ref.measurement.find import drawing, network, tracing
from subpixel_ref.measurement.fit import fitting, likelihood, optics, panels, relief
from subpixel_ref.measurement.fit.blur import Blur
from subpixel_ref.measurement.fit.outlines import Outlines
from tests.measurement.records import (
    assert_finds,
    assert_tiles,
    cover,
    disc,
    label_image,
    noisy,
    rod,
    scattered,
    tissue,
)

SHAPE = (96, 150)
APART = [*scattered(2, 6, 24), rod(70, 68, 110, 3, 4), disc(30, 82, 9) - disc(30, 82, 6.5)]
CELLS = tissue(
    np.random.default_rng(1).uniform(-3, 3, (24, 2))
    + 20 * np.indices((6, 4)).reshape(2, -1).T
    + 18,
    12,
)
SCENES = {
    "flat": lambda: (noisy(cover(APART, SHAPE), 0.03), {}),
    "touching": lambda: (
        noisy(sum((1 + n % 5 / 3) * cover([c], SHAPE) for n, c in enumerate(CELLS)), 0.03),
        {"labels": label_image(CELLS, range(24, 0, -1), SHAPE)},
    ),
}
SMALL_PIECES = [
    (network, "TILE", 4),
    (drawing, "TILE", 40),
    (tracing, "STRIP", 5000),
    (optics, "STRIP", 3000),
    (relief, "STRIP", 30),
    (panels, "PANEL", 900),
    (panels, "MOST_HALO", 9),
    (likelihood, "GROUP", 500),
    (objects, "BATCH", 500),
]


@pytest.mark.parametrize("scene", SCENES)
def test_pieces_barely_show_and_the_number_of_cores_not_at_all(scene, monkeypatch):
    record, options = SCENES[scene]()
    whole, results = measure(record, **options), []
    for piece in SMALL_PIECES:
        monkeypatch.setattr(*piece)
    for count in 1, 3:
        monkeypatch.setattr(cores, "usable_cores", lambda count=count: count)
        results.append(measure(record, **options))
    np.testing.assert_equal(results[0].table(), results[1].table())
    assert_tiles(results[1])
    cut, table = results[1].table(), whole.table()
    assert len(cut["area"]) == len(table["area"]) > 10
    gaps = np.abs(cut["area"] - table["area"]) / table["area_sd"]
    # Where cells touch, a trace of noise in the record can move an area nearly as far.
    assert np.median(gaps) < 0.25 and gaps.max() < (1.5 if options else 0.3)
    assert cut["area_sd"] == approx(table["area_sd"], rel=0.25 if options else 0.1)
    assert cut["mean_intensity"] == approx(table["mean_intensity"], rel=0.003)
    assert results[1].branches["number"].tolist() == whole.branches["number"].tolist()


def test_a_region_that_strips_cut_is_put_together_again(monkeypatch):
    image = np.pad(cover([*APART, rod(140, 48, 90, 4, 88)], SHAPE), 1)
    whole = tracing.above_half(image, 0.5, 1)
    monkeypatch.setattr(tracing, "STRIP", 1000)
    cut = tracing.above_half(image, 0.5, 1)
    assert shapely.equals_exact(cut, whole, 1e-6).all()


def test_each_ring_has_one_panel_whose_halo_holds_its_neighbours(monkeypatch):
    monkeypatch.setattr(panels, "PANEL", 2000)
    shapes = np.array(scattered(12, 20, 19))
    layout = panels.layout(Outlines.of(shapes).resampled(0.7)[0], Blur(0.8, np.zeros(len(shapes))))
    assert len(layout) > 2
    assert sorted(np.concatenate([rings[own] for rings, own in layout])) == [*range(len(shapes))]
    for rings, own in layout:
        near = shapely.dwithin(shapely.union_all(shapes[rings[own]]), shapes, 4)
        assert set(np.flatnonzero(near)) <= set(rings)


def test_blas_gets_its_threads_back():
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.threadpool_info()
        measure(noisy(cover([disc(12, 11, 5)], (24, 26))))
        assert threadpoolctl.threadpool_info() == before


WIDE = (430, 610)
SPARSE = [
    disc(3, 200, 9),
    disc(100.3, 60.2, 1.6),
    disc(300, 90, 6),
    disc(520, 70, 20) - disc(520, 70, 12),
    rod(330, 330, 70, 4, 30),
    disc(605, 425, 11),
]


@pytest.fixture
def fitted_pixels(monkeypatch):
    """Let small records be packed, and list the size of each record that is fitted."""
    sizes, start = [], fitting.Fitter.__init__

    def spy(self, readings, given):
        sizes.append(readings.values.size)
        start(self, readings, given)

    monkeypatch.setattr(packing, "LEAST_PIXELS", 0)
    monkeypatch.setattr(fitting.Fitter, "__init__", spy)
    return sizes


@pytest.fixture(scope="module")
def sparse():
    y, x = np.indices(WIDE) / 600
    light = 1 - 0.6 * (x - 0.4) ** 2 - 0.5 * (y - 0.3) ** 2
    record = noisy(200 * light * (1 - 0.7 * cover(SPARSE, WIDE)), 3)
    record[250:300, 100:180] = np.nan
    return record


def test_packing_barely_shows(sparse, fitted_pixels, monkeypatch):
    packed = measure(sparse)
    monkeypatch.setattr(packing, "LEAST_PIXELS", np.inf)
    whole = measure(sparse)
    assert fitted_pixels[0] < fitted_pixels[1]
    for a, b in zip(packed.objects, whole.objects, strict=True):
        assert a.area == approx(b.area, abs=0.5 * b.area_sd)
        assert a.centroid == approx(b.centroid, abs=0.02)
        assert (a.brightness, a.perimeter) == approx((b.brightness, b.perimeter), rel=0.01)
        assert a.touches_frame == b.touches_frame
    assert sum(o.touches_frame for o in packed.objects) == 2 and len(packed.objects) == len(SPARSE)
    assert packed.model.background == approx(whole.model.background, abs=0.3)
    assert (packed.area_in_view, packed.notes) == (whole.area_in_view, ())


def test_a_packed_record_mirrors_exactly_and_keeps_its_labels(sparse, fitted_pixels):
    first, second = (measure(each).totals.area for each in (sparse, sparse[::-1].T))
    assert first == approx(second, rel=1e-9)
    unseen = affinity.translate(SPARSE[2], 0, 120)
    result = measure(sparse, labels=label_image([SPARSE[2], unseen], [7, 3], WIDE))
    assert [(o.number, round(o.centroid[1])) for o in result.objects] == [(3, 210), (7, 90)]
    assert max(fitted_pixels) < sparse.size


def test_the_ground_of_a_sparse_record_can_be_its_object(fitted_pixels):
    holes = [disc(60, 50, 6), disc(200, 150, 7)]
    shares = []
    result = measure(noisy(cover(holes, (200, 260))), objects="dark", progress=shares.append)
    assert shares == sorted(shares)
    assert len(fitted_pixels) == 2
    assert_finds(result, [box(0, 0, 260, 200) - shapely.union_all(holes)], 0.01)


def test_a_faint_speck_on_the_seam_between_strips_is_kept():
    y, x = np.indices((2 * packing.STRIP, 128)) + 0.5
    speck = np.exp(-((x - 56) ** 2 + (y - packing.STRIP) ** 2) / 8).astype(np.float32)
    kept_at = [
        [
            packing._standing_out(height * np.roll(speck, rows, 0), 0 * speck, 1).any()
            for height in np.geomspace(0.5, 5, 12, dtype=np.float32)
        ]
        for rows in (0, 2 * packing.BLOCK)
    ]
    assert kept_at[0] == kept_at[1] and 0 < sum(kept_at[0]) < 12


@pytest.mark.parametrize("rows", [10, 20])
def test_a_blank_strip_holds_nothing(fitted_pixels, rows):
    mask = np.zeros((200, 260), bool)
    mask[100 : 100 + rows] = True
    for seed in range(3):
        assert not measure(np.random.default_rng(seed).normal(size=mask.shape), mask=mask).objects


def test_a_blank_record_is_packed_to_almost_nothing(fitted_pixels):
    result = measure(noisy(np.full(WIDE, 50.0), 2))
    assert not result.objects and fitted_pixels[0] < np.prod(WIDE) / 10
    assert (result.model.background, result.model.noise_sd) == approx((50, 2), rel=0.05)
