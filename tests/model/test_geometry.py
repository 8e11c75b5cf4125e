from fractions import Fraction

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from subpixel_ref import Omega1Image, OmegaImage
from subpixel_ref.exact.precision import multiprecision
from subpixel_ref.model.arithmetic import RATIONAL
from subpixel_ref.model.states import STATES, crossed_sides
from subpixel_ref.testing.strategies import images
from tests.model.polygons import foreground, pixel_polygon, rings, shoelace


def test_there_are_14_states_and_two_are_solid():
    assert STATES == (0, 1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 13, 14, 15)
    assert [len(crossed_sides(state)) for state in STATES] == [0, *[2] * 12, 0]


@given(images(rational=True))
def test_each_proportion_is_the_area_of_the_pixels_polygon(x):
    for pixel in x:
        site = pixel.row, pixel.col
        area = shoelace(pixel_polygon(x, site))
        assert x.proportion(site, RATIONAL) == pixel.foreground_area(RATIONAL) == area


@given(images(rational=True))
def test_area_is_the_shoelace_area_of_the_traced_boundary(x):
    assert x.area(RATIONAL) == sum(map(shoelace, rings(x)))


@given(images(near_corners=False))
def test_area_and_length_agree_with_shapely(x):
    shape, frame = foreground(x), shapely.box(0, 0, x.shape[1], x.shape[0]).exterior
    on_frame = 0 if shape.is_empty else shape.boundary.intersection(frame).length
    assert x.area() == pytest.approx(shape.area, abs=1e-12)
    assert x.edge_length() == pytest.approx(shape.length - on_frame, abs=1e-12)


@given(images(Omega1Image))
def test_length_in_omega1_counts_unlike_neighbours(x):
    pairs = [
        (a, b) for a in x.sites for b in x.sites if (b[0] - a[0], b[1] - a[1]) in {(0, 1), (1, 0)}
    ]
    assert x.edge_length(RATIONAL) == sum(x.state(a) != x.state(b) for a, b in pairs)


@given(images(OmegaImage))
def test_length_in_omega_is_the_sum_of_its_edges(x):
    precise = multiprecision(40)
    total = precise.total(edge.length(precise) for edge in x.edges)
    assert abs(x.edge_length(precise) - total) < 1e-35


@given(st.integers(1, 1000))
def test_an_edge_very_near_a_corner_keeps_its_exact_area_and_length(power):
    gap = Fraction(1, 2**power) / 4
    x = OmegaImage([[4]], [1 - 3 * gap, 1 - 4 * gap])
    assert (x.area(RATIONAL), x.edge_length(RATIONAL)) == (6 * gap**2, 5 * gap)


def test_a_vertex_knows_its_point():
    x = OmegaImage([[4]], [0.25, 0.75])
    assert [vertex.point for vertex in x[0, 0].vertices] == [(1, 0.25), (0.75, 1)]
