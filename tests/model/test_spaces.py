import math
import pickle
from dataclasses import FrozenInstanceError

import pytest
from hypothesis import given

from subpixel_ref import (
    Edge,
    InvariantError,
    Omega1Image,
    Omega2Image,
    OmegaImage,
    Pixel,
    Side,
    Vertex,
)
from subpixel_ref.stages.engine import in_omega, in_space
from subpixel_ref.testing.strategies import images

TOP, LEFT, FAR = (Vertex(Side(*at), 0.5) for at in [(0, 0, False), (0, 0, True), (7, 3, True)])

VIOLATIONS = [
    ("rectangular", "no pixels", lambda: Omega2Image([])),
    ("rectangular", "no pixels", lambda: OmegaImage([[]])),
    ("rectangular", "rows 0 and 2", lambda: Omega2Image([[0], [0], [0, 0]])),
    ("one-edge", "pixel (1, 0)", lambda: Omega2Image([[0, 0], [10, 0]])),
    ("one-edge", "pixel (0, 0)", lambda: OmegaImage([[5]])),
    ("one-edge", "pixel (0, 1)", lambda: Omega2Image([[0, 0]]).with_state((0, 1), 16)),
    ("one-edge", "pixel (2, 3)", lambda: Pixel(2, 3, 5)),
    ("one-colour", "pixel (0, 1)", lambda: Omega1Image([[15, 3]])),
    ("one-colour", "pixel (0, 0)", lambda: Omega1Image([[0]]).with_state((0, 0), 1)),
    (
        "midpoints",
        "row=0, col=0, vertical=True",
        lambda: in_space(2, OmegaImage([[1]], [0.5, 0.3])),
    ),
    ("corners-agree", "row=0, col=2, vertical=True", lambda: OmegaImage([[0, 0, 15]])),
    ("corners-agree", "row=1, col=0, vertical=False", lambda: OmegaImage([[4], [1]])),
    ("vertex-count", "1 thetas for 2", lambda: OmegaImage([[1]], [0.5])),
    ("vertex-interior", "row=1, col=0", lambda: OmegaImage([[4]], [0.5, 1])),
    ("vertex-interior", "row=0, col=1", lambda: OmegaImage([[4]]).with_theta(0, 0.0)),
    ("vertex-interior", "row=7, col=3", lambda: Vertex(FAR.side, math.nan)),
    ("edge-in-pixel", "row=7, col=3", lambda: Edge(TOP, FAR)),
    ("edge-in-pixel", "row=0, col=0", lambda: Edge(TOP, TOP)),
    ("edge-matches-state", "pixel (0, 0)", lambda: Pixel(0, 0, 2, Edge(TOP, LEFT))),
    ("edge-matches-state", "pixel (4, 1)", lambda: Pixel(4, 1, 3)),
]


@pytest.mark.parametrize(("rule", "place", "make"), VIOLATIONS)
def test_a_violation_names_its_rule_and_its_place(rule, place, make):
    with pytest.raises(InvariantError, match=rule) as raised:
        make()
    assert raised.value.rule == rule
    assert place in raised.value.place
    assert place in str(raised.value)


@given(images(Omega1Image))
def test_omega1_is_a_subset_of_omega2(x):
    same = Omega2Image(x.states)
    assert isinstance(x, Omega2Image)
    assert (same, hash(same)) == (x, hash(x))
    assert (same.edge_length(), same.area()) == (x.edge_length(), x.area())


@given(images(OmegaImage))
def test_images_are_equal_across_spaces_just_when_their_vertices_are(x):
    midway = Omega2Image(x.states)
    assert in_space(2, in_omega(midway)) == in_omega(midway) == midway
    assert (x == midway) == all(theta == 0.5 for theta in x.thetas)
    assert x != x.with_margin((1, 0))
    assert x != x.states


@given(images(OmegaImage))
def test_every_vertex_joins_two_edges_or_ends_on_the_frame(x):
    ends = [vertex for edge in x.edges for vertex in (edge.start, edge.end)]
    assert set(ends) == set(x.vertices)
    for vertex in x.vertices:
        row, col, vertical = vertex.side
        on_frame = col in (0, x.shape[1]) if vertical else row in (0, x.shape[0])
        assert ends.count(vertex) == (1 if on_frame else 2)


@given(images())
def test_images_are_immutable_and_can_be_pickled(x):
    assert pickle.loads(pickle.dumps(x)) == x
    with pytest.raises(FrozenInstanceError):
        x.states = ()


def test_a_change_makes_a_new_image():
    pixels, vertices = Omega2Image([[0, 3]]), OmegaImage([[1]])
    assert pixels.with_state((0, 0), 7).states == ((7, 3),)
    assert vertices.with_theta(1, 0.25).thetas == (0.5, 0.25)
    assert vertices.with_theta(-1, 0.25).thetas == (0.5, 0.25)
    assert (pixels.states, vertices.thetas) == (((0, 3),), (0.5, 0.5))


@pytest.mark.parametrize("site", [(1, 0), (0, 2), (-1, 0), (0, -1)])
def test_a_site_outside_the_image_is_refused(site):
    x = Omega2Image([[0, 3]])
    with pytest.raises(IndexError, match="no pixel"):
        x[site]
    with pytest.raises(IndexError, match="no pixel"):
        x.with_state(site, 15)


def test_a_small_image_shows_its_picture():
    assert repr(Omega2Image([[4, 12], [6, 15]])) == "<Omega2Image 2x2>\n▗▄\n▐█"
    assert repr(Omega1Image([[0] * 65])) == "<Omega1Image 1x65>"
