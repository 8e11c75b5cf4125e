import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

from subpixel_ref import InputError, Schedule
from subpixel_ref.stages.stream import splitmix64, uniform
from subpixel_ref.testing.strategies import seeds


def test_splitmix64_gives_its_published_outputs():
    wanted = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [splitmix64(1234567, index) for index in range(3)] == wanted


@given(seeds(), st.sampled_from([1, 2, 4]), st.integers(1, 100_000), st.integers(0, 2**35 - 1))
def test_a_uniform_is_an_odd_multiple_of_two_to_the_minus_53(seed, stage, sweep, site):
    u = uniform(seed, stage, sweep, site)
    assert 0 < u < 1
    assert u * 2**53 % 2 == 1
    assert uniform(seed, stage, sweep, np.array([site], np.uint64)) == u


def test_every_place_has_its_own_uniform_and_they_are_evenly_spread():
    values = [uniform(7, *place) for place in np.ndindex(5, 10, 40, 2)]
    assert len(set(values)) == len(values)
    assert kstest(values, "uniform").pvalue > 0.001


@given(st.integers(2, 60), st.floats(0.01, 500), st.floats(0.01, 500))
def test_the_schedule_is_geometric_between_its_ends(sweeps, start, end):
    wanted = np.geomspace(start, end, sweeps)
    assert Schedule(sweeps, start, end).temperatures == pytest.approx(wanted, rel=1e-12)


def test_short_schedules():
    assert (Schedule(0).temperatures, Schedule(1).temperatures) == ([], [5])
    with pytest.raises(InputError, match="end_temperature"):
        Schedule(end=0)
