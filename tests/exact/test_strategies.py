"""The strategies give valid values, and do reach the awkward ones that they promise."""

import pytest
from hypothesis import Phase, find, given, settings

from subpixel_ref import OmegaImage
from subpixel_ref.testing import strategies


@given(strategies.kernels(2, rational=True))
def test_kernels_have_odd_sides_and_sum_to_one(kernel):
    assert len(kernel) % 2 == len(kernel[0]) % 2 == 1
    assert sum(map(sum, kernel)) == 1


@given(strategies.images_with_problems(max_side=2))
def test_an_image_fits_its_problem(case):
    x, problem = case
    assert (x.shape, x.margin) == (problem.blur.scene_shape, problem.blur.margin)


@pytest.mark.parametrize(
    ("strategy", "is_awkward"),
    [
        (strategies.kernels(), lambda k: k[0] != k[0][::-1]),
        (strategies.records(), lambda y: len(y) != len(y[0]) and 0.5 in y[0]),
        (strategies.models(), lambda m: m.foreground < m.background),
        (strategies.images(OmegaImage), lambda x: any(1 - t < 1e-12 for t in x.thetas)),
    ],
)
def test_awkward_values_come_up(strategy, is_awkward):
    options = settings(max_examples=200, phases=[Phase.generate])
    assert is_awkward(find(strategy, is_awkward, settings=options))
