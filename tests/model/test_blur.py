import math

import numpy as np
import pytest
from hypothesis import given
from scipy.signal import convolve2d

from subpixel_ref import InputError, gaussian_kernel
from subpixel_ref.model.blur import Blur, normalised
from subpixel_ref.model.energy import predictions
from subpixel_ref.testing.strategies import images_with_problems, kernels, shapes
from tests.model.polygons import pixel_polygon, shoelace


@given(images_with_problems(max_side=3, max_radius=2))
def test_predictions_are_the_convolution_of_the_mean_colours(case):
    x, problem = case
    model, shape = problem.model, problem.blur.record_shape
    shares = np.reshape([float(shoelace(pixel_polygon(x, site))) for site in x.sites], x.shape)
    h = model.foreground * shares + model.background * (1 - shares)
    found = predictions(x, np.ndindex(shape), problem)
    wanted = convolve2d(h, model.kernel, "valid")
    assert np.reshape(list(found.values()), shape) == pytest.approx(wanted, abs=1e-11)


@given(kernels(2), shapes())
def test_rows_and_columns_describe_one_matrix(kernel, shape):
    blur = Blur(kernel, shape)
    by_row = {(i, j): k for i in np.ndindex(shape) for j, k in blur.row(i)}
    by_column = {(i, j): k for j in np.ndindex(blur.scene_shape) for i, k in blur.column(j)}
    assert by_row == by_column


@given(shapes())
def test_under_a_gaussian_the_own_element_is_the_nearest(shape):
    blur = Blur(gaussian_kernel(0.75, 2).tolist(), shape)
    for site in np.ndindex(blur.scene_shape):
        nearest = np.clip(np.subtract(site, 2), 0, np.subtract(shape, 1))
        assert blur.own_element(site) == tuple(nearest)


@pytest.mark.parametrize(
    ("weights", "element"),
    [([1, 2, 3], (0, 3)), ([2, 2, 2], (0, 2)), ([2, 1, 2], (0, 1))],
    ids=["heaviest", "then nearest", "then first"],
)
def test_ties_for_the_own_element(weights, element):
    assert Blur([weights], (1, 5)).own_element((0, 3)) == element


def test_the_papers_kernel():
    corner, side, centre = 0.0642, 0.1250, 0.2434
    wanted = [[corner, side, corner], [side, centre, side], [corner, side, corner]]
    assert gaussian_kernel(variance=0.75, radius=1).round(4).tolist() == wanted


@pytest.mark.parametrize(("variance", "side"), [(0.01, 1), (0.25, 3), (0.75, 5), (4, 13)])
def test_the_default_radius_holds_99_percent(variance, side):
    kernel = gaussian_kernel(variance)
    assert kernel.shape == (side, side)
    assert math.fsum(kernel.flat) == pytest.approx(1, abs=1e-15)


def test_kernels_that_cannot_be_used_are_refused():
    with pytest.raises(InputError, match="past the limit"):
        gaussian_kernel(1000)
    with pytest.raises(InputError, match="positive sum"):
        normalised(np.array([[1.0, -2, 1]]))
