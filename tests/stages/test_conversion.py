from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import product

from hypothesis import given

from subpixel_ref import InvariantError, Model, Omega2Image, OmegaImage, Problem
from subpixel_ref.exact.enumeration import all_images
from subpixel_ref.stages.conversion import convert
from subpixel_ref.stages.engine import in_space
from subpixel_ref.testing.strategies import images_with_problems
from tests.model.symmetries import mirrored, swapped, transposed

MODEL = Model(foreground=1, background=0, noise_sd=1, beta=1)
CORNERS = {1: (0, 0), 2: (0, 1), 8: (1, 0), 4: (1, 1)}
cases = images_with_problems(Omega2Image, rational=True)


def corners_by_point(x):
    meeting = defaultdict(list)
    for (r, c), (bit, (dr, dc)) in product(x.sites, CORNERS.items()):
        meeting[r + dr, c + dc].append(((r, c), bit))
    return meeting


def as_printed(x, problem):
    """Algorithm 2 in the paper's own order, corner by corner, with no lattice of colours."""
    meeting, model = corners_by_point(x), problem.model
    colour = {(site, bit): bool(x.state(site) & bit) for site, bit in product(x.sites, CORNERS)}
    for (r, c), (dr, dc) in product(x.sites, CORNERS.values()):
        group = meeting[r + dr, c + dc]
        lead = sum(1 if colour[corner] else -1 for corner in group)
        if lead == 0:
            own = [problem.blur.own_element(site) for site, _ in group]
            mean = sum(problem.record[i][j] for i, j in own) / len(own)
            lead = abs(mean - model.background) - abs(mean - model.foreground)
        colour |= dict.fromkeys(group, lead > 0)
    states = {}
    for r, c in x.sites:
        nw, ne, sw, se = (colour[(r, c), bit] for bit in CORNERS)
        if nw == se != ne == sw:
            colour |= dict.fromkeys(meeting[r + 1, c + 1], not se)
        states[r, c] = sum(bit for bit in CORNERS if colour[(r, c), bit])
    return [states[site] for site in x.sites]


def is_accepted_in_omega(x):
    try:
        OmegaImage(x.states)
    except InvariantError:
        return False
    return True


def has_edges_between_pixels(x):
    """Look just inside both pixels, at the quarter points of each side that two pixels share."""
    for r, c in x.sites:
        here = x.states[r][c]
        for (dr, dc), pairs in {(0, 1): [(2, 1), (4, 8)], (1, 0): [(8, 1), (4, 2)]}.items():
            if x.has((r + dr, c + dc)):
                there = x.states[r + dr][c + dc]
                if any(bool(here & ours) != bool(there & theirs) for ours, theirs in pairs):
                    return True
    return False


def test_all_38416_two_by_two_images():
    problem = Problem([[0.9, 0.3], [0.4, 0.2]], MODEL)
    groups = corners_by_point(Omega2Image([[0, 0], [0, 0]])).values()
    groups = [group for group in groups if len(group) > 1]
    count, in_omega, converted = 0, set(), set()
    for x in all_images(Omega2Image, (2, 2)):
        agree = all(len({bool(x.state(s) & bit) for s, bit in group}) == 1 for group in groups)
        assert agree == (not has_edges_between_pixels(x)) == is_accepted_in_omega(x)
        result = convert(x, problem)
        assert (result.states == x.states) == agree
        count += 1
        converted.add(result.states)
        if agree:
            in_omega.add(x.states)
    assert (count, len(in_omega)) == (38_416, 322)
    assert converted == in_omega == {x.states for x in all_images(OmegaImage, (2, 2))}


@given(cases)
def test_conversion_yields_omega_with_midway_vertices(case):
    result = convert(*case)
    assert isinstance(result, OmegaImage)
    assert not has_edges_between_pixels(result)
    assert set(result.thetas) <= {0.5}
    assert (result.shape, result.margin) == (case[0].shape, case[0].margin)


@given(cases)
def test_conversion_is_algorithm_2_as_printed(case):
    assert [pixel.state for pixel in convert(*case)] == as_printed(*case)


@given(cases)
def test_conversion_is_idempotent(case):
    once = convert(*case)
    assert convert(in_space(2, once), case[1]) == once


@given(images_with_problems(OmegaImage))
def test_conversion_leaves_an_image_of_omega_unchanged(case):
    route, problem = case
    x = Omega2Image(route.states, margin=route.margin)
    assert convert(x, problem) == x


@given(images_with_problems(Omega2Image, max_radius=0, rational=True))
def test_conversion_commutes_with_colour_swap_and_transposition(case):
    x, problem = case
    record = [[y + Fraction(1, 10**6) for y in row] for row in problem.record]  # off half way
    problem = replace(problem, record=record)
    for symmetry in (swapped, transposed):
        assert convert(*symmetry(x, problem)) == symmetry(convert(x, problem), problem)[0]


def test_a_switch_can_knock_on_and_mirroring_changes_the_outcome():
    x = Omega2Image([[15, 11, 0], [7, 1, 4], [0, 6, 11]])
    problem = Problem([[1, 0.7, 0.1], [0.8, 0.5, 0.4], [0.1, 0.6, 0.8]], MODEL)
    result = convert(x, problem)
    assert result.states == ((15, 9, 0), (3, 1, 4), (0, 4, 14))
    assert convert(*mirrored(x, problem)) != mirrored(result, problem)[0]


def test_a_lone_pixel_vanishes_and_a_block_of_four_keeps_half_a_pixel():
    for side, area in [(1, 0), (2, 0.5)]:
        record = [[float(0 < r <= side and 0 < c <= side) for c in range(4)] for r in range(4)]
        x = Omega2Image([[int(15 * y) for y in row] for row in record])
        assert convert(x, Problem(record, MODEL)).area() == area


def test_a_noiseless_line_one_pixel_wide_is_erased():
    record = [[0, 0, 0], [1, 1, 1], [0, 0, 0]]
    x = Omega2Image([[15 * y for y in row] for row in record])
    assert convert(x, Problem(record, MODEL)).area() == 0
