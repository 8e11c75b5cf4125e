import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely.affinity import translate

from subpixel_ref import Model, Omega1Image, Omega2Image, OmegaImage, Problem
from subpixel_ref.stages.conversion import convert
from subpixel_ref.testing.strategies import SPACES, images, shapes
from tests.model.polygons import foreground, shoelace


@pytest.mark.parametrize("space", SPACES)
@given(data=st.data())
def test_boundaries_are_valid_polygons_that_cover_the_foreground(space, data):
    margin = data.draw(st.sampled_from([(0, 0), (1, 2)]))
    x = data.draw(images(space, data.draw(shapes(6)), margin=margin, near_corners=False))
    traced, wanted = shapely.geometry.shape(x), translate(foreground(x), -margin[1], -margin[0])
    assert traced.is_valid, shapely.is_valid_reason(traced)
    assert traced.symmetric_difference(wanted).area < 1e-9
    assert len(traced.geoms) == shapely.get_num_geometries(wanted)


@given(images(rational=True))
def test_rings_are_closed_and_holes_run_the_other_way(x):
    for outer, holes in x.boundaries():
        assert all(ring[0] == ring[-1] for ring in (outer, *holes))
        assert shoelace(outer) > 0
        assert all(shoelace(hole) < 0 for hole in holes)


def _target(space):
    """Three square rings, each two pixels thick, one inside another."""
    depth = [min(k, 23 - k) // 2 for k in range(24)]
    states = [[15 * (min(down, across) % 2 == 0) for across in depth] for down in depth]
    if space is not OmegaImage:
        return space(states)
    model = Model(foreground=15, background=0, noise_sd=1, beta=1)
    return convert(Omega2Image(states), Problem([[s or 1 for s in row] for row in states], model))


@pytest.mark.parametrize("space", [Omega1Image, Omega2Image])
def test_each_hole_goes_to_the_region_just_around_it(space):
    areas = [
        (shoelace(o), [shoelace(h) for h in holes]) for o, holes in _target(space).boundaries()
    ]
    assert sorted(areas) == [(64, [-16]), (256, [-144]), (576, [-400])]


def test_islands_nest_in_omega():
    regions = _target(OmegaImage).boundaries()
    assert [len(holes) for _, holes in regions] == [1, 1, 1]
    areas = sorted((shoelace(outer), -shoelace(holes[0])) for outer, holes in regions)
    alternating = [area for outer, hole in areas for area in (hole, outer)]
    assert alternating == sorted(alternating)


def test_pieces_that_touch_at_a_point_stay_apart():
    assert len(Omega1Image([[15, 0], [0, 15]]).boundaries()) == 2


def test_a_hole_may_touch_its_outer_ring():
    [(outer, [hole])] = Omega1Image([[15, 15, 0], [15, 0, 15], [15, 15, 15]]).boundaries()
    assert (shoelace(outer), shoelace(hole)) == (8, -1)
