"""Arguments in, results out."""

import json
import pickle

import numpy as np
import pytest
from pytest import approx

from subpixel_ref import InputError, measure
from tests.measurement.records import disc, record_of

RECORD = record_of(disc(20.2, 6.5, 3) | disc(7.4, 14.3, 4), (22, 28))


@pytest.fixture(scope="module")
def result():
    return measure(RECORD)


def test_objects_are_numbered_from_the_top_and_fill_a_table(result):
    frame = result.to_dataframe()
    assert frame.number.tolist() == [1, 2]
    assert frame.centroid_x.tolist() == approx([20.2, 7.4], abs=0.05)
    assert frame.area.tolist() == [o.area for o in result.objects]
    assert frame.unit.tolist() == ["px", "px"]
    assert list(measure(np.zeros((4, 4))).table()) == list(frame)


def test_a_result_survives_pickling_and_json(result):
    assert pickle.loads(pickle.dumps(result)).objects == result.objects
    assert len(json.loads(json.dumps(result.__geo_interface__))["coordinates"]) == 2
    assert result.objects[0].__geo_interface__["type"] == "Polygon"


def test_a_pixel_size_scales_the_sizes_but_not_the_polygons(result):
    plain, scaled = result.objects[0], measure(RECORD, pixel_size=0.5, unit="mm").objects[0]
    assert scaled.polygon == plain.polygon
    assert (scaled.area, scaled.area_sd) == approx((plain.area / 4, plain.area_sd / 4))
    assert scaled.perimeter == approx(plain.perimeter / 2)


def test_given_values_are_used_and_reported():
    given = {"foreground": 1.25, "background": 0.0, "noise_sd": 0.02, "blur_sd": 0.9}
    result = measure(RECORD, **given)
    assert {name: getattr(result.model, name) for name in given} == given
    assert result.objects[1].area < 0.9 * 16 * np.pi


def test_progress_rises_to_one_and_the_input_is_left_alone():
    record, shares = RECORD.copy(), []
    measure(record, mask=RECORD > -0.02, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1
    assert np.array_equal(record, RECORD)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_record_gives_valid_finite_results(seed):
    rng = np.random.default_rng(seed)
    record = (rng.random(rng.integers(1, 14, 2)) < 0.3) * rng.choice([1.0, -7.0, 255.0])
    record[1:][rng.random(record[1:].shape) < 0.3 * (seed % 2)] = np.nan
    result = measure(record, **[{}, {"noise_sd": 0}, {"foreground": 1, "background": 0}][seed % 3])
    assert all(o.polygon.is_valid and o.area > 0 for o in result.objects)
    assert all(np.isfinite(c).all() for name, c in result.table().items() if name != "unit")


@pytest.mark.parametrize(
    "arguments, named",
    [
        ({"record": np.zeros((4, 4, 3))}, "record"),
        ({"record": np.full((4, 4), np.nan)}, "record"),
        ({"record": np.full((4, 4), np.inf)}, "record"),
        ({"mask": np.ones((3, 3))}, "mask"),
        ({"mask": np.zeros(RECORD.shape, bool)}, "mask"),
        ({"foreground": 1, "background": 1}, "foreground"),
        ({"foreground": 1, "background": 0, "objects": "dark"}, "objects"),
        ({"objects": "white"}, "objects"),
        ({"noise_sd": -1}, "noise_sd"),
        ({"blur_sd": 1e6}, "blur_sd"),
        ({"pixel_size": 0}, "pixel_size"),
        ({"pixel_size": (1, 2, 3)}, "pixel_size"),
        ({"unit": "mm"}, "pixel_size"),
    ],
)
def test_a_bad_argument_is_named(arguments, named):
    with pytest.raises(InputError, match=named):
        measure(**{"record": RECORD} | arguments)
