from collections import defaultdict
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subpixel_ref import Model, Omega1Image, Omega2Image, Problem, energy
from subpixel_ref.exact.enumeration import distribution
from subpixel_ref.exact.precision import multiprecision
from subpixel_ref.stages import gibbs
from subpixel_ref.stages.annealing import tie_tolerance
from subpixel_ref.testing.strategies import images_with_problems

# Soft parameters and T ≠ 1, since sharp conditionals hide most slips.
SOFT = Model(foreground=-1, background=2, noise_sd=1.5, beta=0.7)
TEMPERATURE = 1.7
LOPSIDED = replace(SOFT, kernel=[[0.5, 0.3, 0.2]])
PLAIN_STAGE_1 = Omega1Image, Problem([[0.1, 1.4], [-0.6, 0.8]], SOFT)
BLURRED_STAGE_1 = Omega1Image, Problem([[0.1, 1.4]], LOPSIDED)
PLAIN_STAGE_2 = Omega2Image, Problem([[0.1], [1.4]], SOFT)
BLURRED_STAGE_2 = Omega2Image, Problem([[0.3]], LOPSIDED)


def with_site(cases):
    return cases.flatmap(lambda case: st.tuples(st.just(case), st.sampled_from(case[0].sites)))


def after_update(law, site, problem):
    """The distribution of the image after one update, if `law` is its distribution before."""
    after = defaultdict(float)
    for x, chance in law.items():
        probabilities = gibbs.conditional(x, site, TEMPERATURE, problem)
        for state, probability in zip(x.allowed_states, probabilities, strict=True):
            after[x.with_state(site, state).states] += chance * probability
    return {x: after[x.states] for x in law}


def distance(first, second):
    return sum(abs(first[x] - second[x]) for x in first) / 2


@given(with_site(images_with_problems(Omega1Image, max_side=3, rational=True)))
def test_stage_1_changes_equal_a_full_recompute_exactly(drawn):
    (x, problem), site = drawn
    wanted = [energy(x.with_state(site, s), problem) - energy(x, problem) for s in (0, 15)]
    assert gibbs.energy_changes(x, site, problem) == wanted


@given(with_site(images_with_problems(Omega2Image, max_side=2)))
def test_stage_2_changes_equal_a_full_recompute(drawn):
    (x, problem), site = drawn
    before = energy(x, problem)
    wanted = [energy(x.with_state(site, state), problem) - before for state in x.allowed_states]
    assert gibbs.energy_changes(x, site, problem) == pytest.approx(wanted, abs=1e-9)


@given(with_site(images_with_problems(Omega1Image, max_side=2)), st.floats(0.1, 5))
def test_the_odds_of_a_conditional_are_those_of_phi_to_the_one_over_t(drawn, temperature):
    (x, problem), site = drawn
    precise = multiprecision(40)
    problem = replace(problem, arithmetic=precise)
    off, on = gibbs.conditional(x, site, temperature, problem)
    gap = energy(x.with_state(site, 15), problem) - energy(x.with_state(site, 0), problem)
    assert abs(off + on - 1) < 1e-35
    assert abs(off / on / precise.exp(gap / temperature) - 1) < 1e-30


@given(st.lists(st.integers(0, 9), min_size=1, max_size=14).filter(any))
def test_evenly_spread_uniforms_draw_each_index_in_proportion(weights):
    total = sum(weights)
    drawn = [gibbs.draw([w / total for w in weights], (k + 0.5) / total) for k in range(total)]
    assert drawn == [index for index, weight in enumerate(weights) for _ in range(weight)]


@pytest.mark.parametrize(
    ("space", "problem"), [PLAIN_STAGE_1, BLURRED_STAGE_1, PLAIN_STAGE_2, BLURRED_STAGE_2]
)
def test_each_update_leaves_the_enumerated_distribution_invariant(space, problem):
    law = swept = distribution(space, problem, TEMPERATURE)
    for site in next(iter(law)).sites:  # so each update in turn, and the sweep that they make up
        swept = after_update(swept, site, problem)
        assert distance(swept, law) < 1e-13


def test_a_distribution_at_another_temperature_is_not_invariant():
    space, problem = BLURRED_STAGE_1
    law = distribution(space, problem, 1)
    assert distance(after_update(law, (0, 1), problem), law) > 0.01


@pytest.mark.parametrize(("space", "problem"), [PLAIN_STAGE_1, BLURRED_STAGE_1])
def test_a_whole_sweep_leaves_the_enumerated_distribution_invariant(space, problem):
    """Each pair of images has a box of uniforms that takes the sweep from one to the other."""
    law, after = distribution(space, problem, TEMPERATURE), defaultdict(float)
    for start, end in product(law, law):
        x, volume, centre = start, 1, []
        for site in x.sites:
            off, on = gibbs.conditional(x, site, TEMPERATURE, problem)
            x = x.with_state(site, end.state(site))
            volume *= on if end.state(site) else off
            centre.append(off + on / 2 if end.state(site) else off / 2)
        after[gibbs.sweep(start, TEMPERATURE, centre, problem)] += law[start] * volume
    assert distance(law, after) < 1e-13


@given(images_with_problems(Omega2Image, max_side=2), st.randoms(use_true_random=True))
def test_a_sweep_is_one_update_for_each_pixel_in_raster_order(case, random):
    x, problem = case
    uniforms = [random.random() for _ in x.sites]
    swept = gibbs.sweep(x, 30, uniforms, problem)
    for number, u in enumerate(uniforms):
        x = gibbs.update(x, divmod(number, x.shape[1]), 30, u, problem)
    assert swept == x


@pytest.mark.parametrize(("space", "side"), [(Omega1Image, 3), (Omega2Image, 1)])
@given(data=st.data())
def test_the_finish_ends_where_no_pixel_can_lower_the_energy(space, side, data):
    start, problem = data.draw(images_with_problems(space, max_side=side))
    x = gibbs.finish(start, problem)
    others = [x.with_state(site, state) for site in x.sites for state in x.allowed_states]
    assert min(energy(other, problem) for other in others) > energy(x, problem) - 2e-9
    assert energy(x, problem) <= energy(start, problem)


def test_a_tie_at_zero_temperature_keeps_the_present_state_or_takes_the_first():
    problem = Problem([[0.5]], Model(foreground=1, background=0, noise_sd=0.1, beta=1))
    finished = [gibbs.finish(Omega2Image([[state]]), problem).state((0, 0)) for state in (9, 0)]
    assert finished == [9, 3]


def test_the_tie_tolerance_grows_with_the_size_of_the_terms():
    assert tie_tolerance(Model(foreground=240, background=30, noise_sd=2, beta=450)) == 1e-9
    sharp = Model(foreground=1, background=0, noise_sd=1e-4, beta=0)
    assert tie_tolerance(sharp) == pytest.approx(1e-6)
