"""Records in which the background is not the commonest grey."""

import numpy as np
import pytest
import shapely
from shapely import affinity

from subpixel_ref import measure
from tests.measurement.records import disc, noisy, record_of

STRIPES = shapely.union_all([shapely.box(x, -30, x + 2.5, 60) for x in range(-10, 45, 7)])
SCENES = {
    "ring and disc": (16, disc(8.1, 7.8, 7.4) - disc(8.1, 7.8, 5.3) | disc(8.6, 8.2, 2.7), 0.01),
    "stripes": (32, affinity.rotate(STRIPES, 20, (16, 16)), 0.05),
    "packed discs": (
        32,
        shapely.union_all([disc(8 * x + 4.1, 8 * y + 3.8, 2.6) for x, y in np.ndindex(4, 4)]),
        0.1,
    ),
    "nearly half": (64, disc(32, 31, 25), 0.1),
}


@pytest.mark.parametrize("contrast", [100, -100])
@pytest.mark.parametrize("name", SCENES)
def test_a_crowded_record_gets_its_levels_and_outlines(name, contrast):
    side, scene, noise_sd = SCENES[name]
    found = measure(120 + contrast * record_of(scene, (side, side), 0.8, noise_sd))
    truth = scene & shapely.box(0, 0, side, side)
    assert found.model.background == pytest.approx(120, abs=5)
    assert (shapely.geometry.shape(found) ^ truth).area / truth.length < 0.1


def test_a_bare_slope_is_not_cut_into_two_levels():
    assert measure(noisy(np.indices((40, 50)).sum(axis=0) / 50)).objects == ()
