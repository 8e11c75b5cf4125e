import pickle

import numpy as np
import pytest
import shapely.geometry

import subpixel_ref as sr
from subpixel_ref.reference.examples import EXAMPLE_3, EXAMPLE_5, Example, Stroke

KNOWN = {"foreground": 1, "background": 0, "noise_sd": 0.1, "beta": 5, "sweeps": 2}
RECORD = np.arange(6.0).reshape(2, 3) / 5


def discs(blur_sd, foreground=200, background=40, noise_sd=4):
    kernel = sr.gaussian_kernel(blur_sd**2) if blur_sd else [[1]]
    options = {"foreground": foreground, "background": background, "noise_sd": noise_sd}
    strokes = [Stroke([(14.2, 13.6)], 8.3), Stroke([(40.5, 27.1)], 9.6)]
    return Example((44, 60), strokes, options | {"kernel": kernel}).record()


def test_example_3_finds_the_disc_inside_the_ring():
    result = sr.restore(EXAMPLE_3.record(), **EXAMPLE_3.options)
    ring, disc = shapely.geometry.shape(result).geoms
    assert (len(ring.interiors), len(disc.interiors)) == (1, 0)
    assert disc.centroid.coords[0] == pytest.approx((8.6, 8.2), abs=0.15)
    assert result.estimated == {}


def test_the_margin_has_negative_coordinates():
    result = sr.restore(np.ones((2, 3)), kernel=np.ones((3, 5)), **KNOWN)
    assert shapely.geometry.shape(result).bounds == (-2, -1, 5, 3)
    assert np.sum(result.model.kernel) == pytest.approx(1)


@pytest.mark.parametrize("engine", ["vectorised", "plain"])
def test_stages_run_alone_chain_into_the_whole_run(engine):
    record = EXAMPLE_5.record()[20:27, 3:9]
    whole = sr.restore(record, **EXAMPLE_5.options | {"sweeps": 2}, seed=9, engine=engine)
    x = None
    for stage in whole.stages:
        options = {"schedule": whole.schedule, "seed": 9, "engine": engine}
        alone = sr.run_stage(stage.number, x, record, whole.model, **options)
        assert alone.image == stage.image
        assert alone.sweep_energies == pytest.approx(stage.sweep_energies, rel=1e-14)
        x = alone.image


@pytest.mark.parametrize(
    ("number", "start", "message"),
    [
        (1, sr.Omega2Image([[1, 0, 0], [0, 0, 0]]), "one-colour"),
        (2, sr.OmegaImage([[1, 0, 0], [0, 0, 0]], [0.5, 0.25]), "midpoints"),
        (4, sr.Omega1Image([[15, 0, 0], [0, 0, 0]]), "corners-agree"),
        (1, sr.Omega1Image([[0]]), "shape"),
        (5, None, "number"),
    ],
)
def test_a_stage_refuses_a_start_outside_its_space(number, start, message):
    model = sr.Model(foreground=1, background=0, noise_sd=1, beta=1)
    with pytest.raises(ValueError, match=message):
        sr.run_stage(number, start, RECORD, model)


def test_results_pickle_and_leave_the_callers_array_alone():
    record = EXAMPLE_3.record()
    result = sr.restore(record, **KNOWN)
    record[:] = 0
    assert np.array_equal(result.record, EXAMPLE_3.record())
    assert pickle.loads(pickle.dumps(result)).image == result.image


@pytest.mark.parametrize(("engine", "side"), [("plain", 2), ("vectorised", 2), ("vectorised", 60)])
def test_progress_rises_to_one_in_small_steps(engine, side):
    shares, record = [0], np.random.default_rng(0).random((side, side))
    options = KNOWN | {"sweeps": 6, "beta": 1, "blur_sd": 0.6, "engine": engine}
    sr.restore(record, progress=shares.append, **options)
    assert 0 <= np.diff(shares).min() <= np.diff(shares).max() < 0.2
    assert shares[-1] == 1


@pytest.mark.parametrize("blur_sd", [0, 0.8, 1.4])
@pytest.mark.parametrize("levels", [(200, 40), (40, 200)])
def test_parameters_left_out_are_estimated_and_reported(blur_sd, levels):
    found = sr.restore(discs(blur_sd, *levels), sweeps=0).estimated
    assert (found["foreground"], found["background"]) == pytest.approx(levels, abs=4)
    assert found["noise_sd"] == pytest.approx(4, rel=0.15)
    assert found["blur_sd"] == pytest.approx(blur_sd, abs=0.15)


def test_the_estimated_prior_is_weaker_under_more_blur_and_more_noise():
    def beta(blur_sd, noise_sd):
        return sr.restore(discs(0), blur_sd=blur_sd, noise_sd=noise_sd, sweeps=0).model.beta

    assert beta(0, 4) > beta(0.8, 4) > beta(1.4, 4) == pytest.approx(2 * beta(1.4, 8))


def test_temperatures_whose_ratio_overflows_are_refused():
    for start, end in (1e200, 1e-200), (1e-200, 1e200):
        with pytest.raises(sr.InputError, match="too far apart"):
            sr.Schedule(3, start, end)


@pytest.mark.parametrize(
    "hint", [{"objects": "dark"}, {"foreground": 40}, {"background": 200}], ids=str
)
def test_any_hint_can_make_the_larger_level_the_foreground(hint):
    model = sr.restore(discs(0), sweeps=0, **hint).model
    assert (model.foreground, model.background) == pytest.approx((40, 200), abs=4)


def test_a_rare_object_is_found_despite_noise_and_a_hot_pixel():
    record = np.random.default_rng(0).normal(0, 0.1, (150, 200))
    record[100:108, 60:68] += 1
    record[5, 5] = 100
    assert sr.restore(record, sweeps=0).model.foreground == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("record", [[[0, 1]], np.eye(3, dtype=bool), np.pad([[255]], 2)], ids=str)
def test_noise_free_records_get_a_floor_on_the_noise(record):
    model = sr.restore(record, objects="bright", sweeps=1).model
    assert (model.foreground, model.background) == (np.max(record), 0)
    assert 1e-3 < model.noise_sd / model.foreground < 0.1


@pytest.mark.parametrize(
    ("record", "options", "message"),
    [
        ([], KNOWN, "record must be a 2-D"),
        (np.zeros((0, 3)), KNOWN, "record is empty"),
        (np.zeros((2, 2, 3)), KNOWN, "record must be a 2-D"),
        ([[0, 1], [1]], KNOWN, "record must be a rectangular"),
        ([["a"]], KNOWN, "record must hold real numbers"),
        ([[0, np.nan]], KNOWN, r"record holds NaN at \(0, 1\)"),
        (np.broadcast_to(0.0, (9000, 9000)), KNOWN, "past the limit"),
        (np.ones((3, 3)), {}, "levels cannot be estimated"),
        (RECORD * 1e300, KNOWN, "overflow"),
        (RECORD, KNOWN | {"background": 1}, "foreground and background must differ"),
        (RECORD, {"foreground": 1, "background": 1}, "foreground and background must differ"),
        (RECORD, KNOWN | {"objects": "dark"}, "objects is 'dark', but"),
        (RECORD, {"objects": "grey"}, "objects must be one of"),
        (RECORD, {"noise_sd": -1}, "noise_sd must be positive"),
        (RECORD, {"noise_sd": 0}, "noise_sd must be positive"),
        (RECORD, {"noise_sd": 1e-200}, "overflow"),
        (RECORD, {"beta": -1}, "beta must not be negative"),
        (RECORD, {"beta": np.nan}, "beta must be a finite"),
        (RECORD, {"blur_sd": -1}, "blur_sd must not be negative"),
        (RECORD, {"blur_sd": 1e9}, "blur_sd .* past the limit"),
        (RECORD, {"kernel": np.ones((2, 3))}, "kernel must have odd sides"),
        (RECORD, {"kernel": np.ones((1, 99))}, "kernel must have odd sides of at most"),
        (RECORD, {"kernel": np.zeros((3, 3))}, "kernel must have a positive sum"),
        (RECORD, {"kernel": [[1]], "blur_sd": 1}, "not both"),
        (RECORD, {"sweeps": -1}, "sweeps"),
        (RECORD, {"end_temperature": 0}, "end_temperature"),
        (RECORD, {"seed": -1}, "seed"),
        (RECORD, {"engine": "fast"}, "engine"),
    ],
)
def test_bad_input_names_its_cause(record, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        sr.restore(record, **options)
    assert "\n" not in str(caught.value)


def test_a_gaussian_kernel_needs_a_positive_variance():
    with pytest.raises(ValueError, match="variance must be positive"):
        sr.gaussian_kernel(variance=-1, radius=1)


def test_uneven_light_strengthens_the_prior_and_leaves_no_specks():
    record = discs(0.8) + 12 * np.sin(np.arange(60) / 5)
    result = sr.restore(record, sweeps=5)
    even = sr.restore(discs(0.8), noise_sd=result.model.noise_sd, sweeps=0)
    assert result.model.beta > 1.5 * even.model.beta
    assert len(result.image.boundaries()) == 2
