"""The parts of one step, each against a slow and obvious way to get the same thing."""

import numpy as np
import pytest
import shapely
from pytest import approx

from subpixel_ref.measurement.fit import bending, optics, pooling, topology
from subpixel_ref.measurement.fit.banded import Band, Cholesky, Symmetric
from subpixel_ref.measurement.fit.blur import Blur
from subpixel_ref.measurement.fit.outlines import Outlines, Rings
from tests.measurement.records import disc, ellipse
from tests.measurement.scenes import render

LAGS = 6
SHAPE = (22, 31)
POLYGONS = np.array([disc(9.2, 10.4, 6) - disc(8.5, 11, 2.5), ellipse(27, 3, 7, 4, 20)])


def outlines():
    return Outlines.of(POLYGONS).resampled(0.7)[0]


@pytest.mark.parametrize("blur", [0, 0.3, 0.8, 2.5])
def test_rendering_agrees_with_an_independent_integral(blur):
    found = optics.render(outlines(), np.array([1.0, 0.5]), blur, SHAPE)
    first, second = (render(polygon, SHAPE, blur) for polygon in outlines().curve.polygons())
    assert found == approx(first + 0.5 * second, abs=0.005)


@pytest.mark.parametrize("blur, tolerance", [(0, 0.1), (0.8, 0.02)])
def test_footprints_are_the_derivative_of_the_rendering(blur, tolerance):
    before = outlines()
    moves = 0.03 * np.sin(before.points.real / 2)
    after = before.moved(moves, longest=1)
    change = np.subtract(*(optics.render(o, np.ones(2), blur, SHAPE) for o in (after, before)))
    predicted = optics.footprints(before, blur, SHAPE).T @ (before.sweeps * moves)
    assert np.linalg.norm(predicted - change.ravel()) < tolerance * np.linalg.norm(change)


@pytest.mark.parametrize("kind", [0, 1])
def test_bends_change_as_their_slopes_say(kind):
    before = outlines()
    band = Band(before.rings, LAGS)
    moves = np.random.default_rng(0).normal(0, 1e-5, len(before.points))
    bends, moved = (bending.bends(o, band)[kind] for o in (before, before.moved(moves, longest=1)))
    assert bends.after(moves) == approx(moved.values, abs=2e-7)
    assert np.abs(bends.values - moved.values).max() > 2e-5


def test_a_circle_has_no_change_of_curvature_however_it_is_sampled():
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    points = 5 * np.exp(1j * (angles + 0.2 * np.sin(angles)))
    circle = Outlines(points, Rings(np.array([40]), np.array([0])))
    assert bending.bends(circle, Band(circle.rings, LAGS))[1].values == approx(0, abs=2e-5)
    assert np.abs(circle.curve.points) == approx(5, abs=1e-3)


def test_the_curve_restores_corners_that_the_vertices_cut_off():
    side = np.arange(0.3, 4, 0.7)
    points = np.concatenate([side, 4 + 1j * side, 4 + 4j - side, 4j - 1j * side])
    (square,) = Outlines(points, Rings(np.array([24]), np.array([0]))).curve.polygons()
    assert (square.area, square.length) == approx((16, 16), abs=1e-4)


def test_banded_algebra_agrees_with_dense():
    rings = Rings(np.array([16, 37, 400, 21]), np.arange(4))
    rng, band = np.random.default_rng(1), Band(rings, LAGS)
    diagonals = rng.uniform(-1, 1, (LAGS, len(rings.ring)))
    diagonals[0] += 2 * LAGS
    dense = np.zeros((len(rings.ring),) * 2)
    for others, values in zip(band.neighbours, diagonals, strict=True):
        dense[band.neighbours[0], others] = dense[others, band.neighbours[0]] = values
    factor, right = Cholesky(band, diagonals), rng.normal(size=len(dense))
    assert Symmetric(band, diagonals) @ right == approx(dense @ right, abs=1e-4)
    assert dense @ factor.solve(right) == approx(right)
    assert factor.log_determinants()[1] == approx(np.linalg.slogdet(dense[16:53, 16:53])[1])
    inverse = np.linalg.inv(dense)[band.neighbours[0], band.neighbours[:4]]
    assert factor.inverse_diagonals(4) == approx(inverse)


def test_crossed_necks_are_cut_and_overlaps_joined():
    crossed = shapely.Polygon([(0, 0), (4, 3), (8, 0), (8, 4), (4, 1), (0, 4)])
    tangle = np.array([crossed, shapely.box(20, 0, 22, 2), shapely.box(21, 1, 25, 5)])
    polygons, sources = topology.untangled(tangle)
    assert shapely.MultiPolygon(list(polygons)).is_valid
    assert sources.tolist() == [0, 0, 2]
    assert shapely.area(polygons) == approx([16 / 3, 16 / 3, 19])


@pytest.mark.parametrize("blur", [0, 0.8, 2.5])
def test_what_lies_past_the_frame_leaves_the_pixels_in_view_alone(blur):
    inner, everything = np.s_[13:17, 16:21], (60, 70)
    wide = Outlines(outlines().points + 10 + 10j, outlines().rings)
    narrow = Outlines(wide.points - 16 - 13j, wide.rings)
    expected = optics.render(wide, np.ones(2), blur, everything)[inner]
    assert optics.render(narrow, np.ones(2), blur, (4, 5)) == approx(expected, abs=1e-5)
    feet = optics.footprints(wide, blur, everything).toarray().reshape(-1, *everything)[:, *inner]
    assert feet.any()
    assert optics.footprints(narrow, blur, (4, 5)).toarray() == approx(feet.reshape(-1, 20))


def test_each_object_is_rendered_under_its_own_blur():
    blur, contrasts = Blur(0.8, np.array([0, 1.7**2 - 0.8**2])), np.array([1.0, 0.5])
    first, second = outlines().curve.polygons()
    expected = render(first, SHAPE, 0.8) + 0.5 * render(second, SHAPE, 1.7)
    assert blur.render(outlines(), contrasts, SHAPE) == approx(expected, abs=0.005)


def test_the_bounded_step_is_the_optimum():
    rng = np.random.default_rng(0)
    for _ in range(300):
        root, force = rng.normal(size=(4, 4)) * 5, rng.normal(size=4) * 30
        matrix, bounds = root @ root.T + np.eye(4), rng.uniform((-1, 0), (0, 1), (4, 2))
        best, _ = pooling._bounded(matrix, force, bounds)
        downhill = force - matrix @ best
        assert (best + downhill).clip(*bounds.T) == approx(best, abs=1e-8)
