from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import subpixel_ref as sr
from subpixel_ref.exact.precision import multiprecision
from subpixel_ref.model.states import CHEQUERED
from subpixel_ref.posterior import flip
from subpixel_ref.posterior.proposal import Proposal
from subpixel_ref.testing import strategies

PRECISE = multiprecision(50)
PROPOSAL = Proposal(*(PRECISE.number(Fraction(1, n)) for n in (5, 7, 3)))
BLANK = sr.OmegaImage([[0, 0], [0, 0]])


@st.composite
def flips(draw):
    """An image, a problem, a lattice point and four distances, all in fractions."""
    x, problem = draw(strategies.images_with_problems(sr.OmegaImage, max_side=3, rational=True))
    point = tuple(draw(st.integers(0, side)) for side in x.shape)
    distances = draw(st.lists(strategies.thetas(rational=True), min_size=4, max_size=4))
    return x, replace(problem, arithmetic=PRECISE), point, distances


def is_chequered_by(x, point):
    return any(x.state(j) ^ bit in CHEQUERED for j, bit in flip.pixels_around(x, point).items())


def by_spoke(x, point):
    """The distance of the vertex on each spoke, worked out from its coordinates."""
    at = {vertex.side: vertex.point for vertex in x.vertices}
    places = [at.get(spoke.moved(*point)) for spoke in flip.SPOKES]
    return [p and abs(p[0] - point[1]) + abs(p[1] - point[0]) for p in places]


@given(flips())
def test_a_flip_keeps_omega_and_changes_only_the_four_pixels(case):
    x, _, point, distances = case
    if is_chequered_by(x, point):
        with pytest.raises(sr.InvariantError, match="one-edge"):
            flip.flipped(x, point, distances)
        return
    after = flip.flipped(x, point, distances)  # an `OmegaImage` checks its own invariants
    assert {j for j in x.sites if x[j] != after[j]} == set(flip.pixels_around(x, point))
    for lost, new, drawn in zip(by_spoke(x, point), by_spoke(after, point), distances, strict=True):
        assert new in ((None,) if lost else (None, drawn))


@given(flips())
def test_flipping_back_restores_the_route_and_with_the_lost_distances_the_image(case):
    x, _, point, distances = case
    assume(not is_chequered_by(x, point))
    after = flip.flipped(x, point, distances)
    assert flip.flipped(after, point, distances).states == x.states
    assert flip.flipped(after, point, by_spoke(x, point)) == x


@given(flips())
def test_the_local_change_in_energy_equals_a_full_recompute(case):
    x, problem, point, distances = case
    assume(not is_chequered_by(x, point))
    after = flip.flipped(x, point, distances)
    whole = sr.energy(after, problem) - sr.energy(x, problem)
    assert abs(flip.energy_change(x, after, point, problem) - whole) < 1e-40


@given(strategies.thetas(rational=True))
def test_distances_are_drawn_with_the_density_g(u):
    proposal, step = PROPOSAL._replace(spread=Fraction(1, 7)), Fraction(1, 10**30)
    assert (proposal.distance(0), proposal.distance(1)) == (0, 1)
    rate = (proposal.distance(u + step) - proposal.distance(u)) / step
    assert abs(rate * proposal.density(proposal.distance(u)) - 1) < 1e-25


def imbalance(x, after, point, temperature, problem, acceptance=flip.acceptance):
    """The relative difference between the flows from `x` to `after` and back."""

    def flow(start, end):
        density = PRECISE.exp(-sr.energy(start, problem) / temperature)
        for distance in filter(None, by_spoke(end, point)):
            density *= PROPOSAL.density(PRECISE.number(distance))
        return density * acceptance(start, end, point, temperature, PROPOSAL, problem)

    return abs(flow(x, after) / flow(after, x) - 1)


@given(flips(), st.sampled_from([1, 3, 50]))
def test_the_flip_satisfies_detailed_balance(case, temperature):
    x, problem, point, distances = case
    assume(not is_chequered_by(x, point))
    after = flip.flipped(x, point, distances)
    assert imbalance(x, after, point, temperature, problem) < 1e-35


def test_a_birth_and_its_death_balance_but_not_without_the_proposal_ratio():
    model = sr.Model(foreground=1, background=0, noise_sd=0.5, beta=1)
    problem = sr.Problem([[0.1, 0.3], [0, 0.2]], model, PRECISE)
    speck = flip.flipped(BLANK, (1, 1), [Fraction(n, 10) for n in (1, 2, 3, 7)])

    def metropolis_alone(x, after, point, temperature, proposal, problem):
        return min(1, PRECISE.exp(-flip.energy_change(x, after, point, problem) / temperature))

    assert imbalance(BLANK, speck, (1, 1), 1, problem) < 1e-35
    assert imbalance(BLANK, speck, (1, 1), 1, problem, metropolis_alone) > 0.1


def test_a_flip_is_made_just_when_u_is_below_alpha():
    problem = sr.Problem([[0, 0], [0, 0]], sr.Model(foreground=1, background=0, noise_sd=1, beta=1))
    proposal, placing = Proposal(0.2, 0.2, 0.5), [0.2, 0.4, 0.6, 0.8]
    speck = flip.flipped(BLANK, (1, 1), list(map(proposal.distance, placing)))
    alpha = flip.acceptance(BLANK, speck, (1, 1), 1, proposal, problem)
    assert 0 < alpha < proposal.birth
    for u, end in (alpha * 0.999, speck), (alpha * 1.001, BLANK):
        assert flip.update(BLANK, (1, 1), 1, [*placing, u], proposal, problem) == end
